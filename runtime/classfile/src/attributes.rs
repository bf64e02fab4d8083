//! Attributes (JVMS §4.7), kept as raw bytes and decoded when asked for. A malformed one reads as absent,
//! and so does one that is newer than its class file.

use crate::reader::{Reader, Truncated};
use crate::release::{JAVA_5, JAVA_6, JAVA_7, JAVA_11, JAVA_16, JAVA_17};
use crate::{Access, Code, ConstantPool, Member, Utf8};

/// The attributes of a class, a member or a `Code` attribute.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a>(pub(crate) &'a [u8]);

/// One row of the `InnerClasses` attribute. `outer` and `name` may be 0.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: Access,
}

/// Whether a class file is too old for a predefined attribute (JVMS table 4.7-B). Its contents then mean nothing.
#[inline(always)]
pub(crate) fn is_premature(name: &[u8], pool: ConstantPool) -> bool {
    let first = match name {
        b"AnnotationDefault"
        | b"EnclosingMethod"
        | b"LocalVariableTypeTable"
        | b"RuntimeVisibleAnnotations"
        | b"RuntimeVisibleParameterAnnotations"
        | b"RuntimeVisibleTypeAnnotations"
        | b"Signature" => JAVA_5,
        b"StackMapTable" => JAVA_6,
        b"BootstrapMethods" => JAVA_7,
        b"NestHost" | b"NestMembers" => JAVA_11,
        b"Record" => JAVA_16,
        b"PermittedSubclasses" => JAVA_17,
        _ => return false,
    };
    pool.major_version() < first
}

/// One attribute's name index and contents.
#[inline]
fn read_attribute<'a>(reader: &mut Reader<'a>) -> Result<(u16, &'a [u8]), Truncated> {
    let (name, length) = (reader.u16()?, reader.u32()?);
    Ok((name, reader.bytes(length as usize)?))
}

impl<'a> Attributes<'a> {
    /// Steps over a count and that many attributes.
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Truncated> {
        let count = reader.u16()?;
        let start = reader.0;
        for _ in 0..count {
            read_attribute(reader)?;
        }
        Ok(Attributes(&start[..start.len() - reader.0.len()]))
    }

    /// The name index and contents of each attribute.
    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = (u16, &'a [u8])> {
        let mut reader = Reader(self.0);
        std::iter::from_fn(move || read_attribute(&mut reader).ok())
    }

    /// The contents of every attribute called `name`.
    #[inline]
    pub(crate) fn all(self, pool: ConstantPool, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |&(index, _)| pool.utf8(index) == name).map(|(_, contents)| contents)
    }

    /// The contents of the attribute called `name`.
    #[inline]
    pub fn find(self, pool: ConstantPool, name: &str) -> Option<&'a [u8]> {
        let contents = self.all(pool, name).next()?;
        if is_premature(name.as_bytes(), pool) { None } else { Some(contents) }
    }

    fn index(self, pool: ConstantPool, name: &str) -> Option<u16> {
        Reader(self.find(pool, name)?).u16().ok()
    }

    pub fn code(self, pool: ConstantPool) -> Option<Code<'a>> {
        Code::parse(self.find(pool, "Code")?)
    }

    pub fn constant_value(self, pool: ConstantPool) -> Option<u16> {
        self.index(pool, "ConstantValue")
    }

    pub fn source_file<'p>(self, pool: ConstantPool<'p>) -> Option<Utf8<'p>> {
        self.index(pool, "SourceFile").map(|index| pool.utf8(index))
    }

    pub fn signature<'p>(self, pool: ConstantPool<'p>) -> Option<Utf8<'p>> {
        self.index(pool, "Signature").map(|index| pool.utf8(index))
    }

    /// The descriptor of each run-time visible annotation, up to the first that is malformed.
    pub fn annotation_types<'p>(self, pool: ConstantPool<'p>) -> impl Iterator<Item = Utf8<'p>> {
        let mut reader = Reader(self.find(pool, "RuntimeVisibleAnnotations").unwrap_or_default());
        (0..reader.u16().unwrap_or(0))
            .map_while(move |_| read_annotation(&mut reader, 0).ok())
            .map(move |t| pool.utf8(t))
    }

    /// The method handle and the static arguments of a bootstrap method, as pool indices. Absent, it is `(0, [])`.
    pub fn bootstrap_method(self, pool: ConstantPool, index: u16) -> (u16, Vec<u16>) {
        let mut reader = Reader(self.find(pool, "BootstrapMethods").unwrap_or_default());
        let mut read = || -> Result<_, Truncated> {
            reader.u16()?;
            for _ in 0..index {
                reader.u16()?;
                reader.table(1)?;
            }
            Ok((reader.u16()?, reader.list()?))
        };
        read().unwrap_or_default()
    }

    pub fn nest_host(self, pool: ConstantPool) -> Option<u16> {
        self.index(pool, "NestHost")
    }

    /// The classes that `NestMembers`, `PermittedSubclasses` or `Exceptions` lists.
    pub fn class_list(self, pool: ConstantPool, name: &str) -> Option<Vec<u16>> {
        Reader(self.find(pool, name)?).list().ok()
    }

    pub fn inner_classes(self, pool: ConstantPool) -> Vec<InnerClass> {
        let rows = Reader(self.find(pool, "InnerClasses").unwrap_or_default()).rows().into_iter().flatten();
        rows.map(|[inner, outer, name, flags]| InnerClass {
            inner,
            outer,
            name,
            access: Access::from_bits_retain(flags),
        })
        .collect()
    }

    /// The enclosing class, and the enclosing method's `NameAndType` or 0.
    pub fn enclosing_method(self, pool: ConstantPool) -> Option<(u16, u16)> {
        let mut reader = Reader(self.find(pool, "EnclosingMethod")?);
        Some((reader.u16().ok()?, reader.u16().ok()?))
    }

    pub fn record_components(self, pool: ConstantPool<'a>) -> Option<Vec<Member<'a>>> {
        let mut reader = Reader(self.find(pool, "Record")?);
        let components = (0..reader.u16().ok()?).map(|_| {
            let (name, descriptor) = (pool.utf8(reader.u16().ok()?), pool.utf8(reader.u16().ok()?));
            Some(Member { access: Access::empty(), name, descriptor, attributes: Attributes::read(&mut reader).ok()? })
        });
        components.collect()
    }

    /// The name index, or 0, and the flags of each parameter. The format check does not validate the indices.
    pub fn method_parameters(self, pool: ConstantPool) -> Option<Vec<(u16, Access)>> {
        let table = self.find(pool, "MethodParameters")?.get(1..)?;
        Some(crate::reader::rows(table).map(|[name, flags]| (name, Access::from_bits_retain(flags))).collect())
    }
}

/// Annotations are not format-checked, so their nesting has to be bounded here.
const MAX_ANNOTATION_DEPTH: usize = 64;

/// Steps over an annotation (JVMS §4.7.16), and returns the index of its type.
fn read_annotation(reader: &mut Reader, depth: usize) -> Result<u16, Truncated> {
    let annotation_type = reader.u16()?;
    for _ in 0..reader.u16()? {
        reader.u16()?;
        skip_element_value(reader, depth)?;
    }
    Ok(annotation_type)
}

fn skip_element_value(reader: &mut Reader, depth: usize) -> Result<(), Truncated> {
    match reader.u8()? {
        _ if depth == MAX_ANNOTATION_DEPTH => Err(Truncated),
        b'@' => read_annotation(reader, depth + 1).map(drop),
        b'[' => (0..reader.u16()?).try_for_each(|_| skip_element_value(reader, depth + 1)),
        b'e' => reader.u32().map(drop),
        _ => reader.u16().map(drop),
    }
}

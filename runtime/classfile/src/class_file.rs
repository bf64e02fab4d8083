//! The `ClassFile` structure (JVMS §4.1).

use crate::reader::Reader;
use crate::{Access, Attributes, ConstantPool, FormatError, Utf8, constant_pool, format, release};

const MAGIC: u32 = 0xcafe_babe;

/// The flags of JVMS tables 4.1-B (without `MODULE`), 4.5-A and 4.6-A.
const CLASS_FLAGS: Access = Access::from_bits_retain(0x7631);
const FIELD_FLAGS: Access = Access::from_bits_retain(0x50df);
const METHOD_FLAGS: Access = Access::from_bits_retain(0x1dff);

/// How far to trust a class file.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Checks {
    /// Only that the file divides into its parts. This is for the JDK's own classes.
    Structure,
    /// The format checks of JVMS §4.8.
    All,
}

/// A parsed class file. Class references are indices into its constant pool.
pub struct ClassFile<'a> {
    pub bytes: &'a [u8],
    pub major: u16,
    pub minor: u16,
    /// See [`ConstantPool::offsets`].
    pub offsets: Vec<u32>,
    pub access: Access,
    pub this_class: u16,
    /// 0 if there is none.
    pub super_class: u16,
    pub interfaces: Vec<u16>,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Attributes<'a>,
}

/// A field, a method or a record component.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub access: Access,
    pub name: Utf8<'a>,
    pub descriptor: Utf8<'a>,
    pub attributes: Attributes<'a>,
}

/// The major and minor version, if `bytes` starts like a class file.
pub fn version(bytes: &[u8]) -> Option<(u16, u16)> {
    let mut reader = Reader(bytes);
    let (magic, minor, major) = (reader.u32().ok()?, reader.u16().ok()?, reader.u16().ok()?);
    (magic == MAGIC).then_some((major, minor))
}

impl<'a> ClassFile<'a> {
    /// Parses a class file of any version: which versions run depends on the JDK.
    ///
    /// Flags that mean nothing are cleared. A module descriptor is not a class, so it gets only the `Structure`
    /// checks, and whoever defines classes must refuse [`Access::MODULE`].
    pub fn parse(bytes: &'a [u8], checks: Checks) -> Result<ClassFile<'a>, FormatError> {
        let mut reader = Reader(bytes);
        let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
        if magic != MAGIC {
            return Err(FormatError::new(format_args!("Incompatible magic value {magic}")));
        }
        let offsets = constant_pool::scan(&mut reader, bytes.len())?;
        let access = class_access(reader.u16()?, major);
        let (this_class, super_class, interfaces) = (reader.u16()?, reader.u16()?, reader.list()?);
        let mut fields = read_members(&mut reader, bytes, &offsets, "field")?;
        let mut methods = read_members(&mut reader, bytes, &offsets, "method")?;
        for field in &mut fields {
            field.access &= FIELD_FLAGS;
        }
        for method in &mut methods {
            method.access = method_access(method, major);
        }
        let attributes = Attributes::read(&mut reader)?;
        let file = ClassFile {
            bytes,
            major,
            minor,
            offsets,
            access,
            this_class,
            super_class,
            interfaces,
            fields,
            methods,
            attributes,
        };
        if checks == Checks::All && !access.contains(Access::MODULE) {
            format::check(&file)?;
        }
        if !reader.0.is_empty() {
            let name = file.pool().class_name(this_class);
            return Err(FormatError::around("Extra bytes at the end of class file ", "").named(name));
        }
        Ok(file)
    }

    /// The same file as it lies in `copy`, which has the same bytes.
    pub fn moved_to<'b>(self, copy: &'b [u8]) -> ClassFile<'b> {
        let ClassFile { bytes, major, minor, offsets, access, this_class, super_class, interfaces, .. } = self;
        let part = |part: &[u8]| match part.is_empty() {
            true => &copy[..0],
            false => &copy[part.as_ptr() as usize - bytes.as_ptr() as usize..][..part.len()],
        };
        let member = |member: Member| Member {
            access: member.access,
            name: Utf8(part(member.name.0)),
            descriptor: Utf8(part(member.descriptor.0)),
            attributes: Attributes(part(member.attributes.0)),
        };
        let [fields, methods] = [self.fields, self.methods].map(|members| members.into_iter().map(member).collect());
        let attributes = Attributes(part(self.attributes.0));
        ClassFile {
            bytes: copy,
            major,
            minor,
            offsets,
            access,
            this_class,
            super_class,
            interfaces,
            fields,
            methods,
            attributes,
        }
    }

    pub fn pool(&self) -> ConstantPool<'_> {
        ConstantPool { bytes: self.bytes, offsets: &self.offsets }
    }
}

fn class_access(flags: u16, major: u16) -> Access {
    let mut access = Access::from_bits_retain(flags);
    // Old compilers left the flag out.
    if access.contains(Access::INTERFACE) && major < release::JAVA_6 {
        access |= Access::ABSTRACT;
    }
    access & if major < release::JAVA_9 { CLASS_FLAGS } else { CLASS_FLAGS | Access::MODULE }
}

/// A class initialiser has no flag but `STATIC`, which was implied before Java 7 (JVMS §2.9.2).
fn method_access(method: &Member, major: u16) -> Access {
    match method.name.0 {
        b"<clinit>" if major < release::JAVA_7 => Access::STATIC,
        b"<clinit>" => method.access & Access::STATIC,
        _ => method.access & METHOD_FLAGS,
    }
}

fn read_members<'a>(
    reader: &mut Reader<'a>,
    bytes: &'a [u8],
    offsets: &[u32],
    what: &str,
) -> Result<Vec<Member<'a>>, FormatError> {
    let text = |index: u16, part: &str| {
        constant_pool::text(bytes, offsets, index)
            .ok_or_else(|| FormatError::new(format_args!("Invalid constant pool index {index} for {what} {part}")))
    };
    let count = reader.u16()?;
    let mut members = Vec::with_capacity(count.into());
    for _ in 0..count {
        let access = Access::from_bits_retain(reader.u16()?);
        let (name, descriptor) = (text(reader.u16()?, "name")?, text(reader.u16()?, "signature")?);
        members.push(Member { access, name, descriptor, attributes: Attributes::read(reader)? });
    }
    Ok(members)
}

//! The constant pool (JVMS §4.4), read in place through a table of each entry's offset.

use crate::reader::Reader;
use crate::{FormatError, Kind, Utf8};

/// The tags of JVMS table 4.4-B.
pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

/// A view of a class file's constants. No index makes it panic: a wrong one gives `Unusable` or an empty name.
#[derive(Clone, Copy, Default)]
pub struct ConstantPool<'a> {
    /// The whole class file.
    pub bytes: &'a [u8],
    /// Where each entry's tag is, or 0 for an index that is not usable.
    pub offsets: &'a [u32],
}

/// A symbolic reference to a field or a method.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct MemberRef<'a> {
    /// The index of the class's entry.
    pub class: u16,
    pub name: Utf8<'a>,
    pub descriptor: Utf8<'a>,
    /// Whether the entry is an `InterfaceMethodref`.
    pub is_interface: bool,
}

/// One entry, with the names that it refers to looked up.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Constant<'a> {
    /// Index 0, the index after a long or a double, or an index beyond the pool.
    Unusable,
    Utf8(Utf8<'a>),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(Utf8<'a>),
    String(Utf8<'a>),
    Field(MemberRef<'a>),
    /// A `Methodref` or an `InterfaceMethodref`.
    Method(MemberRef<'a>),
    NameAndType(Utf8<'a>, Utf8<'a>),
    MethodHandle {
        kind: u8,
        member: u16,
    },
    MethodType(Utf8<'a>),
    Dynamic {
        bootstrap: u16,
        name: Utf8<'a>,
        descriptor: Utf8<'a>,
    },
    InvokeDynamic {
        bootstrap: u16,
        name: Utf8<'a>,
        descriptor: Utf8<'a>,
    },
    Module(Utf8<'a>),
    Package(Utf8<'a>),
}

/// Finds every entry of the pool at `reader`, which reads the tail of a file of `file_length` bytes.
pub(crate) fn scan(reader: &mut Reader, file_length: usize) -> Result<Vec<u32>, FormatError> {
    let count = usize::from(reader.u16()?);
    if count == 0 {
        return Err(FormatError::new("Illegal constant pool size 0"));
    }
    let mut offsets = vec![0; count];
    let mut index = 1;
    while index < count {
        offsets[index] = (file_length - reader.0.len()) as u32;
        let length = match reader.u8()? {
            tag::UTF8 => usize::from(reader.u16()?),
            tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
            tag::METHOD_HANDLE => 3,
            tag::INTEGER | tag::FLOAT | tag::FIELD..=tag::NAME_AND_TYPE | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 4,
            tag::LONG | tag::DOUBLE if index + 1 == count => {
                return Err(FormatError::new(format_args!("Invalid constant pool entry {index}")));
            }
            tag::LONG | tag::DOUBLE => {
                index += 1;
                8
            }
            other => return Err(FormatError::new(format_args!("Unknown constant tag {other}"))),
        };
        reader.bytes(length)?;
        index += 1;
    }
    Ok(offsets)
}

/// The `Utf8` entry at `index`. It borrows only the file, which may outlive the table of offsets.
#[inline]
pub(crate) fn text<'a>(bytes: &'a [u8], offsets: &[u32], index: u16) -> Option<Utf8<'a>> {
    // An unusable index has offset 0, where the magic number is no tag.
    match *bytes.get(*offsets.get(usize::from(index))? as usize..)? {
        [tag::UTF8, high, low, ref rest @ ..] => rest.get(..u16::from_be_bytes([high, low]).into()).map(Utf8),
        _ => None,
    }
}

impl<'a> ConstantPool<'a> {
    /// The file's `constant_pool_count`: one more than the last index.
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.offsets.is_empty()
    }

    /// The major version of the class file.
    #[inline]
    pub(crate) fn major_version(&self) -> u16 {
        crate::version(self.bytes).map_or(0, |(major, _)| major)
    }

    /// The entry's tag, or 0, and a reader of its contents.
    #[inline]
    fn entry(&self, index: u16) -> (u8, Reader<'a>) {
        let offset = self.offsets.get(usize::from(index)).filter(|&&offset| offset != 0);
        match offset.and_then(|&offset| self.bytes.get(offset as usize..)) {
            Some([tag, contents @ ..]) => (*tag, Reader(contents)),
            _ => (0, Reader(&[])),
        }
    }

    #[inline]
    pub fn tag(&self, index: u16) -> u8 {
        self.entry(index).0
    }

    /// The first two 16-bit numbers after the entry's tag. Some other item always follows a shorter entry.
    #[inline]
    pub fn operands(&self, index: u16) -> [u16; 2] {
        let offset = self.offsets.get(usize::from(index)).map_or(0, |&offset| offset as usize);
        match self.bytes.get(offset + 1..offset + 5) {
            Some(&[a, b, c, d]) if offset != 0 => [u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d])],
            _ => [0; 2],
        }
    }

    pub fn get(&self, index: u16) -> Constant<'a> {
        let (tag, mut contents) = self.entry(index);
        let [first, second] = self.operands(index);
        match tag {
            tag::UTF8 => Constant::Utf8(self.utf8(index)),
            tag::INTEGER => Constant::Integer(contents.array().map_or(0, i32::from_be_bytes)),
            tag::FLOAT => Constant::Float(contents.array().map_or(0.0, f32::from_be_bytes)),
            tag::LONG => Constant::Long(contents.array().map_or(0, i64::from_be_bytes)),
            tag::DOUBLE => Constant::Double(contents.array().map_or(0.0, f64::from_be_bytes)),
            tag::CLASS => Constant::Class(self.utf8(first)),
            tag::STRING => Constant::String(self.utf8(first)),
            tag::FIELD => Constant::Field(self.member(index)),
            tag::METHOD | tag::INTERFACE_METHOD => Constant::Method(self.member(index)),
            tag::NAME_AND_TYPE => Constant::NameAndType(self.utf8(first), self.utf8(second)),
            tag::METHOD_HANDLE => {
                Constant::MethodHandle { kind: contents.u8().unwrap_or(0), member: contents.u16().unwrap_or(0) }
            }
            tag::METHOD_TYPE => Constant::MethodType(self.utf8(first)),
            tag::DYNAMIC => {
                let (name, descriptor) = self.name_and_type(second);
                Constant::Dynamic { bootstrap: first, name, descriptor }
            }
            tag::INVOKE_DYNAMIC => {
                let (name, descriptor) = self.name_and_type(second);
                Constant::InvokeDynamic { bootstrap: first, name, descriptor }
            }
            tag::MODULE => Constant::Module(self.utf8(first)),
            tag::PACKAGE => Constant::Package(self.utf8(first)),
            _ => Constant::Unusable,
        }
    }

    #[inline]
    pub fn utf8(&self, index: u16) -> Utf8<'a> {
        text(self.bytes, self.offsets, index).unwrap_or_default()
    }

    #[inline]
    pub fn class_name(&self, index: u16) -> Utf8<'a> {
        self.utf8(self.operands(index)[0])
    }

    #[inline]
    pub fn name_and_type(&self, index: u16) -> (Utf8<'a>, Utf8<'a>) {
        let [name, descriptor] = self.operands(index);
        (self.utf8(name), self.utf8(descriptor))
    }

    /// The descriptor of a field, a method or a dynamic entry.
    #[inline]
    pub fn member_descriptor(&self, index: u16) -> Utf8<'a> {
        self.utf8(self.operands(self.operands(index)[1])[1])
    }

    /// A field or method reference. For a dynamic entry, the name and descriptor are right and `class` is not.
    #[inline]
    pub fn member(&self, index: u16) -> MemberRef<'a> {
        let [class, name_and_type] = self.operands(index);
        let (name, descriptor) = self.name_and_type(name_and_type);
        MemberRef { class, name, descriptor, is_interface: self.tag(index) == tag::INTERFACE_METHOD }
    }
}

impl Constant<'_> {
    /// The kind of value that `ldc` pushes for this entry, if it is loadable (JVMS table 4.4-C).
    pub fn loadable_kind(self) -> Option<Kind> {
        Some(match self {
            Constant::Integer(_) => Kind::Int,
            Constant::Float(_) => Kind::Float,
            Constant::Long(_) => Kind::Long,
            Constant::Double(_) => Kind::Double,
            Constant::Class(_) | Constant::String(_) | Constant::MethodHandle { .. } | Constant::MethodType(_) => {
                Kind::Reference
            }
            Constant::Dynamic { descriptor, .. } => Kind::of(descriptor),
            _ => return None,
        })
    }
}

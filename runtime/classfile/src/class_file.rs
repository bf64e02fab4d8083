//! The `ClassFile` structure (JVMS §4.1).

use crate::reader::Reader;
use crate::{Access, Attributes, ConstantPool, FormatError, Utf8, constant_pool};

const MAGIC: u32 = 0xcafe_babe;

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
    pub fn parse(bytes: &'a [u8], _checks: Checks) -> Result<ClassFile<'a>, FormatError> {
        let mut reader = Reader(bytes);
        let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
        if magic != MAGIC {
            return Err(FormatError::new(format_args!("Incompatible magic value {magic}")));
        }
        let offsets = constant_pool::scan(&mut reader, bytes.len())?;
        let pool = ConstantPool { bytes, offsets: &offsets };
        // The texts borrow the file, which outlives the table of offsets.
        let text = |index| {
            let (start, length) = (offsets.get(usize::from(index)), pool.utf8(index).len());
            Utf8(start.and_then(|&start| bytes.get(start as usize + 3..)).map_or(&[], |rest| &rest[..length]))
        };
        let members = |reader: &mut Reader<'a>| -> Result<Vec<Member<'a>>, FormatError> {
            let count = reader.u16()?;
            let mut members = Vec::with_capacity(count.into());
            for _ in 0..count {
                let access = Access::from_bits_retain(reader.u16()?);
                let (name, descriptor) = (text(reader.u16()?), text(reader.u16()?));
                members.push(Member { access, name, descriptor, attributes: Attributes::read(reader)? });
            }
            Ok(members)
        };
        let access = Access::from_bits_retain(reader.u16()?);
        let (this_class, super_class, interfaces) = (reader.u16()?, reader.u16()?, reader.list()?);
        let (fields, methods) = (members(&mut reader)?, members(&mut reader)?);
        let attributes = Attributes::read(&mut reader)?;
        if !reader.0.is_empty() {
            return Err(
                FormatError::around("Extra bytes at the end of class file ", "").named(pool.class_name(this_class))
            );
        }
        Ok(ClassFile {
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
        })
    }

    pub fn pool(&self) -> ConstantPool<'_> {
        ConstantPool { bytes: self.bytes, offsets: &self.offsets }
    }
}

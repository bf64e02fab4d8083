//! The constraints on the constant pool (JVMS §4.4).

use super::{Checked, Checker, names, require};
use crate::constant_pool::tag;
use crate::reader::Reader;
use crate::reference_kind::*;
use crate::release::{JAVA_1, JAVA_1_4, JAVA_7, JAVA_8, JAVA_11};
use crate::{Constant, FormatError, MemberRef};

impl Checker<'_> {
    fn indices(&self) -> std::ops::Range<u16> {
        1..self.pool.len() as u16
    }

    pub(super) fn constants(&self) -> Checked {
        // An entry may refer to a later one, so all links are checked before any is followed.
        for index in self.indices() {
            self.links(index)?;
        }
        for index in self.indices() {
            self.contents(index)?;
        }
        Ok(())
    }

    /// Checks that an entry exists in this version, and refers to entries of the right kinds.
    fn links(&self, index: u16) -> Checked {
        let own = self.pool.tag(index);
        let (since, expected): (_, &[_]) = match own {
            tag::CLASS | tag::STRING => (JAVA_1, &[Some(tag::UTF8)]),
            tag::FIELD..=tag::INTERFACE_METHOD => (JAVA_1, &[Some(tag::CLASS), Some(tag::NAME_AND_TYPE)]),
            tag::NAME_AND_TYPE => (JAVA_1, &[Some(tag::UTF8); 2]),
            tag::METHOD_HANDLE => (JAVA_7, &[]),
            tag::METHOD_TYPE => (JAVA_7, &[Some(tag::UTF8)]),
            tag::INVOKE_DYNAMIC => (JAVA_7, &[None, Some(tag::NAME_AND_TYPE)]),
            tag::DYNAMIC => (JAVA_11, &[None, Some(tag::NAME_AND_TYPE)]),
            tag::MODULE | tag::PACKAGE => return Err(FormatError::new(format_args!("Unknown constant tag {own}"))),
            _ => return Ok(()),
        };
        require!(since == JAVA_1 || self.since(since), "Class file version does not support constant tag {own}");
        for (operand, expected) in self.pool.operands(index).into_iter().zip(expected) {
            require!(expected.is_none_or(|tag| self.pool.tag(operand) == tag), "Invalid constant pool index {operand}");
        }
        Ok(())
    }

    fn contents(&self, index: u16) -> Checked {
        match self.pool.get(index) {
            Constant::Utf8(text) => {
                require!(names::is_modified_utf8(&text, !self.since(JAVA_1_4)), "Illegal UTF8 string in constant pool");
            }
            Constant::Class(name) => names::class(name)?,
            Constant::NameAndType(name, descriptor) if descriptor.starts_with(b"(") => {
                names::method_name(name)?;
                names::method_descriptor(name, descriptor)?;
            }
            Constant::NameAndType(name, descriptor) => names::field(name, descriptor)?,
            // The `NameAndType` is checked in its own turn, as whichever kind its descriptor makes it.
            Constant::Field(MemberRef { name, descriptor, .. }) | Constant::Dynamic { name, descriptor, .. }
                if descriptor.starts_with(b"(") =>
            {
                return Err(names::illegal_signature("Field", name, descriptor));
            }
            Constant::Method(MemberRef { name, descriptor, .. }) | Constant::InvokeDynamic { name, descriptor, .. }
                if !descriptor.starts_with(b"(") =>
            {
                return Err(names::illegal_signature("Method", name, descriptor));
            }
            Constant::Method(method) if !method.is_interface => {
                require!(method.name != "<clinit>", "Bad method name at constant pool index {index}");
            }
            Constant::MethodType(descriptor) => names::method_descriptor("".into(), descriptor)?,
            Constant::MethodHandle { kind, member } => self.method_handle(index, kind, member)?,
            _ => {}
        }
        Ok(())
    }

    /// Checks a method handle's kind (JVMS table 5.4.3.5-A) against its member.
    fn method_handle(&self, index: u16, kind: u8, member: u16) -> Checked {
        let found = self.pool.tag(member);
        let (fits, wanted) = match kind {
            GET_FIELD..=PUT_STATIC => (found == tag::FIELD, "a field"),
            INVOKE_VIRTUAL | NEW_INVOKE_SPECIAL => (found == tag::METHOD, "a method"),
            INVOKE_STATIC | INVOKE_SPECIAL => {
                (found == tag::METHOD || (found == tag::INTERFACE_METHOD && self.since(JAVA_8)), "a method")
            }
            INVOKE_INTERFACE => (found == tag::INTERFACE_METHOD, "an interface method"),
            _ => return Err(FormatError::new(format_args!("Bad method handle kind at constant pool index {index}"))),
        };
        if !fits {
            let before = format_args!("Invalid constant pool index {member} in class file ");
            return Err(FormatError::around(before, format_args!(" (not {wanted})")));
        }
        let name = self.pool.member(member).name;
        if kind == NEW_INVOKE_SPECIAL {
            require!(name == "<init>", "Bad constructor name at constant pool index {index}");
        } else {
            require!(found == tag::FIELD || !name.starts_with(b"<"), "Bad method name at constant pool index {index}");
        }
        Ok(())
    }

    /// Checks that each dynamic entry's bootstrap method exists.
    pub(super) fn bootstrap_indices(&self) -> Checked {
        let count = self.file.attributes.find(self.pool, "BootstrapMethods").and_then(|table| Reader(table).u16().ok());
        for index in self.indices().filter(|&index| matches!(self.pool.tag(index), tag::DYNAMIC | tag::INVOKE_DYNAMIC))
        {
            require!(count.is_some(), "Missing BootstrapMethods attribute");
            require!(Some(self.pool.operands(index)[0]) < count, "Short length on BootstrapMethods");
        }
        Ok(())
    }
}

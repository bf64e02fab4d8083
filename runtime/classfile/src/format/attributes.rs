//! The predefined attributes (JVMS §4.7): where each belongs, how long it is, and what its indices name.
//!
//! An attribute that is out of place, or newer than the class file's version, is ignored like an unknown one.

use super::{Checked, Checker, argument_slots, names, require};
use crate::attributes::is_premature;
use crate::constant_pool::tag;
use crate::reader::Reader;
use crate::release::JAVA_5;
use crate::{Access, Attributes, Code, Constant, FormatError, Kind, Member};
use hashbrown::HashSet;
use smallvec::SmallVec;

/// What a table of attributes is attached to.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Class,
    Field(&'a Member<'a>),
    Method(&'a Member<'a>),
    Code(&'a Code<'a>),
    RecordComponent,
}

/// How often an attribute may appear.
#[derive(PartialEq)]
enum Count {
    Once,
    Any,
}

/// Steps over an attribute whose contents are checked by whoever reads them.
fn skip(contents: &mut Reader) -> Checked {
    contents.0 = &[];
    Ok(())
}

impl Checker<'_> {
    pub(super) fn attributes(&self, attributes: Attributes, owner: Owner) -> Checked {
        let mut seen = SmallVec::<[_; 8]>::new();
        for (index, contents) in attributes.iter() {
            require!(self.pool.tag(index) == tag::UTF8, "Invalid attribute name at {index}");
            let (name, mut reader) = (self.pool.utf8(index), Reader(contents));
            let (checked, count) = self.attribute(name.0, &mut reader, owner);
            if count == Count::Once {
                require!(!seen.contains(&name), "Multiple '{name}' attributes");
                seen.push(name);
            }
            match checked {
                Ok(()) if reader.0.is_empty() => continue,
                Err(error) if !error.is_truncation() => return Err(error),
                // Bytes are left over, or the contents have run out.
                _ => {}
            }
            require!(name != "Code", "Code segment has wrong length");
            return Err(FormatError::new(format_args!("Wrong {name} attribute length {}", contents.len())));
        }
        let has_both = seen.contains(&"NestHost".into()) && seen.contains(&"NestMembers".into());
        require!(!has_both, "Conflicting NestHost and NestMembers attributes");
        Ok(())
    }

    fn attribute(&self, name: &[u8], contents: &mut Reader, owner: Owner) -> (Checked, Count) {
        use Count::{Any, Once};
        use Owner::{Class, Field, Method, RecordComponent};
        match (name, owner) {
            _ if is_premature(name, self.pool) => (skip(contents), Any),
            (b"ConstantValue", Field(field)) if field.access.contains(Access::STATIC) => {
                (self.constant_value(contents, field), Once)
            }
            (b"Code", Method(method)) => (self.code(contents, method), Once),
            (b"Exceptions", Method(_)) => (self.classes(contents, "Exception name"), Any),
            (b"MethodParameters", Method(_)) => (method_parameters(contents), Once),
            (b"AnnotationDefault" | b"RuntimeVisibleParameterAnnotations", Method(_)) => (skip(contents), Once),
            (b"LineNumberTable", Owner::Code(code)) => (line_numbers(contents, code), Any),
            (b"LocalVariableTable", Owner::Code(code)) => (self.local_variables(contents, code, false), Any),
            (b"LocalVariableTypeTable", Owner::Code(code)) => (self.local_variables(contents, code, true), Any),
            (b"StackMapTable", Owner::Code(_)) => (skip(contents), Once),
            (b"SourceFile", Class) => (self.index(contents, tag::UTF8, "SourceFile attribute").map(drop), Once),
            (b"SourceDebugExtension", Class) => (skip(contents), Once),
            (b"InnerClasses", Class) => (self.inner_classes(contents), Once),
            (b"EnclosingMethod", Class) => (self.enclosing_method(contents), Once),
            (b"BootstrapMethods", Class) => (self.bootstrap_methods(contents), Once),
            (b"NestHost", Class) => (self.index(contents, tag::CLASS, "Nest-host").map(drop), Once),
            (b"NestMembers", Class) => (self.classes(contents, "Nest member"), Once),
            (b"Record", Class) => (self.record(contents), Once),
            (b"PermittedSubclasses", Class) => (self.permitted_subclasses(contents), Once),
            (b"Synthetic" | b"Deprecated", Class | Field(_) | Method(_)) => (Ok(()), Any),
            (b"Signature", Class | Field(_) | Method(_) | RecordComponent) => {
                (self.index(contents, tag::UTF8, "Signature attribute").map(drop), Once)
            }
            (
                b"RuntimeVisibleAnnotations" | b"RuntimeVisibleTypeAnnotations",
                Class | Field(_) | Method(_) | RecordComponent,
            ) => (skip(contents), Once),
            _ => (skip(contents), Any),
        }
    }

    fn expect(&self, index: u16, tag: u8, what: &str) -> Checked<u16> {
        require!(self.pool.tag(index) == tag, "{what} index {index} has bad constant type");
        Ok(index)
    }

    fn expect_if_present(&self, index: u16, tag: u8, what: &str) -> Checked {
        if index == 0 { Ok(()) } else { self.expect(index, tag, what).map(drop) }
    }

    fn index(&self, contents: &mut Reader, tag: u8, what: &str) -> Checked<u16> {
        self.expect(contents.u16()?, tag, what)
    }

    fn classes(&self, contents: &mut Reader, what: &str) -> Checked {
        for [class] in contents.rows()? {
            self.expect(class, tag::CLASS, what)?;
        }
        Ok(())
    }

    fn constant_value(&self, contents: &mut Reader, field: &Member) -> Checked {
        match (Kind::of(field.descriptor).widened(), self.pool.get(contents.u16()?)) {
            (Kind::Reference, constant) => {
                let is_string = field.descriptor == "Ljava/lang/String;" && matches!(constant, Constant::String(_));
                require!(is_string, "Bad string initial value");
            }
            (kind, constant) => {
                let fits = constant.loadable_kind() == Some(kind) && !matches!(constant, Constant::Dynamic { .. });
                require!(fits, "Inconsistent constant value type");
            }
        }
        Ok(())
    }

    fn code(&self, contents: &mut Reader, method: &Member) -> Checked {
        let code = Code::read(contents)?;
        let length = code.bytecode.len();
        require!((1..=usize::from(u16::MAX)).contains(&length), "Invalid method Code length {length}");
        require!(argument_slots(method) <= code.max_locals.into(), "Arguments can't fit into locals");
        for row in code.handlers() {
            require!(row.start < row.end && usize::from(row.end) <= length, "Illegal exception table range");
            require!(usize::from(row.handler) < length, "Illegal exception table handler");
            let is_class = row.catch_type == 0 || self.pool.tag(row.catch_type) == tag::CLASS;
            require!(is_class, "Catch type in exception table has bad constant type");
        }
        self.attributes(code.attributes, Owner::Code(&code))
    }

    fn local_variables(&self, contents: &mut Reader, code: &Code, is_generic: bool) -> Checked {
        let table = if is_generic { "LocalVariableTypeTable" } else { "LocalVariableTable" };
        for [start, length, name, descriptor, slot] in contents.rows()? {
            require!(usize::from(start) < code.bytecode.len(), "Invalid pc {start} in {table}");
            require!(
                usize::from(length) <= code.bytecode.len() - usize::from(start),
                "Invalid length {length} in {table}"
            );
            let name = self.pool.utf8(self.expect(name, tag::UTF8, "Name")?);
            let descriptor = self.pool.utf8(self.expect(descriptor, tag::UTF8, "Signature")?);
            let slots = if is_generic {
                names::field_name(name)?;
                1
            } else {
                names::field(name, descriptor)?;
                Kind::of(descriptor).slots()
            };
            require!(usize::from(slot) + slots <= code.max_locals.into(), "Invalid index {slot} in {table}");
        }
        Ok(())
    }

    fn inner_classes(&self, contents: &mut Reader) -> Checked {
        let mut seen = HashSet::new();
        for row @ [inner, outer, name, flags] in contents.rows()? {
            self.expect(inner, tag::CLASS, "Inner class")?;
            self.expect_if_present(outer, tag::CLASS, "Outer class")?;
            self.expect_if_present(name, tag::UTF8, "Inner name")?;
            require!(outer == 0 || !self.is_array(outer), "Outer class is an array class in InnerClasses attribute");
            require!(inner != outer, "Class is both outer and inner class");
            self.class_modifiers(Access::from_bits_retain(flags))?;
            require!(seen.insert(row) || !self.since(JAVA_5), "Duplicate entry in InnerClasses attribute");
        }
        if self.since(JAVA_5) { Ok(()) } else { skip(contents) }
    }

    fn enclosing_method(&self, contents: &mut Reader) -> Checked {
        self.index(contents, tag::CLASS, "Enclosing class")?;
        self.expect_if_present(contents.u16()?, tag::NAME_AND_TYPE, "Enclosing method")
    }

    fn bootstrap_methods(&self, contents: &mut Reader) -> Checked {
        for _ in 0..contents.u16()? {
            self.index(contents, tag::METHOD_HANDLE, "Bootstrap method")?;
            for [argument] in contents.rows()? {
                let is_loadable = self.pool.get(argument).loadable_kind().is_some();
                require!(is_loadable, "argument_index {argument} has bad constant type");
            }
        }
        Ok(())
    }

    fn record(&self, contents: &mut Reader) -> Checked {
        for _ in 0..contents.u16()? {
            let name = self.index(contents, tag::UTF8, "Record component name")?;
            let descriptor = self.index(contents, tag::UTF8, "Record component descriptor")?;
            names::field(self.pool.utf8(name), self.pool.utf8(descriptor))?;
            self.attributes(Attributes::read(contents)?, Owner::RecordComponent)?;
        }
        Ok(())
    }

    fn permitted_subclasses(&self, contents: &mut Reader) -> Checked {
        require!(!self.file.access.contains(Access::FINAL), "PermittedSubclasses attribute in final class");
        self.classes(contents, "Permitted subclass")
    }
}

fn method_parameters(contents: &mut Reader) -> Checked {
    let count = usize::from(contents.u8()?);
    Ok(contents.bytes(4 * count).map(drop)?)
}

fn line_numbers(contents: &mut Reader, code: &Code) -> Checked {
    let is_inside = contents.rows()?.all(|[start, _]| usize::from(start) < code.bytecode.len());
    require!(is_inside, "Invalid pc in LineNumberTable");
    Ok(())
}

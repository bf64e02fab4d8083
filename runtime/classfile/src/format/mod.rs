//! Format checking (JVMS §4.8): everything about a class file that can be judged without loading another class or
//! looking at instructions.
//!
//! Afterwards each index outside bytecode, stack maps, annotations and `MethodParameters` names an entry of the right
//! kind, and each name and descriptor is well formed. Where HotSpot forgives old compilers, so does this.
//!
//! The constant pool is checked first, so that the rest can follow its links. Then come the class's flags and
//! supertypes, the fields, the methods and the class's attributes. The first fault that is found is the one that is
//! reported.

mod attributes;
mod constants;
mod modifiers;
mod names;

use crate::constant_pool::tag;
use crate::{Access, ClassFile, ConstantPool, FormatError, Member, descriptor, release};
use attributes::Owner;
use hashbrown::HashSet;

type Checked<T = ()> = Result<T, FormatError>;

/// Fails with a message that ends in "in class file" and the class's name.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(FormatError::new(format_args!($($message)+)));
        }
    };
}
use require;

/// The most slots that a method's parameters may take, with its receiver.
const MAX_PARAMETER_SLOTS: usize = 255;

struct Checker<'a> {
    file: &'a ClassFile<'a>,
    pool: ConstantPool<'a>,
}

pub(crate) fn check(file: &ClassFile) -> Checked {
    let checker = Checker { file, pool: file.pool() };
    checker.constants()?;
    let this = file.this_class;
    require!(checker.pool.tag(this) == tag::CLASS, "Invalid this class index {this} in constant pool");
    checker.class().map_err(|error| error.named(checker.pool.class_name(this)))
}

impl Checker<'_> {
    fn since(&self, major: u16) -> bool {
        self.file.major >= major
    }

    fn is_interface(&self) -> bool {
        self.file.access.contains(Access::INTERFACE)
    }

    fn is_array(&self, class: u16) -> bool {
        self.pool.class_name(class).starts_with(b"[")
    }

    fn class(&self) -> Checked {
        let file = self.file;
        self.class_modifiers(file.access)?;
        require!(!self.is_array(file.this_class), "Bad class name");
        self.supertypes()?;
        for field in &file.fields {
            self.field(field)?;
        }
        distinct(&file.fields, "field")?;
        for method in &file.methods {
            self.method(method)?;
        }
        distinct(&file.methods, "method")?;
        self.attributes(file.attributes, Owner::Class)?;
        self.bootstrap_indices()
    }

    fn supertypes(&self) -> Checked {
        let (pool, superclass) = (self.pool, self.file.super_class);
        if superclass != 0 || pool.class_name(self.file.this_class) != "java/lang/Object" {
            require!(pool.tag(superclass) == tag::CLASS, "Invalid superclass index {superclass}");
            require!(!self.is_array(superclass), "Bad superclass name");
        }
        let extends_object = pool.class_name(superclass) == "java/lang/Object";
        require!(extends_object || !self.is_interface(), "Interfaces must have java.lang.Object as superclass");
        let mut seen = HashSet::new();
        for &interface in &self.file.interfaces {
            require!(pool.tag(interface) == tag::CLASS, "Interface name has bad constant pool index {interface}");
            require!(!self.is_array(interface), "Bad interface name");
            let name = pool.class_name(interface);
            require!(seen.insert(name), "Duplicate interface name \"{name}\"");
        }
        Ok(())
    }

    fn field(&self, field: &Member) -> Checked {
        self.field_modifiers(field.access)?;
        names::field(field.name, field.descriptor)?;
        self.attributes(field.attributes, Owner::Field(field))
    }

    fn method(&self, method: &Member) -> Checked {
        names::method_name(method.name)?;
        names::method_descriptor(method.name, method.descriptor)?;
        if method.name == "<clinit>" {
            require!(method.access.contains(Access::STATIC), "Method <clinit> is not static");
            if self.since(release::JAVA_7) && method.descriptor != "()V" {
                return Err(names::illegal_signature("Method", method.name, method.descriptor));
            }
        } else {
            self.method_modifiers(method)?;
        }
        require!(method.name != "<init>" || !self.is_interface(), "Interface cannot have a method named <init>");
        require!(argument_slots(method) <= MAX_PARAMETER_SLOTS, "Too many arguments in method signature");
        self.attributes(method.attributes, Owner::Method(method))?;
        let has_code = method.attributes.find(self.pool, "Code").is_some();
        if method.access.intersects(Access::NATIVE | Access::ABSTRACT) {
            require!(!has_code, "Code attribute in native or abstract methods");
        } else {
            require!(has_code, "Absent Code attribute in method that is not native or abstract");
        }
        Ok(())
    }
}

fn argument_slots(method: &Member) -> usize {
    descriptor::parameter_slots(method.descriptor) + usize::from(!method.access.contains(Access::STATIC))
}

fn distinct(members: &[Member], what: &str) -> Checked {
    let mut seen = HashSet::with_capacity(members.len());
    for &Member { name, descriptor, .. } in members {
        require!(seen.insert((name, descriptor)), "Duplicate {what} name \"{name}\" with signature \"{descriptor}\"");
    }
    Ok(())
}

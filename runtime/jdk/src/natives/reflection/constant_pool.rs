//! `jdk.internal.reflect.ConstantPool`, through which the JDK parses annotations. Its token is the class's mirror.

use brolga_classfile::{Constant, MemberRef, Utf8};
use brolga_runtime::execution::{array_from, instantiate};
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, lookup};
use brolga_runtime::{Class, Handle, Object, Reference, Thread, Throws, errors};

use super::{reflect_field, reflect_method};
use crate::fields::field;
use crate::natives::{Natives, natives};

const POOL: &str = "jdk/internal/reflect/ConstantPool";

/// `at!(|thread, class, index| pattern => result)` is a native that reads an entry which matches the pattern.
macro_rules! at {
    (|$thread:ident, $class:ident, $index:ident| $pattern:pat => $result:expr) => {
        |$thread: &mut Thread, _: Handle, $class: &'static Class, index: i32| -> Throws<_> {
            let $index = check_index($thread, $class, index)?;
            #[allow(unreachable_patterns, reason = "a pattern may match every entry")]
            match $class.pool.symbolic.get($index) {
                $pattern => Ok($result),
                _ => Err($thread.throw(errors::ILLEGAL_ARGUMENT, "Wrong type at constant pool index")),
            }
        }
    };
    ($variant:ident) => {
        at!(|thread, class, index| Constant::$variant(value) => value)
    };
}

pub const NATIVES: &[Natives] = natives! {
    "java/lang/Class" {
        "getConstantPool" => constant_pool,
    }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" => |_: Object, class: &'static Class| class.pool.symbolic.len() as i32,
        "getTagAt0" => at!(|thread, class, index| _ => class.pool.symbolic.tag(index) as i8),
        "getIntAt0" => at!(Integer),
        "getLongAt0" => at!(Long),
        "getFloatAt0" => at!(Float),
        "getDoubleAt0" => at!(Double),
        "getUTF8At0" => at!(|thread, class, index| Constant::Utf8(text) => string::from_utf8(thread, text)?),
        "getStringAt0" => at!(|thread, class, index| Constant::String(text) => string::interned(thread, text)?),
        "getClassAt0" => at!(|thread, class, index| Constant::Class(_) => linking::resolve_class(thread, &class.pool, index)?),
        "getClassAtIfLoaded0" => at!(|thread, class, index| Constant::Class(_) => loaded_class(class, index)),
        "getFieldAt0" => at!(|thread, class, index| Constant::Field(member) => {
            let owner = linking::resolve_class(thread, &class.pool, member.class)?;
            field_in(thread, owner, member)?
        }),
        "getFieldAtIfLoaded0" => at!(|thread, class, index| Constant::Field(member) => {
            loaded_class(class, member.class).map(|owner| field_in(thread, owner, member)).transpose()?
        }),
        "getMethodAt0" => at!(|thread, class, index| Constant::Method(member) => {
            let owner = linking::resolve_class(thread, &class.pool, member.class)?;
            method_in(thread, owner, member)?
        }),
        "getMethodAtIfLoaded0" => at!(|thread, class, index| Constant::Method(member) => {
            loaded_class(class, member.class).map(|owner| method_in(thread, owner, member)).transpose()?
        }),
        "getClassRefIndexAt0" => at!(|thread, class, index| Constant::Field(member) | Constant::Method(member) => {
            i32::from(member.class)
        }),
        "getMemberRefInfoAt0" => at!(|thread, class, index| Constant::Field(member) | Constant::Method(member) => {
            strings(thread, &[class.pool.symbolic.class_name(member.class), member.name, member.descriptor])?
        }),
        "getNameAndTypeRefIndexAt0" => at!(|thread, class, index|
            Constant::Field(_) | Constant::Method(_) | Constant::InvokeDynamic { .. } => {
                i32::from(class.pool.symbolic.operands(index)[1])
            }
        ),
        "getNameAndTypeRefInfoAt0" => at!(|thread, class, index| Constant::NameAndType(name, descriptor) => {
            strings(thread, &[name, descriptor])?
        }),
    }
};

fn constant_pool(thread: &mut Thread, class: &'static Class) -> Throws<Option<Handle>> {
    if class.is_array() || class.is_primitive() {
        return Ok(None);
    }
    let pool_class = linking::boot_class(thread, POOL)?;
    let pool = instantiate(thread, pool_class)?.handle();
    pool.set_reference(field!(POOL, "constantPoolOop"), class.mirror(thread));
    Ok(Some(pool))
}

fn check_index(thread: &mut Thread, class: &Class, index: i32) -> Throws<u16> {
    let index = u16::try_from(index).ok().filter(|&index| (1..class.pool.symbolic.len()).contains(&index.into()));
    index.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Constant pool index out of bounds"))
}

fn loaded_class(class: &Class, index: u16) -> Option<&'static Class> {
    linking::resolved_class(&class.pool, index)
        .or_else(|| class.loader.dictionary.get(class.pool.symbolic.class_name(index)))
}

fn field_in(thread: &mut Thread, owner: &'static Class, member: MemberRef) -> Throws<Handle> {
    let field = lookup::required_field(owner, member.name, member.descriptor);
    let field = field.map_err(|failure| thread.throw_failure(failure))?;
    reflect_field(thread, field)
}

fn method_in(thread: &mut Thread, owner: &'static Class, member: MemberRef) -> Throws<Handle> {
    let method = lookup::method(owner, member.name, member.descriptor);
    let method = method.map_err(|failure| thread.throw_failure(failure))?;
    reflect_method(thread, method)
}

fn strings(thread: &mut Thread, texts: &[Utf8]) -> Throws<Handle> {
    array_from(thread, known().string, texts, |thread, &text| string::from_utf8(thread, text))
}

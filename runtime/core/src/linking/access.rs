//! Access control (JVMS §5.4.4). The boot loader's classes are trusted.

use brolga_classfile::Access;

use super::resolve_class;
use crate::errors::{self, places};
use crate::vm::vm;
use crate::{Class, Thread, Throws};

/// Reflection generates subclasses of this one, which reach into other classes.
pub(super) fn is_trusted(class: &'static Class) -> bool {
    let is_magic =
        |ancestor: &Class| ancestor.loader.is_boot() && ancestor.name == "jdk/internal/reflect/MagicAccessorImpl";
    class.loader.is_boot() || class.superclasses().any(is_magic)
}

fn is_generated_accessor(class: &'static Class) -> bool {
    use crate::Reference;
    class.loader.object().is_some_and(|loader| loader.class().name == "jdk/internal/reflect/DelegatingClassLoader")
}

pub fn check_class(thread: &Thread, from: &'static Class, to: &'static Class) -> Throws<()> {
    let to = to.element_type();
    if to.is_primitive() || is_trusted(from) || from.is_in_same_package(to) {
        return Ok(());
    }
    let denial = match to.access.contains(Access::PUBLIC) {
        true => vm().library.module_denial(thread, from, to)?,
        false => Some(format!("failed to access class {to} from class {from} ({})", places(to, from))),
    };
    denial.map_or(Ok(()), |message| Err(thread.throw(errors::ILLEGAL_ACCESS, message)))
}

/// Whether `from` may use a member of `declaring` that it names through the class `referenced`.
pub fn can_access_member(
    thread: &Thread,
    from: &'static Class,
    referenced: &'static Class,
    declaring: &'static Class,
    access: Access,
) -> Throws<bool> {
    if access.contains(Access::PUBLIC) || from == declaring || is_trusted(from) {
        return Ok(true);
    }
    if access.contains(Access::PRIVATE) {
        return Ok(nest_host(thread, from)? == nest_host(thread, declaring)?);
    }
    let is_related =
        access.contains(Access::STATIC) || from.is_subtype_of(referenced) || referenced.is_subtype_of(from);
    Ok(from.is_in_same_package(declaring)
        || (access.contains(Access::PROTECTED) && from.is_subtype_of(declaring) && is_related))
}

/// A class whose claim to a nest does not check out is its own host.
pub fn nest_host(thread: &Thread, class: &'static Class) -> Throws<&'static Class> {
    if let Some(host) = class.nest_host.get() {
        return Ok(host);
    }
    let claimed = match class.attributes.nest_host(class.pool.symbolic).map(|index| resolve_class(thread, class, index))
    {
        Some(Err(thrown)) => thread.scope(|| thread.catch(thrown, errors::LINKAGE).map(|_| None))?,
        claimed => claimed.and_then(Result::ok),
    };
    let host = claimed.filter(|host| host.is_in_same_package(class) && lists(host, "NestMembers", class) == Some(true));
    Ok(class.nest_host.set_once(host.unwrap_or(class)))
}

/// Whether one of `owner`'s attributes names `class`. `None` if it has no such attribute.
fn lists(owner: &Class, attribute: &str, class: &Class) -> Option<bool> {
    let pool = owner.pool.symbolic;
    Some(owner.attributes.class_list(pool, attribute)?.iter().any(|&index| pool.class_name(index) == class.name))
}

/// Checks that a new class may extend and implement what it does.
pub(super) fn check_supertypes(thread: &Thread, class: &'static Class) -> Throws<()> {
    if class.loader.is_boot() || is_generated_accessor(class) {
        return Ok(());
    }
    for &supertype in class.superclass.iter().chain(class.interfaces) {
        let is_public = supertype.access.contains(Access::PUBLIC);
        let is_near = class.is_in_same_package(supertype);
        let is_permitted =
            |listed| listed && (is_near || class.access.contains(Access::PUBLIC) && class.loader == supertype.loader);
        if supertype.version.0 >= 61 && !lists(supertype, "PermittedSubclasses", class).is_none_or(is_permitted) {
            let relation = match (supertype.is_interface(), class.is_interface()) {
                (false, _) => "inherit from sealed class",
                (true, false) => "implement sealed interface",
                (true, true) => "extend sealed interface",
            };
            return Err(thread.throw(
                errors::INCOMPATIBLE_CLASS_CHANGE,
                format_args!("class {class} cannot {relation} {supertype}"),
            ));
        }
        let sort = if supertype.is_interface() { "superinterface" } else { "superclass" };
        let denial = match () {
            _ if is_near => None,
            _ if is_public => vm()
                .library
                .module_denial(thread, class, supertype)?
                .map(|why| format!("{sort} access check failed: {why}")),
            _ => Some(format!("class {class} cannot access its {sort} {supertype} ({})", places(class, supertype))),
        };
        denial.map_or(Ok(()), |message| Err(thread.throw(errors::ILLEGAL_ACCESS, message)))?;
    }
    Ok(())
}

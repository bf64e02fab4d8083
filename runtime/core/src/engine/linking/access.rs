//! Access control (JVMS §5.4.4). The boot loader's classes are trusted.

use brolga_classfile::Access;

use super::resolve_class;
use crate::engine::errors::{self, places};
use crate::engine::vm::vm;
use crate::layout::method_area::ClassList;
use crate::{Class, Thread, Throws};

/// Reflection generates subclasses of this one, which reach into other classes.
pub(super) fn is_trusted(class: &'static Class) -> bool {
    class.loader.is_boot() || class.extends("jdk/internal/reflect/MagicAccessorImpl")
}

pub fn check_class(thread: &mut Thread, from: &'static Class, to: &'static Class) -> Throws<()> {
    let to = to.element_type();
    if to.is_primitive() || is_trusted(from) || from.is_in_same_package(to) {
        return Ok(());
    }
    let denial = match (to.access.contains(Access::PUBLIC), from.module(thread)) {
        (true, Some(module)) => vm().library.module_denial(thread, from, thread.handle(module), to)?,
        (true, None) => None,
        (false, _) => Some(format!("failed to access class {to} from class {from} ({})", places(to, from))),
    };
    denial.map_or(Ok(()), |message| Err(thread.throw(errors::ILLEGAL_ACCESS, message)))
}

/// Whether `from` may use a member of `declaring` that it names through the class `referenced`.
pub fn can_access_member(
    thread: &mut Thread,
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
pub fn nest_host(thread: &mut Thread, class: &'static Class) -> Throws<&'static Class> {
    if let Some(host) = class.nest_host.get() {
        return Ok(host);
    }
    let claimed = match class
        .pool
        .attributes
        .nest_host(class.pool.symbolic)
        .map(|index| resolve_class(thread, &class.pool, index))
    {
        Some(Err(thrown)) => thread.scope(|thread| thread.catch(thrown, errors::LINKAGE).map(|_| None))?,
        claimed => claimed.and_then(Result::ok),
    };
    let is_member_of = |host: &Class| host.find_listed(ClassList::NestMembers, class.name).is_some();
    let host = claimed.filter(|host| host.is_in_same_package(class) && is_member_of(host));
    Ok(class.nest_host.set_once(host.unwrap_or(class)))
}

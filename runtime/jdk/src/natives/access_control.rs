//! `AccessController` in JDK 17 and 21: the protection domains on the stack, down to the latest privileged action.

use brolga_runtime::execution::{array_from, instantiate};
use brolga_runtime::method_area::MethodFlags;
use brolga_runtime::{Handle, Object, Reference, Thread, Throws, linking};

use super::{Natives, natives};
use crate::fields::field;
use crate::mirrors::protection_domain;

const CONTEXT: &str = "java/security/AccessControlContext";

pub const NATIVES: &[Natives] = natives! {
    "java/security/AccessController" {
        "getProtectionDomain" => protection_domain,
        "getStackAccessControlContext" => stack_context,
        "getInheritedAccessControlContext" => inherited_context,
        // The frame that calls this is never compiled.
        "ensureMaterializedForStackWalk" => || (),
    }
};

fn inherited_context(thread: &Thread) -> Option<Object<'_>> {
    thread.object.get(thread)?.get_reference(field!("java/lang/Thread", "inheritedAccessControlContext"))
}

/// The `context` and `caller` of the latest `executePrivileged(action, context, caller)`.
fn privileged_action(thread: &Thread) -> Option<[Option<Object<'_>>; 2]> {
    // The method keeps both parameters live until the action has returned.
    let locals = thread.references_in_frame(|method| method.flags.contains(MethodFlags::PRIVILEGED_ACTION))?;
    Some([1, 2].map(|index| locals.get(&index).copied()))
}

/// Null stands for privileged code of the JDK's own.
fn stack_context(thread: &mut Thread) -> Throws<Option<Handle>> {
    let privileged = privileged_action(thread);
    let (is_privileged, [given, caller]) = (privileged.is_some(), privileged.unwrap_or_default());
    let methods = thread.java_frames().map(|frame| frame.method);
    let classes = methods
        .take_while(|method| !method.flags.contains(MethodFlags::PRIVILEGED_ACTION))
        .map(|method| method.class());
    let classes = classes.chain(caller.map(Reference::mirrored));
    let mut domains: Vec<_> = classes.filter_map(|class| protection_domain(thread, class)).collect();
    domains.dedup();
    if domains.is_empty() && is_privileged && given.is_none() {
        return Ok(None);
    }
    let given = thread.handle_of(given);
    let domains: Vec<_> = domains.into_iter().map(|domain| thread.handle(domain)).collect();
    let class = linking::boot_class(thread, CONTEXT)?;
    let context = instantiate(thread, class)?.handle();
    if !domains.is_empty() {
        let class = linking::boot_class(thread, "java/security/ProtectionDomain")?;
        context.set_reference(field!(CONTEXT, "context"), array_from(thread, class, domains, |_, it| Ok(it))?);
    }
    context.set_reference(field!(CONTEXT, "privilegedContext"), given);
    context.set(field!(CONTEXT, "isPrivileged"), u8::from(is_privileged));
    context.set(field!(CONTEXT, "isAuthorized"), 1u8);
    Ok(Some(context))
}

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
        "getInheritedAccessControlContext" => |thread: &Thread| {
            thread.object.get()?.get_reference(field!("java/lang/Thread", "inheritedAccessControlContext"))
        },
        // The frame that calls this is never compiled.
        "ensureMaterializedForStackWalk" => || (),
    }
};

/// The `context` and `caller` of the latest `executePrivileged(action, context, caller)`.
fn privileged_action(thread: &Thread) -> Option<[Option<Object>; 2]> {
    // The method keeps both parameters live until the action has returned.
    let locals = thread.references_in_frame(|method| method.flags.contains(MethodFlags::PRIVILEGED_ACTION))?;
    Some([1, 2].map(|index| locals.get(&index).copied()))
}

/// Null stands for privileged code of the JDK's own.
fn stack_context(thread: &Thread) -> Throws<Option<Handle>> {
    let privileged = privileged_action(thread);
    let [given, caller] = privileged.unwrap_or_default();
    let methods = thread.java_frames().map(|frame| frame.method);
    let classes = methods
        .take_while(|method| !method.flags.contains(MethodFlags::PRIVILEGED_ACTION))
        .map(|method| method.class());
    let mut domains: Vec<_> = classes.chain(caller.map(Reference::mirrored)).filter_map(protection_domain).collect();
    domains.dedup();
    if domains.is_empty() && privileged.is_some() && given.is_none() {
        return Ok(None);
    }
    let given = thread.handle_of(given);
    let domains: Vec<_> = domains.into_iter().map(|domain| thread.handle(domain)).collect();
    let context = thread.handle(instantiate(thread, linking::boot_class(thread, CONTEXT)?)?);
    if !domains.is_empty() {
        let class = linking::boot_class(thread, "java/security/ProtectionDomain")?;
        context.set_reference(field!(CONTEXT, "context"), array_from(thread, class, domains, Ok)?);
    }
    context.set_reference(field!(CONTEXT, "privilegedContext"), given);
    context.set(field!(CONTEXT, "isPrivileged"), u8::from(privileged.is_some()));
    context.set(field!(CONTEXT, "isAuthorized"), 1u8);
    Ok(Some(context))
}

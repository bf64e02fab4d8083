//! What `invokeBasic` and the `linkTo` methods call. Nothing here reaches a safepoint.

use crate::layout::known::known;
use crate::layout::method_area;
use crate::{Method, Object, Reference};

/// The method that a resolved `MemberName` names.
#[inline]
pub fn member_method(member: Object) -> &'static Method {
    let address: u32 = member.get(known().member_target);
    assert!(address != 0, "a MemberName is resolved before it is called");
    // SAFETY: the JDK calls only members that are methods, and a member keeps its class loaded.
    unsafe { method_area::at(address) }
}

/// The static method that `invokeBasic` calls, with the handle as its first argument.
#[inline]
pub fn basic_target(handle: Object) -> &'static Method {
    let form = handle.get_reference(known().handle_form);
    member_method(form.and_then(|form| form.get_reference(known().form_entry)).expect("a handle's form is prepared"))
}

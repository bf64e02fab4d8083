//! `Continuation`, and the natives of the virtual threads that run in one.

use std::sync::OnceLock;

use brolga_runtime::execution::{self, continuation};
use brolga_runtime::{Handle, Method, Object, Reference, Thread, Throws};

use super::{Natives, natives};
use crate::fields::field;
use crate::threads::virtual_threads;

const CONTINUATION: &str = "jdk/internal/vm/Continuation";

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0" => || true,
    }
    "jdk/internal/vm/Continuation" {
        "registerNatives" => || (),
        "enterSpecial" => enter,
        // SAFETY: this is the native method, and its binding owns nothing.
        "doYield" => |thread: &mut Thread| unsafe { continuation::yield_innermost(thread) }.map(|pinned| pinned as i32),
        "pin" => |thread: &mut Thread| continuation::change_pins(thread, 1),
        "unpin" => |thread: &mut Thread| continuation::change_pins(thread, -1),
        "isPinned0" => |thread: &Thread, scope: Option<Object>| {
            let has_scope = |it: Handle| it.object(thread).get_reference(field!(CONTINUATION, "scope")) == scope;
            continuation::pinned_within(thread, has_scope).map_or(0, |pinned| pinned as i32)
        },
    }
    "java/lang/VirtualThread" {
        "registerNatives" => || (),
        "takeVirtualThreadListToUnblock" => virtual_threads::take_unblocked,
        // These tell JVMTI agents and the flight recorder, neither of which can be there.
        "notifyJvmtiStart" | "notifyJvmtiEnd" | "notifyJvmtiMount" | "notifyJvmtiUnmount" | "notifyJvmtiHideFrames"
            | "notifyJvmtiDisableSuspend" | "postPinnedEvent" => || (),
    }
};

fn enter(thread: &mut Thread, continuation: Handle, _is_continue: bool, is_virtual_thread: bool) -> Throws<()> {
    static FIRST_METHOD: OnceLock<&'static Method> = OnceLock::new();
    let first = match FIRST_METHOD.get() {
        Some(&first) => first,
        None => {
            let class = thread.top_frame().method().class();
            let first = execution::method_of(thread, class, "enter", "(Ljdk/internal/vm/Continuation;Z)V")?;
            FIRST_METHOD.get_or_init(|| first)
        }
    };
    continuation::enter(thread, continuation, first, is_virtual_thread)
}

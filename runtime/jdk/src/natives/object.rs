//! `Object`, and the classes whose instances the VM knows about: strings, throwables and references.

use std::time::Duration;

use brolga_classfile::null_pointer_message;
use brolga_runtime::execution::{self, continuation};
use brolga_runtime::heap::{self, references};
use brolga_runtime::known::known;
use brolga_runtime::method_area::Shape;
use brolga_runtime::thread::monitor;
use brolga_runtime::vm::vm;
use brolga_runtime::{Fresh, Handle, Loader, Object, Reference, Thread, Throws, errors};

use super::{Natives, natives};
use crate::backtrace;
use crate::library::library;

pub const NATIVES: &[Natives] = natives! {
    "java/lang/Object" {
        "<init>" => execution::make_finalizable,
        "getClass" => |this: Object| this.class(),
        "hashCode" => |thread: &Thread, this: Object| thread.identity_hash(this) as i32,
        "clone" => clone,
        "notify" => |thread: &mut Thread, this: Handle| monitor::notify(thread, this, false),
        "notifyAll" => |thread: &mut Thread, this: Handle| monitor::notify(thread, this, true),
        "wait" | "wait0" => wait,
    }
    "java/lang/String" {
        "intern" => heap::intern,
    }
    "java/lang/StringUTF16" {
        "isBigEndian" => || cfg!(target_endian = "big"),
    }
    "java/lang/Float" {
        "floatToRawIntBits" => |value: f32| value.to_bits() as i32,
        "intBitsToFloat" => |bits: i32| f32::from_bits(bits as u32),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" => |value: f64| value.to_bits() as i64,
        "longBitsToDouble" => |bits: i64| f64::from_bits(bits as u64),
    }
    "java/lang/Throwable" {
        "fillInStackTrace" => |thread: &mut Thread, this: Handle| {
            backtrace::record(thread, this);
            this
        },
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => init_stack_trace_elements,
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" => extended_message,
    }
    "java/lang/ref/Reference" | "java/lang/ref/PhantomReference" {
        "get0" => referent,
        "refersTo0" => |this: Object, object: Option<Object>| referent(this) == object,
        "clear0" => |this: Object| this.set_reference(known().reference_referent, None::<Object>),
        "getAndClearReferencePendingList" => references::take_pending,
        "hasReferencePendingList" => references::has_pending,
        "waitForReferencePendingList" => references::wait_for_pending,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => || vm().options.finalizes,
        // Only feeds JFR's statistics.
        "reportComplete" => || (),
    }
};

fn referent(reference: Object) -> Option<Object> {
    reference.get_reference(known().reference_referent)
}

fn clone(thread: &mut Thread, this: Handle) -> Throws<Fresh<'_>> {
    if !this.is_instance_of(known().cloneable) || matches!(this.class().shape, Shape::Reference(_)) {
        return Err(thread.throw("java/lang/CloneNotSupportedException", this.class()));
    }
    if this.class().shape == Shape::Loader {
        // As on HotSpot, the copy shares the original's classes, and keeps the original alive.
        Loader::of(this);
    }
    execution::clone(thread, this)
}

fn wait(thread: &mut Thread, this: Handle, milliseconds: i64) -> Throws<()> {
    match u64::try_from(milliseconds) {
        Ok(milliseconds) => {
            let timeout = (milliseconds > 0).then(|| Duration::from_millis(milliseconds));
            // SAFETY: this is the native method, and its binding owns nothing.
            unsafe { continuation::wait(thread, this, timeout) }
        }
        Err(_) => Err(thread.throw(errors::ILLEGAL_ARGUMENT, "timeout value is negative")),
    }
}

/// JDK 17 passes the throwable, and later releases its backtrace.
fn init_stack_trace_elements(thread: &mut Thread, elements: Handle, source: Handle) -> Throws<()> {
    let backtrace = match source.class().is_array() {
        true => Some(source),
        false => thread.handle_of(backtrace::backtrace_of(source.object(thread))),
    };
    let frames = backtrace.map(|backtrace| backtrace::frames(backtrace.object(thread))).unwrap_or_default();
    (0..elements.length()).zip(frames).try_for_each(|(index, frame)| {
        thread.scope(|thread| {
            let element =
                thread.handle_of(elements.object(thread).element(index)).ok_or_else(|| errors::null_pointer(thread))?;
            backtrace::fill_element(thread, element, frame)
        })
    })
}

fn extended_message(this: Object) -> Option<String> {
    let frame = backtrace::origin(this).filter(|_| !library().settings.hides_code_details)?;
    let (method, at) = (frame.method, frame.position?);
    null_pointer_message(at.body.pool().symbolic, at.body.code(), method.descriptor, method.is_static(), at.pc)
}

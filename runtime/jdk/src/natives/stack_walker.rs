//! `StackWalker`, which takes the stack in batches.
//!
//! The first native calls back into the library with an anchor, and stays on the stack until the walk is over. The
//! anchor is the address of its [`Walk`], from which the second native draws the later batches.

use std::iter::Peekable;
use std::ops::Range;

use brolga_classfile::Access;
use brolga_runtime::execution::{self, instantiate};
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::method_area::{self, MethodFlags};
use brolga_runtime::thread::{JavaFrame, JavaFrames};
use brolga_runtime::{Class, Handle, Method, Object, Reference, Thread, Throws, Value, errors, linking};

use super::method_handles::{method_flags, set_method};
use super::{Natives, natives, unsupported};
use crate::fields::{field, optional_field};
use crate::{backtrace, release};

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
const FRAME: &str = "java/lang/StackFrameInfo";
const CLASS_FRAME: &str = "java/lang/ClassFrameInfo";
const RESOLVED_METHOD: &str = "java/lang/invoke/ResolvedMethodName";

/// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const FINDS_CALLER: i64 = 0x4;
const SHOWS_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

type Ignored = Option<Handle>;

struct Walk<'a> {
    frames: Peekable<JavaFrames<'a>>,
    shows_hidden: bool,
    /// The continuation that is walked in place of the thread. It is replaced with each of its parents in turn.
    continuation: Option<Handle>,
}

impl Walk<'_> {
    /// # Safety
    /// The library passes an anchor only on the thread that is walking, and only until the walk is over.
    unsafe fn at<'a>(anchor: i64) -> &'a mut Walk<'a> {
        // SAFETY: the caller's contract.
        unsafe { &mut *(anchor as *mut Walk) }
    }
}

pub const NATIVES: &[Natives] = natives! {
    "java/lang/StackStreamFactory" {
        "checkStackWalkModes" => || true,
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" => |thread: &mut Thread, this: Handle, mode: i64, skip: i32, count: i32, start: i32, buffer: Handle| {
            walk(thread, this, mode, skip, None, start..start + count, buffer)
        },
        "callStackWalk" => |thread: &mut Thread, this: Handle, mode: i64, skip: i32, _: Ignored, of: Option<Handle>, count: i32, start: i32, buffer: Handle| {
            walk(thread, this, mode, skip, of, start..start + count, buffer)
        },
        "callStackWalk" => |thread: &mut Thread, this: Handle, mode: i32, skip: i32, _: Ignored, of: Option<Handle>, size: i32, start: i32, buffer: Handle| {
            walk(thread, this, mode.into(), skip, of, start..size, buffer)
        },
        "fetchStackFrames" => |thread: &mut Thread, _: Handle, mode: i64, anchor: i64, count: i32, start: i32, buffer: Handle| {
            fetch(thread, mode, anchor, count, start, buffer).map(|filled| start + filled)
        },
        "fetchStackFrames" => |thread: &mut Thread, _: Handle, mode: i32, anchor: i64, _: i32, size: i32, start: i32, buffer: Handle| {
            fetch(thread, mode.into(), anchor, size - start, start, buffer)
        },
        "setContinuation" => |_: Object, anchor: i64, _: Ignored, parent: Object| {
            // SAFETY: the anchor is the library's.
            let walk = unsafe { Walk::at(anchor) };
            if let Some(continuation) = walk.continuation {
                continuation.replace(parent);
                walk.frames = JavaFrames::frozen_in(continuation).peekable();
            }
        },
    }
    "java/lang/StackFrameInfo" {
        "expandStackFrameInfo" => expand,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElement" => |thread: &mut Thread, element: Handle, info: Handle| {
            let frame = frame_of(info.object(thread));
            backtrace::fill_element(thread, element, frame)
        },
    }
};

fn is_walker(class: &Class) -> bool {
    class.loader.is_boot()
        && class.superclasses().any(|class| class.name == WALKER || class.name == "java/lang/StackWalker")
}

fn walk(
    thread: &mut Thread,
    this: Handle,
    mode: i64,
    skip: i32,
    continuation: Option<Handle>,
    indices: Range<i32>,
    buffer: Handle,
) -> Throws<Option<Handle>> {
    // JDK 21's `jdk.tracePinnedThreads` asks for them, and does without.
    let is_pin_trace = || thread.java_frames().any(|frame| frame.method.class().is("java/lang/PinnedThreadPrinter"));
    if mode & LIVE_FRAMES != 0 && !is_pin_trace() {
        return Err(unsupported(thread, "walking locals and operands"));
    }
    let carrier = thread.carrier();
    let mut frames = continuation.map_or_else(|| carrier.java_frames(), JavaFrames::frozen_in).peekable();
    while frames.next_if(|frame| is_walker(frame.method.class())).is_some() {}
    frames.by_ref().take(skip as usize).for_each(drop);
    let shows_hidden = mode & SHOWS_HIDDEN != 0 && mode & FINDS_CALLER == 0;
    let mut walk = Walk { frames, shows_hidden, continuation };
    let (anchor, start, count) = (&raw mut walk as i64, indices.start, indices.len() as i32);
    let filled = fetch(thread, mode, anchor, count, start, buffer)?;
    let batch = if release::stack_walker_counts_frames() { filled } else { count };
    let arguments: [Value; 5] = [anchor.into(), skip.into(), batch.into(), start.into(), (start + filled).into()];
    Ok(execution::call_virtual(thread, this, "doStackWalk", "(JIIII)Ljava/lang/Object;", &arguments)?.reference())
}

/// Describes up to `count` more frames in the buffer, and returns how many.
fn fetch(thread: &mut Thread, mode: i64, anchor: i64, count: i32, start: i32, buffer: Handle) -> Throws<i32> {
    // SAFETY: the anchor is the library's.
    let Walk { frames, shows_hidden, .. } = unsafe { Walk::at(anchor) };
    let frames = frames.filter(|frame| *shows_hidden || backtrace::is_visible(frame));
    let mut filled = 0;
    for (index, frame) in (start as usize..buffer.length()).take(count as usize).zip(frames) {
        let method = frame.method;
        if mode & FINDS_CALLER != 0 && filled == 0 && method.flags.contains(MethodFlags::CALLER_SENSITIVE) {
            let message = format_args!(
                "StackWalker::getCallerClass called from @CallerSensitive '{}' method",
                method.signature()
            );
            return Err(thread.throw(errors::UNSUPPORTED_OPERATION, message));
        }
        if buffer.class().component == Some(known().class) {
            buffer.set_element(index, method.class().mirror(thread));
        } else {
            thread.scope(|thread| match thread.handle_of(buffer.object(thread).element(index)) {
                Some(info) => describe(thread, info, frame, mode & CLASSES_ONLY != 0),
                None => Ok(()),
            })?;
        }
        filled += 1;
    }
    Ok(filled)
}

fn describe(thread: &mut Thread, info: Handle, frame: JavaFrame, is_class_only: bool) -> Throws<()> {
    let (method, address) = (frame.method, method_area::address_of(frame.method));
    if release::stack_walker_counts_frames() {
        let flags = field!(CLASS_FRAME, "flags");
        info.set(flags, info.get::<u32>(flags) | method_flags(method));
        if is_class_only {
            info.set_reference(field!(CLASS_FRAME, "classOrMemberName"), method.class().mirror(thread));
            return Ok(());
        }
        let class = linking::boot_class(thread, RESOLVED_METHOD)?;
        let resolved = instantiate(thread, class)?;
        resolved.set_reference(field!(RESOLVED_METHOD, "vmholder"), method.class().mirror(resolved.thread()));
        resolved.set(field!(RESOLVED_METHOD, "vm_target"), address);
        info.set_reference(field!(CLASS_FRAME, "classOrMemberName"), resolved);
    } else if let Some(member) = info.object(thread).get_reference(field!(FRAME, "memberName")) {
        set_method(thread, member, method);
    }
    info.set(field!(FRAME, "bci"), frame.position.map_or(0, |position| i32::from(position.pc)));
    Ok(())
}

fn frame_of(info: Object) -> JavaFrame {
    let address = match optional_field!(FRAME, "memberName") {
        Some(member) => info.get_reference(member).map(|member| member.get(known().member_target)),
        None => info
            .get_reference(field!(CLASS_FRAME, "classOrMemberName"))
            .map(|it| it.get(field!(RESOLVED_METHOD, "vm_target"))),
    };
    // SAFETY: `describe` stored the address, next to the mirror that keeps the method loaded.
    let method: &Method = unsafe { method_area::at(address.expect("a frame that has been described")) };
    if method.access.contains(Access::NATIVE) {
        return JavaFrame::native(method);
    }
    // The object has no field for the body, so its pc is taken to be in the current one.
    JavaFrame::at(method.body().expect("the frame has run it"), info.get::<i32>(field!(FRAME, "bci")) as u16)
}

fn expand(thread: &mut Thread, this: Handle) -> Throws<()> {
    let method = frame_of(this.object(thread)).method;
    for (field, text) in [(field!(FRAME, "name"), method.name), (field!(FRAME, "type"), method.descriptor)] {
        if this.object(thread).get_reference(field).is_none() {
            this.set_reference(field, string::interned(thread, text)?);
        }
    }
    Ok(())
}

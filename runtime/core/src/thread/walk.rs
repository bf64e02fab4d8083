//! The one stack walker. It serves stack traces, the collector and the code cache, in both tiers.
//!
//! A thread walks its own stack, or that of another which it has stopped. (`interruption` walks from a signal handler.)
//!
//! The walk follows the [`Frame`] records of the VM stack, innermost first. An interpreted or native frame has a record of its
//! own. Compiled frames lie on the native stack and have none. When compiled code calls the runtime, one record is pushed
//! for the whole run of them, and holds the frame pointer of the stub that was called:
//!
//! ```text
//! records             native stack              Java frames
//! Interpreted  e                                e
//! Compiled ─────────> stub
//!                     code of c, inlining d     d, c
//!                     code of b                 b
//! Interpreted  a                                a
//! ```
//!
//! From that frame pointer, each step along the run is:
//!
//! 1. Read the caller's frame pointer and the return address.
//! 2. Find the compiled method that contains the address. If there is none, the run has ended.
//! 3. Find the [`Site`] of the address in that method. It names the methods that are inlined at the call, with their pcs, and
//!    the stack slots that hold references.
//!
//! This relies on compiled code keeping its frame pointer, and on having a site for each call during which the stack may be
//! walked.
//!
//! A frame that has deoptimised stays on the native stack until the interpreter has finished its methods. The interpreter's
//! records stand for it, so stack traces and the collector skip it. [`Thread::compiled_frames`] includes it, because its code
//! must not be freed before it returns.
//!
//! At a continuation's entry, a stack trace goes on with the frames that are still [frozen](FrozenStack). Those of a virtual
//! thread end it. The collector and the code cache need not look there, since a frozen stack is made of objects.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::iter::successors;

use brolga_classfile::{Kind, Utf8};

use super::frozen_stack::{self, Position};
use super::monitor::RECURSIVE;
use super::{Carrier, Frame, FrameKind, FrozenStack, Handle, Slot, Thread};
use crate::layout::method_area::code_cache::{self, CompiledMethod, Site};
use crate::layout::method_area::{BytecodePosition, slot_indices};
use crate::layout::object::Unchecked;
use crate::platform::arch;
use crate::thread::runtime;
use crate::{Class, Method, MethodBody, Object, Reference};

// SAFETY: the walker reaches no safepoint, and keeps no object from one step to the next.
const IN_ONE_STEP: &Unchecked = unsafe { Unchecked::new() };

/// A method's activation as a Java program sees it: the same whether it is interpreted, compiled or inlined.
#[derive(Clone, Copy, Debug)]
pub struct JavaFrame {
    pub method: &'static Method,
    /// In the innermost frame, this is the thread's pc register. It is undefined in a native method (JVMS §2.5.1).
    pub position: Option<BytecodePosition>,
}

impl JavaFrame {
    pub fn native(method: &'static Method) -> JavaFrame {
        JavaFrame { method, position: None }
    }

    #[inline]
    pub fn at(body: &'static MethodBody, pc: u16) -> JavaFrame {
        JavaFrame { method: body.method(), position: Some(BytecodePosition { body, pc }) }
    }

    pub fn line_number(&self) -> Option<u16> {
        let BytecodePosition { body, pc } = self.position?;
        body.line_number(pc)
    }

    pub fn source_file(&self) -> Option<Utf8<'static>> {
        match self.position {
            Some(position) => position.body.pool().source_file(),
            None => self.method.class().source_file(),
        }
    }
}

/// A frame of compiled code, stopped at a call.
#[derive(Clone, Copy)]
pub struct CompiledFrame<'a> {
    pub code: &'a CompiledMethod,
    pub site: &'a Site,
    pub frame_pointer: usize,
}

impl<'a> CompiledFrame<'a> {
    /// The frame that called the function with this frame pointer, if it is a compiled one.
    ///
    /// # Safety
    /// `callee` is the frame pointer of a live stub or compiled frame.
    pub(crate) unsafe fn calling(callee: usize) -> Option<Self> {
        // SAFETY: the caller's contract.
        let ((frame_pointer, return_address), code) = unsafe { (arch::caller_of(callee), Self::code_calling(callee)?) };
        Some(CompiledFrame { code, site: code.site(return_address), frame_pointer })
    }

    /// That frame's code.
    ///
    /// # Safety
    /// As for [`Self::calling`].
    pub(crate) unsafe fn code_calling(callee: usize) -> Option<&'a CompiledMethod> {
        // SAFETY: the caller's contract, and code is not freed while a frame returns to it.
        unsafe { code_cache::containing(arch::caller_of(callee).1) }
    }

    pub(crate) fn caller(&self) -> Option<Self> {
        // SAFETY: this frame is live.
        unsafe { Self::calling(self.frame_pointer) }
    }

    /// One of the stack slots in which the code keeps its references and hands over its state.
    pub fn stack_slot(&self, index: u16) -> &'a Cell<Slot> {
        let start = self.frame_pointer.wrapping_add_signed(self.code.slots_offset as isize);
        // SAFETY: the compiler's metadata names only slots that the frame has.
        unsafe { &*(start as *const Cell<Slot>).add(index.into()) }
    }
}

impl Frame {
    /// The compiled frames that this record stands for, innermost first, a deoptimised one included.
    pub fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame<'_>> {
        let is_compiled = matches!(self.kind.get(), FrameKind::Compiled | FrameKind::Deoptimized);
        // SAFETY: the record is popped before its stub returns.
        let innermost = if is_compiled { unsafe { CompiledFrame::calling(self.pc.get()) } } else { None };
        successors(innermost, CompiledFrame::caller)
    }

    fn running_compiled_frames(&self) -> impl Iterator<Item = CompiledFrame<'_>> {
        self.compiled_frames().skip(usize::from(self.kind.get() == FrameKind::Deoptimized))
    }

    fn as_interpreted(&self) -> JavaFrame {
        JavaFrame { method: self.method(), position: Some(self.position()) }
    }
}

/// Frames as a program sees them, innermost first. It stays valid across safepoints, for as long as those frames do not run.
///
/// Each field has frames that come before those of the next.
#[derive(Default)]
pub struct JavaFrames<'a> {
    /// A scope of a compiled frame, which leads to those that it is inlined into.
    scope: Option<(&'a CompiledMethod, u32)>,
    compiled: Option<CompiledFrame<'a>>,
    /// A continuation, and a place in its frozen stack.
    frozen: Option<(Handle, Position)>,
    records: &'a [Frame],
}

impl<'a> JavaFrames<'a> {
    /// The frames of a `Continuation` that is not running.
    pub fn frozen_in(continuation: Handle) -> Self {
        JavaFrames {
            frozen: FrozenStack::of(continuation.object(IN_ONE_STEP)).map(|it| (continuation, it.top())),
            ..JavaFrames::default()
        }
    }

    /// Takes a step in the frozen stack, and gives a frame if that is all that the record has.
    #[cold]
    fn step_frozen(&mut self, continuation: Handle, position: Position) -> Option<JavaFrame> {
        let record = FrozenStack::of(continuation.object(IN_ONE_STEP))?.record_at(position)?;
        self.frozen = Some((continuation, record.end()));
        match record.kind {
            frozen_stack::Kind::Blocked => Some(JavaFrame::native(record.waiting_method()?)),
            frozen_stack::Kind::Interpreted => Some(record.interpreted(std::ptr::null_mut()).0.as_interpreted()),
            frozen_stack::Kind::Compiled => {
                let (code, site) = record.compiled();
                self.scope = Some((code, site.scope));
                None
            }
            _ => None,
        }
    }

    /// The same for a record of the VM stack.
    #[inline]
    fn step(&mut self, record: &'a Frame) -> Option<JavaFrame> {
        match record.kind.get() {
            FrameKind::Interpreted => return Some(record.as_interpreted()),
            FrameKind::Native => return Some(JavaFrame::native(record.method())),
            FrameKind::Compiled | FrameKind::Deoptimized => self.compiled = record.running_compiled_frames().next(),
            FrameKind::ContinuationEntry => {
                let entry = record.continuation_entry()?;
                let records = if entry.is_virtual_thread { &[] } else { self.records };
                *self = JavaFrames { records, ..JavaFrames::frozen_in(entry.continuation) };
            }
            FrameKind::Invisible => {}
        }
        None
    }
}

impl Iterator for JavaFrames<'_> {
    type Item = JavaFrame;

    #[inline]
    fn next(&mut self) -> Option<JavaFrame> {
        loop {
            if let Some((code, index)) = self.scope {
                let scope = &code.scopes[index as usize];
                self.scope = scope.caller.map(|caller| (code, caller));
                return Some(JavaFrame::at(scope.body, scope.pc));
            }
            let found = if let Some(frame) = self.compiled {
                (self.scope, self.compiled) = (Some((frame.code, frame.site.scope)), frame.caller());
                None
            } else if let Some((continuation, position)) = self.frozen.take() {
                self.step_frozen(continuation, position)
            } else {
                let record = self.records.split_off_first()?;
                self.step(record)
            };
            if found.is_some() {
                return found;
            }
        }
    }
}

impl Carrier {
    /// The frames of the Java thread that is running, platform or virtual, hidden ones included.
    pub fn java_frames(&self) -> JavaFrames<'_> {
        JavaFrames { records: self.frame_records(), ..JavaFrames::default() }
    }

    /// The platform thread's own frames, without those of a virtual thread that it carries.
    pub fn carrier_frames(&self) -> JavaFrames<'_> {
        let is_virtual = |record: &Frame| record.continuation_entry().is_some_and(|entry| entry.is_virtual_thread);
        let first = self.frame_records().iter().rposition(is_virtual).map_or(0, |entry| entry + 1);
        JavaFrames { records: &self.frame_records()[first..], ..JavaFrames::default() }
    }

    pub fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame<'_>> {
        self.frame_records().iter().flat_map(Frame::compiled_frames)
    }

    /// The classes that must stay loaded because their methods are running, with repeats.
    pub(crate) fn running_classes(&self) -> impl Iterator<Item = &'static Class> {
        let recorded = self.frame_records().iter().filter(|frame| frame.method != 0).map(Frame::method);
        recorded.map(Method::class).chain(self.compiled_frames().flat_map(|frame| frame.code.needed_classes()))
    }

    /// For the collector: replaces each of the thread's references, once, with what `forward` returns.
    pub(crate) fn update_roots(&self, forward: &mut impl FnMut(Object<'static>) -> Object<'static>) {
        self.handles.trim();
        let own = [&self.exception, &self.object, &self.platform_object, &self.scoped_value_cache, &self.awaited];
        let monitors = self.frame_records().iter().map(|frame| &frame.monitor);
        for cell in own.into_iter().chain(self.handles.in_use()).chain(monitors) {
            cell.update(&mut *forward);
        }
        let mut update = |slot: Slot| {
            // SAFETY: only slots that hold live references come here.
            Slot::from_reference(unsafe { slot.reference() }.map(&mut *forward))
        };
        for entry in self.locks.entries() {
            entry.set(update(Slot((entry.get() & !RECURSIVE) as u64)).0 as usize | entry.get() & RECURSIVE);
        }
        for frame in self.frame_records() {
            // SAFETY: the index is that of one of the frame's slots.
            let mut visit =
                |index: usize| unsafe { frame.slots.add(index).write(update(frame.slots.add(index).read())) };
            match frame.kind.get() {
                FrameKind::Interpreted => runtime().visit_references(frame, &mut visit),
                FrameKind::Native => {
                    let arguments = slot_indices(frame.method().argument_kinds());
                    arguments.filter(|&(_, kind)| kind == Kind::Reference).for_each(|(index, _)| visit(index));
                }
                _ => {
                    for frame in frame.running_compiled_frames() {
                        for slot in frame.code.references(frame.site).map(|index| frame.stack_slot(index)) {
                            slot.set(update(slot.get()));
                        }
                    }
                }
            }
        }
    }
}

impl Thread {
    /// The live references, by their slots, of the innermost of those frames that is interpreted and has such a method.
    pub fn references_in_frame(&self, is_wanted: impl Fn(&Method) -> bool) -> Option<BTreeMap<usize, Object<'_>>> {
        let mut found = BTreeMap::new();
        let mut add = |index: usize, object: Option<_>| found.extend(object.map(|object| (index, object)));
        for frame in self.frame_records() {
            if frame.kind.get() == FrameKind::Interpreted && is_wanted(frame.method()) {
                // SAFETY: the interpreter names the slots that hold live references.
                let mut read = |index: usize| add(index, unsafe { frame.slots.add(index).read().reference() });
                runtime().visit_references(frame, &mut read);
                return Some(found);
            }
            let Some(entry) = frame.continuation_entry() else { continue };
            let mut frozen =
                FrozenStack::of(entry.continuation.object(self)).into_iter().flat_map(FrozenStack::records);
            if let Some(record) = frozen.find(|it| it.kind == frozen_stack::Kind::Interpreted && is_wanted(it.method()))
            {
                record.visit_references(add);
                return Some(found);
            }
            if entry.is_virtual_thread {
                break;
            }
        }
        None
    }
}

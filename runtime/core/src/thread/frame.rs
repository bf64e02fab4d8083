//! Frames (JVMS §2.6), as the VM stack records them.

use std::cell::Cell;

use crate::layout::method_area::{self, BytecodePosition, RuntimeConstantPool};
use crate::layout::object::ReferenceCell;
use crate::thread::runtime;
use crate::{Method, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum FrameKind {
    Interpreted,
    /// A native method. Its slots are its arguments.
    Native,
    /// A run of compiled frames, which are on the native stack. `pc` is the frame pointer of the stub that the
    /// innermost one called.
    Compiled,
    /// Like `Compiled`, but the interpreter has taken over the innermost frame.
    Deoptimized,
    /// The frames above it are a continuation's. `pc` is the address of its [entry](super::ContinuationEntry).
    ContinuationEntry,
    /// Nothing that a stack walk sees: the bottom of the stack, a marker of the interpreter's, or an interpreted
    /// frame that compiled code has taken over.
    Invisible,
}

/// The record of one frame. The record of its caller, which holds the return address, is the next in memory.
#[repr(C)]
pub struct Frame {
    /// The method's address, or zero.
    pub method: u32,
    /// How many slots the frame has: `max_locals` locals, then the operand stack.
    pub size: u16,
    pub kind: Cell<FrameKind>,
    pub slots: *mut Slot,
    /// An interpreted frame's instruction, saved before anything that may look at the stack.
    pub pc: Cell<usize>,
    /// The object that a synchronized method has locked.
    pub monitor: ReferenceCell,
}

impl Frame {
    #[inline(always)]
    pub fn new(kind: FrameKind, method: Option<&'static Method>, slots: *mut Slot, size: u16, pc: usize) -> Frame {
        let method = method.map_or(0, method_area::address_of);
        Frame { method, size, kind: Cell::new(kind), slots, pc: Cell::new(pc), monitor: ReferenceCell::null() }
    }

    /// The method of an interpreted or native frame.
    #[inline(always)]
    pub fn method(&self) -> &'static Method {
        debug_assert!(self.method != 0);
        // SAFETY: a frame keeps its method's class loaded.
        unsafe { method_area::at(self.method) }
    }

    /// The body that an interpreted frame runs, and its pc in that. The pc has been saved.
    pub fn position(&self) -> BytecodePosition {
        debug_assert!(self.kind.get() == FrameKind::Interpreted);
        runtime().bytecode_position(self)
    }

    /// Such a frame's link to its run-time constant pool (JVMS §2.6.3).
    pub fn constant_pool(&self) -> &'static RuntimeConstantPool {
        self.position().body.pool()
    }

    #[inline(always)]
    pub fn end(&self) -> *mut Slot {
        self.slots.wrapping_add(self.size.into())
    }
}

//! The Java virtual machine stack (JVMS §2.5.2).
//!
//! Slots grow up from the start of one area, and [`Frame`] records grow down from its end. A callee's locals
//! overlap its caller's arguments. The stack overflows when the two sides come closer than a reserve.

use std::cell::Cell;

use super::area::Area;
use super::{Frame, FrameKind, Slot, Thread};

/// Room for deoptimised frames, and for the arguments of a call that is about to overflow.
const LAST_RESERVE: usize = 128 << 10;
/// Room to construct a `StackOverflowError`.
const ERROR_RESERVE: usize = 64 << 10;

#[repr(C)]
pub(super) struct VmStack {
    top: Cell<*mut Frame>,
    reserve: Cell<usize>,
    memory: Area,
}

impl VmStack {
    /// The size of the area for an `-Xss`.
    pub fn bytes(stack_size: usize) -> usize {
        stack_size.saturating_add(LAST_RESERVE + ERROR_RESERVE)
    }

    pub fn new(memory: Area) -> VmStack {
        let top = memory.end::<Frame>().wrapping_sub(1);
        // SAFETY: the record lies within the area, which is page-aligned.
        unsafe { top.write(Frame::new(FrameKind::Invisible, None, memory.start(), 0, 0)) };
        VmStack { top: Cell::new(top), reserve: Cell::new(LAST_RESERVE + ERROR_RESERVE), memory }
    }

    pub fn open_reserve(&self, is_open: bool) {
        self.reserve.set(if is_open { LAST_RESERVE } else { LAST_RESERVE + ERROR_RESERVE });
    }
}

impl Thread {
    /// The current frame's record, until it is popped.
    #[inline(always)]
    pub fn top_frame(&self) -> &Frame {
        // SAFETY: the stack always has its bottom record.
        unsafe { &*self.vm_stack.top.get() }
    }

    /// Where the slots of a new frame may start. The reserve guarantees room for any method's arguments.
    #[inline(always)]
    pub fn free_slots(&self) -> *mut Slot {
        self.top_frame().end()
    }

    pub(super) fn has_vm_stack_room(&self, bytes: usize) -> bool {
        self.free_slots() as usize + self.vm_stack.reserve.get() + bytes <= self.vm_stack.top.get() as usize
    }

    /// Pushes a frame, unless that would overflow the stack.
    ///
    /// # Safety
    /// The frame's slots start within those of the current frame, or at their end, and hold what its kind implies.
    #[inline(always)]
    #[must_use]
    pub unsafe fn push_frame(&self, frame: Frame) -> bool {
        let record = self.vm_stack.top.get().wrapping_sub(1);
        if frame.end() as usize + self.vm_stack.reserve.get() > record as usize {
            return false;
        }
        // SAFETY: the record lies above every slot.
        unsafe { record.write(frame) };
        self.vm_stack.top.set(record);
        true
    }

    /// Pushes a frame that cannot be refused. Its slots may be written afterwards, before any safepoint.
    ///
    /// # Safety
    /// As for [`Self::push_frame`].
    #[inline]
    pub unsafe fn push_frame_into_reserve(&self, frame: Frame) {
        const ARGUMENTS: usize = 258 * size_of::<Slot>();
        let record = self.vm_stack.top.get().wrapping_sub(1);
        if frame.end() as usize + ARGUMENTS > record as usize {
            crate::vm::fatal("a thread's stack overflowed its reserve");
        }
        // SAFETY: the record lies above every slot.
        unsafe { record.write(frame) };
        self.vm_stack.top.set(record);
    }

    /// # Safety
    /// The caller pushed the current frame, and no longer uses its record.
    #[inline(always)]
    pub unsafe fn pop_frame(&self) {
        self.vm_stack.top.set(self.vm_stack.top.get().wrapping_add(1));
    }

    /// Every record, innermost first.
    pub fn frame_records(&self) -> &[Frame] {
        let top = self.vm_stack.top.get();
        let count = (self.vm_stack.memory.end::<Frame>() as usize - top as usize) / size_of::<Frame>();
        // SAFETY: records fill the area from `top` to its end.
        unsafe { std::slice::from_raw_parts(top, count) }
    }
}

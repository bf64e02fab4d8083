//! The Java virtual machine stack (JVMS §2.5.2).
//!
//! Slots grow up from the start of one area, and [`Frame`] records grow down from its end. A callee's locals
//! overlap its caller's arguments. The stack overflows when the two sides come closer than a reserve.

use std::cell::Cell;
use std::io;

use super::{Carrier, Frame, FrameKind, Slot, Thread};
use crate::Throws;
use crate::platform::area::Area;
use crate::platform::memory::ballast;
use crate::thread::runtime;

/// Room for deoptimised frames, and for the arguments of a call that is about to overflow.
const LAST_RESERVE: usize = 128 << 10;
/// Room to construct a `StackOverflowError`.
const ERROR_RESERVE: usize = 64 << 10;
/// How much of that a [critical section](super::critical_sections) may take.
const CRITICAL_RESERVE: usize = 8 << 10;

/// Room for the arguments of any call.
const ARGUMENTS: usize = 258 * size_of::<Slot>();
/// What is mapped at each end at first, where the area [grows](Area).
const FIRST_BYTES: usize = 16 << 10;

#[repr(C)]
pub(super) struct VmStack {
    top: Cell<*mut Frame>,
    /// How far apart the two sides must stay for a frame to be pushed, and for one that cannot be refused.
    ///
    /// While the area has a gap, these keep the two sides together smaller than either mapped end.
    reserve: Cell<usize>,
    last_reserve: Cell<usize>,
    memory: Area,
}

impl VmStack {
    /// For an `-Xss`.
    pub fn new(stack_size: usize) -> io::Result<VmStack> {
        let memory = Area::new(stack_size.saturating_add(LAST_RESERVE + ERROR_RESERVE), FIRST_BYTES, FIRST_BYTES)?;
        let top = memory.end::<Frame>().wrapping_sub(1);
        // SAFETY: the record lies within the area, which is page-aligned.
        unsafe { top.write(Frame::new(FrameKind::Invisible, None, memory.start(), 0, 0)) };
        let stack = VmStack { top: Cell::new(top), reserve: Cell::new(0), last_reserve: Cell::new(0), memory };
        stack.open_reserve(false);
        Ok(stack)
    }

    pub fn open_reserve(&self, is_open: bool) {
        let (low, high) = self.memory.mapped();
        let unusable = if self.memory.gap().is_empty() { 0 } else { self.memory.bytes() - low.min(high) };
        let reserve = if is_open { LAST_RESERVE } else { LAST_RESERVE + ERROR_RESERVE };
        self.reserve.set(reserve.max(unusable + 2 * ARGUMENTS));
        self.last_reserve.set(unusable + ARGUMENTS);
    }
}

impl Carrier {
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
        while self.free_slots() as usize + self.vm_stack.reserve.get() + bytes > self.vm_stack.top.get() as usize {
            if !self.grow_vm_stack() {
                return false;
            }
        }
        true
    }

    /// Maps more of the stack, after a frame has been refused. False if there is no more, and the stack has overflowed.
    #[cold]
    fn grow_vm_stack(&self) -> bool {
        let memory = &self.vm_stack.memory;
        let bytes = 2 * memory.mapped().1;
        if memory.gap().is_empty() || !memory.grow(bytes, bytes) {
            return false;
        }
        self.vm_stack.open_reserve(self.uses_reserves());
        true
    }

    /// Whether a new frame whose slots stop at `end` leaves so many bytes free.
    #[inline(always)]
    fn has_room_for(&self, end: *mut Slot, reserve: usize) -> bool {
        end as usize + reserve <= self.vm_stack.top.get().wrapping_sub(1) as usize
    }

    /// # Safety
    /// As for [`Self::try_push_frame`], and there is room for the frame.
    #[inline(always)]
    unsafe fn write_record(&self, frame: Frame) {
        let record = self.vm_stack.top.get().wrapping_sub(1);
        // SAFETY: the record lies above every slot.
        unsafe { record.write(frame) };
        self.vm_stack.top.set(record);
    }

    /// Pushes a frame, unless the stack would have to grow or is full.
    ///
    /// # Safety
    /// The frame's slots start within those of the current frame, or at their end, and hold what its kind implies.
    #[inline(always)]
    #[must_use]
    pub unsafe fn try_push_frame(&self, frame: Frame) -> bool {
        if !self.has_room_for(frame.end(), self.vm_stack.reserve.get()) {
            return false;
        }
        // SAFETY: the caller's contract, and there is room.
        unsafe { self.write_record(frame) };
        true
    }

    /// Pushes a frame that cannot be refused. Its slots may be written afterwards, before any safepoint.
    ///
    /// # Safety
    /// As for [`Self::try_push_frame`].
    #[inline]
    pub unsafe fn push_frame_into_reserve(&self, frame: Frame) {
        if !self.has_room_for(frame.end(), self.vm_stack.last_reserve.get()) {
            self.insist_on_room(frame.end());
        }
        // SAFETY: the caller's contract, and there is room.
        unsafe { self.write_record(frame) };
    }

    #[cold]
    #[inline(never)]
    fn insist_on_room(&self, end: *mut Slot) {
        while !self.has_room_for(end, self.vm_stack.last_reserve.get()) {
            if !self.grow_vm_stack() && !ballast::sacrifice(2 * self.vm_stack.memory.mapped().1) {
                crate::platform::console::fatal("a thread's stack overflowed its reserve");
            }
        }
    }

    /// # Safety
    /// The caller pushed the current frame, and no longer uses its record.
    #[inline(always)]
    pub unsafe fn pop_frame(&self) {
        self.vm_stack.top.set(self.vm_stack.top.get().wrapping_add(1));
    }

    /// Pops frames until that many records are left.
    ///
    /// # Safety
    /// Nothing uses those frames any more.
    pub(crate) unsafe fn pop_frames_to(&self, count: usize) {
        self.vm_stack.top.set(self.vm_stack.memory.end::<Frame>().wrapping_sub(count));
    }

    /// Every record, innermost first.
    pub fn frame_records(&self) -> &[Frame] {
        let top = self.vm_stack.top.get();
        let count = (self.vm_stack.memory.end::<Frame>() as usize - top as usize) / size_of::<Frame>();
        // SAFETY: records fill the area from `top` to its end.
        unsafe { std::slice::from_raw_parts(top, count) }
    }
}

impl Thread {
    /// Pushes a frame, or throws `StackOverflowError`.
    ///
    /// # Safety
    /// As for [`Self::try_push_frame`].
    #[inline(always)]
    pub unsafe fn push_frame(&mut self, frame: Frame) -> Throws<()> {
        if !self.has_room_for(frame.end(), self.vm_stack.reserve.get()) {
            self.find_room_for(frame.end())?;
        }
        // SAFETY: the caller's contract, and there is room.
        unsafe { self.write_record(frame) };
        Ok(())
    }

    #[cold]
    fn find_room_for(&mut self, end: *mut Slot) -> Throws<()> {
        while self.grow_vm_stack() {
            if self.has_room_for(end, self.vm_stack.reserve.get()) {
                return Ok(());
            }
        }
        let reserve = self.vm_stack.reserve.get().saturating_sub(CRITICAL_RESERVE);
        let reserve = reserve.max(self.vm_stack.last_reserve.get() + ARGUMENTS);
        match self.has_room_for(end, reserve) && self.is_in_critical_section() {
            true => Ok(()),
            false => Err(runtime().stack_overflow(self)),
        }
    }
}

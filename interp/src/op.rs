//! An instruction in register form, and the pointer through which running code reads one.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU16, Ordering};

use brolga_runtime::method_area;
use brolga_runtime::thread::Frame;
use parking_lot::Mutex;

use crate::machine::Operation;

/// One instruction. A register is the index of a frame slot.
///
/// As a rule, `a` is the register that is written or stored, `b` the first that is read, and `x` a second one, an
/// offset or an address in the method area. A constant fills `x` and `y`. [`Operation`] lists the exceptions.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Op {
    pub operation: Operation,
    pub a: u16,
    pub b: u16,
    /// The bytecode that this comes from.
    pub pc: u16,
    pub x: u32,
    pub y: u32,
}

// `Ip::constant` reads `x` and `y` as one.
const _: () = assert!(cfg!(target_endian = "little"));

impl Op {
    pub const fn new(operation: Operation, a: u16, b: u16, x: u32) -> Op {
        Op { operation, a, b, pc: 0, x, y: 0 }
    }

    pub const fn with_constant(operation: Operation, a: u16, b: u16, bits: u64) -> Op {
        Op { y: (bits >> 32) as u32, ..Op::new(operation, a, b, bits as u32) }
    }
}

/// Points at an instruction of a translation that is installed.
///
/// Only a `Link` ever changes its meaning, once: its `x` and `y` are written before its operation, and are read after
/// it. Other operations may be replaced by fused ones that do the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Ip(NonNull<Op>);

/// Set in a frame's saved pc unless the instruction is a call that has handed its arguments to the callee.
const OPERANDS_INTACT: usize = 1;

macro_rules! fields {
    ($($field:ident: $type:ty),*) => {$(
        #[inline(always)]
        pub fn $field(self) -> $type {
            // SAFETY: the type's invariant.
            unsafe { (&raw const (*self.0.as_ptr()).$field).read() }
        }
    )*};
}

impl Ip {
    fields!(a: u16, b: u16, pc: u16, x: u32, y: u32);

    /// # Safety
    /// `address` is that of an installed instruction.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Ip {
        // SAFETY: the caller's contract. `new_unchecked` would test for null in every handler of a debug build.
        unsafe { std::mem::transmute(address as *mut Op) }
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    fn operation_cell<'a>(self) -> &'a AtomicU16 {
        // SAFETY: the operation comes first, and is only accessed atomically.
        unsafe { std::mem::transmute(self.0) }
    }

    #[inline(always)]
    pub fn operation(self) -> usize {
        self.operation_cell().load(Ordering::Acquire).into()
    }

    #[inline(always)]
    pub fn constant(self) -> u64 {
        // SAFETY: `x` and `y` are the second word.
        unsafe { (self.address().wrapping_add(8) as *const u64).read() }
    }

    /// What `x` is the address of.
    ///
    /// # Safety
    /// The operation keeps the address of a `T` there.
    #[inline(always)]
    pub unsafe fn x_as<T>(self) -> &'static T {
        // SAFETY: the caller's contract.
        unsafe { method_area::at(self.x()) }
    }

    /// # Safety
    /// As for [`Self::x_as`].
    #[inline(always)]
    pub unsafe fn y_as<T>(self) -> &'static T {
        // SAFETY: the caller's contract.
        unsafe { method_area::at(self.y()) }
    }

    /// A later instruction. The translator ends every path with one that does not fall through.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Ip {
        // SAFETY: see above.
        unsafe { Ip::at(self.address().wrapping_add(count.wrapping_mul(size_of::<Op>()))) }
    }

    /// The instruction before one that is not the `Enter`.
    fn previous(self) -> Ip {
        // SAFETY: every translation starts with an `Enter`.
        unsafe { Ip::at(self.address() - size_of::<Op>()) }
    }

    /// Where a jump leads: `x` is the distance in bytes.
    #[inline(always)]
    pub fn target(self) -> Ip {
        // SAFETY: the translator computed the distance to another instruction.
        unsafe { Ip::at(self.address().wrapping_add_signed(self.x() as i32 as isize)) }
    }

    /// Replaces a `Link` with what it has resolved to, unless another thread was first.
    pub fn quicken(self, operation: Operation, x: u32, y: u32) {
        static QUICKENING: Mutex<()> = Mutex::new(());
        let _guard = QUICKENING.lock();
        if self.operation() == Operation::Link as usize {
            // SAFETY: no one reads the `x` or `y` of a `Link`.
            unsafe {
                (*self.0.as_ptr()).x = x;
                (*self.0.as_ptr()).y = y;
            }
            self.operation_cell().store(operation as u16, Ordering::Release);
            self.fuse();
            // The `Enter` fuses with nothing, which ends this within the translation.
            let mut earlier = self.previous();
            while earlier.fuse() {
                earlier = earlier.previous();
            }
        }
    }

    fn decoded(self) -> Operation {
        // SAFETY: only an `Operation` is ever stored there.
        unsafe { std::mem::transmute(self.operation() as u16) }
    }

    /// Fuses the instruction with the one that follows it, if some operation does both. False if nothing changed.
    pub fn fuse(self) -> bool {
        let (current, first) = (self.decoded(), self.decoded().unfused());
        if !first.leads() {
            return false;
        }
        let is_loop = matches!(first, Operation::Loop | Operation::IncrementLoop);
        let second = if is_loop { self.target() } else { self.skip(1) }.decoded();
        let fused = first.fused_with(second).or_else(|| first.fused_with(second.unfused())).unwrap_or(current);
        self.operation_cell().store(fused as u16, Ordering::Release);
        fused != current
    }

    /// Makes this the frame's pc, before anything that may look at the stack.
    #[inline(always)]
    pub fn save(self, frame: &Frame) {
        frame.pc.set(self.address() | OPERANDS_INTACT);
    }

    /// Makes this call the frame's pc. From now on, the slots from `b` upwards are the callee's.
    #[inline(always)]
    pub fn save_as_caller(self, frame: &Frame) {
        frame.pc.set(self.address());
    }

    /// The call to which an interpreted frame is returned.
    #[inline(always)]
    pub fn of_caller(frame: &Frame) -> Ip {
        // SAFETY: `save_as_caller` stored it.
        unsafe { Ip::at(frame.pc.get()) }
    }

    /// An interpreted frame's pc, and whether it was saved as a caller's.
    pub fn saved_in(frame: &Frame) -> (Ip, bool) {
        // SAFETY: one of the `save` methods stored it.
        (unsafe { Ip::at(frame.pc.get() & !OPERANDS_INTACT) }, frame.pc.get() & OPERANDS_INTACT == 0)
    }
}

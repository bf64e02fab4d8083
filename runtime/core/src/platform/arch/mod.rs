//! The stubs that cross between Rust, C and compiled code. Only the modules below know an instruction set.
//!
//! Compiled methods use the platform's calling convention, with the method itself as a first argument and the thread
//! in Cranelift's pinned register. So one stub that loads the argument registers calls compiled code and C
//! functions alike, and no signature needs code of its own.

mod register_plan;
mod switching;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod target;

use brolga_classfile::Kind;
pub(crate) use register_plan::{Loaded, RegisterPlan};
use smallvec::SmallVec;
pub(crate) use switching::{EscapePoint, Preserved, resume};
pub(crate) use target::{
    DWARF_FRAME_POINTER, PRESERVED_WORDS, SAVED_WORDS, WIDEST_MOVE, flush_instructions, interpreter_stub, interruption,
    jump_to, jump_to_upcall, leave_stub, prefetch, prepare_flushing, read_words, runtime_stub, write_words,
};
pub use target::{NAME, STORES_ARE_ORDERED, cpu_features, stack_pointer};

pub(crate) const CACHE_LINE: usize = 64;
/// What a frame pointer points at: the caller's, and the return address.
pub(crate) const FRAME_RECORD_BYTES: usize = 16;
const FLOAT_REGISTERS: usize = 8;

/// The functions that the stubs lead to.
///
/// Only the stubs call them. `frame_pointer` is the stub's, and `thread` is what the thread's register has.
pub(crate) trait Entries {
    unsafe extern "C" fn enter_interpreter(thread: usize, registers: &mut Registers, frame_pointer: usize) -> u64;
    unsafe extern "C" fn serve(service: u32, a: u64, b: u64, thread: usize, frame_pointer: usize);
    unsafe extern "C" fn enter_upcall(upcall: usize, registers: &mut Registers, frame_pointer: usize);
    unsafe extern "C" fn leave_for_c(thread: usize, transition: usize);
}

/// Where a signal has interrupted a thread.
pub(crate) struct Interruption {
    pub pc: usize,
    pub frame_pointer: usize,
    /// Set if compiled code is setting its frame up or taking it down. The frame pointer is then its caller's.
    pub return_address: Option<usize>,
}

/// Where an argument or a result is. Registers are numbered in the order in which the convention uses them.
///
/// One more integer register follows those of the arguments. On x86-64 it is `rax`, which tells a variadic function how
/// many float registers it has. On AArch64 it is `x8`, the address for a large result.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Location {
    Integer(u8),
    Float(u8),
    /// The index of a 64-bit word.
    Stack(u16),
}

impl Location {
    /// Where the convention has primitive arguments of these kinds.
    pub fn usual(kinds: impl Iterator<Item = Kind>) -> impl Iterator<Item = Location> {
        let mut cursor = Cursor::default();
        kinds.map(move |kind| cursor.next(kind))
    }
}

/// The argument registers, as the stubs load and save them. After a call, the first few of each sort have its results.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Registers {
    pub integers: [u64; 10],
    pub floats: [u64; FLOAT_REGISTERS],
}

// The stubs have these as numbers.
const _: () = assert!(std::mem::offset_of!(Registers, floats) == 80 && size_of::<Registers>() == 144);

impl Registers {
    /// Calls with these registers and these words on the stack, and leaves the results in the registers.
    ///
    /// # Safety
    /// `function` takes these arguments, and returns a `result`.
    #[inline(always)]
    pub unsafe fn call(&mut self, thread: usize, function: usize, stack: *const [u64], result: Kind) -> u64 {
        // SAFETY: the caller's contract.
        unsafe { target::call(function, self, stack.cast(), stack.len(), thread) };
        if result.is_float() { self.floats[0] } else { self.integers[0] }
    }

    #[inline(always)]
    fn get(&self, register: Location) -> u64 {
        match register {
            Location::Integer(index) => self.integers[usize::from(index)],
            Location::Float(index) => self.floats[usize::from(index)],
            Location::Stack(_) => unreachable!("not a register"),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, register: Location, value: u64) {
        match register {
            Location::Integer(index) => self.integers[usize::from(index)] = value,
            Location::Float(index) => self.floats[usize::from(index)] = value,
            Location::Stack(_) => unreachable!("not a register"),
        }
    }
}

/// Hands out the places of arguments in the order of the platform's convention.
#[derive(Default)]
struct Cursor {
    integers: u8,
    floats: u8,
    words: u16,
}

impl Cursor {
    #[inline(always)]
    fn next(&mut self, kind: Kind) -> Location {
        if kind.is_float() && usize::from(self.floats) < FLOAT_REGISTERS {
            self.floats += 1;
            Location::Float(self.floats - 1)
        } else if !kind.is_float() && usize::from(self.integers) < target::INTEGER_REGISTERS {
            self.integers += 1;
            Location::Integer(self.integers - 1)
        } else {
            self.words += 1;
            Location::Stack(self.words - 1)
        }
    }
}

/// A call that is being put together.
#[derive(Default)]
pub struct Outgoing {
    registers: Registers,
    cursor: Cursor,
    stack: SmallVec<[u64; 8]>,
}

impl Outgoing {
    #[inline(always)]
    pub fn push(&mut self, kind: Kind, value: u64) {
        let location = self.cursor.next(kind);
        self.put(location, value);
    }

    /// For a call whose caller knows the convention, in place of [`Self::push`].
    #[inline(always)]
    pub fn put(&mut self, location: Location, value: u64) {
        let Location::Stack(index) = location else { return self.registers.set(location, value) };
        if self.stack.len() <= index.into() {
            self.stack.resize(usize::from(index) + 1, 0);
        }
        self.stack[usize::from(index)] = value;
    }

    /// # Safety
    /// `function` takes these arguments, and returns a `result`.
    #[inline(always)]
    pub unsafe fn call(&mut self, thread: usize, function: usize, result: Kind) -> u64 {
        // SAFETY: the caller's contract.
        unsafe { self.registers.call(thread, function, self.stack.as_slice(), result) }
    }

    /// After the call.
    #[inline(always)]
    pub fn result_in(&self, register: Location) -> u64 {
        self.registers.get(register)
    }
}

/// The first result register of each sort.
pub(crate) struct Returned {
    integer: u64,
    float: u64,
}

impl Returned {
    #[inline(always)]
    pub fn of_kind(self, kind: Kind) -> u64 {
        if kind.is_float() { self.float } else { self.integer }
    }
}

/// The arguments of a call from compiled code or from C.
pub(crate) struct Incoming<'a> {
    registers: &'a mut Registers,
    cursor: Cursor,
    stack: *const u64,
}

impl<'a> Incoming<'a> {
    /// # Safety
    /// The registers and the frame pointer are those of a stub that has saved them, and only its arguments are read.
    pub unsafe fn new(registers: &'a mut Registers, frame_pointer: usize) -> Self {
        Incoming { registers, cursor: Cursor::default(), stack: (frame_pointer as *const u64).wrapping_add(2) }
    }

    /// For a call whose callee knows the convention, in place of [`Self::next`].
    #[inline(always)]
    pub fn at(&self, location: Location) -> u64 {
        match location {
            // SAFETY: the contract of `new`.
            Location::Stack(index) => unsafe { self.stack.add(index.into()).read() },
            register => self.registers.get(register),
        }
    }

    #[inline(always)]
    pub fn next(&mut self, kind: Kind) -> u64 {
        let location = self.cursor.next(kind);
        self.at(location)
    }
}

/// The caller's frame pointer, and the return address.
///
/// # Safety
/// `frame_pointer` belongs to a live frame.
pub(crate) unsafe fn caller_of(frame_pointer: usize) -> (usize, usize) {
    // SAFETY: both architectures keep this pair at the frame pointer.
    let [caller, return_address] = unsafe { (frame_pointer as *const [usize; 2]).read() };
    (caller, return_address)
}

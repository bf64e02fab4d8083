//! Runs translated code.
//!
//! Each operation has a handler, which does its work and ends in a sibling call to the next instruction's, so the
//! machine's state stays in the three argument registers. Whatever is rare or bulky goes through [`Machine::slowly`],
//! and *returns* to the loop in [`driver`]. That keeps calls and address-taken locals out of the handlers, and bounds
//! the native stack even where the compiler declines to turn a call into a jump.

mod arithmetic;
mod arrays;
mod branches;
mod calls;
mod driver;
mod fields;
mod linking;
mod objects;
mod operations;
mod quickening;

use brolga_runtime::observer::{self, Event};
use brolga_runtime::{Handle, MethodBody, Object, Slot, Thread, Throws, errors};

pub use self::driver::{execute, resume, thaw};
pub use self::operations::Operation;
pub(crate) use self::quickening::prepare;
use crate::op::Ip;
use crate::translation::body_at;

/// What a run of handlers gives back to the loop: where the top frame goes on.
type Step = Throws<Ip>;

type Handler = fn(Ip, *mut Slot, &mut Thread) -> Step;

/// The machine, at one instruction.
///
/// `ip` belongs to a translation of the method of `thread`'s top frame, and `slots` are that frame's. The bytecode was
/// verified, so every register that an instruction names is in the frame and holds the kind of value that its
/// operation expects. The methods are safe because [`operations`] calls each only for the operations that it is for.
struct Machine<'t> {
    ip: Ip,
    slots: *mut Slot,
    thread: &'t mut Thread,
    /// In the first half of a fused operation: the handler of the instruction that follows.
    then: Option<Handler>,
}

/// A value as a slot holds it.
trait Word: Copy {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! words {
    ($($type:ty: |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn from_bits($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

words! {
    i32: |bits| bits as i32, |value| u64::from(value as u32);
    i64: |bits| bits as i64, |value| value as u64;
    u32: |bits| bits as u32, |value| value.into();
    u64: |bits| bits, |value| value;
    f32: |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64: |bits| f64::from_bits(bits), |value| value.to_bits();
    Slot: |bits| Slot(bits), |value| value.0;
}

impl<'t> Machine<'t> {
    #[inline(always)]
    fn new(ip: Ip, slots: *mut Slot, thread: &'t mut Thread) -> Self {
        Machine { ip, slots, thread, then: None }
    }

    /// The body that the frame is running.
    #[inline]
    fn body(&self) -> &'static MethodBody {
        body_at(self.thread.top_frame().method(), self.ip)
    }

    #[inline(always)]
    fn slot(&self, register: impl Into<u32>) -> *mut Slot {
        self.slots.wrapping_add(register.into() as usize)
    }

    #[inline(always)]
    fn get<T: Word>(&self, register: impl Into<u32>) -> T {
        // SAFETY: the type's invariant.
        T::from_bits(unsafe { self.slot(register).read() }.0)
    }

    #[inline(always)]
    fn set(&self, register: impl Into<u32>, value: impl Word) {
        // SAFETY: the type's invariant.
        unsafe { self.slot(register).write(Slot(value.bits())) }
    }

    #[inline(always)]
    fn reference(&self, register: impl Into<u32>) -> Option<Object<'_>> {
        // SAFETY: an instruction's operands are live.
        unsafe { self.get::<Slot>(register).reference() }
    }

    /// The same for what may reach a safepoint, once the pc has been saved. It throws on null.
    #[inline(always)]
    fn handle(&mut self, register: impl Into<u32>) -> Throws<Handle> {
        // SAFETY: the collector updates an instruction's operands, and no handler keeps one past the instruction.
        unsafe { Handle::of_cell(self.slot(register).cast()) }.ok_or_else(|| errors::null_pointer(self.thread))
    }

    /// Goes on at another instruction of the same frame.
    #[inline(always)]
    fn go(&mut self, ip: Ip) -> Step {
        operations::dispatch(ip, self.slots, self.thread)
    }

    /// Goes on at the instruction that follows this one, unless it is a conditional branch that is taken.
    #[inline(always)]
    fn proceed(&mut self, ip: Ip) -> Step {
        match self.then {
            Some(handler) => handler(ip, self.slots, self.thread),
            None => self.go(ip),
        }
    }

    #[inline(always)]
    fn next(&mut self) -> Step {
        self.proceed(self.ip.skip(1))
    }

    /// Writes the result to `a`, and goes on.
    #[inline(always)]
    fn finish(&mut self, result: impl Word) -> Step {
        self.set(self.ip.a(), result);
        self.next()
    }

    /// Saves the pc and runs `action` out of line. It may reach safepoints and throw, and must not dispatch.
    #[inline(always)]
    fn slowly(&mut self, action: impl FnOnce(&mut Machine) -> Step) -> Step {
        #[cold]
        #[inline(never)]
        fn outlined(ip: Ip, slots: *mut Slot, thread: &mut Thread, action: impl FnOnce(&mut Machine) -> Step) -> Step {
            ip.save(thread.top_frame());
            action(&mut Machine::new(ip, slots, thread))
        }
        outlined(self.ip, self.slots, self.thread, action)
    }

    /// [`Self::slowly`] for what is bulky and not rare: the handler goes on afterwards.
    #[inline(always)]
    fn apart<R>(&mut self, action: impl FnOnce(&mut Machine) -> Throws<R>) -> Throws<R> {
        #[inline(never)]
        fn outlined<R>(
            ip: Ip,
            slots: *mut Slot,
            thread: &mut Thread,
            action: impl FnOnce(&mut Machine) -> Throws<R>,
        ) -> Throws<R> {
            ip.save(thread.top_frame());
            action(&mut Machine::new(ip, slots, thread))
        }
        outlined(self.ip, self.slots, self.thread, action)
    }

    /// How an action of [`Self::slowly`] ends: [`Self::finish`], but by way of the loop.
    #[inline(always)]
    fn finish_slowly(&mut self, result: Slot) -> Step {
        self.set(self.ip.a(), result);
        Ok(self.ip.skip(1))
    }

    #[inline(always)]
    fn trace(&mut self) -> Step {
        self.slowly(|m| {
            observer::notify(Event::Step(m.thread, m.ip.pc()));
            Ok(m.ip.skip(1))
        })
    }

    #[inline(always)]
    fn null_pointer(&mut self) -> Step {
        self.slowly(|m| Err(errors::null_pointer(m.thread)))
    }
}

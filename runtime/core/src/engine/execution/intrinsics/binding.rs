//! Makes a plain Rust function callable from both tiers: with a frame's slots, and in the C convention.

use brolga_classfile::{Utf8, descriptor};

use super::operands::Object;
use crate::Slot;

/// What a shortcut returns to compiled code when it declines. If the method returns a reference, it is null instead.
pub const DECLINED: i64 = i64::MIN;

/// An entry of the table.
pub struct Intrinsic {
    pub(super) class: &'static str,
    pub(super) name: &'static str,
    pub(super) descriptor: &'static str,
    /// For each of the function's parameters, the first characters of the descriptors that it can stand for.
    parameters: &'static [&'static [&'static str]],
    pub is_replacement: bool,
    /// Whether it may write to memory.
    pub writes: bool,
    from_slots: unsafe fn(*const Slot) -> Option<Slot>,
    in_c: *const (),
}

// SAFETY: the pointer is a function's.
unsafe impl Sync for Intrinsic {}

impl Intrinsic {
    /// `function` captures nothing. It is a shortcut if it returns an `Option`.
    pub(super) const fn new<F: Function<A>, A>(
        class: &'static str,
        name: &'static str,
        descriptor: &'static str,
        _function: F,
    ) -> Intrinsic {
        const { assert!(size_of::<F>() == 0) };
        Intrinsic {
            class,
            name,
            descriptor,
            parameters: F::PARAMETERS,
            is_replacement: !F::MAY_DECLINE,
            writes: F::WRITES,
            from_slots: F::FROM_SLOTS,
            in_c: F::IN_C,
        }
    }

    pub(super) fn takes_receiver(&self) -> bool {
        self.parameters.len() > descriptor::parameters(Utf8::from(self.descriptor)).count()
    }

    /// `None` if it declines.
    ///
    /// # Safety
    /// `arguments` holds the arguments of the intrinsic's method.
    #[inline(always)]
    pub unsafe fn call(&self, arguments: *const Slot) -> Option<Slot> {
        // SAFETY: the caller's contract. A test holds each function to its descriptor.
        unsafe { (self.from_slots)(arguments) }
    }

    /// The address of a C function that takes the method's arguments, references as addresses. A replacement returns
    /// the method's result. A shortcut returns it in a 64-bit integer as a slot would hold it, or [`DECLINED`].
    pub fn address(&self) -> usize {
        self.in_c as usize
    }
}

/// A value as the C convention passes it.
pub(super) trait Register: Copy {
    fn from_slot(slot: Slot) -> Self;
}

macro_rules! registers {
    ($($type:ty: |$bits:ident| $value:expr;)*) => {$(
        impl Register for $type {
            #[inline(always)]
            fn from_slot(Slot($bits): Slot) -> Self {
                $value
            }
        }
    )*};
}

registers! {
    i32: |bits| bits as i32;
    i64: |bits| bits as i64;
    usize: |bits| bits as usize;
    f32: |bits| f32::from_bits(bits as u32);
    f64: |bits| f64::from_bits(bits);
}

/// A type that an intrinsic takes.
pub(super) trait Parameter: Sized {
    type Raw: Register;
    /// How the descriptors that it can stand for begin.
    const TYPES: &'static [&'static str];
    const SLOTS: usize = 1;
    /// Whether it gives the right to write to memory.
    const WRITES: bool = false;

    /// `None` declines the call.
    ///
    /// # Safety
    /// `raw` is a live value of one of those types.
    unsafe fn accept(raw: Self::Raw) -> Option<Self>;
}

/// A Java value that an intrinsic gives.
pub(super) trait Answer: Copy {
    const DECLINED: u64 = DECLINED as u64;

    fn slot(self) -> Slot;
}

macro_rules! answers {
    ($($type:ty: |$value:pat_param| $bits:expr;)*) => {$(
        impl Answer for $type {
            #[inline(always)]
            fn slot(self) -> Slot {
                let $value = self;
                Slot($bits)
            }
        }
    )*};
}

answers! {
    (): |()| 0;
    bool: |value| value.into();
    i32: |value| (value as u32).into();
    u32: |value| value.into();
    i64: |value| value as u64;
    u64: |value| value;
    // An index or a count.
    usize: |value| value as u64;
    f32: |value| value.to_bits().into();
    f64: |value| value.to_bits();
}

impl Answer for Object {
    const DECLINED: u64 = 0;

    #[inline(always)]
    fn slot(self) -> Slot {
        Slot::from_reference(self)
    }
}

/// What an intrinsic's function returns.
pub(super) trait Outcome: Sized {
    type Raw;
    const MAY_DECLINE: bool;

    fn slot(self) -> Option<Slot>;
    /// `outcome` is `None` if a parameter has declined.
    fn raw(outcome: Option<Self>) -> Self::Raw;
}

impl<T: Answer> Outcome for Option<T> {
    type Raw = u64;
    const MAY_DECLINE: bool = true;

    #[inline(always)]
    fn slot(self) -> Option<Slot> {
        self.map(T::slot)
    }

    #[inline(always)]
    fn raw(outcome: Option<Self>) -> u64 {
        outcome.flatten().map_or(T::DECLINED, |answer| answer.slot().0)
    }
}

impl<T: Answer + Register> Outcome for T {
    type Raw = T;
    const MAY_DECLINE: bool = false;

    #[inline(always)]
    fn slot(self) -> Option<Slot> {
        Some(Answer::slot(self))
    }

    #[inline(always)]
    fn raw(outcome: Option<T>) -> T {
        outcome.expect("a replacement takes only numbers")
    }
}

/// A function whose parameters are the tuple `A`.
pub(super) trait Function<A>: Copy {
    const PARAMETERS: &'static [&'static [&'static str]];
    const MAY_DECLINE: bool;
    const WRITES: bool;
    const FROM_SLOTS: unsafe fn(*const Slot) -> Option<Slot>;
    const IN_C: *const ();
}

macro_rules! functions {
    () => {
        functions!(@);
    };
    ($first:ident $($rest:ident)*) => {
        functions!($($rest)*);
        functions!(@ $first $($rest)*);
    };
    (@ $($P:ident)*) => {
        #[allow(non_snake_case, reason = "each value is named after its type")]
        #[allow(unused_mut, unused_variables, reason = "a function may have no parameters")]
        const _: () = {
            /// # Safety
            /// The arguments are live values of the parameters' types, and `Intrinsic::new` has been given an `F`.
            #[inline(always)]
            #[allow(clippy::too_many_arguments, reason = "as many as the method has")]
            unsafe fn run<F: Fn($($P),*) -> R, R, $($P: Parameter),*>($($P: $P::Raw),*) -> Option<R> {
                // SAFETY: the caller's contract. An `F` has no bytes, and is `Copy`.
                unsafe { Some(std::mem::zeroed::<F>()($(<$P>::accept($P)?),*)) }
            }

            unsafe extern "C" fn in_c<F: Fn($($P),*) -> R, R: Outcome, $($P: Parameter),*>($($P: $P::Raw),*) -> R::Raw {
                // SAFETY: the contract of `Intrinsic::address`.
                R::raw(unsafe { run::<F, R, $($P),*>($($P),*) })
            }

            impl<F: Fn($($P),*) -> R + Copy, R: Outcome, $($P: Parameter),*> Function<($($P,)*)> for F {
                const PARAMETERS: &'static [&'static [&'static str]] = &[$($P::TYPES),*];
                const MAY_DECLINE: bool = R::MAY_DECLINE;
                // One without parameters reads a clock, and nothing is to move past that.
                const WRITES: bool = <Self as Function<($($P,)*)>>::PARAMETERS.is_empty() $(|| $P::WRITES)*;
                const IN_C: *const () = in_c::<F, R, $($P),*> as *const ();
                const FROM_SLOTS: unsafe fn(*const Slot) -> Option<Slot> = |mut slots| {
                    // SAFETY: the contract of `Intrinsic::call`.
                    let mut take = |count: usize| unsafe {
                        slots = slots.add(count);
                        slots.sub(count).read()
                    };
                    // SAFETY: as above.
                    unsafe { run::<F, R, $($P),*>($(Register::from_slot(take($P::SLOTS))),*) }?.slot()
                };
            }
        };
    };
}

functions!(P1 P2 P3 P4 P5 P6 P7 P8);

#[cfg(test)]
mod tests {
    use super::super::table::TABLE;
    use super::*;

    #[test]
    fn each_function_takes_what_its_descriptor_says() {
        for entry in TABLE {
            let receiver = entry.takes_receiver().then_some(Utf8::from("Ljava/lang/Object;"));
            let declared: Vec<_> =
                receiver.into_iter().chain(descriptor::parameters(entry.descriptor.into())).collect();
            let fits =
                |(given, types): (&Utf8, &&[&str])| types.iter().any(|start| given.starts_with(start.as_bytes()));
            assert_eq!(declared.len(), entry.parameters.len(), "{}.{}", entry.class, entry.name);
            assert!(declared.iter().zip(entry.parameters).all(fits), "{}.{}", entry.class, entry.name);
        }
    }
}

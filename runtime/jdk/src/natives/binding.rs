//! Turns ordinary Rust functions into native methods. Conversion, rooting and exceptions are handled here.
//!
//! ```text
//! fn is_instance(class: &'static Class, object: Option<Object>) -> bool
//! fn for_name(thread: &mut Thread, name: Handle, initialize: bool, loader: &'static Loader) -> Throws<&'static Class>
//! ```
//!
//! A function takes the thread if it wants it, then `this` unless the method is static, then as many of the method's
//! parameters as it needs. A reference that is not an `Option` throws `NullPointerException` on null. An [`Object`]
//! is raw, so a function that takes the thread mutably can have only [`Rooted`] parameters. A [`Handle`] costs nothing: it is
//! the argument's own slot.
//!
//! A result may borrow from the thread or from a parameter, but Rust allows that only in a named function.
//!
//! A function is bound only to a method whose kinds it fits. That makes reading the arguments safe, and picks among
//! overloads and among the signatures that a method has had in different JDKs.

use brolga_classfile::Kind;
use brolga_runtime::execution::{Arguments, Builtin};
use brolga_runtime::heap::string;
use brolga_runtime::{Class, Fresh, Handle, Loader, Method, Object, Reference, Slot, Thread, Throws, errors};

/// The natives of one or more classes. A class may have several tables.
pub struct Natives {
    pub classes: &'static [&'static str],
    pub methods: &'static [(&'static [&'static str], Binding)],
}

/// `natives! { "java/lang/Object" { "getClass" => get_class, "wait" | "wait0" => wait } ... }` is a `&[Natives]`.
macro_rules! natives {
    ($($($class:literal)|+ { $($($name:literal)|+ => $function:expr),* $(,)? })*) => {
        &[$($crate::natives::Natives {
            classes: &[$($class),+],
            methods: &[$((&[$($name),+], $crate::natives::Binding::of($function))),*],
        }),*]
    };
}
pub(crate) use natives;

#[derive(Clone, Copy)]
pub struct Binding {
    parameters: &'static [Kind],
    /// `None` if the function only ever throws.
    result: Option<Kind>,
    pub function: Builtin,
}

impl Binding {
    /// `function` captures nothing.
    pub const fn of<Signature, F: Function<Signature>>(_function: F) -> Binding {
        const { assert!(size_of::<F>() == 0, "a native captures nothing") };
        let function: Builtin = |thread, arguments| {
            // SAFETY: `F` is `Copy` and has no bytes, so this copies `_function`. The arguments fit: see `fits`.
            unsafe { std::mem::zeroed::<F>().invoke(thread, arguments) }
        };
        Binding { parameters: F::PARAMETERS, result: F::RESULT, function }
    }

    /// Whether `function` may be called with this method's arguments.
    pub fn fits(&self, method: &Method) -> bool {
        let mut kinds = method.argument_kinds();
        self.result.is_none_or(|result| result == method.result)
            && self.parameters.iter().all(|&parameter| kinds.next() == Some(parameter))
    }
}

/// A function whose parameters and result have Java counterparts. `Signature` only tells the implementations apart.
#[diagnostic::on_unimplemented(note = "a native that takes `&mut Thread` takes `Handle`s, not `Object`s")]
pub trait Function<Signature>: Copy {
    const PARAMETERS: &'static [Kind];
    const RESULT: Option<Kind>;

    /// # Safety
    /// The arguments start with ones of the kinds in `PARAMETERS`.
    unsafe fn invoke(self, thread: &mut Thread, arguments: Arguments) -> Throws<Slot>;
}

/// Reads a frame's arguments in order.
struct Cursor<'a> {
    thread: &'a mut Thread,
    arguments: Arguments,
    index: usize,
}

impl Cursor<'_> {
    /// # Safety
    /// As for [`Parameter::read`], of the next argument.
    #[inline(always)]
    unsafe fn next<P: Parameter>(&mut self) -> Throws<P> {
        let index = self.index;
        self.index += P::KIND.slots();
        // SAFETY: the caller's contract.
        unsafe { P::read(self.arguments, index) }.ok_or_else(|| errors::null_pointer(self.thread))
    }
}

macro_rules! functions {
    () => {
        functions!(@ []);
    };
    ($first:ident $($rest:ident)*) => {
        functions!(@ [$first $($rest)*]);
        functions!($($rest)*);
    };
    (@ $parameters:tt) => {
        functions!(@ Parameter [] $parameters);
        functions!(@ Parameter [thread: &'static Thread] $parameters);
        functions!(@ Rooted [thread: &'static mut Thread] $parameters);
    };
    (@ $sort:ident [$($thread:ident: $borrow:ty)?] [$($parameter:ident)*]) => {
        impl<F, R: Outcome, $($parameter: $sort),*> Function<(($($borrow,)?), R, $($parameter),*)> for F
        where
            F: Fn($($borrow,)? $($parameter),*) -> R + Copy,
        {
            const PARAMETERS: &'static [Kind] = &[$($parameter::KIND),*];
            const RESULT: Option<Kind> = R::KIND;

            #[inline(always)]
            #[allow(unused_mut, unused_variables, reason = "a function may have no parameters")]
            #[allow(non_snake_case, reason = "each argument has the name of its type")]
            unsafe fn invoke(self, thread: &mut Thread, arguments: Arguments) -> Throws<Slot> {
                let mut cursor = Cursor { thread, arguments, index: 0 };
                // SAFETY: the caller's contract. An argument is raw only if the function cannot reach a safepoint.
                $(let $parameter = unsafe { cursor.next::<$parameter>()? };)*
                // SAFETY: only the result outlasts the function's borrow, and a raw one is converted with no safepoint.
                $(let $thread: $borrow = unsafe { Thread::at(thread.address()) };)?
                self($($thread,)? $($parameter),*).into_slot(thread)
            }
        }
    };
}
functions!(P0 P1 P2 P3 P4 P5 P6 P7 P8 P9);

pub trait Parameter: Sized {
    const KIND: Kind;

    /// `None` if the argument is null and must not be. Reaches no safepoint.
    ///
    /// # Safety
    /// The argument in that slot is of this kind. Unless the result is [`Rooted`], no safepoint comes while it is used.
    unsafe fn read(arguments: Arguments, index: usize) -> Option<Self>;
}

/// A parameter that stays valid across a safepoint.
pub trait Rooted: Parameter {}

pub trait Outcome {
    const KIND: Option<Kind>;

    fn into_slot(self, thread: &mut Thread) -> Throws<Slot>;
}

macro_rules! primitives {
    ($($type:ty: $kind:ident, $read:expr, $write:expr;)*) => {$(
        impl Rooted for $type {}

        impl Parameter for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            unsafe fn read(arguments: Arguments, index: usize) -> Option<Self> {
                let read: fn(u64) -> $type = $read;
                // SAFETY: the caller's contract.
                Some(read(unsafe { arguments.slot(index) }.0))
            }
        }

        impl Outcome for $type {
            const KIND: Option<Kind> = Some(Kind::$kind);

            #[inline(always)]
            fn into_slot(self, _: &mut Thread) -> Throws<Slot> {
                let write: fn($type) -> Slot = $write;
                Ok(write(self))
            }
        }
    )*};
}
primitives! {
    bool: Boolean, |bits| bits as u32 != 0, |value| Slot(value.into());
    i8: Byte, |bits| bits as i8, |value| Slot::from_int(value.into());
    u16: Char, |bits| bits as u16, |value| Slot(value.into());
    i16: Short, |bits| bits as i16, |value| Slot::from_int(value.into());
    i32: Int, |bits| bits as i32, Slot::from_int;
    i64: Long, |bits| bits as i64, |value| Slot(value as u64);
    f32: Float, |bits| f32::from_bits(bits as u32), |value| Slot(value.to_bits().into());
    f64: Double, f64::from_bits, |value| Slot(value.to_bits());
}

macro_rules! references {
    ($($type:ty: |$arguments:ident, $index:ident| $read:expr;)*) => {$(
        impl Parameter for $type {
            const KIND: Kind = Kind::Reference;

            #[inline(always)]
            unsafe fn read($arguments: Arguments, $index: usize) -> Option<Self> {
                // SAFETY: the caller's contract.
                unsafe { $read }
            }
        }

        impl Parameter for Option<$type> {
            const KIND: Kind = Kind::Reference;

            #[inline(always)]
            unsafe fn read(arguments: Arguments, index: usize) -> Option<Self> {
                // SAFETY: the caller's contract.
                Some(unsafe { <$type as Parameter>::read(arguments, index) })
            }
        }
    )*};
}
references! {
    Handle: |arguments, index| arguments.handle(index);
    Object<'_>: |arguments, index| arguments.slot(index).reference();
    &'static Class: |arguments, index| arguments.handle(index).map(Handle::mirrored);
    String: |arguments, index| arguments.handle(index).map(string::text);
}

impl Rooted for Handle {}
impl Rooted for &'static Class {}
impl Rooted for &'static Loader {}
impl Rooted for String {}
impl<T: Rooted> Rooted for Option<T> where Option<T>: Parameter {}

macro_rules! reference_outcomes {
    ($($type:ty: |$thread:pat_param, $value:ident| $object:expr;)*) => {$(
        impl Outcome for $type {
            const KIND: Option<Kind> = Some(Kind::Reference);

            #[inline(always)]
            fn into_slot(self, $thread: &mut Thread) -> Throws<Slot> {
                let $value = self;
                Ok(Slot::from_reference($object))
            }
        }

        impl Outcome for Option<$type> {
            const KIND: Option<Kind> = Some(Kind::Reference);

            #[inline(always)]
            fn into_slot(self, thread: &mut Thread) -> Throws<Slot> {
                self.map_or(Ok(Slot::default()), |value| value.into_slot(thread))
            }
        }
    )*};
}
reference_outcomes! {
    Handle: |_, handle| handle;
    Object<'_>: |_, object| object;
    Fresh<'_>: |_, object| object;
    &'static Class: |thread, class| class.mirror(thread);
    String: |thread, text| string::new(thread, &text)?;
}

/// A `java.lang.ClassLoader`; null is the boot loader.
impl Parameter for &'static Loader {
    const KIND: Kind = Kind::Reference;

    unsafe fn read(arguments: Arguments, index: usize) -> Option<Self> {
        // SAFETY: the caller's contract.
        Some(Loader::of(unsafe { arguments.handle(index) }))
    }
}

impl Outcome for () {
    const KIND: Option<Kind> = Some(Kind::Void);

    #[inline(always)]
    fn into_slot(self, _: &mut Thread) -> Throws<Slot> {
        Ok(Slot::default())
    }
}

impl<T: Outcome> Outcome for Throws<T> {
    const KIND: Option<Kind> = T::KIND;

    #[inline(always)]
    fn into_slot(self, thread: &mut Thread) -> Throws<Slot> {
        self?.into_slot(thread)
    }
}

/// The result of a function that always throws, which fits a method of any type.
impl Outcome for brolga_runtime::Thrown {
    const KIND: Option<Kind> = None;

    fn into_slot(self, _: &mut Thread) -> Throws<Slot> {
        Err(self)
    }
}

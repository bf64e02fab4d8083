//! Turns ordinary Rust functions into native methods. Conversion, rooting and exceptions are handled here.
//!
//! ```text
//! fn is_instance(class: &'static Class, object: Option<Object>) -> bool
//! fn for_name(thread: &Thread, name: Handle, initialize: bool, loader: &'static Loader) -> Throws<&'static Class>
//! ```
//!
//! A function takes the thread if it wants it, then `this` unless the method is static, then as many of the method's
//! parameters as it needs. A reference that is not an `Option` throws `NullPointerException` on null. An [`Object`]
//! is raw, so a function that may reach a safepoint takes a [`Handle`].
//!
//! A function is bound only to a method whose kinds it fits. That makes reading the arguments safe, and picks among
//! overloads and among the signatures that a method has had in different JDKs.

use brolga_classfile::Kind;
use brolga_runtime::execution::{Arguments, Builtin};
use brolga_runtime::heap::string;
use brolga_runtime::{Class, Handle, Loader, Method, Object, Reference, Slot, Thread, Throws, errors};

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
pub trait Function<Signature>: Copy {
    const PARAMETERS: &'static [Kind];
    const RESULT: Option<Kind>;

    /// # Safety
    /// The arguments start with ones of the kinds in `PARAMETERS`.
    unsafe fn invoke(self, thread: &Thread, arguments: Arguments) -> Throws<Slot>;
}

/// Reads a frame's arguments in order.
struct Cursor<'a> {
    thread: &'a Thread,
    arguments: Arguments,
    index: usize,
}

impl Cursor<'_> {
    /// # Safety
    /// The next argument is of `P`'s kind.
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
        functions!(@ [()] [] []);
        functions!(@ [Thread] [thread] []);
    };
    ($first:ident $($rest:ident)*) => {
        functions!(@ [()] [] [$first $($rest)*]);
        functions!(@ [Thread] [thread] [$first $($rest)*]);
        functions!($($rest)*);
    };
    (@ [$marker:ty] [$($thread:ident)?] [$($parameter:ident)*]) => {
        impl<F, R: Outcome, $($parameter: Parameter),*> Function<($marker, R, $($parameter),*)> for F
        where
            F: Fn($(functions!(@ type $thread),)? $($parameter),*) -> R + Copy,
        {
            const PARAMETERS: &'static [Kind] = &[$($parameter::KIND),*];
            const RESULT: Option<Kind> = R::KIND;

            #[inline(always)]
            #[allow(unused_mut, unused_variables, reason = "a function may have no parameters")]
            unsafe fn invoke(self, thread: &Thread, arguments: Arguments) -> Throws<Slot> {
                let mut cursor = Cursor { thread, arguments, index: 0 };
                // SAFETY: the caller's contract.
                self($(cursor.$thread,)? $(unsafe { cursor.next::<$parameter>()? }),*).into_slot(thread)
            }
        }
    };
    (@ type $thread:ident) => { &Thread };
}
functions!(P0 P1 P2 P3 P4 P5 P6 P7 P8 P9);

pub trait Parameter: Sized {
    const KIND: Kind;

    /// `None` if the argument is null and must not be. Reaches no safepoint.
    ///
    /// # Safety
    /// The argument in that slot is of this kind.
    unsafe fn read(arguments: Arguments, index: usize) -> Option<Self>;
}

pub trait Outcome {
    const KIND: Option<Kind>;

    fn into_slot(self, thread: &Thread) -> Throws<Slot>;
}

macro_rules! primitives {
    ($($type:ty: $kind:ident, $read:expr, $write:expr;)*) => {$(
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
            fn into_slot(self, _: &Thread) -> Throws<Slot> {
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
    ($($type:ty: $read:expr, $write:expr;)*) => {$(
        impl Parameter for $type {
            const KIND: Kind = Kind::Reference;

            #[inline(always)]
            unsafe fn read(arguments: Arguments, index: usize) -> Option<Self> {
                // SAFETY: the caller's contract.
                unsafe { arguments.handle(index) }.map($read)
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

        impl Outcome for $type {
            const KIND: Option<Kind> = Some(Kind::Reference);

            #[inline(always)]
            fn into_slot(self, thread: &Thread) -> Throws<Slot> {
                let write: fn(&Thread, $type) -> Throws<Object> = $write;
                write(thread, self).map(Slot::from_reference)
            }
        }

        impl Outcome for Option<$type> {
            const KIND: Option<Kind> = Some(Kind::Reference);

            #[inline(always)]
            fn into_slot(self, thread: &Thread) -> Throws<Slot> {
                self.map_or(Ok(Slot::default()), |value| value.into_slot(thread))
            }
        }
    )*};
}
references! {
    Handle: std::convert::identity, |_, handle| Ok(handle.object());
    Object: Handle::object, |_, object| Ok(object);
    &'static Class: Handle::mirrored, |_, class| Ok(class.mirror());
    String: string::text, |thread, text| string::new(thread, &text).map(Handle::object);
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
    fn into_slot(self, _: &Thread) -> Throws<Slot> {
        Ok(Slot::default())
    }
}

impl<T: Outcome> Outcome for Throws<T> {
    const KIND: Option<Kind> = T::KIND;

    #[inline(always)]
    fn into_slot(self, thread: &Thread) -> Throws<Slot> {
        self?.into_slot(thread)
    }
}

/// The result of a function that always throws, which fits a method of any type.
impl Outcome for brolga_runtime::Thrown {
    const KIND: Option<Kind> = None;

    fn into_slot(self, _: &Thread) -> Throws<Slot> {
        Err(self)
    }
}

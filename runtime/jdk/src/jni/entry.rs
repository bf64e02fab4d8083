//! Turns ordinary Rust functions into entries of the JNI function table.
//!
//! An entry enters the VM, converts the arguments, runs the function in a handle scope, and makes a local reference
//! of an object that it returns. If the function throws, the entry returns zero, or `JNI_ERR` for a [`Status`].
//! A null that the specification forbids throws `NullPointerException`.
//!
//! For `GetArrayLength`, the table has the first of these, and C code calls the second:
//!
//! ```text
//! |_: &Thread, array: Object| array.length()
//! extern "C" fn entry(carrier: &Carrier, array: Jobject) -> usize
//! ```
//!
//! The function has no bytes, so its type alone says what to call, and each instance of `entry` is a plain C function.
//! The steps of one call ([`run`]) are:
//!
//! 1. Enter the VM, unless the thread is inside. This waits while the world is stopped.
//! 2. Mark the thread's handles, and move any pending exception into one.
//! 3. Convert each [`Argument`], and call the function.
//! 4. Make the earlier exception pending again, unless there is a new one.
//! 5. Release the handles, and only then convert the [`Outcome`], so that a local reference to it outlasts the call. No
//!    safepoint comes between the function's return and this, so the result may be raw.
//! 6. Leave the VM, if step 1 has entered it.
//!
//! A function that may reach a safepoint takes `&mut Thread`, and then cannot take a raw [`Object`]. One that would do so
//! only to throw can take `&Thread` and raw objects, and return a [`Failure`], which the entry throws.
//!
//! C passes every integer and pointer in one sort of register, and `float` and `double` in another. So `u64` and
//! `f64` stand for all of JNI's types, and one function serves all the entries that differ only in the type.
//!
//! That pointers and IDs are valid is JNI's contract with the C code. It is assumed once, in [`Argument::from_c`].

use std::ffi::{CStr, c_char};

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::errors::{self, Failure};
use brolga_runtime::{
    Carrier, Class, Field, Fresh, Handle, Method, Nullable, Object, Reference, Slot, Thread, Thrown, Throws,
};

use super::references::Jobject;

/// A function whose parameters and result have C counterparts. `Signature` only tells the implementations apart.
pub trait Entry<Signature>: Copy {
    /// The address of a C function that takes a `JNIEnv *` and the arguments.
    fn address(self) -> usize;
}

macro_rules! entries {
    ($(($($value:ident: $type:ident),*))*) => {$(
        entries!(@ Argument, &'static Thread, R, |_, result| Ok(result), $($value: $type),*);
        entries!(@ Argument, &'static Thread, Result<R, Failure>, throw_failure, $($value: $type),*);
        entries!(@ Rooted, &'static mut Thread, R, |_, result| Ok(result), $($value: $type),*);
    )*};
    (@ $sort:ident, $thread:ty, $result:ty, $finish:expr, $($value:ident: $type:ident),*) => {
        impl<F, R: Outcome, $($type: $sort),*> Entry<($thread, [$result; 0], $($type),*)> for F
        where
            F: Fn($thread, $($type),*) -> $result + Copy,
        {
            fn address(self) -> usize {
                extern "C" fn entry<F, R: Outcome, $($type: $sort),*>(carrier: &Carrier, $($value: $type::C),*) -> R::C
                where
                    F: Fn($thread, $($type),*) -> $result + Copy,
                {
                    const { assert!(size_of::<F>() == 0, "an entry captures nothing") };
                    run(carrier, |thread| {
                        // SAFETY: JNI's contract. An argument is raw only if the function cannot reach a safepoint.
                        $(let $value = unsafe { $type::from_c(thread, $value) }.ok_or_else(|| errors::null_pointer(thread))?;)*
                        // SAFETY: `F` is `Copy` and has no bytes, so this copies the function. Only the result outlasts
                        // its borrow of the thread, and `run` converts that before any safepoint.
                        let result = unsafe { std::mem::zeroed::<F>()(Thread::at(thread.address()), $($value),*) };
                        let finish: fn(&mut Thread, $result) -> Throws<R> = $finish;
                        finish(thread, result)
                    })
                }
                entry::<F, R, $($type),*> as *const () as usize
            }
        }
    };
}
entries!(() (a: A) (a: A, b: B) (a: A, b: B, c: C) (a: A, b: B, c: C, d: D));

#[inline(always)]
fn throw_failure<R>(thread: &mut Thread, result: Result<R, Failure>) -> Throws<R> {
    result.map_err(|failure| thread.throw_failure(failure))
}

/// Runs something that touches objects, whether or not the thread is inside the VM already. `carrier` is the `JNIEnv *`
/// that C code has passed.
#[inline(always)]
pub fn inside<R>(carrier: &Carrier, action: impl FnOnce(&mut Thread) -> R) -> R {
    if carrier.is_outside() {
        return carrier.inside(action);
    }
    // SAFETY: it is the calling thread's, by JNI's contract. Whatever has called the C code has taken the earlier `Thread`
    // mutably.
    action(unsafe { Thread::at(carrier.address()) })
}

/// The body of an entry. C code may call with an exception pending: that is put aside meanwhile, as the VM expects,
/// and stays pending unless the function throws another.
#[inline(always)]
pub fn run<R: Outcome>(carrier: &Carrier, function: impl FnOnce(&mut Thread) -> Throws<R>) -> R::C {
    inside(carrier, |thread| {
        let mark = thread.handle_mark();
        let earlier = thread.handle_of(thread.clear_exception());
        let result = function(thread);
        if let Some(earlier) = earlier
            && thread.pending_exception().is_none()
        {
            thread.throw_object(earlier);
        }
        // A released cell keeps its contents until the next handle is made.
        thread.release_handles(mark);
        result.into_c(thread)
    })
}

pub trait Argument: Sized {
    type C;

    /// `None` if the argument is null and must not be. Reaches no safepoint.
    ///
    /// # Safety
    /// The argument is what the specification asks for, and stays valid during the call. Unless the result is
    /// [`Rooted`], no safepoint comes while it is used.
    unsafe fn from_c(thread: &Thread, argument: Self::C) -> Option<Self>;
}

/// An argument that stays valid across a safepoint.
pub trait Rooted: Argument {}

impl<T: Rooted> Rooted for Option<T> {}
impl<T> Rooted for Buffer<T> {}

impl Argument for Object<'_> {
    type C = Jobject;

    #[inline(always)]
    unsafe fn from_c(thread: &Thread, reference: Jobject) -> Option<Self> {
        // SAFETY: the caller's contract.
        unsafe { Object::at(reference.get(thread).address_or_zero()) }
    }
}

impl<T: Argument> Argument for Option<T> {
    type C = T::C;

    #[inline(always)]
    unsafe fn from_c(thread: &Thread, argument: T::C) -> Option<Self> {
        // SAFETY: the caller's contract.
        Some(unsafe { T::from_c(thread, argument) })
    }
}

macro_rules! rooted_arguments {
    ($($type:ty: |$thread:pat_param, $argument:ident: $c:ty| $convert:expr;)*) => {$(
        impl Rooted for $type {}

        impl Argument for $type {
            type C = $c;

            #[inline(always)]
            #[allow(unused_unsafe, reason = "numbers need none")]
            unsafe fn from_c($thread: &Thread, $argument: $c) -> Option<Self> {
                // SAFETY: the caller's contract.
                unsafe { $convert }
            }
        }
    )*};
}
rooted_arguments! {
    i32: |_, number: i32| Some(number);
    i64: |_, number: i64| Some(number);
    u64: |_, bits: u64| Some(bits);
    f64: |_, bits: f64| Some(bits);
    Handle: |thread, reference: Jobject| thread.handle_of(reference.get(thread));
    &'static Class: |thread, reference: Jobject| thread.handle_of(reference.get(thread)).map(Handle::mirrored);
    &'static Method: |_, id: *const Method| id.as_ref();
    &'static Field: |_, id: *const Field| id.as_ref();
    Utf8<'static>: |_, text: *const c_char| text.as_ref().map(|_| Utf8(CStr::from_ptr(text).to_bytes()));
}

/// A pointer to as many `T`s as the entry's other arguments imply.
#[repr(transparent)]
pub struct Buffer<T>(pub(super) *mut T);

impl<T> Argument for Buffer<T> {
    type C = *mut T;

    #[inline(always)]
    unsafe fn from_c(_: &Thread, pointer: *mut T) -> Option<Self> {
        Some(Buffer(pointer))
    }
}

impl<T: Copy> Buffer<T> {
    /// A copy of `items` in memory from `malloc`, which [`Self::free`] hands back. `None` if there is [`no_room`].
    pub fn allocate(items: &[T]) -> Option<Self> {
        // SAFETY: `malloc` has no preconditions, and aligns for any type.
        let buffer = Buffer(unsafe { libc::malloc(size_of_val(items).max(1)) }.cast::<T>());
        if buffer.0.is_null() {
            return None;
        }
        buffer.write(items);
        Some(buffer)
    }

    pub fn free(self) {
        // SAFETY: the C code hands back what `allocate` gave it.
        unsafe { libc::free(self.0.cast()) }
    }

    /// Empty if the pointer is null.
    pub fn items(&self, count: usize) -> &[T] {
        // SAFETY: the type's invariant.
        if self.0.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    /// Does nothing if the pointer is null.
    pub fn write(&self, items: &[T]) {
        if !self.0.is_null() {
            // SAFETY: the type's invariant.
            unsafe { self.0.copy_from(items.as_ptr(), items.len()) }
        }
    }
}

/// Throws the error for a [`Buffer`] that could not be allocated.
pub fn no_room(thread: &mut Thread) -> Thrown {
    errors::out_of_memory(thread, "C heap space")
}

pub trait Outcome {
    type C;
    const FAILURE: Self::C;

    fn into_c(self, thread: &Thread) -> Self::C;
}

impl<T: Outcome> Outcome for Throws<T> {
    type C = T::C;
    const FAILURE: T::C = T::FAILURE;

    #[inline(always)]
    fn into_c(self, thread: &Thread) -> T::C {
        self.map_or(T::FAILURE, |value| value.into_c(thread))
    }
}

impl<T: Outcome> Outcome for Option<T> {
    type C = T::C;
    const FAILURE: T::C = T::FAILURE;

    #[inline(always)]
    fn into_c(self, thread: &Thread) -> T::C {
        self.map_or(T::FAILURE, |value| value.into_c(thread))
    }
}

impl<T> Outcome for Buffer<T> {
    type C = *mut T;
    const FAILURE: *mut T = std::ptr::null_mut();

    fn into_c(self, _: &Thread) -> *mut T {
        self.0
    }
}

/// `JNI_OK`.
pub struct Status;

/// A Java value on its way to a C function that expects it in a register of type `R`.
pub struct Returned<R>(Kind, Slot, std::marker::PhantomData<R>);

impl<R> Returned<R> {
    pub fn new(value: brolga_runtime::Value) -> Self {
        Returned(value.kind(), value.to_slot(), std::marker::PhantomData)
    }
}

/// The type of a register, or `()` for none.
pub trait Register: Copy {
    const ZERO: Self;

    fn of(bits: impl FnOnce() -> u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! registers {
    ($($type:ty: $zero:expr, |$bits:pat_param| $of:expr, $to_bits:expr;)*) => {$(
        impl Register for $type {
            const ZERO: Self = $zero;

            fn of($bits: impl FnOnce() -> u64) -> Self {
                $of
            }

            fn bits(self) -> u64 {
                $to_bits(self)
            }
        }
    )*};
}
registers! {
    u64: 0, |bits| bits(), u64::from;
    f64: 0.0, |bits| f64::from_bits(bits()), f64::to_bits;
    (): (), |_| {}, |()| 0;
}

impl<R: Register> Outcome for Returned<R> {
    type C = R;
    const FAILURE: R = R::ZERO;

    #[inline(always)]
    fn into_c(self, thread: &Thread) -> R {
        // SAFETY: no safepoint comes between a function's return and the conversion of its result.
        R::of(|| if self.0 == Kind::Reference { unsafe { self.1.reference() }.into_c(thread).0 } else { self.1.0 })
    }
}

impl Outcome for () {
    type C = ();
    const FAILURE: () = ();

    fn into_c(self, _: &Thread) {}
}

macro_rules! outcomes {
    ($($type:ty => $c:ty = $failure:expr, |$value:pat_param, $thread:pat_param| $convert:expr;)*) => {$(
        impl Outcome for $type {
            type C = $c;
            const FAILURE: $c = $failure;

            #[inline(always)]
            fn into_c(self, $thread: &Thread) -> $c {
                let $value = self;
                $convert
            }
        }
    )*};
}
outcomes! {
    bool => u64 = 0, |truth, _| truth.into();
    i64 => i64 = 0, |number, _| number;
    usize => usize = 0, |number, _| number;
    Status => i32 = jni_sys::JNI_ERR, |_, _| jni_sys::JNI_OK;
    Jobject => Jobject = Jobject::NULL, |reference, _| reference;
    Object<'_> => Jobject = Jobject::NULL, |object, thread| Jobject::local(thread, object);
    Fresh<'_> => Jobject = Jobject::NULL, |object, thread| object.raw().into_c(thread);
    Handle => Jobject = Jobject::NULL, |handle, thread| handle.nullable(thread).into_c(thread);
    &'static Class => Jobject = Jobject::NULL, |class, thread| class.mirror(thread).into_c(thread);
    &'static Method => *const Method = std::ptr::null(), |method, _| method;
    &'static Field => *const Field = std::ptr::null(), |field, _| field;
}

//! The part of `jdk.internal.misc.Unsafe` that reads, writes and allocates memory.
//!
//! A place is a base and an offset, or null and an address. A static field's base is its class's mirror. That the
//! place is valid is the contract between `Unsafe` and its caller, and is what every `unsafe` block here relies on.
//! A valid place in a mapped file can still fail: see [`brolga_runtime::thread::raw_access`].

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

use brolga_runtime::barriers::mark_card;
use brolga_runtime::heap::array_copy::in_pieces;
use brolga_runtime::thread::raw_access::guarded;
use brolga_runtime::{Handle, Nullable, Object, Thread, Throws};

use super::{Natives, natives};

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean" => get::<bool>, "getBooleanVolatile" => get_volatile::<bool>,
        "putBoolean" => put::<bool>, "putBooleanVolatile" => put_volatile::<bool>,
        "getByte" => get::<i8>, "getByteVolatile" => get_volatile::<i8>,
        "putByte" => put::<i8>, "putByteVolatile" => put_volatile::<i8>,
        "getChar" => get::<u16>, "getCharVolatile" => get_volatile::<u16>,
        "putChar" => put::<u16>, "putCharVolatile" => put_volatile::<u16>,
        "getShort" => get::<i16>, "getShortVolatile" => get_volatile::<i16>,
        "putShort" => put::<i16>, "putShortVolatile" => put_volatile::<i16>,
        "getInt" => get::<i32>, "getIntVolatile" => get_volatile::<i32>,
        "putInt" => put::<i32>, "putIntVolatile" => put_volatile::<i32>,
        "getLong" => get::<i64>, "getLongVolatile" => get_volatile::<i64>,
        "putLong" => put::<i64>, "putLongVolatile" => put_volatile::<i64>,
        "getFloat" => get::<f32>, "getFloatVolatile" => get_volatile::<f32>,
        "putFloat" => put::<f32>, "putFloatVolatile" => put_volatile::<f32>,
        "getDouble" => get::<f64>, "getDoubleVolatile" => get_volatile::<f64>,
        "putDouble" => put::<f64>, "putDoubleVolatile" => put_volatile::<f64>,
        "getReference" => get::<Option<Object>>, "getReferenceVolatile" => get_volatile::<Option<Object>>,
        "putReference" => put::<Option<Object>>, "putReferenceVolatile" => put_volatile::<Option<Object>>,
        "compareAndSetInt" => compare_and_set::<i32>,
        "compareAndSetLong" => compare_and_set::<i64>,
        "compareAndSetReference" => compare_and_set::<Option<Object>>,
        "compareAndExchangeInt" => compare_and_exchange::<i32>,
        "compareAndExchangeLong" => compare_and_exchange::<i64>,
        "compareAndExchangeReference" => compare_and_exchange::<Option<Object>>,
        "fullFence" | "loadFence" | "storeFence" => || fence(SeqCst),
        "allocateMemory0" => |this: Object, bytes: i64| reallocate(this, 0, bytes),
        "reallocateMemory0" => reallocate,
        "freeMemory0" => free,
        "setMemory0" => set_memory,
        "copyMemory0" => |thread: &mut Thread, this: Handle, source: Base, from: i64, target: Base, to: i64, bytes: i64| {
            copy_swap_memory(thread, this, source, from, target, to, bytes, 1)
        },
        "copySwapMemory0" => copy_swap_memory,
    }
};

/// The bits of a value in memory.
trait Bits: Copy + Eq {
    fn load(address: usize) -> Self;
    fn store(self, address: usize);
    /// Returns what was there.
    fn replace(self, address: usize, new: Self) -> Self;
}

macro_rules! bits {
    ($($type:ty: $atomic:ty),*) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn load(address: usize) -> Self {
                // SAFETY: the module's contract.
                unsafe { <$atomic>::from_ptr(address as _) }.load(SeqCst)
            }

            #[inline(always)]
            fn store(self, address: usize) {
                // SAFETY: the module's contract.
                unsafe { <$atomic>::from_ptr(address as _) }.store(self, SeqCst);
            }

            #[inline(always)]
            fn replace(self, address: usize, new: Self) -> Self {
                // SAFETY: the module's contract.
                let cell = unsafe { <$atomic>::from_ptr(address as _) };
                cell.compare_exchange(self, new, SeqCst, SeqCst).unwrap_or_else(|found| found)
            }
        }
    )*};
}
bits!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

trait Stored: Copy {
    type Bits: Bits;

    fn decode(bits: Self::Bits) -> Self;
    fn encode(self) -> Self::Bits;

    #[inline(always)]
    fn after_store(_address: usize) {}
}

macro_rules! stored {
    ($($type:ty as $bits:ty: $decode:expr, $encode:expr;)*) => {$(
        impl Stored for $type {
            type Bits = $bits;

            #[inline(always)]
            fn decode(bits: $bits) -> Self {
                $decode(bits)
            }

            #[inline(always)]
            fn encode(self) -> $bits {
                $encode(self)
            }
        }
    )*};
}
stored! {
    bool as u8: |bits| bits != 0, u8::from;
    i8 as u8: u8::cast_signed, i8::cast_unsigned;
    u16 as u16: u16::from, u16::from;
    i16 as u16: u16::cast_signed, i16::cast_unsigned;
    i32 as u32: u32::cast_signed, i32::cast_unsigned;
    i64 as u64: u64::cast_signed, i64::cast_unsigned;
    f32 as u32: f32::from_bits, f32::to_bits;
    f64 as u64: f64::from_bits, f64::to_bits;
}

impl Stored for Option<Object<'_>> {
    type Bits = u32;

    #[inline(always)]
    fn decode(bits: u32) -> Self {
        // SAFETY: the module's contract.
        unsafe { Object::decompress(bits) }
    }

    #[inline(always)]
    fn encode(self) -> u32 {
        self.compressed()
    }

    #[inline(always)]
    fn after_store(address: usize) {
        // SAFETY: the module's contract: a reference is stored only in an object.
        unsafe { mark_card(address) };
    }
}

#[inline(always)]
fn place(base: impl Nullable, offset: i64) -> usize {
    base.address_or_zero().wrapping_add(offset as usize)
}

fn get<T: Stored>(_: Object, base: Option<Object>, offset: i64) -> T {
    // SAFETY: the module's contract.
    T::decode(guarded(|| unsafe { (place(base, offset) as *const T::Bits).read_unaligned() }))
}

fn put<T: Stored>(_: Object, base: Option<Object>, offset: i64, value: T) {
    // SAFETY: the module's contract.
    guarded(|| unsafe { (place(base, offset) as *mut T::Bits).write_unaligned(value.encode()) });
    T::after_store(place(base, offset));
}

fn get_volatile<T: Stored>(_: Object, base: Option<Object>, offset: i64) -> T {
    T::decode(guarded(|| Bits::load(place(base, offset))))
}

fn put_volatile<T: Stored>(_: Object, base: Option<Object>, offset: i64, value: T) {
    guarded(|| value.encode().store(place(base, offset)));
    T::after_store(place(base, offset));
}

fn compare_and_exchange<T: Stored>(_: Object, base: Option<Object>, offset: i64, expected: T, new: T) -> T {
    let found = guarded(|| expected.encode().replace(place(base, offset), new.encode()));
    T::after_store(place(base, offset));
    T::decode(found)
}

fn compare_and_set<T: Stored>(this: Object, base: Option<Object>, offset: i64, expected: T, new: T) -> bool {
    compare_and_exchange(this, base, offset, expected, new).encode() == expected.encode()
}

fn reallocate(_: Object, address: i64, bytes: i64) -> i64 {
    // SAFETY: the module's contract.
    unsafe { libc::realloc(address as _, bytes as usize) as i64 }
}

fn free(_: Object, address: i64) {
    // SAFETY: the module's contract.
    unsafe { libc::free(address as _) }
}

/// The base of a place that has to last across polls.
type Base = Option<Handle>;

fn set_memory(thread: &mut Thread, _: Handle, base: Base, offset: i64, bytes: i64, value: i8) -> Throws<()> {
    let fill = |thread: &mut Thread, _, to, bytes| {
        // SAFETY: the module's contract.
        guarded(|| unsafe { (to as *mut u8).write_bytes(value as u8, bytes) });
        thread.report_fault()
    };
    in_pieces(thread, bytes as usize, || [place(base, offset); 2], fill)
}

/// Copies, and reverses the bytes of each element.
#[allow(clippy::too_many_arguments, reason = "as many as the method has")]
fn copy_swap_memory(
    thread: &mut Thread,
    _: Handle,
    source: Base,
    from: i64,
    target: Base,
    to: i64,
    bytes: i64,
    element_bytes: i64,
) -> Throws<()> {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|element| element.reverse());
    }
    let copy = |thread: &mut Thread, from, to, bytes| {
        guarded(|| {
            // SAFETY: the module's contract.
            let copy = unsafe {
                std::ptr::copy(from as *const u8, to as *mut u8, bytes);
                std::slice::from_raw_parts_mut(to as *mut u8, bytes)
            };
            match element_bytes {
                1 => {}
                2 => swap::<2>(copy),
                4 => swap::<4>(copy),
                _ => swap::<8>(copy),
            }
        });
        thread.report_fault()
    };
    in_pieces(thread, bytes as usize, || [place(source, from), place(target, to)], copy)
}

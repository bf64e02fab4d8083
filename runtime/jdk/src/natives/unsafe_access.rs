//! `jdk.internal.misc.Unsafe` and `ScopedMemoryAccess`.
//!
//! A place is a base and an offset, or null and an address. A static field's base is its class's mirror. That the
//! place is valid is the contract between `Unsafe` and its caller, and is what every `unsafe` block here relies on.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use brolga_classfile::{Access, Kind};
use brolga_runtime::heap::allocation::instantiate;
use brolga_runtime::heap::object::{ELEMENTS_OFFSET, mark_card};
use brolga_runtime::heap::string;
use brolga_runtime::method_area::Shape;
use brolga_runtime::thread::safepoint::stop_the_world;
use brolga_runtime::{Class, Handle, Nullable, Object, Reference, Thread, Throws, errors, linking};

use super::reflection::{INSTANTIATION_EXCEPTION, field_of};
use super::{Natives, natives};
use crate::fields::required;
use crate::threads;

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" => set_constants,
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
        "copyMemory0" => copy_memory,
        "copySwapMemory0" => copy_swap_memory,
        "objectFieldOffset0" => |thread: &Thread, _: Object, field: Object| field_offset(thread, field, false),
        "staticFieldOffset0" => |thread: &Thread, _: Object, field: Object| field_offset(thread, field, true),
        "staticFieldBase0" => static_field_base,
        "objectFieldOffset1" => named_field_offset,
        "arrayBaseOffset0" => array_base_offset,
        "arrayIndexScale0" => array_index_scale,
        "shouldBeInitialized0" => |_: Object, class: &'static Class| !class.is_initialized(),
        "ensureClassInitialized0" => |thread: &Thread, _: Object, class: &'static Class| linking::initialize(thread, class),
        "allocateInstance" => |thread: &Thread, _: Object, class: &'static Class| allocate_instance(thread, class),
        "throwException" => |thread: &Thread, _: Object, exception: Object| thread.throw_object(exception),
        "park" => park,
        "unpark" => |_: Object, target: Option<Object>| {
            target.and_then(|target| threads::with_thread(target, Thread::unpark));
        },
        "getLoadAverage0" => load_average,
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" => || (),
        "closeScope0" => await_scoped_accesses,
        "closeScope0" => |thread: &Thread| {
            await_scoped_accesses(thread);
            true
        },
    }
};

/// Fills in `UnsafeConstants`, whose initialiser leaves placeholders. `Unsafe` copies them right afterwards.
fn set_constants(thread: &Thread) -> Throws<()> {
    const CONSTANTS: &str = "jdk/internal/misc/UnsafeConstants";
    let class = linking::boot_class(thread, CONSTANTS)?;
    linking::initialize(thread, class)?;
    // SAFETY: `sysconf` has no preconditions.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    for (name, value) in [("ADDRESS_SIZE0", 8), ("PAGE_SIZE", page_size as i32), ("UNALIGNED_ACCESS", 1)] {
        required(CONSTANTS, name).set_value(class.mirror(), value.into());
    }
    Ok(())
}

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

impl Stored for Option<Object> {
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
        mark_card(address);
    }
}

#[inline(always)]
fn place(base: Option<Object>, offset: i64) -> usize {
    base.address_or_zero().wrapping_add(offset as usize)
}

fn get<T: Stored>(_: Object, base: Option<Object>, offset: i64) -> T {
    // SAFETY: the module's contract.
    T::decode(unsafe { (place(base, offset) as *const T::Bits).read_unaligned() })
}

fn put<T: Stored>(_: Object, base: Option<Object>, offset: i64, value: T) {
    // SAFETY: the module's contract.
    unsafe { (place(base, offset) as *mut T::Bits).write_unaligned(value.encode()) };
    T::after_store(place(base, offset));
}

fn get_volatile<T: Stored>(_: Object, base: Option<Object>, offset: i64) -> T {
    T::decode(Bits::load(place(base, offset)))
}

fn put_volatile<T: Stored>(_: Object, base: Option<Object>, offset: i64, value: T) {
    value.encode().store(place(base, offset));
    T::after_store(place(base, offset));
}

fn compare_and_exchange<T: Stored>(_: Object, base: Option<Object>, offset: i64, expected: T, new: T) -> T {
    let found = expected.encode().replace(place(base, offset), new.encode());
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

fn set_memory(_: Object, base: Option<Object>, offset: i64, bytes: i64, value: i8) {
    // SAFETY: the module's contract.
    unsafe { (place(base, offset) as *mut u8).write_bytes(value as u8, bytes as usize) }
}

fn copy_memory(_: Object, source: Option<Object>, from: i64, target: Option<Object>, to: i64, bytes: i64) {
    // SAFETY: the module's contract.
    unsafe { std::ptr::copy(place(source, from) as *const u8, place(target, to) as *mut u8, bytes as usize) }
}

fn copy_swap_memory(
    this: Object,
    source: Option<Object>,
    from: i64,
    target: Option<Object>,
    to: i64,
    bytes: i64,
    element_bytes: i64,
) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|element| element.reverse());
    }
    copy_memory(this, source, from, target, to, bytes);
    // SAFETY: the module's contract.
    let copy = unsafe { std::slice::from_raw_parts_mut(place(target, to) as *mut u8, bytes as usize) };
    match element_bytes {
        2 => swap::<2>(copy),
        4 => swap::<4>(copy),
        _ => swap::<8>(copy),
    }
}

fn field_offset(thread: &Thread, reflected: Object, is_static: bool) -> Throws<i64> {
    match field_of(reflected) {
        field if field.is_static() == is_static => Ok(field.offset.into()),
        _ => Err(thread.throw_new(errors::ILLEGAL_ARGUMENT, None, None)),
    }
}

fn static_field_base(thread: &Thread, _: Object, reflected: Object) -> Throws<&'static Class> {
    field_offset(thread, reflected, true).map(|_| field_of(reflected).class())
}

fn named_field_offset(thread: &Thread, _: Object, class: &'static Class, name: Object) -> Throws<i64> {
    let name = string::to_utf8(name);
    let field = class.fields.iter().find(|field| field.name.0 == name && !field.is_injected);
    field.map(|field| field.offset.into()).ok_or_else(|| thread.throw_new(errors::INTERNAL, None, None))
}

fn element_kind(thread: &Thread, class: &Class) -> Throws<Kind> {
    class.element_kind().ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "not an array class"))
}

fn array_base_offset(thread: &Thread, _: Object, class: &'static Class) -> Throws<i32> {
    element_kind(thread, class).map(|_| ELEMENTS_OFFSET as i32)
}

fn array_index_scale(thread: &Thread, _: Object, class: &'static Class) -> Throws<i32> {
    element_kind(thread, class).map(|kind| kind.bytes() as i32)
}

/// An instance whose constructor has not run, for `Unsafe`, reflection and JNI.
pub fn allocate_instance(thread: &Thread, class: &'static Class) -> Throws<Object> {
    match class.shape {
        Shape::Primitive(_) => Err(thread.throw_new(INSTANTIATION_EXCEPTION, None, None)),
        Shape::Mirror => Err(thread.throw("java/lang/IllegalAccessException", class)),
        _ if class.access.intersects(Access::ABSTRACT | Access::INTERFACE) => {
            Err(thread.throw(INSTANTIATION_EXCEPTION, class))
        }
        _ => instantiate(thread, class),
    }
}

/// An absolute time is in milliseconds since the epoch. A relative one is in nanoseconds, and zero is for ever.
fn park(thread: &Thread, _: Handle, is_absolute: bool, time: i64) {
    let amount = time.max(0) as u64;
    thread.park(match is_absolute {
        true => {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            Some(Duration::from_millis(amount).saturating_sub(now))
        }
        false => (time != 0).then(|| Duration::from_nanos(amount)),
    });
}

fn load_average(_: Object, averages: Object, count: i32) -> i32 {
    let averages = averages.elements::<f64>();
    // SAFETY: the array has room for that many.
    unsafe { libc::getloadavg(averages.as_mut_ptr(), count.min(averages.len() as i32)) }
}

/// Waits until each thread has been seen outside every `@Scoped` method. The scope is already marked as closed, so
/// accesses that start later fail its check, and its memory may be freed.
fn await_scoped_accesses(thread: &Thread) {
    let is_accessing = |other: &Thread| {
        other.java_frames().any(|frame| {
            let mut annotations = frame.method.attributes.annotation_types(frame.method.pool());
            annotations.any(|name| name == "Ljdk/internal/misc/ScopedMemoryAccess$Scoped;")
        })
    };
    let accessing = |is_suspect: &dyn Fn(usize) -> bool| {
        stop_the_world(thread, |world| {
            let suspects = world.threads.iter().filter(|other| is_suspect(other.address()));
            suspects.filter(|other| is_accessing(other)).map(|other| other.address()).collect::<Vec<_>>()
        })
    };
    let mut remaining = accessing(&|_| true);
    while !remaining.is_empty() {
        thread.outside(|| std::thread::sleep(Duration::from_micros(50)));
        remaining = accessing(&|address| remaining.contains(&address));
    }
}

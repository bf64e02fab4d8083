//! The part of `jdk.internal.misc.Unsafe` that asks about layouts and classes, and parks threads.

use std::time::Duration;

use brolga_classfile::{Access, Kind};
use brolga_runtime::execution::installed_code;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::heap::string;
use brolga_runtime::memory::page_size;
use brolga_runtime::method_area::State;
use brolga_runtime::{Carrier, Class, Fresh, Handle, Object, Reference, Thread, Throws, Value, clock, errors, linking};

use super::reflection::{allocate_instance, field_of};
use super::{Natives, natives};
use crate::fields::required;
use crate::threads;

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" => set_constants,
        "objectFieldOffset0" => object_field_offset,
        "staticFieldOffset0" => static_field_offset,
        "staticFieldBase0" => static_field_base,
        "objectFieldOffset1" => named_field_offset,
        "arrayBaseOffset0" => array_base_offset,
        "arrayIndexScale0" => array_index_scale,
        "shouldBeInitialized0" => |_: Object, class: &'static Class| !class.is_initialized(),
        "ensureClassInitialized0" => |thread: &mut Thread, _: Handle, class: &'static Class| {
            linking::initialize(thread, class)
        },
        "allocateInstance" => allocate,
        "throwException" => |thread: &Thread, _: Object, exception: Object| thread.throw_object(exception),
        "park" => park,
        "unpark" => |_: Object, target: Option<Object>| {
            if let Some(target) = target.filter(|target| target.class().extends("java/lang/Thread")) {
                threads::with_thread(target, Carrier::unpark);
            }
        },
        "getLoadAverage0" => load_average,
    }
};

/// Fills in `UnsafeConstants`, whose initialiser leaves placeholders. `Unsafe` copies them right afterwards.
fn set_constants(thread: &mut Thread) -> Throws<()> {
    const CONSTANTS: &str = "jdk/internal/misc/UnsafeConstants";
    let class = linking::boot_class(thread, CONSTANTS)?;
    linking::initialize(thread, class)?;
    for (name, value) in [("ADDRESS_SIZE0", 8), ("PAGE_SIZE", page_size() as i32), ("UNALIGNED_ACCESS", 1)] {
        Value::from(value).store_in(required(CONSTANTS, name), class.mirror(thread));
    }
    Ok(())
}

fn allocate<'t>(thread: &'t mut Thread, _: Handle, class: &'static Class) -> Throws<Fresh<'t>> {
    allocate_instance(thread, class)
}

fn field_offset(thread: &mut Thread, reflected: Handle, is_static: bool) -> Throws<i64> {
    match field_of(reflected.object(thread)) {
        field if field.is_static() == is_static => Ok(field.offset.into()),
        _ => Err(thread.throw_new(errors::ILLEGAL_ARGUMENT, None, None)),
    }
}

/// On JDK 17, reflection asks this when it makes an accessor, and then writes the field with `Unsafe`.
fn object_field_offset(thread: &mut Thread, _: Handle, reflected: Handle) -> Throws<i64> {
    let (offset, field) = (field_offset(thread, reflected, false)?, field_of(reflected.object(thread)));
    let caller = thread.java_frames().map(|frame| frame.method.class()).find(|it| !it.is("jdk/internal/misc/Unsafe"));
    if !field.is_trusted_final() && caller.is_some_and(|it| it.is("jdk/internal/reflect/UnsafeFieldAccessorImpl")) {
        installed_code::prepare_to_write(thread, field);
    }
    Ok(offset)
}

/// `Unsafe` does not initialise the class, so a constant gets its value here, before it can be read.
fn static_field_offset(thread: &mut Thread, _: Handle, reflected: Handle) -> Throws<i64> {
    let (offset, field) = (field_offset(thread, reflected, true)?, field_of(reflected.object(thread)));
    if field.access.contains(Access::FINAL) && matches!(field.class().state(), State::Loaded | State::Linked) {
        linking::assign_constant(thread, field)?;
    }
    Ok(offset)
}

fn static_field_base(thread: &mut Thread, _: Handle, reflected: Handle) -> Throws<&'static Class> {
    field_offset(thread, reflected, true).map(|_| field_of(reflected.object(thread)).class())
}

fn named_field_offset(thread: &mut Thread, _: Handle, class: &'static Class, name: Handle) -> Throws<i64> {
    let name = string::to_utf8(name);
    let field = class.fields.iter().find(|field| field.name.0 == name && !field.is_injected);
    field.map(|field| field.offset.into()).ok_or_else(|| thread.throw_new(errors::INTERNAL, None, None))
}

fn element_kind(thread: &mut Thread, class: &Class) -> Throws<Kind> {
    class.element_kind().ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "not an array class"))
}

fn array_base_offset(thread: &mut Thread, _: Handle, class: &'static Class) -> Throws<i32> {
    element_kind(thread, class).map(|_| ELEMENTS_OFFSET as i32)
}

fn array_index_scale(thread: &mut Thread, _: Handle, class: &'static Class) -> Throws<i32> {
    element_kind(thread, class).map(|kind| kind.bytes() as i32)
}

/// An absolute time is in milliseconds since the epoch. A relative one is in nanoseconds, and zero is for ever.
fn park(thread: &mut Thread, _: Handle, is_absolute: bool, time: i64) {
    let amount = time.max(0) as u64;
    thread.park(match is_absolute {
        true => Some(Duration::from_millis(amount).saturating_sub(clock::since_epoch())),
        false => (time != 0).then(|| Duration::from_nanos(amount)),
    });
}

fn load_average(_: Object, averages: Object, count: i32) -> i32 {
    let mut values = averages.primitives::<f64>();
    // SAFETY: the vector has room for that many.
    let found = unsafe { libc::getloadavg(values.as_mut_ptr(), count.min(values.len() as i32)) };
    averages.set_primitives(&values);
    found
}

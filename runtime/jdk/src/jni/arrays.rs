//! Arrays and direct buffers. An array's class tells its element type, so one function serves every type.
//!
//! `Get<Type>ArrayElements` copies. A critical section does not: it pins the array, and other threads go on
//! collecting around it.

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::errors::{self, Failure};
use brolga_runtime::heap::allocation::new_array;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::known::known;
use brolga_runtime::{Carrier, Class, Fresh, Handle, Object, Reference, Thread, Throws, execution, linking};

use super::entry::{Buffer, inside, no_room};
use super::references::Jobject;
use crate::fields::field;
use crate::release::release;

const BUFFER: &str = "java/nio/Buffer";

/// `ELEMENT` is the descriptor of the elements' type.
pub fn new_primitive<const ELEMENT: u8>(thread: &mut Thread, length: i32) -> Throws<Fresh<'_>> {
    new_array(thread, known().array(Kind::of(Utf8(&[ELEMENT]))), length)
}

pub fn new_objects<'t>(
    thread: &'t mut Thread,
    length: i32,
    component: &'static Class,
    initial: Option<Handle>,
) -> Throws<Fresh<'t>> {
    linking::initialize(thread, component.element_type())?;
    let class = linking::array_of(thread, component)?;
    let array = new_array(thread, class, length)?;
    if initial.is_some() {
        for index in 0..array.length() {
            array.set_element(index, initial);
        }
    }
    Ok(array)
}

fn check_index(array: Object, index: i32) -> Result<usize, Failure> {
    let valid = usize::try_from(index).ok().filter(|&index| index < array.length());
    valid.ok_or_else(|| errors::bad_index(index, array.length() as i32))
}

pub fn get_element<'t>(_: &'t Thread, array: Object<'t>, index: i32) -> Result<Option<Object<'t>>, Failure> {
    Ok(array.element(check_index(array, index)?))
}

pub fn set_element(_: &Thread, array: Object, index: i32, value: Option<Object>) -> Result<(), Failure> {
    let index = check_index(array, index)?;
    if let Some((value, component)) = value.zip(array.class().component)
        && !value.is_instance_of(component)
    {
        let (class, element) = (value.class(), component.element_type());
        let inner = "[]".repeat(component.name.dimensions());
        let message = format_args!("type mismatch: can not store {class} to {element}[{index}]{inner}");
        return Err(Failure::new(errors::ARRAY_STORE, message));
    }
    array.set_element(index, value);
    Ok(())
}

/// The bytes of `count` elements of a primitive array.
fn region<'t>(array: Object<'t>, start: i32, count: i32) -> Result<&'t mut [u8], Failure> {
    let Some(kind) = array.class().element_kind().filter(|&kind| kind != Kind::Reference) else {
        return Err(Failure::new(errors::ILLEGAL_ARGUMENT, "Argument is not an array of primitive type"));
    };
    let range = errors::check_region(start, count, array.length())?;
    let address = array.address() + ELEMENTS_OFFSET + range.start * kind.bytes();
    // SAFETY: the range was just checked.
    Ok(unsafe { std::slice::from_raw_parts_mut(address as *mut u8, range.len() * kind.bytes()) })
}

pub fn get_region(_: &Thread, array: Object, start: i32, count: i32, buffer: Buffer<u8>) -> Result<(), Failure> {
    buffer.write(region(array, start, count)?);
    Ok(())
}

pub fn set_region(_: &Thread, array: Object, start: i32, count: i32, buffer: Buffer<u8>) -> Result<(), Failure> {
    let bytes = region(array, start, count)?;
    let source = buffer.items(bytes.len());
    bytes[..source.len()].copy_from_slice(source);
    Ok(())
}

pub fn get_elements(thread: &mut Thread, array: Handle, is_copy: Buffer<bool>) -> Throws<Buffer<u8>> {
    is_copy.write(&[true]);
    match region(array.object(thread), 0, array.length() as i32) {
        Ok(bytes) => Buffer::allocate(bytes).ok_or_else(|| no_room(thread)),
        Err(failure) => Err(thread.throw_failure(failure)),
    }
}

pub fn release_elements(thread: &Thread, array: Object, elements: Buffer<u8>, mode: i32) -> Result<(), Failure> {
    if mode != jni_sys::JNI_ABORT {
        set_region(thread, array, 0, array.length() as i32, Buffer(elements.0))?;
    }
    if mode != jni_sys::JNI_COMMIT {
        elements.free();
    }
    Ok(())
}

pub fn get_critical(thread: &Thread, array: Object, is_copy: Buffer<bool>) -> Result<usize, Failure> {
    let elements = region(array, 0, 0)?;
    is_copy.write(&[false]);
    thread.pin(array);
    Ok(elements.as_ptr() as usize)
}

pub extern "C" fn release_critical(carrier: &Carrier, array: Jobject) {
    inside(carrier, |thread| {
        if let Some(array) = array.get(thread) {
            thread.unpin(array);
        }
    });
}

pub fn new_direct_buffer(thread: &mut Thread, address: i64, capacity: i64) -> Throws<Handle> {
    let class = linking::boot_class(thread, "java/nio/DirectByteBuffer")?;
    match release() {
        ..21 => execution::construct(thread, class, "(JI)V", &[address.into(), (capacity as i32).into()]),
        _ => execution::construct(thread, class, "(JJ)V", &[address.into(), capacity.into()]),
    }
}

fn direct(buffer: Option<Object>) -> Option<Object> {
    let is_direct = |interface: &&Class| interface.is("sun/nio/ch/DirectBuffer");
    buffer.filter(|buffer| buffer.class().all_interfaces.iter().any(is_direct))
}

pub fn buffer_address(_: &Thread, buffer: Option<Object>) -> i64 {
    direct(buffer).map_or(0, |buffer| buffer.get(field!(BUFFER, "address")))
}

pub fn buffer_capacity(_: &Thread, buffer: Option<Object>) -> i64 {
    direct(buffer).map_or(-1, |buffer| buffer.get::<i32>(field!(BUFFER, "capacity")).into())
}

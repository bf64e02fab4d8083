//! Strings. C code always gets a copy, which ends in a zero.

use brolga_classfile::encode_utf8;
use brolga_runtime::heap::string;
use brolga_runtime::{Carrier, Handle, Thread, Throws, errors};

use super::entry::{Buffer, no_room};

pub fn new(thread: &mut Thread, units: Buffer<u16>, length: i32) -> Throws<Handle> {
    let count = usize::try_from(length).map_err(|_| thread.throw(errors::NEGATIVE_ARRAY_SIZE, length))?;
    string::from_units(thread, units.items(count))
}

fn terminated<T: Default>(mut items: Vec<T>) -> Vec<T> {
    items.push(T::default());
    items
}

pub fn get_chars(thread: &mut Thread, text: Handle, is_copy: Buffer<bool>) -> Throws<Buffer<u16>> {
    is_copy.write(&[true]);
    Buffer::allocate(&terminated(string::units(text))).ok_or_else(|| no_room(thread))
}

pub fn get_utf_chars(thread: &mut Thread, text: Handle, is_copy: Buffer<bool>) -> Throws<Buffer<u8>> {
    is_copy.write(&[true]);
    Buffer::allocate(&terminated(string::to_utf8(text))).ok_or_else(|| no_room(thread))
}

pub extern "C" fn release(_: &Carrier, _text: usize, copy: Buffer<u8>) {
    copy.free();
}

fn region(thread: &mut Thread, text: Handle, start: i32, count: i32) -> Throws<Vec<u16>> {
    let range = start as u32 as usize..start as u32 as usize + count as u32 as usize;
    if range.end > string::length(text) {
        return Err(thread.throw_new("java/lang/StringIndexOutOfBoundsException", None, None));
    }
    Ok(string::units_in(text, range))
}

pub fn get_region(thread: &mut Thread, text: Handle, start: i32, count: i32, buffer: Buffer<u16>) -> Throws<()> {
    let units = region(thread, text, start, count)?;
    buffer.write(&units);
    Ok(())
}

pub fn get_utf_region(thread: &mut Thread, text: Handle, start: i32, count: i32, buffer: Buffer<u8>) -> Throws<()> {
    let units = region(thread, text, start, count)?;
    buffer.write(&terminated(encode_utf8(units)));
    Ok(())
}

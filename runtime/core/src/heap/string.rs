//! Conversions between `java.lang.String` objects and text.

use brolga_classfile::{Kind, Utf8};
use smallvec::SmallVec;

use super::allocation::{new_instance, new_primitive_array};
use super::object::freeze;
use crate::known::known;
use crate::vm::vm;
use crate::{Handle, Object, Reference, Thread, Throws};

const LATIN1: u8 = 0;
const UTF16: u8 = 1;

pub fn from_units(thread: &Thread, units: &[u16]) -> Throws<Handle> {
    let is_compact = !vm().options.variant.has_wide_strings && units.iter().all(|&unit| unit < 0x100);
    let coder = if is_compact { LATIN1 } else { UTF16 };
    let string = thread.handle(new_instance(thread, known().string)?);
    let value = new_primitive_array(thread, Kind::Byte, units.len() << coder)?;
    // SAFETY: the array is new, and nothing is allocated while it is filled.
    let bytes = unsafe { value.elements::<u8>() }.iter_mut();
    match coder {
        LATIN1 => bytes.zip(units).for_each(|(byte, &unit)| *byte = unit as u8),
        _ => bytes.zip(units.iter().flat_map(|unit| unit.to_ne_bytes())).for_each(|(byte, half)| *byte = half),
    }
    string.set_reference(known().string_value, value);
    string.set(known().string_coder, coder);
    freeze();
    Ok(string)
}

pub fn new(thread: &Thread, text: &str) -> Throws<Handle> {
    from_units(thread, &text.encode_utf16().collect::<SmallVec<[u16; 64]>>())
}

pub fn from_utf8(thread: &Thread, text: Utf8) -> Throws<Handle> {
    from_units(thread, &text.utf16().collect::<SmallVec<[u16; 64]>>())
}

pub fn interned(thread: &Thread, text: Utf8) -> Throws<Handle> {
    // The bytes of an ASCII text are its string's, so looking for it takes no allocation.
    if text.0.is_ascii()
        && let Some(string) = super::interned::find((LATIN1, text.0))
    {
        return Ok(thread.handle(string));
    }
    Ok(super::intern(thread, from_utf8(thread, text)?))
}

/// A string's coder and bytes. Equal strings have equal contents.
pub(super) type Contents<'a> = (u8, &'a [u8]);

/// # Safety
/// The slice is dropped before the next safepoint.
pub(super) unsafe fn contents<'a>(string: Object) -> Contents<'a> {
    let value = string.get_reference(known().string_value);
    // SAFETY: the caller's contract. Nothing writes to a string's bytes.
    (string.get(known().string_coder), value.map_or(&[], |value| unsafe { value.elements() }))
}

pub fn length(string: impl Reference) -> usize {
    // SAFETY: nothing here reaches a safepoint.
    let (coder, bytes) = unsafe { contents(string.object()) };
    bytes.len() >> coder
}

pub fn units(string: impl Reference) -> Vec<u16> {
    units_in(string, 0..length(string))
}

pub fn units_in(string: impl Reference, range: std::ops::Range<usize>) -> Vec<u16> {
    // SAFETY: nothing here reaches a safepoint.
    match unsafe { contents(string.object()) } {
        (LATIN1, bytes) => bytes[range].iter().map(|&byte| byte.into()).collect(),
        (_, bytes) => bytes.as_chunks().0[range].iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
    }
}

pub fn text(string: impl Reference) -> String {
    String::from_utf16_lossy(&units(string))
}

/// In the modified UTF-8 of class files and JNI.
pub fn to_utf8(string: impl Reference) -> Vec<u8> {
    brolga_classfile::encode_utf8(units(string))
}

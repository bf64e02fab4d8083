//! Reads `java.lang.String` objects.

use crate::layout::known::known;
use crate::layout::object::BRIEFLY;
use crate::{Object, Reference};

pub(crate) const LATIN1: u8 = 0;
pub(crate) const UTF16: u8 = 1;

/// A string's coder and bytes. Equal strings have equal contents.
pub(crate) type Contents<'a> = (u8, &'a [u8]);

/// # Safety
/// The slice is dropped before the next safepoint.
pub(crate) unsafe fn contents<'a>(string: Object) -> Contents<'a> {
    let value = string.get_reference(known().string_value);
    // SAFETY: the caller's contract. Nothing writes to a string's bytes.
    (string.get(known().string_coder), value.map_or(&[], |value| unsafe { value.elements() }))
}

pub fn length(string: impl Reference) -> usize {
    // SAFETY: nothing here reaches a safepoint.
    let (coder, bytes) = unsafe { contents(string.object(BRIEFLY)) };
    bytes.len() >> coder
}

pub fn units(string: impl Reference) -> Vec<u16> {
    units_in(string, 0..length(string))
}

pub fn units_in(string: impl Reference, range: std::ops::Range<usize>) -> Vec<u16> {
    // SAFETY: nothing here reaches a safepoint.
    match unsafe { contents(string.object(BRIEFLY)) } {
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

/// The name of a `java.lang.Module`, if it has one.
pub(crate) fn module_name(module: Object) -> Option<String> {
    module.get_reference(known().module_name).map(text)
}

//! Makes `java.lang.String` objects of text.

use brolga_classfile::{Kind, Utf8};
use smallvec::SmallVec;

use super::allocation::{new_instance, new_primitive_array};
use crate::layout::known::known;
use crate::layout::object::freeze;
use crate::layout::string::{LATIN1, UTF16};
pub use crate::layout::string::{length, text, to_utf8, units, units_in};
use crate::platform::options::options;
use crate::{Handle, Reference, Thread, Throws};

pub fn from_units(thread: &mut Thread, units: &[u16]) -> Throws<Handle> {
    let is_compact = !options().variant.has_wide_strings && units.iter().all(|&unit| unit < 0x100);
    let coder = if is_compact { LATIN1 } else { UTF16 };
    let string = new_instance(thread, known().string)?.handle();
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

pub fn new(thread: &mut Thread, text: &str) -> Throws<Handle> {
    from_units(thread, &text.encode_utf16().collect::<SmallVec<[u16; 64]>>())
}

pub fn from_utf8(thread: &mut Thread, text: Utf8) -> Throws<Handle> {
    from_units(thread, &text.utf16().collect::<SmallVec<[u16; 64]>>())
}

pub fn interned(thread: &mut Thread, text: Utf8) -> Throws<Handle> {
    // The bytes of an ASCII text are its string's, so looking for it takes no allocation.
    if text.0.is_ascii()
        && let Some(string) = super::interned::find(thread, (LATIN1, text.0))
    {
        return Ok(string);
    }
    let string = from_utf8(thread, text)?;
    Ok(super::intern(thread, string))
}

//! The syntax of text, names and descriptors (JVMS §4.2, §4.3 and §4.4.7).

use super::{Checked, require};
use crate::{FormatError, Utf8};

const MAX_DIMENSIONS: usize = 255;

/// Whether `text` is modified UTF-8. Compilers before Java 1.4 did not always use the shortest encoding.
pub(super) fn is_modified_utf8(mut text: &[u8], allow_overlong: bool) -> bool {
    if text.iter().fold(true, |all, byte| all & matches!(byte, 1..=0x7f)) {
        return true;
    }
    loop {
        let (length, is_shortest) = match *text {
            [] => return true,
            [1..=0x7f, ..] => (1, true),
            [first @ 0xc0..=0xdf, second @ 0x80..=0xbf, ..] => (2, first >= 0xc2 || (first, second) == (0xc0, 0x80)),
            [first @ 0xe0..=0xef, second @ 0x80..=0xbf, 0x80..=0xbf, ..] => (3, first > 0xe0 || second >= 0xa0),
            _ => return false,
        };
        if !is_shortest && !allow_overlong {
            return false;
        }
        text = &text[length..];
    }
}

fn is_unqualified(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

fn is_binary_name(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/').all(is_unqualified)
}

/// What follows the field descriptor at the start of `text`, if there is one.
fn after_field_type(text: &[u8]) -> Checked<Option<&[u8]>> {
    let dimensions = Utf8(text).dimensions();
    require!(dimensions <= MAX_DIMENSIONS, "Array type descriptor has more than 255 dimensions");
    Ok(match &text[dimensions..] {
        [b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D', rest @ ..] => Some(rest),
        [b'L', rest @ ..] => {
            let end = rest.iter().position(|&byte| byte == b';');
            end.filter(|&end| is_binary_name(&rest[..end])).map(|end| &rest[end + 1..])
        }
        _ => None,
    })
}

fn is_field_type(text: &[u8]) -> Checked<bool> {
    Ok(after_field_type(text)?.is_some_and(<[u8]>::is_empty))
}

pub(super) fn illegal_signature(what: &str, name: Utf8, descriptor: Utf8) -> FormatError {
    FormatError::around(
        format_args!("{what} \"{name}\" in class "),
        format_args!(" has illegal signature \"{descriptor}\""),
    )
}

fn illegal_name(what: &str, name: Utf8) -> FormatError {
    FormatError::around(format_args!("Illegal {what} name \"{name}\" in class "), "")
}

pub(super) fn class(name: Utf8) -> Checked {
    let is_legal = if name.starts_with(b"[") { is_field_type(&name)? } else { is_binary_name(&name) };
    require!(is_legal, "Illegal class name \"{name}\"");
    Ok(())
}

pub(super) fn field_name(name: Utf8) -> Checked {
    if is_unqualified(&name) { Ok(()) } else { Err(illegal_name("field", name)) }
}

pub(super) fn field(name: Utf8, descriptor: Utf8) -> Checked {
    field_name(name)?;
    if is_field_type(&descriptor)? { Ok(()) } else { Err(illegal_signature("Field", name, descriptor)) }
}

pub(super) fn method_name(name: Utf8) -> Checked {
    let is_ordinary = is_unqualified(&name) && !name.iter().any(|byte| matches!(byte, b'<' | b'>'));
    if is_ordinary || name == "<init>" || name == "<clinit>" { Ok(()) } else { Err(illegal_name("method", name)) }
}

/// Checks a method descriptor. An initialisation method must return nothing.
pub(super) fn method_descriptor(name: Utf8, descriptor: Utf8) -> Checked {
    let mut rest = descriptor.0.strip_prefix(b"(");
    while let Some(text) = rest {
        match text.strip_prefix(b")") {
            Some(result) if result == b"V" || (!name.starts_with(b"<") && is_field_type(result)?) => return Ok(()),
            Some(_) => break,
            None => rest = after_field_type(text)?,
        }
    }
    Err(illegal_signature("Method", name, descriptor))
}

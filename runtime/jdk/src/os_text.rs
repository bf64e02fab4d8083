//! Text from the operating system: arguments, environment variables, option files and paths.
//!
//! Such text is bytes, in the locale's encoding or in none, and only the class library can decode it. The launcher
//! splits it at ASCII characters and passes the parts on. So that it can do that with `str`, the bytes are *escaped*,
//! as Python's `surrogateescape` does: what is UTF-8 stays as it is, and any other byte becomes a private-use
//! character. The bytes are restored wherever the text leaves: as a path, a message or a Java string.

use std::ffi::{CString, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use brolga_runtime::heap::string;
use brolga_runtime::vm::fatal;
use brolga_runtime::{Handle, Thread, Throws, errors};

use crate::native_libraries;

/// The character for byte 0, of the 256 that end Unicode.
const FIRST_ESCAPE: u32 = 0x10_ff00;

fn escape_of(&byte: &u8) -> char {
    char::from_u32(FIRST_ESCAPE + u32::from(byte)).expect("a character")
}

fn escaped_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST_ESCAPE).map(|byte| byte as u8)
}

/// Any bytes as text, from which [`unescape`] restores them.
pub fn escape(bytes: impl AsRef<OsStr>) -> String {
    let mut text = String::with_capacity(bytes.as_ref().len());
    for chunk in bytes.as_ref().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                None => text.push(character),
                // It would be taken for an escape.
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).as_bytes().iter().map(escape_of)),
            }
        }
        text.extend(chunk.invalid().iter().map(escape_of));
    }
    text
}

/// The bytes that escaped text stands for.
pub fn unescape(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes)
}

/// The contents of a file, escaped.
pub fn read(path: &str) -> std::io::Result<String> {
    std::fs::read(unescape(path)).map(|bytes| escape(OsStr::from_bytes(&bytes)))
}

/// Decodes escaped text by the locale's encoding. `libjava` does that, even while the class library is booting, once
/// it has read the platform's properties. Text that is not ASCII ends at its first zero byte, as a C string does.
pub(crate) fn decode(thread: &mut Thread, text: &str) -> Throws<Handle> {
    type NewStringPlatform = unsafe extern "C" fn(environment: usize, text: *const c_char) -> *const c_void;
    if text.is_ascii() {
        return string::new(thread, text);
    }
    let bytes = unescape(text.split('\0').next().unwrap_or_default()).into_vec();
    let bytes = CString::new(bytes).expect("no zero byte is left");
    let environment = thread.address();
    let reference = thread.outside(|| {
        let function = native_libraries::in_libjava("JNU_NewStringPlatform");
        let function = function.unwrap_or_else(|| fatal("libjava has no JNU_NewStringPlatform"));
        // SAFETY: that is the function's type, and a thread's address is its `JNIEnv *`.
        unsafe { std::mem::transmute::<usize, NewStringPlatform>(function)(environment, bytes.as_ptr()) }
    });
    thread.check()?;
    // SAFETY: a local reference is the address of a handle's cell.
    unsafe { Handle::of_cell(reference.cast()) }.ok_or_else(|| errors::null_pointer(thread))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_are_restored() {
        let samples: [&[u8]; 5] =
            [b"-Da=b", "é€".as_bytes(), b"\xe9:\xff\xc3", "\u{10ffe9}".as_bytes(), b"\xf4\x8f\xbf"];
        for bytes in samples.map(OsStr::from_bytes) {
            assert_eq!(unescape(&escape(bytes)), bytes);
        }
        assert_eq!(escape("-Dé=€"), "-Dé=€");
    }
}

//! Modified UTF-8 (JVMS §4.4.7): UTF-16 code units encoded one by one, with NUL in two bytes.

use std::fmt::{self, Write};
use std::ops::Deref;

/// Text in modified UTF-8. Decoding never fails: a stray byte stands for itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Utf8<'a>(pub &'a [u8]);

impl<'a> Utf8<'a> {
    /// The text's UTF-16 code units.
    pub fn utf16(self) -> impl Iterator<Item = u16> + Clone + 'a {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let low = |byte: u8| u16::from(byte & 0x3f);
            let (unit, length) = match *rest {
                [] => return None,
                [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => (u16::from(a & 0x1f) << 6 | low(b), 2),
                [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
                    (u16::from(a & 0x0f) << 12 | low(b) << 6 | low(c), 3)
                }
                [a, ..] => (u16::from(a), 1),
            };
            rest = &rest[length..];
            Some(unit)
        })
    }

    /// How many dimensions a descriptor, or the name of an array class, has.
    #[inline]
    pub fn dimensions(self) -> usize {
        self.iter().take_while(|&&byte| byte == b'[').count()
    }

    /// The package of an internal class name. It is empty for the unnamed one.
    #[inline]
    pub fn package(self) -> Utf8<'a> {
        Utf8(&self.0[..self.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
    }

    /// An internal class name as Java source spells it: `java/lang/String` becomes `java.lang.String`.
    pub fn dotted(self) -> String {
        self.to_string().replace('/', ".")
    }
}

/// Encodes UTF-16 code units as modified UTF-8.
pub fn encode_utf8(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let units = units.into_iter();
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    let tail = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for unit in units {
        match unit {
            1..=0x7f => bytes.push(unit as u8),
            0 | 0x80..=0x7ff => bytes.extend([0xc0 | (unit >> 6) as u8, tail(unit)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
        }
    }
    bytes
}

impl Deref for Utf8<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0
    }
}

/// Exact for text without NUL or supplementary characters, where the two encodings agree.
impl<'a> From<&'a str> for Utf8<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Utf8(text.as_bytes())
    }
}

impl PartialEq<&str> for Utf8<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl fmt::Display for Utf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        char::decode_utf16(self.utf16()).try_for_each(|c| f.write_char(c.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl fmt::Debug for Utf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_unit_round_trips_without_a_zero_byte() {
        let bytes = encode_utf8(0..=u16::MAX);
        assert!(!bytes.contains(&0));
        assert!(Utf8(&bytes).utf16().eq(0..=u16::MAX));
    }

    #[test]
    fn surrogate_pairs_display_as_one_character() {
        let bytes = encode_utf8("a/😀".encode_utf16());
        assert_eq!(bytes.len(), 8);
        assert_eq!(Utf8(&bytes).dotted(), "a.😀");
    }
}

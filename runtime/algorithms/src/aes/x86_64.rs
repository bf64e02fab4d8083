//! The rounds of AES, with AES-NI.

use std::arch::x86_64::*;

use super::{Schedule, vector};

pub type Vector = __m128i;

pub fn are_available() -> bool {
    is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3")
}

#[inline]
#[target_feature(enable = "sse2")]
pub fn xor(a: Vector, b: Vector) -> Vector {
    _mm_xor_si128(a, b)
}

#[inline]
#[target_feature(enable = "aes,ssse3")]
pub fn cipher<const DECRYPTS: bool, const N: usize>(schedule: Schedule, mut states: [Vector; N]) -> [Vector; N] {
    let key = |&[a, b, c, d]: &[u32; 4]| {
        let big_endian = vector([3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]);
        _mm_shuffle_epi8(_mm_setr_epi32(a as i32, b as i32, c as i32, d as i32), big_endian)
    };
    for state in &mut states {
        *state = xor(*state, key(&schedule.before_last[0]));
    }
    for words in &schedule.before_last[1..] {
        for state in &mut states {
            *state = if DECRYPTS { _mm_aesdec_si128(*state, key(words)) } else { _mm_aesenc_si128(*state, key(words)) };
        }
    }
    let last = key(schedule.last);
    for state in &mut states {
        *state = if DECRYPTS { _mm_aesdeclast_si128(*state, last) } else { _mm_aesenclast_si128(*state, last) };
    }
    states
}

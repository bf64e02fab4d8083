//! The rounds of AES, with the instructions of AArch64.

use std::arch::aarch64::*;

use super::Schedule;

pub type Vector = uint8x16_t;

pub fn are_available() -> bool {
    std::arch::is_aarch64_feature_detected!("aes")
}

#[inline]
#[target_feature(enable = "neon")]
pub fn xor(a: Vector, b: Vector) -> Vector {
    veorq_u8(a, b)
}

/// An instruction adds its key before it substitutes, so the last key is added by itself.
#[inline]
#[target_feature(enable = "aes")]
pub fn cipher<const DECRYPTS: bool, const N: usize>(schedule: Schedule, mut states: [Vector; N]) -> [Vector; N] {
    // SAFETY: it loads the four words.
    let key = |words: &[u32; 4]| vrev32q_u8(vreinterpretq_u8_u32(unsafe { vld1q_u32(words.as_ptr()) }));
    let substitute = |state, words| if DECRYPTS { vaesdq_u8(state, key(words)) } else { vaeseq_u8(state, key(words)) };
    let (unmixed, mixed) = schedule.before_last.split_last().expect("a schedule has rounds");
    for words in mixed {
        for state in &mut states {
            let substituted = substitute(*state, words);
            *state = if DECRYPTS { vaesimcq_u8(substituted) } else { vaesmcq_u8(substituted) };
        }
    }
    for state in &mut states {
        *state = xor(substitute(*state, unmixed), key(schedule.last));
    }
    states
}

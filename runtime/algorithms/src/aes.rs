//! AES and its modes, from round keys that have already been expanded, which no crate accepts. Needs AES-NI.

pub type Block = [u8; 16];

/// How the blocks of a run depend on each other, with the state that carries over to the next run.
pub enum Mode<'a> {
    EncryptEach,
    DecryptEach,
    EncryptChained(&'a mut Block),
    DecryptChained(&'a mut Block),
    /// The counter is big-endian.
    Counter(&'a mut Block),
}

/// The round keys for one direction, on a CPU that has the instructions.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub struct Schedule<'a> {
    /// Big-endian words. For decryption they are those of FIPS 197's equivalent inverse cipher.
    before_last: &'a [[u32; 4]],
    last: &'a [u32; 4],
}

impl<'a> Schedule<'a> {
    pub fn new(before_last: &'a [[u32; 4]], last: &'a [u32; 4]) -> Option<Self> {
        (instructions::are_available() && matches!(before_last.len(), 10 | 12 | 14))
            .then_some(Schedule { before_last, last })
    }

    pub fn apply(self, mode: Mode, blocks: &mut [Block]) {
        // SAFETY: `new` found the instructions.
        unsafe { instructions::apply(self, mode, blocks) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod instructions {
    pub fn are_available() -> bool {
        false
    }

    pub unsafe fn apply(_: super::Schedule, _: super::Mode, _: &mut [super::Block]) {
        unreachable!("there is no schedule without the instructions")
    }
}

#[cfg(target_arch = "x86_64")]
mod instructions {
    use std::arch::x86_64::*;
    use std::mem::{replace, transmute};

    use super::{Block, Mode, Schedule};

    /// Enough independent blocks to hide the latency of a round.
    const TOGETHER: usize = 8;

    pub fn are_available() -> bool {
        is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3")
    }

    #[inline(always)]
    fn vector(block: Block) -> __m128i {
        // SAFETY: both are any 16 bytes.
        unsafe { transmute(block) }
    }

    #[inline(always)]
    fn block(vector: __m128i) -> Block {
        // SAFETY: both are any 16 bytes.
        unsafe { transmute(vector) }
    }

    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    fn cipher<const DECRYPTS: bool, const N: usize>(schedule: Schedule, mut states: [__m128i; N]) -> [__m128i; N] {
        let key = |&[a, b, c, d]: &[u32; 4]| {
            let big_endian = vector([3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]);
            _mm_shuffle_epi8(_mm_setr_epi32(a as i32, b as i32, c as i32, d as i32), big_endian)
        };
        for state in &mut states {
            *state = _mm_xor_si128(*state, key(&schedule.before_last[0]));
        }
        for words in &schedule.before_last[1..] {
            for state in &mut states {
                *state =
                    if DECRYPTS { _mm_aesdec_si128(*state, key(words)) } else { _mm_aesenc_si128(*state, key(words)) };
            }
        }
        let last = key(schedule.last);
        for state in &mut states {
            *state = if DECRYPTS { _mm_aesdeclast_si128(*state, last) } else { _mm_aesenclast_si128(*state, last) };
        }
        states
    }

    /// Replaces each block with the cipher of its `input`, plus its `mask`.
    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    fn transform<const DECRYPTS: bool>(
        schedule: Schedule,
        blocks: &mut [Block],
        mut input: impl FnMut(Block) -> Block,
        mut mask: impl FnMut(Block) -> Block,
    ) {
        let (runs, rest) = blocks.as_chunks_mut::<TOGETHER>();
        let mut finish = |old: &mut Block, state| *old = block(_mm_xor_si128(state, vector(mask(*old))));
        for run in runs {
            let mut states = [_mm_setzero_si128(); TOGETHER];
            for (state, &old) in states.iter_mut().zip(&*run) {
                *state = vector(input(old));
            }
            for (old, state) in run.iter_mut().zip(cipher::<DECRYPTS, TOGETHER>(schedule, states)) {
                finish(old, state);
            }
        }
        for old in rest {
            finish(old, cipher::<DECRYPTS, 1>(schedule, [vector(input(*old))])[0]);
        }
    }

    #[target_feature(enable = "aes,ssse3")]
    pub fn apply(schedule: Schedule, mode: Mode, blocks: &mut [Block]) {
        match mode {
            Mode::EncryptEach => transform::<false>(schedule, blocks, |old| old, |_| [0; 16]),
            Mode::DecryptEach => transform::<true>(schedule, blocks, |old| old, |_| [0; 16]),
            Mode::DecryptChained(chain) => transform::<true>(schedule, blocks, |old| old, |old| replace(chain, old)),
            Mode::EncryptChained(chain) => {
                let mut state = [vector(*chain)];
                for old in blocks {
                    state = cipher::<false, 1>(schedule, [_mm_xor_si128(state[0], vector(*old))]);
                    *old = block(state[0]);
                }
                *chain = block(state[0]);
            }
            Mode::Counter(counter) => {
                let mut next = u128::from_be_bytes(*counter);
                let count = |_| {
                    let current = next;
                    next = current.wrapping_add(1);
                    current.to_be_bytes()
                };
                transform::<false>(schedule, blocks, count, |old| old);
                *counter = next.to_be_bytes();
            }
        }
    }
}

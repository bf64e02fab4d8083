//! AES and its modes, from round keys that have already been expanded, which no crate accepts.
//!
//! Needs AES-NI, or the AES instructions of AArch64.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod instructions;

use std::mem::{replace, transmute};

use instructions::{Vector, cipher, xor};

/// Enough independent blocks to hide the latency of a round.
const TOGETHER: usize = 8;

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
        unsafe { apply(self, mode, blocks) }
    }
}

#[inline(always)]
fn vector(block: Block) -> Vector {
    // SAFETY: both are any 16 bytes.
    unsafe { transmute(block) }
}

#[inline(always)]
fn block(vector: Vector) -> Block {
    // SAFETY: both are any 16 bytes.
    unsafe { transmute(vector) }
}

/// Replaces each block with the cipher of its `input`, plus its `mask`.
#[inline]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "aes,ssse3"))]
#[cfg_attr(target_arch = "aarch64", target_feature(enable = "aes"))]
fn transform<const DECRYPTS: bool>(
    schedule: Schedule,
    blocks: &mut [Block],
    mut input: impl FnMut(Block) -> Block,
    mut mask: impl FnMut(Block) -> Block,
) {
    let (runs, rest) = blocks.as_chunks_mut::<TOGETHER>();
    let mut finish = |old: &mut Block, state| *old = block(xor(state, vector(mask(*old))));
    for run in runs {
        let mut states = [vector([0; 16]); TOGETHER];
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

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "aes,ssse3"))]
#[cfg_attr(target_arch = "aarch64", target_feature(enable = "aes"))]
fn apply(schedule: Schedule, mode: Mode, blocks: &mut [Block]) {
    match mode {
        Mode::EncryptEach => transform::<false>(schedule, blocks, |old| old, |_| [0; 16]),
        Mode::DecryptEach => transform::<true>(schedule, blocks, |old| old, |_| [0; 16]),
        Mode::DecryptChained(chain) => transform::<true>(schedule, blocks, |old| old, |old| replace(chain, old)),
        Mode::EncryptChained(chain) => {
            let mut state = [vector(*chain)];
            for old in blocks {
                state = cipher::<false, 1>(schedule, [xor(state[0], vector(*old))]);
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

//! The AES and PMULL instructions of AArch64.
//!
//! One instruction adds a key and then substitutes, and another mixes the columns. CPUs fuse the two when they are
//! adjacent. The last key is added by itself.

use std::arch::aarch64::*;
use std::mem::transmute;

use super::{Block, Instructions};

/// Defines methods whose bodies need only the CPU's features.
macro_rules! methods {
    ($(fn $name:ident $(<$DECRYPTS:ident>)? ($($parameter:ident),*) $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<const $DECRYPTS: bool>)? (self, $($parameter: uint8x16_t),*) -> uint8x16_t {
            // The AES intrinsics are inlined only into a function that itself has the feature.
            #[inline]
            #[target_feature(enable = "aes")]
            fn enabled $(<const $DECRYPTS: bool>)? ($($parameter: uint8x16_t),*) -> uint8x16_t $body
            // SAFETY: `detect` found the feature.
            unsafe { enabled $(::<$DECRYPTS>)? ($($parameter),*) }
        }
    )*};
}

#[derive(Clone, Copy)]
pub(crate) struct Narrow(());

impl Instructions for Narrow {
    type Vector = uint8x16_t;

    #[inline]
    fn detect() -> Option<Self> {
        // This feature includes PMULL.
        std::arch::is_aarch64_feature_detected!("aes").then_some(Narrow(()))
    }

    #[inline(always)]
    fn run<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "aes")]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `detect` found the feature.
        unsafe { enabled(body) }
    }

    #[inline(always)]
    fn load(self, blocks: &[Block]) -> uint8x16_t {
        self.splat(blocks[0])
    }

    #[inline(always)]
    fn store(self, vector: uint8x16_t, blocks: &mut [Block]) {
        // SAFETY: both are any 16 bytes.
        blocks[0] = unsafe { transmute::<uint8x16_t, Block>(vector) };
    }

    #[inline(always)]
    fn splat(self, block: Block) -> uint8x16_t {
        // SAFETY: both are any 16 bytes.
        unsafe { transmute(block) }
    }

    #[inline(always)]
    fn predecessors(self, before: uint8x16_t, _: uint8x16_t) -> uint8x16_t {
        before
    }

    #[inline(always)]
    fn shuffle(self, vector: uint8x16_t, order: Block) -> uint8x16_t {
        // SAFETY: every AArch64 CPU has NEON.
        unsafe { vqtbl1q_u8(vector, self.splat(order)) }
    }

    methods! {
        fn xor(a, b) { veorq_u8(a, b) }
        fn add_halves(a, b) { vreinterpretq_u8_u64(vaddq_u64(vreinterpretq_u64_u8(a), vreinterpretq_u64_u8(b))) }
        fn multiply_low(a, b) {
            let (a, b) = (vreinterpretq_u64_u8(a), vreinterpretq_u64_u8(b));
            vreinterpretq_u8_p128(vmull_p64(vgetq_lane_u64::<0>(a), vgetq_lane_u64::<0>(b)))
        }
        fn multiply_high(a, b) {
            vreinterpretq_u8_p128(vmull_high_p64(vreinterpretq_p64_u8(a), vreinterpretq_p64_u8(b)))
        }
        fn first_round<DECRYPTS>(state, key) {
            if DECRYPTS { vaesimcq_u8(vaesdq_u8(state, key)) } else { vaesmcq_u8(vaeseq_u8(state, key)) }
        }
        fn round<DECRYPTS>(state, key) {
            if DECRYPTS { vaesimcq_u8(vaesdq_u8(state, key)) } else { vaesmcq_u8(vaeseq_u8(state, key)) }
        }
        fn last_rounds<DECRYPTS>(state, key, last) {
            veorq_u8(if DECRYPTS { vaesdq_u8(state, key) } else { vaeseq_u8(state, key) }, last)
        }
    }
}

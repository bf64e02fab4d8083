//! AES-NI and PCLMULQDQ, and their wider forms VAES and VPCLMULQDQ.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Block, Instructions};

/// Defines methods whose bodies need only the CPU's features.
macro_rules! methods {
    ($(fn $name:ident $(<$DECRYPTS:ident>)? ($($parameter:ident),*) $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe, reason = "some need no instruction at one width")]
        fn $name $(<const $DECRYPTS: bool>)? (self, $($parameter: Self::Vector),*) -> Self::Vector {
            // SAFETY: `detect` found the features.
            unsafe { $body }
        }
    )*};
}

macro_rules! instructions {
    ($name:ident($vector:ty) needs [$($feature:tt)*];
     $splat:expr, $predecessors:expr, $xor:ident, $add:ident, $shuffle:ident, $multiply:ident,
     $encrypt:ident, $encrypt_last:ident, $decrypt:ident, $decrypt_last:ident) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name(());

        impl Instructions for $name {
            type Vector = $vector;

            #[inline]
            fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some($name(()))
            }

            #[inline(always)]
            fn run<R>(self, body: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])*
                fn enabled<R>(body: impl FnOnce() -> R) -> R {
                    body()
                }
                // SAFETY: `detect` found the features.
                unsafe { enabled(body) }
            }

            #[inline(always)]
            fn load(self, blocks: &[Block]) -> $vector {
                let blocks: [Block; Self::BLOCKS] = *blocks.first_chunk().expect("a vector's blocks");
                // SAFETY: both are any bytes.
                unsafe { transmute(blocks) }
            }

            #[inline(always)]
            fn store(self, vector: $vector, blocks: &mut [Block]) {
                // SAFETY: both are any bytes.
                let stored = unsafe { transmute::<$vector, [Block; Self::BLOCKS]>(vector) };
                *blocks.first_chunk_mut().expect("a vector's blocks") = stored;
            }

            #[inline(always)]
            fn splat(self, block: Block) -> $vector {
                // SAFETY: `detect` found the features, and a vector is any bytes.
                unsafe { $splat(transmute::<Block, __m128i>(block)) }
            }

            #[inline(always)]
            fn shuffle(self, vector: $vector, order: Block) -> $vector {
                // SAFETY: `detect` found the features.
                unsafe { $shuffle(vector, self.splat(order)) }
            }

            methods! {
                fn predecessors(before, vector) { $predecessors(vector, before) }
                fn xor(a, b) { $xor(a, b) }
                fn add_halves(a, b) { $add(a, b) }
                fn multiply_low(a, b) { $multiply::<0x00>(a, b) }
                fn multiply_high(a, b) { $multiply::<0x11>(a, b) }
                fn first_round<DECRYPTS>(state, key) { $xor(state, key) }
                fn round<DECRYPTS>(state, key) { if DECRYPTS { $decrypt(state, key) } else { $encrypt(state, key) } }
                fn last_rounds<DECRYPTS>(state, key, last) {
                    if DECRYPTS { $decrypt_last($decrypt(state, key), last) } else { $encrypt_last($encrypt(state, key), last) }
                }
            }
        }
    };
}

instructions! {
    Narrow(__m128i) needs ["aes" "pclmulqdq" "ssse3"];
    std::convert::identity, |_, before| before,
    _mm_xor_si128, _mm_add_epi64, _mm_shuffle_epi8, _mm_clmulepi64_si128,
    _mm_aesenc_si128, _mm_aesenclast_si128, _mm_aesdec_si128, _mm_aesdeclast_si128
}

instructions! {
    Avx2(__m256i) needs ["vaes" "vpclmulqdq" "avx2"];
    _mm256_broadcastsi128_si256, _mm256_permute2x128_si256::<0x03>,
    _mm256_xor_si256, _mm256_add_epi64, _mm256_shuffle_epi8, _mm256_clmulepi64_epi128,
    _mm256_aesenc_epi128, _mm256_aesenclast_epi128, _mm256_aesdec_epi128, _mm256_aesdeclast_epi128
}

instructions! {
    Avx512(__m512i) needs ["vaes" "vpclmulqdq" "avx512bw" "avx512vl"];
    _mm512_broadcast_i32x4, _mm512_alignr_epi64::<6>,
    _mm512_xor_si512, _mm512_add_epi64, _mm512_shuffle_epi8, _mm512_clmulepi64_epi128,
    _mm512_aesenc_epi128, _mm512_aesenclast_epi128, _mm512_aesdec_epi128, _mm512_aesdeclast_epi128
}

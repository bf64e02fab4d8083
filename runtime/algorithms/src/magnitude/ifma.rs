//! Montgomery's product with AVX-512 IFMA, which adds the low or the high half of a 52-bit product to each 64-bit lane.
//!
//! The numbers are recut into 52-bit *digits*, one in each lane. For each digit of `b`, the total gains that multiple of
//! `a`, and the multiple of the modulus that clears its lowest digit, and then moves down a lane. The 12 spare bits of a
//! lane hold its carries until the end. This is the method of Gueron and Krasnov.
//!
//! That divides by 2⁵² for each digit, which is more than the caller asks for. So `b` is first shifted left by the excess.

use std::arch::x86_64::*;
use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Avx512, u8x64, u64x8};

use crate::vectors::Wide;

/// The lengths of modulus that it takes. Shorter ones do not repay the recutting.
pub const LIMBS: RangeInclusive<usize> = 10..=130;

const BITS: usize = 52;
const LANES: usize = 8;

/// The three numbers and `result` have the same length, which is in [`LIMBS`]. Returns the limb above those of `result`,
/// with which it is less than twice the modulus.
pub fn montgomery(simd: Avx512, numbers: [&[u64]; 3], inverse: u64, result: &mut [u64]) -> u64 {
    let function = match (64 * result.len()).div_ceil(BITS * LANES) {
        ..=3 => montgomery_in::<3>,
        4..=5 => montgomery_in::<5>,
        6..=8 => montgomery_in::<8>,
        9..=10 => montgomery_in::<10>,
        _ => montgomery_in::<20>,
    };
    // SAFETY: `simd` proves that the CPU has the features.
    unsafe { function(simd, numbers, inverse, result) }
}

/// The digits of a number. Their top 12 bits are of no meaning, and the multiplier ignores them.
#[inline]
#[target_feature(enable = "avx512ifma,avx512vbmi,avx512bw,avx512vl,bmi2")]
fn digits<const N: usize>(simd: Avx512, limbs: &[u64]) -> [__m512i; N] {
    let mut vectors = [_mm512_setzero_si512(); N];
    // A vector's digits take six and a half limbs, and every second digit starts half way through a byte.
    let bytes = u8x64::from_fn(simd, |index| (index / 8 * BITS / 8 + index % 8) as u8);
    let shifts = _mm512_setr_epi64(0, 4, 0, 4, 0, 4, 0, 4);
    for (index, vector) in vectors.iter_mut().enumerate() {
        let source = simd.load_some(&limbs[limbs.len().min(index * 13 / 2)..]);
        *vector = _mm512_srlv_epi64(source.swizzle_dyn(bytes + index as u8 % 2 * 4).into(), shifts);
    }
    vectors
}

/// [`montgomery`] for numbers that fit in `N` vectors.
#[target_feature(enable = "avx512ifma,avx512vbmi,avx512bw,avx512vl,bmi2")]
fn montgomery_in<const N: usize>(simd: Avx512, [a, b, modulus]: [&[u64]; 3], inverse: u64, result: &mut [u64]) -> u64 {
    let count = (64 * b.len()).div_ceil(BITS);
    let excess = count * BITS - 64 * b.len();
    let (a, modulus) = (digits::<N>(simd, a), digits::<N>(simd, modulus));
    let (zero, inverse) = (_mm512_setzero_si512(), _mm512_set1_epi64(inverse as i64));

    let mut total = [zero; N];
    let mut digit = _mm512_set1_epi64((b[0] << excess) as i64);
    for index in 0..N {
        total[index] = _mm512_madd52lo_epu64(zero, a[index], digit);
    }
    for place in 1..=count {
        // Each step waits for the lowest lane of the one before. So the low halves for the next digit are added early.
        let next = _mm512_set1_epi64(bits_from(b, place * BITS - excess) as i64);
        let quotient = _mm512_madd52lo_epu64(zero, _mm512_broadcastq_epi64(_mm512_castsi512_si128(total[0])), inverse);
        for index in 0..N {
            total[index] = _mm512_madd52lo_epu64(total[index], modulus[index], quotient);
        }
        let carry = _mm512_maskz_srli_epi64::<{ BITS as u32 }>(1, total[0]);
        for index in 0..N {
            let of_a = _mm512_madd52lo_epu64(_mm512_madd52hi_epu64(zero, a[index], digit), a[index], next);
            let mut gain = _mm512_madd52hi_epu64(of_a, modulus[index], quotient);
            if index == 0 {
                gain = _mm512_add_epi64(gain, carry);
            }
            let above = if index + 1 < N { total[index + 1] } else { zero };
            total[index] = _mm512_add_epi64(_mm512_alignr_epi64::<1>(above, total[index]), gain);
        }
        digit = next;
    }

    let mut lanes = [[0; LANES]; N];
    for index in 0..N {
        lanes[index] = u64x8::simd_from(simd, total[index]).into();
    }
    recut(&lanes.as_flattened()[..count], result)
}

/// The 64 bits from that one up.
#[inline(always)]
fn bits_from(limbs: &[u64], bit: usize) -> u64 {
    let limb = |index| u128::from(limbs.get(index).copied().unwrap_or(0));
    ((limb(bit / 64 + 1) << 64 | limb(bit / 64)) >> (bit % 64)) as u64
}

/// Turns digits that still hold their carries into limbs, and returns the limb above those.
#[inline(always)]
fn recut(digits: &[u64], limbs: &mut [u64]) -> u64 {
    let (mut pending, mut shift, mut filled) = (0_u128, 0, 0);
    for &digit in digits {
        pending += u128::from(digit) << (shift % 64);
        shift += BITS;
        if shift >= 64 {
            limbs[filled] = pending as u64;
            (pending, shift, filled) = (pending >> 64, shift - 64, filled + 1);
        }
    }
    pending as u64
}

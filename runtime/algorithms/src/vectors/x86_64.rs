//! [`Wide`] for AVX2 and AVX-512. A value of either type proves that the CPU has its features.

use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{Avx2, Avx512};

use super::Wide;

/// The whole 32-bit words in the slice, up to `limit`.
#[inline(always)]
fn words<T>(slice: &[T], limit: usize) -> u32 {
    (size_of_val(slice) / 4).min(limit) as u32
}

/// Selects the words that are within the slice.
#[inline(always)]
fn mask_of<T>(_: Avx2, slice: &[T]) -> __m256i {
    // SAFETY: the CPU has AVX2.
    unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32(words(slice, 8) as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)) }
}

impl Wide for Avx2 {
    #[inline(always)]
    fn load_some<T: SimdElement>(self, source: &[T]) -> Self::u8s {
        // SAFETY: the CPU has AVX2, and the mask keeps the load within the slice.
        unsafe { _mm256_maskload_epi32(source.as_ptr().cast(), mask_of(self, source)) }.simd_into(self)
    }

    #[inline(always)]
    fn store_some<T: SimdElement>(self, vector: Self::u8s, target: &mut [T]) {
        let mask = mask_of(self, target);
        // SAFETY: the CPU has AVX2, the mask keeps the store within the slice, and any bits are an element.
        unsafe { _mm256_maskstore_epi32(target.as_mut_ptr().cast(), mask, vector.into()) }
    }

    #[inline(always)]
    fn multiply_halves(self, a: Self::u64s, b: Self::u64s) -> Self::u64s {
        // SAFETY: the CPU has AVX2.
        unsafe { _mm256_mul_epu32(a.into(), b.into()) }.simd_into(self)
    }
}

impl Wide for Avx512 {
    #[inline(always)]
    fn load_some<T: SimdElement>(self, source: &[T]) -> Self::u8s {
        let mask = !(u32::MAX << words(source, 16)) as u16;
        // SAFETY: the CPU has AVX-512, and the mask keeps the load within the slice.
        unsafe { _mm512_maskz_loadu_epi32(mask, source.as_ptr().cast()) }.simd_into(self)
    }

    #[inline(always)]
    fn store_some<T: SimdElement>(self, vector: Self::u8s, target: &mut [T]) {
        let mask = !(u32::MAX << words(target, 16)) as u16;
        // SAFETY: the CPU has AVX-512, the mask keeps the store within the slice, and any bits are an element.
        unsafe { _mm512_mask_storeu_epi32(target.as_mut_ptr().cast(), mask, vector.into()) }
    }

    #[inline(always)]
    fn multiply_halves(self, a: Self::u64s, b: Self::u64s) -> Self::u64s {
        // SAFETY: the CPU has AVX-512.
        unsafe { _mm512_mul_epu32(a.into(), b.into()) }.simd_into(self)
    }
}

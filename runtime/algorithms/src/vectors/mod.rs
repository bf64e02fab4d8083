//! Runs portable code with the widest vectors that the CPU has.
//!
//! A plain loop that the compiler vectorises goes in [`wide!`](crate::wide). Code that needs shuffles or masks is
//! written over the vectors of `fearless_simd`, and goes in `with_wide!`.
//!
//! Either way, only inlined code takes on the CPU's features. So such code is `#[inline(always)]`, and uses `for` where
//! it would otherwise pass a closure to the standard library.

#[cfg(target_arch = "x86_64")]
mod x86_64;

use fearless_simd::prelude::*;

/// The bytes in the widest vector of any CPU. A shorter input is not worth the choice.
pub const WIDEST: usize = 64;

/// The vectors of 128 bits that every CPU of the architecture has. Using them takes no test.
#[inline(always)]
pub(crate) fn baseline() -> impl Simd {
    #[cfg(target_arch = "x86_64")]
    let simd = fearless_simd::Level::baseline().as_sse2();
    #[cfg(target_arch = "aarch64")]
    let simd = fearless_simd::Level::baseline().as_neon();
    simd.expect("the architecture has them")
}

/// Compiles `body` once for each width, and runs one. It must be an `#[inline(always)]` closure, and so must whatever
/// it calls: only inlined code takes on the CPU's features.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
pub fn widest<R>(body: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "avx512vbmi,avx512bw,avx512vl")]
    fn avx512<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    #[target_feature(enable = "avx2")]
    fn avx2<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    #[inline(never)]
    fn sse2<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    use std::is_x86_feature_detected as has;
    // The first CPUs with AVX-512, which lack VBMI, slow down when they use it.
    if has!("avx512vbmi") && has!("avx512bw") && has!("avx512vl") {
        // SAFETY: the CPU has the features.
        unsafe { avx512(body) }
    } else if has!("avx2") {
        // SAFETY: the CPU has the feature.
        unsafe { avx2(body) }
    } else {
        sse2(body)
    }
}

/// Runs `body`: the architecture has one width.
#[cfg(not(target_arch = "x86_64"))]
#[inline(never)]
pub fn widest<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// [`widest`] of an expression.
#[macro_export]
macro_rules! wide {
    ($body:expr) => {
        $crate::vectors::widest(
            #[inline(always)]
            move || $body,
        )
    };
}

/// AVX2 or AVX-512, with the operations that `fearless_simd` lacks. Its users have scalar code for other CPUs.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 has wide vectors"))]
pub(crate) trait Wide: Simd {
    /// As many elements as fit, and then zeroes. An element has 4 or 8 bytes.
    fn load_some<T: SimdElement>(self, source: &[T]) -> Self::u8s;
    /// Stores as many elements as fit. An element has 4 or 8 bytes.
    fn store_some<T: SimdElement>(self, vector: Self::u8s, target: &mut [T]);
    /// The whole product of the low 32 bits of each pair of lanes.
    fn multiply_halves(self, a: Self::u64s, b: Self::u64s) -> Self::u64s;
}

/// Evaluates the first expression with `$simd` as the level's [`Wide`], or the second if it has none.
macro_rules! with_wide {
    ($level:expr, $simd:ident => $wide:expr, else $narrow:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($simd) => $crate::vectors::with_simd!($simd, $wide),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => $crate::vectors::with_simd!($simd, $wide),
            _ => $narrow,
        }
    };
}

/// Evaluates an expression in a function that has the features of `$simd`.
macro_rules! with_simd {
    ($simd:expr, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

pub(crate) use {with_simd, with_wide};

/// Reorders the elements as the first lane of each vector, then the second of each, and so on. `N` is a power of two.
#[inline(always)]
pub(crate) fn transpose<S: Simd, V: SimdBase<S>, const N: usize>(mut vectors: [V; N]) -> [V; N] {
    #[inline(always)]
    fn shuffle<S: Simd, V: SimdBase<S>, const N: usize>(old: [V; N]) -> [V; N] {
        let mut new = old;
        for index in 0..N / 2 {
            (new[2 * index], new[2 * index + 1]) = old[index].interleave(old[index + N / 2]);
        }
        new
    }
    // Each perfect shuffle rotates the bits of an element's index by one.
    for _ in 0..N.ilog2() {
        vectors = shuffle(vectors);
    }
    vectors
}

/// Each level that has code of its own and that this CPU can run.
#[cfg(test)]
pub(crate) fn levels() -> Vec<fearless_simd::Level> {
    use fearless_simd::Level;
    let mut levels = vec![Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Level::Avx2));
    levels.push(Level::new());
    levels
}

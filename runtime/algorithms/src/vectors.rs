//! Runs a portable loop with the widest vectors that the CPU has.

/// The bytes in the widest vector of any CPU. A shorter input is not worth the choice.
pub const WIDEST: usize = 64;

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

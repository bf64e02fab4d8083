//! Floating-point operations that no instruction does.

/// Java's `%`, which is C's `fmod`. The C library may find it a bit at a time.
#[inline]
pub extern "C" fn remainder(a: f64, b: f64) -> f64 {
    let (dividend, divisor) = (a.abs(), b.abs());
    let quotient = dividend / divisor;
    if quotient < (1u64 << 52) as f64 && divisor.is_finite() {
        // Rounding can make the whole quotient too large by one, and no more. Either way this difference is exact.
        let rest = (-(quotient as i64 as f64)).mul_add(divisor, dividend);
        if rest < 0.0 { rest + divisor } else { rest }.copysign(a)
    } else {
        a % b
    }
}

/// A remainder is exact, so it loses nothing on the way back.
#[inline]
pub extern "C" fn float_remainder(a: f32, b: f32) -> f32 {
    remainder(a.into(), b.into()) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remainder_is_the_c_librarys() {
        let edges =
            [0.0, 5e-324, f64::MIN_POSITIVE, 0.1, 0.3, 1.0, 2.5, 3.0, 4.5e15, 1e16, f64::MAX, f64::INFINITY, f64::NAN];
        let multiples = (1..60).flat_map(|n| [0.1 * f64::from(n), 0.7f64.powi(n), 1.9f64.powi(n)]);
        let near = edges.into_iter().chain(multiples).flat_map(|x| [x, x.next_up(), x.next_down(), -x]);
        let numbers: Vec<f64> = near.collect();
        for (a, b) in numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| (a, b))) {
            let is_same = |x: f64, y: f64| x.to_bits() == y.to_bits() || x.is_nan() && y.is_nan();
            assert!(is_same(remainder(a, b), a % b), "{a:e} % {b:e}");
            assert!(is_same(float_remainder(a as f32, b as f32).into(), (a as f32 % b as f32).into()), "{a:e} % {b:e}");
        }
    }
}

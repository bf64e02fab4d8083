//! `Math`'s elementary functions. `exp`, `log`, `sin` and `cos` are [`brolga_algorithms::elementary`]'s, which give
//! the same bits in vector lanes. The others are the C library's where they are within the error that `Math` allows.
//! Its `log10` and `cbrt` are not.

pub fn pow(x: f64, y: f64) -> f64 {
    match y {
        // C makes this NaN if `x` is a signalling NaN.
        0.0 => 1.0,
        2.0 => x * x,
        // C makes these 1.
        _ if y.is_nan() || (y.is_infinite() && x.abs() == 1.0) => f64::NAN,
        _ => x.powf(y),
    }
}

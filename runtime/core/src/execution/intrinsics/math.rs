//! `Math`'s elementary functions. The C library's are used where they are within the error that `Math` allows. Its
//! `log10` and `cbrt` are not.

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

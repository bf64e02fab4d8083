//! `exp`, `log`, `sin` and `cos`, with the same bits for one number as in the lanes of a vector.
//!
//! A vectorised loop must give just what the interpreter gives. So each algorithm is written once, over the operations
//! of [`Lanes`]. The scalar functions here perform those operations, and a compiler emits an instruction for each.
//! There is no fused multiply-add, which some CPUs lack, and no table, which would need a gather.
//!
//! Each function reduces its argument to a short interval and approximates the result there as `head + tail`. The head
//! holds the first terms of the series. The tail holds the head's rounding error and a polynomial for the other terms.
//! It is small, so its own errors are small fractions of an ulp, and only the last addition costs half of one.
//!
//! `Math` also demands semi-monotonic results. Rounding is monotonic, so it is enough that the error of `head + tail`
//! is less than half of the function's change from one double to the next. Each file says why it is.
//!
//! The coefficients interpolate at Chebyshev nodes. Each list is mpmath's `chebyfit(f, interval, terms)` at 300 bits,
//! rounded to the nearest doubles, with the constant term first. Its comment gives `f` and the interval.

mod arithmetic;
mod exponential;
mod lanes;
mod logarithm;
mod scalar;
#[cfg(test)]
mod tests;
mod trigonometric;

pub use lanes::{Integer, Lanes, Real};
pub use scalar::{cos, exp, log, sin};

/// ln 2 to the nearest multiple of 2^-42, so that its product with an exponent of 11 bits is exact.
const LN_2_HIGH: f64 = 0.6931471805598903;
/// The rest of ln 2.
const LN_2_LOW: f64 = 5.497923018708371e-14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Exp,
    Log,
    Sin,
    Cos,
}

impl Function {
    /// The function of each lane of `x`, wherever all that it [requires](Lanes::require) holds.
    #[inline(always)]
    pub fn over<L: Lanes>(self, lanes: &mut L, x: L::Word) -> L::Word {
        match self {
            Function::Exp => exponential::exp(lanes, x),
            Function::Log => logarithm::log(lanes, x),
            Function::Sin => trigonometric::sin(lanes, x),
            Function::Cos => trigonometric::cos(lanes, x),
        }
    }
}

//! Holds the functions to `Math`'s contract. The reference is Taylor's series in double-double arithmetic.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2};
use std::ops::{Add, Mul};

use super::scalar::OneLane;
use super::trigonometric::LIMIT;
use super::{Function, cos, exp, log, sin};

const SAMPLES: usize = 20_000;
const WORST_ULPS: f64 = 0.6;

/// The unevaluated sum of two doubles, good to about 104 bits.
#[derive(Clone, Copy)]
struct DoubleDouble(f64, f64);

fn wide(x: f64) -> DoubleDouble {
    DoubleDouble(x, 0.0)
}

fn two_sum(a: f64, b: f64) -> DoubleDouble {
    let sum = a + b;
    let taken = sum - a;
    DoubleDouble(sum, (a - (sum - taken)) + (b - taken))
}

impl Add for DoubleDouble {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (high, low) = (two_sum(self.0, other.0), two_sum(self.1, other.1));
        let sum = two_sum(high.0, high.1 + low.0);
        two_sum(sum.0, sum.1 + low.1)
    }
}

impl Mul for DoubleDouble {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self.0 * other.0;
        two_sum(product, self.0.mul_add(other.0, -product) + (self.0 * other.1 + self.1 * other.0))
    }
}

/// The nearest multiple of `period`, which is given as a sum, and what that leaves of `x`.
fn reduce(x: f64, period: [f64; 3]) -> (i32, DoubleDouble) {
    let k = (x / period[0]).round();
    (k as i32, period.iter().fold(wide(x), |rest, &part| rest + wide(-k) * wide(part)))
}

/// Taylor's series at zero, given the derivatives there, which repeat after four.
fn taylor(r: DoubleDouble, derivative: impl Fn(i32) -> f64) -> DoubleDouble {
    let (mut sum, mut term) = (wide(0.0), wide(1.0));
    for n in 0..28 {
        sum = sum + term * wide(derivative(n % 4));
        let divisor = f64::from(n + 1);
        let reciprocal = 1.0 / divisor;
        term = term * r * DoubleDouble(reciprocal, reciprocal.mul_add(-divisor, 1.0) / divisor);
    }
    sum
}

/// `exp x` as an exponent of two and a factor.
fn exact_exp(x: f64) -> (i32, DoubleDouble) {
    let (k, r) = reduce(x, [LN_2, 2.3190468138462996e-17, 5.707708438416212e-34]);
    (k, taylor(r, |_| 1.0))
}

fn exact_sine(x: f64, quarter_turns: i32) -> DoubleDouble {
    let (k, r) = reduce(x, [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33]);
    taylor(r, |n| [0.0, 1.0, 0.0, -1.0][(n + k + quarter_turns).rem_euclid(4) as usize])
}

/// `x 2^k`, in two steps because `2^k` may not be a double.
fn scale(x: f64, k: i32) -> f64 {
    x * 2f64.powi(k / 2) * 2f64.powi(k - k / 2)
}

fn scalar(function: Function, x: f64) -> f64 {
    match function {
        Function::Exp => exp(x),
        Function::Log => log(x),
        Function::Sin => sin(x),
        Function::Cos => cos(x),
    }
}

fn error_in_ulps(function: Function, x: f64) -> f64 {
    let y = scalar(function, x);
    let (k, exact) = match function {
        Function::Exp => exact_exp(x),
        Function::Log => {
            // One step of Newton's method doubles the digits of the result.
            let (k, inverse) = exact_exp(-y);
            (0, wide(y) + (wide(scale(x, k)) * inverse + wide(-1.0)))
        }
        Function::Sin => (0, exact_sine(x, 0)),
        Function::Cos => (0, exact_sine(x, 1)),
    };
    let error = (exact + wide(-scale(y, -k))).0;
    // At a power of two, the ulp that counts is on the side of the exact result.
    let neighbour = if error > 0.0 { y.next_up() } else { y.next_down() };
    (error / scale(neighbour - y, -k)).abs()
}

/// Marsaglia's xorshift.
struct Random(u64);

impl Random {
    fn new() -> Self {
        Random(0x9e37_79b9_7f4a_7c15)
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        low + (high - low) * ((self.0 >> 11) as f64 / (1u64 << 53) as f64)
    }

    /// A positive number, with each exponent in the range as likely as the others.
    fn magnitude(&mut self, low: i32, high: i32) -> f64 {
        scale(self.between(1.0, 2.0), self.between(low.into(), high.into()).floor() as i32)
    }
}

/// The ways to draw an argument: over the whole domain, and where the error is largest or the algorithm changes.
fn distributions(function: Function) -> [fn(&mut Random) -> f64; 5] {
    match function {
        Function::Exp => [
            |random| random.between(-1.1, 1.1),
            |random| random.between(-745.0, 709.78),
            |random| random.between(-712.0, -707.0),
            |random| random.magnitude(-60, 0),
            |random| -random.magnitude(-60, 0),
        ],
        Function::Log => [
            |random| random.between(0.6, 1.5),
            |random| random.between(0.0, 10.0),
            |random| random.magnitude(-1022, 1023),
            |random| 1.0 + random.magnitude(-50, 0),
            |random| 1.0 - random.magnitude(-50, -1),
        ],
        Function::Sin | Function::Cos => [
            |random| random.between(0.7, 0.9),
            |random| random.between(-7.0, 7.0),
            |random| random.between(-LIMIT, LIMIT),
            |random| random.magnitude(-60, 0),
            |random| FRAC_PI_2 * random.between(1.0, 9.0).floor() + random.magnitude(-50, 0),
        ],
    }
}

const FUNCTIONS: [Function; 4] = [Function::Exp, Function::Log, Function::Sin, Function::Cos];

#[test]
fn random_arguments_are_nearly_always_rounded_correctly() {
    let mut random = Random::new();
    for function in FUNCTIONS {
        for draw in distributions(function) {
            let mut misrounded = 0;
            for _ in 0..SAMPLES {
                let x = draw(&mut random);
                let error = error_in_ulps(function, x);
                assert!(error < WORST_ULPS, "{function:?}({x:e}) is off by {error} ulp");
                if error > 0.5 {
                    misrounded += 1;
                }
            }
            assert!(misrounded < SAMPLES / 50, "{function:?} misrounds {misrounded} of {SAMPLES}");
        }
    }
}

#[test]
fn the_doubles_nearest_to_multiples_of_half_pi_are_accurate() {
    for k in 1..(LIMIT / FRAC_PI_2) as i32 {
        let x = (wide(k.into()) * DoubleDouble(FRAC_PI_2, 6.123233995736766e-17)).0;
        let function = if k % 2 == 0 { Function::Sin } else { Function::Cos };
        // Of the large multiples, only those that cancel most digits are worth the reference's time.
        if k < 1000 || scalar(function, x).abs() < 1e-12 {
            let error = error_in_ulps(function, x);
            assert!(error < WORST_ULPS, "{function:?}({x:e}) is off by {error} ulp");
        }
    }
}

/// Checks `reach` doubles on each side of `centre`.
fn assert_monotonic_around(function: Function, centre: f64, reach: u64) {
    let slope = |x: f64| match function {
        Function::Exp | Function::Log => 1.0,
        Function::Sin => x.cos().signum(),
        Function::Cos => -x.sin().signum(),
    };
    let start = if centre > 0.0 { centre.to_bits() - reach } else { centre.to_bits() + reach };
    let mut x = f64::from_bits(start);
    for _ in 0..2 * reach {
        let next = x.next_up();
        let (y, next_y) = (scalar(function, x), scalar(function, next));
        if slope(x) == slope(next) {
            let is_ordered = if slope(x) > 0.0 { y <= next_y } else { y >= next_y };
            assert!(is_ordered, "{function:?} turns back after {x:e}");
        }
        x = next;
    }
}

#[test]
fn exp_is_monotonic_at_every_boundary() {
    // Whole multiples of ln 2 include the ends of the normal and the finite results.
    for halves in (-2154..=2050).filter(|&halves| halves != 0) {
        assert_monotonic_around(Function::Exp, f64::from(halves) * LN_2 / 2.0, 50);
    }
    for x in [-746.0, -708.0, 708.0] {
        assert_monotonic_around(Function::Exp, x, 50);
    }
}

#[test]
fn log_is_monotonic_at_every_boundary() {
    for k in -1022..=1023 {
        assert_monotonic_around(Function::Log, scale(1.0, k), 50);
        assert_monotonic_around(Function::Log, scale(SQRT_2, k), 50);
    }
}

#[test]
fn sin_and_cos_are_monotonic_at_every_boundary() {
    for function in [Function::Sin, Function::Cos] {
        for eighths in 1..(LIMIT / FRAC_PI_4) as i32 {
            if eighths < 1000 || eighths % 2 == 1 {
                assert_monotonic_around(function, f64::from(eighths) * FRAC_PI_4, 3);
            }
        }
        assert_monotonic_around(function, LIMIT, 1000);
        assert_monotonic_around(function, -LIMIT, 1000);
    }
}

/// Here thousands of arguments share a result, so the least noise would show where it steps.
#[test]
fn results_near_one_step_monotonically() {
    for step in 0..2000 {
        let midpoint = (f64::from(step) + 0.5) * f64::EPSILON / 2.0;
        assert_monotonic_around(Function::Exp, -midpoint, 50);
        assert_monotonic_around(Function::Exp, 2.0 * midpoint, 50);
        assert_monotonic_around(Function::Cos, (2.0 * midpoint).sqrt(), 50);
    }
}

#[test]
fn runs_of_neighbours_are_monotonic() {
    let mut random = Random::new();
    for function in FUNCTIONS {
        for draw in distributions(function) {
            for _ in 0..SAMPLES / 200 {
                assert_monotonic_around(function, draw(&mut random), 1000);
            }
        }
    }
}

fn stays_in_lanes(function: Function, x: f64) -> bool {
    let mut lane = OneLane { is_valid: true };
    function.over(&mut lane, x);
    lane.is_valid
}

#[test]
fn common_special_cases_stay_in_lanes() {
    let least = f64::from_bits(1);
    let cases = [
        (Function::Exp, 0.0, 1.0),
        (Function::Exp, -0.0, 1.0),
        (Function::Exp, least, 1.0),
        (Function::Exp, -745.13, least),
        (Function::Exp, -745.14, 0.0),
        (Function::Exp, -1e10, 0.0),
        (Function::Exp, f64::MIN, 0.0),
        (Function::Exp, f64::NEG_INFINITY, 0.0),
        (Function::Exp, 709.782712893384, 1.7976931348622732e308),
        (Function::Exp, 709.7827128933841, f64::INFINITY),
        (Function::Exp, f64::MAX, f64::INFINITY),
        (Function::Exp, f64::INFINITY, f64::INFINITY),
        (Function::Log, 1.0, 0.0),
        (Function::Log, f64::MIN_POSITIVE, -708.3964185322641),
        (Function::Log, f64::MAX, 709.782712893384),
        (Function::Sin, 0.0, 0.0),
        (Function::Sin, -0.0, -0.0),
        (Function::Sin, -least, -least),
        (Function::Sin, FRAC_PI_2, 1.0),
        (Function::Cos, 0.0, 1.0),
        (Function::Cos, -0.0, 1.0),
    ];
    for (function, x, expected) in cases {
        assert!(stays_in_lanes(function, x), "{function:?}({x:e})");
        assert_eq!(scalar(function, x).to_bits(), expected.to_bits(), "{function:?}({x:e})");
    }
}

#[test]
fn rare_arguments_go_to_the_c_library() {
    let cases = [
        (Function::Log, 0.0, f64::NEG_INFINITY),
        (Function::Log, -0.0, f64::NEG_INFINITY),
        (Function::Log, f64::from_bits(1), -744.4400719213812),
        (Function::Log, f64::INFINITY, f64::INFINITY),
        (Function::Sin, 1e22, 1e22f64.sin()),
        (Function::Cos, -LIMIT, LIMIT.cos()),
    ];
    for (function, x, expected) in cases {
        assert!(!stays_in_lanes(function, x), "{function:?}({x:e})");
        assert_eq!(scalar(function, x), expected, "{function:?}({x:e})");
    }
}

#[test]
fn arguments_outside_the_domain_give_nan() {
    for function in FUNCTIONS {
        for bits in [f64::NAN.to_bits(), 0x7ff0_0000_0000_0001, u64::MAX] {
            assert!(scalar(function, f64::from_bits(bits)).is_nan(), "{function:?} of {bits:x}");
        }
    }
    for x in [f64::INFINITY, f64::NEG_INFINITY] {
        assert!(sin(x).is_nan() && cos(x).is_nan());
    }
    assert!(log(-1.0).is_nan() && log(f64::NEG_INFINITY).is_nan());
}

//! The inner loops of `BigInteger`.

use brolga_algorithms::magnitude::{self, Factors};

use super::operands::{Array, Output};
use crate::Object;

type Digits = Array<u32>;

#[inline(always)]
fn leading(digits: &Digits, count: usize) -> Option<&[u32]> {
    digits.get(..count).filter(|_| count > 0)
}

pub fn multiply(a: Digits, a_count: usize, b: Digits, b_count: usize, product: Output<u32>) -> Option<Object> {
    let mut factors = Factors::default();
    factors.read(leading(&a, a_count)?, leading(&b, b_count)?);
    factors.multiply(product.part(0, a_count + b_count)?);
    Some(product.object())
}

pub fn square(a: Digits, count: usize, product: Output<u32>, product_count: usize) -> Option<Object> {
    // The bytecode works from the array's end.
    (product_count == 2 * count && product.view::<u32>().len() == product_count).then_some(())?;
    multiply(a, count, a, count, product)
}

/// The bytecode returns a longer array, of which its callers read the first `count` digits.
pub fn montgomery_multiply(
    a: Digits,
    b: Digits,
    modulus: Digits,
    count: usize,
    inverse: u64,
    product: Output<u32>,
) -> Option<Object> {
    let (mut factors, digits) = (Factors::default(), leading(&modulus, count).filter(|_| count.is_multiple_of(2))?);
    factors.read(leading(&a, count)?, leading(&b, count)?);
    factors.montgomery(digits, inverse, product.apart_from(modulus)?.part(0, count)?);
    Some(product.object())
}

pub fn montgomery_square(a: Digits, modulus: Digits, count: usize, inverse: u64, to: Output<u32>) -> Option<Object> {
    montgomery_multiply(a, a, modulus, count, inverse, to)
}

/// `offset` counts from the end of `target`.
pub fn multiply_and_add(target: Output<u32>, source: Digits, offset: usize, count: usize, factor: u32) -> Option<u32> {
    let start = target.view::<u32>().len().checked_sub(offset + count)?;
    Some(magnitude::accumulate::<false>(target.apart_from(source)?.part(start, count)?, source.get(..count)?, factor))
}

/// A step of long division, on the digits after the one at `offset`.
pub fn multiply_and_subtract(
    _this: Object,
    target: Output<u32>,
    source: Digits,
    factor: u32,
    count: usize,
    offset: usize,
) -> Option<u32> {
    let target = target.apart_from(source)?.part(offset + 1, count)?;
    Some(magnitude::accumulate::<true>(target, source.get(..count)?, factor))
}

pub fn shift_left(target: Output<u32>, source: Digits, to: usize, bits: u32, count: usize) -> Option<()> {
    let source_digits = source.get(..=count).filter(|_| matches!(bits, 1..32))?;
    target.apart_from(source)?.part(to, count).map(|target| magnitude::shift_left(target, source_digits, bits))
}

/// Each digit comes from two neighbours, so this is a shift left by the rest of a digit.
pub fn shift_right(target: Output<u32>, source: Digits, to: usize, bits: u32, count: usize) -> Option<()> {
    shift_left(target, source, (to <= 1).then_some(to)?, 32_u32.wrapping_sub(bits), count)
}

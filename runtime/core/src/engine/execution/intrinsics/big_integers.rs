//! The inner loops of `BigInteger`.

use brolga_algorithms::magnitude::{self, Factors};

use super::lengthy;
use super::operands::Object;
use super::operands::{Array, Output};

type Digits = Array<u32>;

#[inline(always)]
fn leading(digits: &Digits, count: usize) -> Option<&[u32]> {
    digits.get(..count).filter(|_| count > 0)
}

pub fn multiply(a: Digits, a_count: usize, b: Digits, b_count: usize, product: Output<u32>) -> Option<Object> {
    let mut factors = Factors::default();
    factors.read(leading(&a, a_count)?, leading(&b, b_count)?);
    let digits = product.part(0, a_count + b_count)?;
    lengthy::run(a_count * b_count, [product.pinned()], || factors.multiply(digits))?;
    Some(product.object())
}

pub fn square(a: Digits, count: usize, product: Output<u32>, product_count: usize) -> Option<Object> {
    // The bytecode works from the array's end.
    if product_count != 2 * count || product.view::<u32>().len() != product_count {
        return None;
    }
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
    let target = product.apart_from(modulus)?.part(0, count)?;
    lengthy::run(count * count, [modulus.pinned(), product.pinned()], || factors.montgomery(digits, inverse, target))?;
    Some(product.object())
}

pub fn montgomery_square(a: Digits, modulus: Digits, count: usize, inverse: u64, to: Output<u32>) -> Option<Object> {
    montgomery_multiply(a, a, modulus, count, inverse, to)
}

/// `offset` counts from the end of `target`.
pub fn multiply_and_add(target: Output<u32>, source: Digits, offset: usize, count: usize, factor: u32) -> Option<u32> {
    let start = target.view::<u32>().len().checked_sub(offset + count)?;
    accumulate::<false>(target, start, source, count, factor)
}

#[inline(always)]
fn accumulate<const SUBTRACTS: bool>(
    target: Output<u32>,
    start: usize,
    source: Digits,
    count: usize,
    factor: u32,
) -> Option<u32> {
    let (total, digits) = (target.apart_from(source)?.part(start, count)?, source.get(..count)?);
    lengthy::run(4 * count, [target.pinned(), source.pinned()], || {
        magnitude::accumulate::<SUBTRACTS>(total, digits, factor)
    })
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
    accumulate::<true>(target, offset + 1, source, count, factor)
}

pub fn shift_left(target: Output<u32>, source: Digits, to: usize, bits: u32, count: usize) -> Option<()> {
    let source_digits = source.get(..=count).filter(|_| matches!(bits, 1..32))?;
    let digits = target.apart_from(source)?.part(to, count)?;
    lengthy::run(4 * count, [target.pinned(), source.pinned()], || magnitude::shift_left(digits, source_digits, bits))
}

/// Each digit comes from two neighbours, so this is a shift left by the rest of a digit.
pub fn shift_right(target: Output<u32>, source: Digits, to: usize, bits: u32, count: usize) -> Option<()> {
    if to > 1 {
        return None;
    }
    shift_left(target, source, to, 32_u32.wrapping_sub(bits), count)
}

//! Poly1305 (RFC 8439): a polynomial in the key modulo 2¹³⁰ − 5, whose coefficients are the blocks.
//!
//! It continues from a given accumulator, which no crate does. A number is five limbs of 26 bits, so that a product of
//! two limbs is one 32-bit multiplication, and sums of those fit in 64 bits. The same arithmetic serves a `u64` and a
//! vector of them.
//!
//! With `n` lanes, each lane takes every `n`th block and multiplies by the key's `n`th power. In the last step the lanes
//! multiply by the powers from `n` down to 1 instead, and are summed.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_mut, reason = "only x86-64 has wide vectors"))]

use std::ops::{Add, BitAnd, BitOr, Shl, Shr};

use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::blocks::Block;
use crate::vectors::{Wide, with_wide};

/// Least significant first. Carries are not passed all the way, so a limb may be as large as [`LIMIT`].
pub type Limbs = [u64; 5];

/// Every limb that is given or returned is less than this.
pub const LIMIT: u64 = 1 << 27;

const BITS: u32 = 26;
const MASK: u64 = (1 << BITS) - 1;
/// Fewer blocks would not repay making the powers.
const FEWEST_FOR_VECTORS: usize = 16;

/// The accumulator after some whole blocks.
pub fn update(accumulator: Limbs, key: Limbs, blocks: &[Block]) -> Limbs {
    update_at(Level::new(), accumulator, key, blocks)
}

fn update_at(level: Level, mut accumulator: Limbs, key: Limbs, mut blocks: &[Block]) -> Limbs {
    if blocks.len() >= FEWEST_FOR_VECTORS {
        accumulator = with_wide!(level, simd => absorb(simd, accumulator, key, &mut blocks), else accumulator);
    }
    for &block in blocks {
        let block = u128::from_le_bytes(block);
        accumulator = carry(Scalar.multiply(add(accumulator, split(block as u64, (block >> 64) as u64)), key));
    }
    accumulator
}

/// A `u64`, or a vector of them.
trait Limb:
    Copy
    + Add<Output = Self>
    + BitOr<Output = Self>
    + BitOr<u64, Output = Self>
    + BitAnd<u64, Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
}

impl<T> Limb for T where
    T: Copy
        + Add<Output = T>
        + BitOr<Output = T>
        + BitOr<u64, Output = T>
        + BitAnd<u64, Output = T>
        + Shl<u32, Output = T>
        + Shr<u32, Output = T>
{
}

trait Multiplier: Copy {
    type Limb: Limb;

    /// Both are less than 2³².
    fn times(self, a: Self::Limb, b: Self::Limb) -> Self::Limb;

    /// The product, before its carries. Limbs below 2²⁸ and 2²⁷ give limbs below 2⁶⁰.
    #[inline(always)]
    fn multiply(self, a: [Self::Limb; 5], b: [Self::Limb; 5]) -> [Self::Limb; 5] {
        // 2¹³⁰ is 5, so what passes the top limb comes in at the bottom, five times over.
        let [w1, w2, w3, w4] = [times_five(b[1]), times_five(b[2]), times_five(b[3]), times_five(b[4])];
        [
            self.dot(a, [b[0], w4, w3, w2, w1]),
            self.dot(a, [b[1], b[0], w4, w3, w2]),
            self.dot(a, [b[2], b[1], b[0], w4, w3]),
            self.dot(a, [b[3], b[2], b[1], b[0], w4]),
            self.dot(a, [b[4], b[3], b[2], b[1], b[0]]),
        ]
    }

    #[inline(always)]
    fn dot(self, a: [Self::Limb; 5], b: [Self::Limb; 5]) -> Self::Limb {
        (self.times(a[0], b[0]) + self.times(a[1], b[1]))
            + (self.times(a[2], b[2]) + self.times(a[3], b[3]))
            + self.times(a[4], b[4])
    }
}

#[derive(Clone, Copy)]
struct Scalar;

impl Multiplier for Scalar {
    type Limb = u64;

    #[inline(always)]
    fn times(self, a: u64, b: u64) -> u64 {
        a * b
    }
}

impl<S: Wide> Multiplier for S {
    type Limb = S::u64s;

    #[inline(always)]
    fn times(self, a: S::u64s, b: S::u64s) -> S::u64s {
        self.multiply_halves(a, b)
    }
}

#[inline(always)]
fn times_five<L: Limb>(limb: L) -> L {
    limb + (limb << 2)
}

#[inline(always)]
fn add<L: Limb>(a: [L; 5], b: [L; 5]) -> [L; 5] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]]
}

/// Brings limbs below 2⁶² to little more than 26 bits. Two chains of carries run side by side, from limbs 0 and 3.
#[inline(always)]
fn carry<L: Limb>([a, b, c, d, e]: [L; 5]) -> [L; 5] {
    let (a, b, d, e) = (a & MASK, b + (a >> BITS), d & MASK, e + (d >> BITS));
    let (b, c, e, a) = (b & MASK, c + (b >> BITS), e & MASK, a + times_five(e >> BITS));
    let (c, d, a, b) = (c & MASK, d + (c >> BITS), a & MASK, b + (a >> BITS));
    [a, b, c, d & MASK, e + (d >> BITS)]
}

/// The number for a whole block with those halves, which has bit 128 set.
#[inline(always)]
fn split<L: Limb>(low: L, high: L) -> [L; 5] {
    [low & MASK, low >> 26 & MASK, (low >> 52 | high << 12) & MASK, high >> 14 & MASK, high >> 40 | 1 << 24]
}

/// The first blocks, one in each lane.
#[inline(always)]
fn load<S: Wide>(simd: S, blocks: &[Block]) -> [S::u64s; 5] {
    let (first, second) = blocks[..S::u64s::LEN].as_flattened().split_at(S::u8s::LEN);
    let first = S::u64s::from_bytes(S::u8s::from_slice(simd, first));
    let (low, high) = first.deinterleave(S::u64s::from_bytes(S::u8s::from_slice(simd, second)));
    split(low, high)
}

/// `chosen` in the lanes whose bits are set, and `other` in the rest.
#[inline(always)]
fn select<S: Wide>(simd: S, lanes: u64, chosen: [S::u64s; 5], other: [S::u64s; 5]) -> [S::u64s; 5] {
    let (mask, mut limbs) = (S::mask64s::from_bitmask(simd, lanes), other);
    for index in 0..5 {
        limbs[index] = mask.select(chosen[index], other[index]);
    }
    limbs
}

#[inline(always)]
fn splat<S: Wide>(simd: S, number: Limbs) -> [S::u64s; 5] {
    let mut limbs = [S::u64s::splat(simd, 0); 5];
    for index in 0..5 {
        limbs[index] = S::u64s::splat(simd, number[index]);
    }
    limbs
}

/// Takes as many whole vectors as there are in `blocks`, which is at least one.
#[inline(always)]
fn absorb<S: Wide>(simd: S, accumulator: Limbs, key: Limbs, blocks: &mut &[Block]) -> Limbs {
    let lanes = S::u64s::LEN;
    let taken = blocks.split_off(..blocks.len() / lanes * lanes).expect("no more than there are");
    let (leading, last) = taken.split_at(taken.len() - lanes);

    // Square and multiply: a lane takes each square of the key whose bit is clear in the lane's index.
    let (mut one_step, one) = (splat(simd, key), splat(simd, [1, 0, 0, 0, 0]));
    let mut last_step = one_step;
    for &bit_is_clear in &[0x55, 0x33, 0x0f][..lanes.ilog2() as usize] {
        last_step = carry(simd.multiply(last_step, select(simd, bit_is_clear, one_step, one)));
        one_step = carry(simd.multiply(one_step, one_step));
    }
    let two_steps = carry(simd.multiply(one_step, one_step));

    let mut total = select(simd, 1, splat(simd, accumulator), splat(simd, [0; 5]));
    // Two steps share one round of carries, and the second's product does not wait for the total.
    let mut pairs = leading.chunks_exact(2 * lanes);
    for pair in &mut pairs {
        let second = simd.multiply(load(simd, &pair[lanes..]), one_step);
        total = carry(add(second, simd.multiply(add(total, load(simd, pair)), two_steps)));
    }
    if !pairs.remainder().is_empty() {
        total = carry(simd.multiply(add(total, load(simd, pairs.remainder())), one_step));
    }
    total = carry(simd.multiply(add(total, load(simd, last)), last_step));

    let mut sum = [0; 5];
    for (limb, lanes) in sum.iter_mut().zip(total) {
        *limb = lanes.reduce_sum();
    }
    carry(sum)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors::levels;

    /// The limbs of the least number that is congruent.
    fn canonical(mut limbs: Limbs) -> Limbs {
        for index in (0..5).cycle().take(15) {
            limbs[(index + 1) % 5] += (limbs[index] >> BITS) * if index == 4 { 5 } else { 1 };
            limbs[index] &= MASK;
        }
        if limbs[1..] == [MASK; 4] && limbs[0] >= MASK - 4 { [limbs[0] - (MASK - 4), 0, 0, 0, 0] } else { limbs }
    }

    /// Multiplies by doubling and adding.
    fn update_by_bits(accumulator: Limbs, key: Limbs, block: &Block) -> Limbs {
        let number = u128::from_le_bytes(*block);
        let mut term: Limbs = std::array::from_fn(|index| (number >> (26 * index)) as u64 & MASK);
        term[4] |= 1 << 24;
        let (factor, key) = (add(accumulator, term), canonical(key));
        (0..130).rev().fold([0; 5], |total, bit| {
            canonical(add(add(total, total), factor.map(|limb| limb * (key[bit / 26] >> (bit % 26) & 1))))
        })
    }

    #[test]
    fn each_level_agrees_with_doubling_and_adding() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, is_extreme) in (0..70).flat_map(|count| [(count, false), (count, true)]) {
            let [start, key] =
                [(); 2].map(|()| [(); 5].map(|()| if is_extreme { LIMIT - 1 } else { random.u64(..LIMIT) }));
            let blocks: Vec<Block> =
                (0..count).map(|_| if is_extreme { [0xff; 16] } else { random.u128(..).to_ne_bytes() }).collect();
            let expected = blocks.iter().fold(canonical(start), |total, block| update_by_bits(total, key, block));
            for level in levels() {
                let result = update_at(level, start, key, &blocks);
                assert!(result.iter().all(|&limb| limb < LIMIT));
                assert_eq!(canonical(result), expected, "{count} blocks at {level:?}");
            }
        }
    }
}

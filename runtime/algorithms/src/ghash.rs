//! GHASH, the authenticator of AES-GCM: a polynomial in the key over GF(2¹²⁸), whose coefficients are the blocks.
//!
//! It is computed as POLYVAL (RFC 8452, appendix A), whose bit order is that of the carry-less multiplier. A group of
//! `n` blocks is multiplied by the key's powers from `n` down to 1, so the products are independent and their sum is
//! reduced once. The powers are made anew for each call, and no more of them than it needs.
//!
//! The `ghash` crate, which has one block to a vector, serves CPUs without the instructions.

use ::ghash::universal_hash::UniversalHash;

use crate::blocks::{Block, Instructions, MOST_BLOCKS, Narrow, with, with_wider};

/// The vectors in a group.
const TOGETHER: usize = 8;
/// POLYVAL's modulus, without its term of degree 128.
const MODULUS: u128 = 0xc2 << 120 | 1;

/// Continues from `state`. It and the key are blocks read as big-endian numbers.
pub fn update(state: u128, key: u128, blocks: &[Block]) -> u128 {
    update_within(MOST_BLOCKS, state, key, blocks)
}

/// Uses vectors of at most `width` blocks.
fn update_within(width: usize, state: u128, key: u128, mut blocks: &[Block]) -> u128 {
    let Some(narrow) = Narrow::detect() else { return update_portably(state, key, blocks) };
    let key = (key << 1 ^ (key >> 127).wrapping_neg() & MODULUS).to_le_bytes();
    let mut state = state.to_le_bytes();
    // A vector or two would not repay making the powers.
    with_wider!(width.min(blocks.len() / 4), cpu => absorb(cpu, &mut state, key, &mut blocks));
    if !blocks.is_empty() {
        with!(narrow, absorb(narrow, &mut state, key, &mut blocks));
    }
    u128::from_le_bytes(state)
}

fn update_portably(state: u128, key: u128, blocks: &[Block]) -> u128 {
    let Some((&first, rest)) = blocks.split_first() else { return state };
    let mut hash = ::ghash::GHash::new(&key.to_be_bytes().into());
    // A new hash starts from zero, and each step begins by adding its block to the state.
    hash.update(&[(state ^ u128::from_be_bytes(first)).to_be_bytes().into()]);
    hash.update_padded(rest.as_flattened());
    u128::from_be_bytes(hash.finalize().into())
}

/// A sum of unreduced products, as the three parts of Karatsuba's method.
#[derive(Clone, Copy)]
struct Sum<I: Instructions> {
    cpu: I,
    low: I::Vector,
    both: I::Vector,
    high: I::Vector,
}

impl<I: Instructions> Sum<I> {
    #[inline(always)]
    fn new(cpu: I) -> Self {
        let zero = cpu.splat([0; 16]);
        Sum { cpu, low: zero, both: zero, high: zero }
    }

    #[inline(always)]
    fn plus(self, a: I::Vector, b: I::Vector) -> Self {
        let cpu = self.cpu;
        let both = cpu.multiply_low(cpu.xor(a, cpu.swap_halves(a)), cpu.xor(b, cpu.swap_halves(b)));
        Sum {
            cpu,
            low: cpu.xor(self.low, cpu.multiply_low(a, b)),
            both: cpu.xor(self.both, both),
            high: cpu.xor(self.high, cpu.multiply_high(a, b)),
        }
    }

    /// Montgomery's reduction: divides by x⁶⁴ twice, each time adding the multiple of the modulus that makes it exact.
    #[inline(always)]
    fn reduce(self) -> I::Vector {
        let Sum { cpu, low, both, high } = self;
        let modulus = cpu.splat((MODULUS >> 64).to_le_bytes());
        let middle = cpu.xor(both, cpu.xor(low, high));
        let middle = cpu.xor(cpu.xor(middle, cpu.swap_halves(low)), cpu.multiply_low(low, modulus));
        cpu.xor(cpu.xor(high, cpu.swap_halves(middle)), cpu.multiply_low(middle, modulus))
    }
}

/// Takes as many whole vectors as there are in `blocks`.
#[inline(always)]
fn absorb<I: Instructions>(cpu: I, state: &mut Block, key: Block, blocks: &mut &[Block]) {
    let vectors = blocks.len() / I::BLOCKS;
    let taken = blocks.split_off(..vectors * I::BLOCKS).expect("no more than there are");

    // The first vector has the powers from `I::BLOCKS` down to 1, and each later one the next higher powers.
    let (mut lowest, mut power) = ([key; MOST_BLOCKS], cpu.splat(key));
    for lane in (0..I::BLOCKS - 1).rev() {
        power = Sum::new(cpu).plus(power, cpu.splat(key)).reduce();
        lowest[lane] = cpu.blocks(power)[0];
    }
    let mut powers = [cpu.load(&lowest); TOGETHER];
    for index in 1..vectors.min(TOGETHER) {
        // The count of vectors doubles with each multiplication's latency.
        let known = 1 << index.ilog2();
        let highest = cpu.splat(cpu.blocks(powers[known - 1])[0]);
        powers[index] = Sum::new(cpu).plus(powers[index - known], highest).reduce();
    }

    let mut groups = taken.chunks_exact(TOGETHER * I::BLOCKS);
    for group in &mut groups {
        *state = absorb_group(cpu, *state, &powers, group);
    }
    if !groups.remainder().is_empty() {
        *state = absorb_group(cpu, *state, &powers[..vectors % TOGETHER], groups.remainder());
    }
}

/// The group has one vector for each of `powers`.
#[inline(always)]
fn absorb_group<I: Instructions>(cpu: I, state: Block, powers: &[I::Vector], group: &[Block]) -> Block {
    let (&highest, others) = powers.split_last().expect("a group is not empty");
    let mut sum = Sum::new(cpu);
    for (index, &power) in others.iter().enumerate() {
        sum = sum.plus(cpu.reverse_bytes(cpu.load(&group[(others.len() - index) * I::BLOCKS..])), power);
    }
    // Only this product waits for the group before, so it comes last.
    let first = cpu.xor(cpu.reverse_bytes(cpu.load(group)), cpu.load(&[state, [0; 16], [0; 16], [0; 16]]));
    let lanes = cpu.blocks(sum.plus(first, highest).reduce());
    let mut total = cpu.splat(lanes[0]);
    for &lane in &lanes[1..I::BLOCKS] {
        total = cpu.xor(total, cpu.splat(lane));
    }
    cpu.blocks(total)[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_width_agrees_with_the_crate() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, width) in (0..140).flat_map(|count| [1, 2, 4].map(|width| (count, width))) {
            let (state, key) = (random.u128(..), random.u128(..));
            let blocks: Vec<Block> = (0..count).map(|_| random.u128(..).to_ne_bytes()).collect();
            let expected = update_portably(state, key, &blocks);
            assert_eq!(update_within(width, state, key, &blocks), expected, "{count} blocks at width {width}");
        }
    }
}

//! ChaCha20's key stream (RFC 8439), with one block in each lane of a vector.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::vectors::{transpose, with_simd, with_wide};

pub const BLOCKS: usize = 16;
const COUNTER: usize = 12;
/// "expand 32-byte k"
const CONSTANTS: [u32; 4] = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574];

/// The blocks from the one whose key, counter and nonce are `input`.
pub fn key_stream(input: &[u32; 12], stream: &mut [u8; 64 * BLOCKS]) {
    key_stream_at(Level::new(), input, stream);
}

fn key_stream_at(level: Level, input: &[u32; 12], stream: &mut [u8; 64 * BLOCKS]) {
    with_wide!(level, simd => fill(simd, input, stream), else {
        #[cfg(target_arch = "x86_64")]
        let simd = level.as_sse2().expect("x86-64 has SSE2");
        #[cfg(target_arch = "aarch64")]
        let simd = level.as_neon().expect("AArch64 has NEON");
        with_simd!(simd, fill(simd, input, stream))
    })
}

#[inline(always)]
fn fill<S: Simd>(simd: S, input: &[u32; 12], stream: &mut [u8; 64 * BLOCKS]) {
    let mut start = [S::u32s::splat(simd, 0); 16];
    for (index, lanes) in start.iter_mut().enumerate() {
        *lanes = S::u32s::splat(simd, if index < 4 { CONSTANTS[index] } else { input[index - 4] });
    }
    start[COUNTER] += S::u32s::from_fn(simd, |lane| lane as u32);
    for blocks in stream.chunks_exact_mut(64 * S::u32s::LEN) {
        let mut words = start;
        for _ in 0..10 {
            quarter_round::<S>(&mut words, [0, 4, 8, 12]);
            quarter_round::<S>(&mut words, [1, 5, 9, 13]);
            quarter_round::<S>(&mut words, [2, 6, 10, 14]);
            quarter_round::<S>(&mut words, [3, 7, 11, 15]);
            quarter_round::<S>(&mut words, [0, 5, 10, 15]);
            quarter_round::<S>(&mut words, [1, 6, 11, 12]);
            quarter_round::<S>(&mut words, [2, 7, 8, 13]);
            quarter_round::<S>(&mut words, [3, 4, 9, 14]);
        }
        for index in 0..16 {
            words[index] += start[index];
        }
        for (index, vector) in transpose(words).iter().enumerate() {
            vector.to_bytes().store_slice(&mut blocks[index * S::u8s::LEN..][..S::u8s::LEN]);
        }
        start[COUNTER] += S::u32s::LEN as u32;
    }
}

#[inline(always)]
fn quarter_round<S: Simd>(words: &mut [S::u32s; 16], [a, b, c, d]: [usize; 4]) {
    step::<S>(words, [a, b, d], 16);
    step::<S>(words, [c, d, b], 12);
    step::<S>(words, [a, b, d], 8);
    step::<S>(words, [c, d, b], 7);
}

#[inline(always)]
fn step<S: Simd>(words: &mut [S::u32s; 16], [sum, term, mixed]: [usize; 3], bits: u32) {
    words[sum] += words[term];
    let value = words[mixed] ^ words[sum];
    words[mixed] = value << bits | value >> (32 - bits);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors::levels;

    #[test]
    fn each_lane_at_each_level_gives_the_block_of_rfc_8439() {
        for (level, lane) in levels().into_iter().flat_map(|level| (0..BLOCKS).map(move |lane| (level, lane))) {
            let mut input = std::array::from_fn(|word| 0x0302_0100 + 0x0404_0404 * word as u32);
            input[8..].copy_from_slice(&[1_u32.wrapping_sub(lane as u32), 0x0900_0000, 0x4a00_0000, 0]);
            let mut stream = [0; 64 * BLOCKS];
            key_stream_at(level, &input, &mut stream);
            let block = &stream[64 * lane..][..64];
            assert_eq!(block[..8], [0x10, 0xf1, 0xe7, 0xe4, 0xd1, 0x3b, 0x59, 0x15]);
            assert_eq!(block[56..], [0xcb, 0xd0, 0x83, 0xe8, 0xa2, 0x50, 0x3c, 0x4e]);
        }
    }
}

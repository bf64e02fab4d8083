//! ChaCha20's key stream (RFC 8439), with one block in each lane of a vector.

use crate::wide;

pub const BLOCKS: usize = 16;
const COUNTER: usize = 12;

#[inline(always)]
fn quarter_round(words: &mut [u32; 16], [a, b, c, d]: [usize; 4]) {
    let mut step = |sum: usize, term: usize, mixed: usize, bits: u32| {
        words[sum] = words[sum].wrapping_add(words[term]);
        words[mixed] = (words[mixed] ^ words[sum]).rotate_left(bits);
    };
    step(a, b, d, 16);
    step(c, d, b, 12);
    step(a, b, d, 8);
    step(c, d, b, 7);
}

/// The blocks from the one whose key, counter and nonce are `input`.
pub fn key_stream(input: &[u32; 12], stream: &mut [u8; 64 * BLOCKS]) {
    wide!({
        let constants = b"expand 32-byte k".as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
        let mut start = [[0; BLOCKS]; 16];
        start.iter_mut().zip(constants.chain(*input)).for_each(|(lanes, word)| *lanes = [word; BLOCKS]);
        start[COUNTER].iter_mut().zip(0..).for_each(|(counter, lane)| *counter = counter.wrapping_add(lane));
        let mut state = start;
        for _ in 0..10 {
            for lane in 0..BLOCKS {
                let mut words = [0; 16];
                words.iter_mut().zip(&state).for_each(|(word, lanes)| *word = lanes[lane]);
                quarter_round(&mut words, [0, 4, 8, 12]);
                quarter_round(&mut words, [1, 5, 9, 13]);
                quarter_round(&mut words, [2, 6, 10, 14]);
                quarter_round(&mut words, [3, 7, 11, 15]);
                quarter_round(&mut words, [0, 5, 10, 15]);
                quarter_round(&mut words, [1, 6, 11, 12]);
                quarter_round(&mut words, [2, 7, 8, 13]);
                quarter_round(&mut words, [3, 4, 9, 14]);
                state.iter_mut().zip(words).for_each(|(lanes, word)| lanes[lane] = word);
            }
        }
        for (lane, block) in stream.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            for (word, bytes) in block.as_chunks_mut().0.iter_mut().enumerate() {
                *bytes = state[word][lane].wrapping_add(start[word][lane]).to_le_bytes();
            }
        }
    })
}

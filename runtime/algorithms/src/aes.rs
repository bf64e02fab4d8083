//! AES and its modes, from round keys that have already been expanded, which no crate accepts.
//!
//! Needs AES-NI, or the AES instructions of AArch64.

pub use crate::blocks::Block;
use crate::blocks::{Instructions, MOST_BLOCKS, Narrow, with, with_wider};

/// Enough independent vectors to hide the latency of a round.
const TOGETHER: usize = 8;

/// How the blocks of a run depend on each other, with the state that carries over to the next run.
pub enum Mode<'a> {
    EncryptEach,
    DecryptEach,
    EncryptChained(&'a mut Block),
    DecryptChained(&'a mut Block),
    /// The counter is big-endian.
    Counter(&'a mut Block),
}

/// The round keys for one direction, on a CPU that has the instructions.
#[derive(Clone, Copy)]
pub struct Schedule<'a> {
    cpu: Narrow,
    /// Big-endian words. For decryption they are those of FIPS 197's equivalent inverse cipher.
    before_last: &'a [[u32; 4]],
    last: &'a [u32; 4],
}

impl<'a> Schedule<'a> {
    #[inline]
    pub fn new(before_last: &'a [[u32; 4]], last: &'a [u32; 4]) -> Option<Self> {
        let cpu = Narrow::detect()?;
        matches!(before_last.len(), 10 | 12 | 14).then_some(Schedule { cpu, before_last, last })
    }

    /// One block by itself.
    pub fn apply_once<const DECRYPTS: bool>(self, block: Block) -> Block {
        let cpu = self.cpu;
        with!(cpu, cpu.blocks(self.cipher::<_, DECRYPTS, 1>(cpu, [cpu.splat(block)])[0])[0])
    }

    /// Transforms `source` into `target`, which is as long. With no source, it transforms the target in place.
    pub fn apply(self, mode: Mode, source: Option<&[Block]>, target: &mut [Block]) {
        self.apply_within(MOST_BLOCKS, mode, Text { source, target });
    }

    /// Uses vectors of at most `width` blocks.
    fn apply_within(self, width: usize, mut mode: Mode, mut text: Text) {
        if let Mode::Counter(counter) = &mut mode {
            // Vectors count in the low half alone, so the blocks after it wraps are a run of their own.
            let start = u128::from_be_bytes(**counter);
            let before_last = !(start as u64);
            if before_last < text.target.len() as u64 {
                let count = before_last as usize + 1;
                self.apply_without_carry(width, &mut Mode::Counter(counter), text.take(count));
                **counter = start.wrapping_add(count as u128).to_be_bytes();
            }
        }
        self.apply_without_carry(width, &mut mode, text);
    }

    fn apply_without_carry(self, width: usize, mode: &mut Mode, mut text: Text) {
        if !matches!(mode, Mode::EncryptChained(_)) {
            with_wider!(width.min(text.target.len()), cpu => self.apply_to_vectors(cpu, mode, &mut text));
        }
        if !text.target.is_empty() {
            with!(self.cpu, self.apply_to_vectors(self.cpu, mode, &mut text));
        }
    }

    /// Takes as many whole vectors as the text has.
    #[inline(always)]
    fn apply_to_vectors<I: Instructions>(self, cpu: I, mode: &mut Mode, text: &mut Text) {
        let mut text = text.take(text.target.len() / I::BLOCKS * I::BLOCKS);
        let zero = cpu.splat([0; 16]);
        match mode {
            Mode::EncryptEach => self.transform::<I, false>(
                cpu,
                text,
                #[inline(always)]
                |old| (old, zero),
            ),
            Mode::DecryptEach => self.transform::<I, true>(
                cpu,
                text,
                #[inline(always)]
                |old| (old, zero),
            ),
            Mode::EncryptChained(chain) => {
                assert!(I::BLOCKS == 1, "each block needs the one before");
                let mut state = cpu.splat(**chain);
                while !text.target.is_empty() {
                    let block = text.take(1);
                    [state] = self.cipher::<I, false, 1>(cpu, [cpu.xor(state, cpu.load(block.input()))]);
                    cpu.store(state, block.target);
                }
                **chain = cpu.blocks(state)[0];
            }
            Mode::DecryptChained(chain) => {
                let mut before = cpu.splat(**chain);
                self.transform::<I, true>(
                    cpu,
                    text,
                    #[inline(always)]
                    |old| (old, cpu.predecessors(std::mem::replace(&mut before, old), old)),
                );
                **chain = cpu.blocks(before)[I::BLOCKS - 1];
            }
            Mode::Counter(counter) => {
                const PLACES: [Block; MOST_BLOCKS] =
                    [0_u128.to_le_bytes(), 1_u128.to_le_bytes(), 2_u128.to_le_bytes(), 3_u128.to_le_bytes()];
                let step = cpu.splat((I::BLOCKS as u128).to_le_bytes());
                let mut next = cpu.add_halves(cpu.reverse_bytes(cpu.splat(**counter)), cpu.load(&PLACES));
                self.transform::<I, false>(
                    cpu,
                    text,
                    #[inline(always)]
                    |old| {
                        let current = next;
                        next = cpu.add_halves(current, step);
                        (cpu.reverse_bytes(current), old)
                    },
                );
                **counter = cpu.blocks(cpu.reverse_bytes(next))[0];
            }
        }
    }

    /// `split` turns each vector of the text, in order, into the cipher's input and a mask to add to its output.
    #[inline(always)]
    fn transform<I: Instructions, const DECRYPTS: bool>(
        self,
        cpu: I,
        mut text: Text,
        mut split: impl FnMut(I::Vector) -> (I::Vector, I::Vector),
    ) {
        self.transform_by::<I, DECRYPTS, TOGETHER>(cpu, &mut text, &mut split);
        self.transform_by::<I, DECRYPTS, 1>(cpu, &mut text, &mut split);
    }

    /// Takes `N` vectors at a time, while the text has that many.
    #[inline(always)]
    fn transform_by<I: Instructions, const DECRYPTS: bool, const N: usize>(
        self,
        cpu: I,
        text: &mut Text,
        split: &mut impl FnMut(I::Vector) -> (I::Vector, I::Vector),
    ) {
        while text.target.len() >= N * I::BLOCKS {
            let run = text.take(N * I::BLOCKS);
            let [mut states, mut masks] = [[cpu.splat([0; 16]); N]; 2];
            for index in 0..N {
                (states[index], masks[index]) = split(cpu.load(&run.input()[index * I::BLOCKS..]));
            }
            let states = self.cipher::<I, DECRYPTS, N>(cpu, states);
            for index in 0..N {
                cpu.store(cpu.xor(states[index], masks[index]), &mut run.target[index * I::BLOCKS..]);
            }
        }
    }

    #[inline(always)]
    fn cipher<I: Instructions, const DECRYPTS: bool, const N: usize>(
        self,
        cpu: I,
        mut states: [I::Vector; N],
    ) -> [I::Vector; N] {
        let [first, middle @ .., next_to_last] = self.before_last else { unreachable!("a schedule has rounds") };
        let key = round_key(cpu, first);
        for state in &mut states {
            *state = cpu.first_round::<DECRYPTS>(*state, key);
        }
        for words in middle {
            let key = round_key(cpu, words);
            for state in &mut states {
                *state = cpu.round::<DECRYPTS>(*state, key);
            }
        }
        let (key, last) = (round_key(cpu, next_to_last), round_key(cpu, self.last));
        for state in &mut states {
            *state = cpu.last_rounds::<DECRYPTS>(*state, key, last);
        }
        states
    }
}

#[inline(always)]
fn round_key<I: Instructions>(cpu: I, words: &[u32; 4]) -> I::Vector {
    // SAFETY: both are any 16 bytes.
    let bytes = unsafe { std::mem::transmute::<[u32; 4], Block>(*words) };
    cpu.shuffle(cpu.splat(bytes), [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12])
}

/// The blocks that remain to be transformed.
struct Text<'a> {
    /// `None` if they are in the target.
    source: Option<&'a [Block]>,
    target: &'a mut [Block],
}

impl<'a> Text<'a> {
    /// Splits off the first blocks.
    #[inline(always)]
    fn take(&mut self, count: usize) -> Text<'a> {
        let source = self.source.as_mut().map(|source| source.split_off(..count).expect("as long as the target"));
        Text { source, target: self.target.split_off_mut(..count).expect("enough blocks") }
    }

    #[inline(always)]
    fn input(&self) -> &[Block] {
        self.source.unwrap_or(self.target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A mode's definition, in terms of single blocks.
    fn step(schedule: Schedule, mode: &mut Mode, block: Block) -> Block {
        let xor = |a, b| (u128::from_ne_bytes(a) ^ u128::from_ne_bytes(b)).to_ne_bytes();
        match mode {
            Mode::EncryptEach => schedule.apply_once::<false>(block),
            Mode::DecryptEach => schedule.apply_once::<true>(block),
            Mode::EncryptChained(chain) => {
                **chain = schedule.apply_once::<false>(xor(block, **chain));
                **chain
            }
            Mode::DecryptChained(chain) => xor(schedule.apply_once::<true>(block), std::mem::replace(*chain, block)),
            Mode::Counter(counter) => {
                let next = u128::from_be_bytes(**counter).wrapping_add(1).to_be_bytes();
                xor(block, schedule.apply_once::<false>(std::mem::replace(*counter, next)))
            }
        }
    }

    #[test]
    fn each_mode_at_each_width_is_its_definition() {
        let modes: [fn(&mut Block) -> Mode; 5] = [
            |_| Mode::EncryptEach,
            |_| Mode::DecryptEach,
            |state| Mode::EncryptChained(state),
            |state| Mode::DecryptChained(state),
            |state| Mode::Counter(state),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..100 {
            let keys: Vec<[u32; 4]> = (0..11 + count % 3 * 2).map(|_| [(); 4].map(|()| random.u32(..))).collect();
            let Some(schedule) = Schedule::new(&keys[1..], &keys[0]) else { return };
            let source: Vec<Block> = (0..count).map(|_| random.u128(..).to_ne_bytes()).collect();
            let near_carry = random.u128(..) | u128::from(!random.u64(..=count as u64));
            for start in [random.u128(..), near_carry, !random.u128(..=count as u128)].map(u128::to_be_bytes) {
                for (mode, width) in modes.iter().flat_map(|mode| [1, 2, 4].map(|width| (mode, width))) {
                    let mut end = start;
                    let expected: Vec<_> = source.iter().map(|&old| step(schedule, &mut mode(&mut end), old)).collect();
                    for (source, mut target) in [(None, source.clone()), (Some(&source[..]), vec![[0; 16]; count])] {
                        let mut state = start;
                        schedule.apply_within(width, mode(&mut state), Text { source, target: &mut target });
                        assert_eq!((&target, state), (&expected, end), "{count} blocks at width {width}");
                    }
                }
            }
        }
    }
}

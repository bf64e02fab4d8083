//! Vectors of 16-byte blocks, with the CPU's instructions for AES and for carry-less multiplication.
//!
//! AES and GHASH are each written once over [`Instructions`]. They run [`Narrow`], with one block to a vector, on
//! whatever the widest instructions leave over.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod cpu;

pub(crate) use cpu::*;

pub type Block = [u8; 16];

/// A value proves that the CPU has the instructions, which makes its methods safe. Each works on every block of a
/// vector by itself, unless it says otherwise. The halves of a block are little-endian 64-bit numbers, the low one first.
pub(crate) trait Instructions: Copy {
    type Vector: Copy;
    const BLOCKS: usize = size_of::<Self::Vector>() / size_of::<Block>();

    fn detect() -> Option<Self>;
    /// Runs an `#[inline(always)]` closure in a function that may use the instructions.
    fn run<R>(self, body: impl FnOnce() -> R) -> R;

    /// The first blocks of the slice. Panics if it has too few.
    fn load(self, blocks: &[Block]) -> Self::Vector;
    /// Writes the first blocks of the slice. Panics if it has too few.
    fn store(self, vector: Self::Vector, blocks: &mut [Block]);
    fn splat(self, block: Block) -> Self::Vector;
    /// The last block of `before`, and then all but the last of `vector`.
    fn predecessors(self, before: Self::Vector, vector: Self::Vector) -> Self::Vector;

    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add_halves(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Each byte of `order` is less than 16, and names the byte that goes in its place.
    fn shuffle(self, vector: Self::Vector, order: Block) -> Self::Vector;
    /// The carry-less product of the low halves.
    fn multiply_low(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The carry-less product of the high halves.
    fn multiply_high(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// AES's work with the first round key. Architectures divide the rounds differently among these three methods.
    fn first_round<const DECRYPTS: bool>(self, state: Self::Vector, key: Self::Vector) -> Self::Vector;
    /// AES's work with each key between the first and the last two.
    fn round<const DECRYPTS: bool>(self, state: Self::Vector, key: Self::Vector) -> Self::Vector;
    fn last_rounds<const DECRYPTS: bool>(
        self,
        state: Self::Vector,
        key: Self::Vector,
        last: Self::Vector,
    ) -> Self::Vector;

    #[inline(always)]
    fn reverse_bytes(self, vector: Self::Vector) -> Self::Vector {
        self.shuffle(vector, [15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0])
    }

    #[inline(always)]
    fn swap_halves(self, vector: Self::Vector) -> Self::Vector {
        self.shuffle(vector, [8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7])
    }

    /// The vector's blocks, and then zeroes.
    #[inline(always)]
    fn blocks(self, vector: Self::Vector) -> [Block; MOST_BLOCKS] {
        let mut blocks = [[0; 16]; MOST_BLOCKS];
        self.store(vector, &mut blocks);
        blocks
    }
}

/// The blocks in the widest vector.
pub(crate) const MOST_BLOCKS: usize = 4;

/// Evaluates an expression in a function that may use the instructions of `$cpu`.
macro_rules! with {
    ($cpu:expr, $body:expr) => {
        $cpu.run(
            #[inline(always)]
            || $body,
        )
    };
}

/// Evaluates an expression with the widest instructions that the CPU has and whose vectors hold at most `$blocks`
/// blocks. Gives `None` if there are none wider than [`Narrow`].
macro_rules! with_wider {
    ($blocks:expr, $cpu:ident => $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = if $blocks >= 4
            && let Some($cpu) = $crate::blocks::Avx512::detect()
        {
            Some(with!($cpu, $body))
        } else if $blocks >= 2
            && let Some($cpu) = $crate::blocks::Avx2::detect()
        {
            Some(with!($cpu, $body))
        } else {
            None
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = {
            let _ = $blocks;
            None::<$crate::blocks::Narrow>.map(|$cpu| $body)
        };
        result
    }};
}

pub(crate) use {with, with_wider};

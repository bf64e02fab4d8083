//! The operations that the elementary functions are made of.

/// An operation on doubles, rounded to nearest. It must not be fused with another, or reassociated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Real {
    Add,
    Sub,
    Mul,
    Div,
}

/// An operation on 64-bit integers, which wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integer {
    Add,
    Sub,
    And,
    Or,
    Xor,
}

/// Performs or emits operations on any number of independent lanes.
pub trait Lanes {
    /// 64 bits in each lane, read as a double or as an integer by the operation.
    type Word: Copy;
    /// A truth value in each lane.
    type Mask: Copy;

    fn constant(&mut self, bits: u64) -> Self::Word;
    fn real(&mut self, op: Real, a: Self::Word, b: Self::Word) -> Self::Word;
    fn integer(&mut self, op: Integer, a: Self::Word, b: Self::Word) -> Self::Word;
    fn shift_left(&mut self, a: Self::Word, distance: u32) -> Self::Word;
    /// Shifts zeros in.
    fn shift_right(&mut self, a: Self::Word, distance: u32) -> Self::Word;
    /// Compares as doubles. False for NaN.
    fn less(&mut self, a: Self::Word, b: Self::Word) -> Self::Mask;
    fn select(&mut self, mask: Self::Mask, holds: Self::Word, fails: Self::Word) -> Self::Word;
    /// The result counts only where this holds. Elsewhere the caller uses the scalar function.
    fn require(&mut self, mask: Self::Mask);

    /// Selects between two computations. Where all lanes agree, an implementation may branch and skip the other one,
    /// so neither may call [`require`](Lanes::require).
    #[inline(always)]
    fn choose(
        &mut self,
        mask: Self::Mask,
        holds: impl FnOnce(&mut Self) -> Self::Word,
        fails: impl FnOnce(&mut Self) -> Self::Word,
    ) -> Self::Word {
        let holds = holds(self);
        let fails = fails(self);
        self.select(mask, holds, fails)
    }
}

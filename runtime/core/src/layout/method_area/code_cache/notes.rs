//! What the compiler tells an observer about one compilation.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::Method;

/// What the compiler has noted about one compilation. Scopes are indices into [`super::CompiledMethod::scopes`].
#[derive(Default)]
pub struct Notes {
    pub decisions: Vec<Decision>,
    pub vectorizations: Vec<Vectorization>,
    /// The scopes that ranges of the machine code come from, in order. There are gaps.
    pub positions: Vec<(Range<u32>, u32)>,
    pub graph: Option<String>,
    pub machine_code: Option<String>,
}

/// What the compiler did with a call.
#[derive(Clone, Copy)]
pub struct Decision {
    /// The call's position.
    pub scope: u32,
    pub callee: &'static Method,
    /// Why it was not inlined.
    pub refusal: Option<&'static str>,
}

/// What the compiler did with a loop.
pub struct Vectorization {
    /// The position of the loop's start.
    pub scope: u32,
    /// The loops around it, outermost first, as indices into [`Notes::vectorizations`].
    pub around: Vec<usize>,
    /// How many iterations it is expected to make for each run of the method.
    pub frequency: f32,
    /// The positions of all that it does, in inner loops too.
    pub body: BTreeSet<u32>,
    /// How many of its iterations run side by side, or why none do.
    pub outcome: Result<usize, Obstacle>,
    /// How many of its iterations share one pass of the loop inside it.
    pub jam: usize,
    /// Whether it may be shared among cores, or why not. `None` if that has not been considered.
    pub sharing: Option<Result<(), Obstacle>>,
}

/// Why a loop is not vectorised, or is not shared among cores.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Obstacle {
    /// It follows "because".
    pub reason: &'static str,
    /// What the program's author could change. It may be empty.
    pub advice: &'static str,
}

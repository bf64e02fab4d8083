//! Compiles the body of a loop over arrays to a *routine* of AVX-512 instructions, which Cranelift does not have.
//!
//! A routine is placed after its method's code. It takes the address of its arguments, which are 8 bytes each, and
//! leaves its result in the first. It keeps every register that Cranelift knows, as it works in `zmm16` to `zmm31` and
//! the masks. So it is cheap to call, and needs no `vzeroupper`. It has no frame, and reaches no safepoint.
//!
//! Each value of the loop takes one vector, with a lane for each iteration of a stride. The widest kind sets the stride,
//! and narrower values leave their upper lanes unused. A mask cuts short the first stride and the last.

mod assembly;
mod instructions;
mod program;
mod selection;

use brolga_classfile::Kind;
pub use selection::Source;

use self::selection::Selection;
use crate::ir::{Graph, Routine, Value};

const VECTOR_BYTES: usize = 64;
/// This many iterations pay for the call even if they do not fill a stride.
const MIN_TRIPS: usize = 32;

/// The first CPUs with AVX-512 slow down when it is used. They are the ones that cannot count bits in a vector.
pub fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        has!("avx512bw") && has!("avx512dq") && has!("avx512cd") && has!("avx512vpopcntdq") && has!("bmi2")
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

pub struct Compiled {
    pub routine: Routine,
    pub stride: usize,
    /// Its last arguments. Before them come the number of iterations, then an array and a first index for each access.
    pub invariants: Vec<Value>,
}

/// `None` if something in the loop has no vector form, the registers run out, or the loop is too short to gain.
pub fn compile(graph: &mut Graph, source: &Source) -> Option<Compiled> {
    // No code for it is linked into a build for another machine.
    cfg!(target_arch = "x86_64").then_some(())?;
    // Lanes as narrow as the elements will do if only the low bits of each `int` matter.
    let (program, invariants) = [Kind::Byte, Kind::Short, Kind::Int]
        .into_iter()
        .find_map(|int_lanes| Selection::run(graph, source, int_lanes))?;
    let stride = program.stride();
    (source.trips >= MIN_TRIPS.min(2 * stride)).then_some(())?;
    Some(Compiled { routine: assembly::assemble(&program, source.trips >= 8 * stride)?, stride, invariants })
}

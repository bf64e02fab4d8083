//! The live interval of each variable: one stretch of the program, with no holes, in which it may hold something.
//!
//! It runs from the first mention to the last, and on to the end of each loop that it reaches into from before. That is
//! enough because the translation assigns a variable before a loop if the loop carries it round. So no data-flow
//! analysis is needed, and a loop is simply what a backward jump spans:
//!
//! ```text
//!        v1 = …              v1
//! again: v2 = v1 + 1         v1  v2
//!        store v2            v1  v2
//!        jump to again       v1           // the next iteration reads it
//! ```

use std::ops::Range;

use super::{Op, Program};

/// Instruction `n` reads at `2 * n` and writes at `2 * n + 1`. A variable that is not mentioned has an empty range.
pub fn lifetimes(program: &Program) -> Vec<Range<usize>> {
    let mut lives = vec![0..0; program.variables.len()];
    let (mut starts, mut loops) = (vec![None; program.label_count], Vec::new());
    for (number, inst) in program.code.iter().enumerate() {
        let reads = inst.args.iter().map(|&arg| (arg, 2 * number));
        for (var, time) in reads.chain(inst.result.map(|result| (result, 2 * number + 1))) {
            let life = &mut lives[var.index()];
            *life = if life.end == 0 { time } else { life.start }..time + 1;
        }
        if let Op::Label(label) = inst.op {
            starts[label.0 as usize] = Some(2 * number);
        }
        if let Some(start) = inst.op.target().and_then(|label| starts[label.0 as usize]) {
            loops.push(start..2 * number + 2);
        }
    }
    // They are in the order of their ends, so a life that grows into a later one is extended again.
    for life in &mut lives {
        for found in &loops {
            if life.start < found.start && life.end > found.start {
                life.end = life.end.max(found.end);
            }
        }
    }
    lives
}

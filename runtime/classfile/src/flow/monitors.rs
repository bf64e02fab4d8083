//! Counts the monitors that a method's bytecode holds, if its locking is structured (JVMS §2.11.10).

use super::Flow;
use crate::{Code, Instruction};

impl Flow {
    /// How many `monitorenter`s have not been matched before the instruction at `pc`.
    pub fn monitors_held(&self, code: Code, pc: u16) -> usize {
        let advance = |held: usize, (_, instruction)| match instruction {
            Instruction::MonitorEnter => held + 1,
            Instruction::MonitorExit => held.saturating_sub(1),
            _ => held,
        };
        // Every path to a block holds as many, and in reverse postorder one of them comes before it.
        let mut on_entry = vec![None; self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            let before = match on_entry[index] {
                Some(held) => held,
                None if index == 0 => 0,
                None => continue,
            };
            if (block.start..block.end).contains(&pc) {
                return code.instructions_in(block.start, pc).fold(before, advance);
            }
            let after = code.instructions_in(block.start, block.end).fold(before, advance);
            for &successor in &block.successors {
                on_entry[successor].get_or_insert(after);
            }
            for &(catch_type, handler) in &block.handlers {
                on_entry[handler].get_or_insert(before);
                // A `synchronized` statement catches everything, so the handlers around it get nothing from here.
                if catch_type == 0 {
                    break;
                }
            }
        }
        0
    }
}

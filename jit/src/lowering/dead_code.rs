//! Removes the instructions that lowering has made and then found a better form for.
//!
//! Cranelift would skip them too, but it counts them as uses, and it fuses a load only into its one use.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Opcode};

pub fn remove(function: &mut Function) {
    let Function { stencil, .. } = function;
    stencil.dfg.resolve_all_aliases();
    let instructions: Vec<_> = stencil.layout.blocks().flat_map(|block| stencil.layout.block_insts(block)).collect();
    let mut uses = SecondaryMap::<_, u32>::with_capacity(stencil.dfg.num_values());
    for value in instructions.iter().flat_map(|&inst| stencil.dfg.inst_values(inst)) {
        uses[value] += 1;
    }
    for &inst in instructions.iter().rev() {
        let may_be_left =
            matches!(stencil.dfg.insts[inst].opcode(), Opcode::Icmp | Opcode::Fcmp | Opcode::Sextend | Opcode::Ireduce);
        if may_be_left && uses[stencil.dfg.first_result(inst)] == 0 {
            for value in stencil.dfg.inst_values(inst) {
                uses[value] -= 1;
            }
            stencil.layout.remove_inst(inst);
        }
    }
}

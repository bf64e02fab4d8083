//! What the builder needs to know about a method's loops before it parses them.

use brolga_classfile::{Code, Flow, Instruction};
use brolga_runtime::MethodBody;
use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::profiles::total;

pub const DEFAULT_TRIPS: f32 = 8.0;
pub const MAX_TRIPS: f32 = 1000.0;

pub struct Analysis {
    /// The body that this is about.
    pub body: &'static MethodBody,
    pub flow: Flow,
    /// By header.
    pub loops: HashMap<usize, LoopSummary>,
    /// Whether some loop has more than one way in. `loops` then means nothing.
    pub is_irreducible: bool,
    pub assigns_this: bool,
}

pub struct LoopSummary {
    pub assigned_locals: FixedBitSet,
    /// Its branches and switches in order: the pc of each, and for each successor whether it is outside the loop.
    tests: Vec<(u16, Vec<bool>)>,
    /// Its blocks of bytecode.
    pub body: FixedBitSet,
}

impl Analysis {
    /// `None` for a method with subroutines, whose pcs do not tell their copies apart.
    pub fn new(body: &'static MethodBody) -> Option<Analysis> {
        let (method, code) = (body.method(), body.code());
        let flow = Flow::new(body.pool().symbolic, code, method.descriptor, method.is_static())
            .ok()
            .filter(|flow| !flow.has_subroutines)?;
        let mut predecessors = vec![Vec::new(); flow.blocks.len()];
        for (index, block) in flow.blocks.iter().enumerate() {
            for target in block.edges() {
                predecessors[target].push(index);
            }
        }
        let (mut loops, mut is_irreducible) = (HashMap::new(), false);
        for header in (0..flow.blocks.len()).filter(|&index| flow.blocks[index].is_loop_header) {
            let mut body = FixedBitSet::with_capacity(flow.blocks.len());
            body.insert(header);
            let mut work: Vec<_> = predecessors[header].iter().copied().filter(|&source| source >= header).collect();
            while let Some(block) = work.pop() {
                is_irreducible |= block < header;
                if !body.put(block) {
                    work.extend(&predecessors[block]);
                }
            }
            let tests = tests_in(code, &flow, &body);
            loops.insert(
                header,
                LoopSummary { assigned_locals: assigned_locals(code, &flow, body.ones()), tests, body },
            );
        }
        let assigns_this = assigned_locals(code, &flow, 0..flow.blocks.len()).contains(0);
        Some(Analysis { body, flow, loops, is_irreducible, assigns_this })
    }

    pub fn leaves_loop(&self, from: usize, to: usize) -> bool {
        self.loops.values().any(|summary| summary.body.contains(from) && !summary.body.contains(to))
    }
}

fn assigned_locals(code: Code, flow: &Flow, blocks: impl Iterator<Item = usize>) -> FixedBitSet {
    let mut assigned = FixedBitSet::with_capacity(code.max_locals.into());
    for (_, instruction) in
        blocks.flat_map(|index| code.instructions_in(flow.blocks[index].start, flow.blocks[index].end))
    {
        if let Instruction::Store(_, local) | Instruction::Increment(local, _) = instruction {
            assigned.insert(local.into());
        }
    }
    assigned
}

fn tests_in(code: Code, flow: &Flow, body: &FixedBitSet) -> Vec<(u16, Vec<bool>)> {
    let mut tests = Vec::new();
    for block in body.ones().map(|index| &flow.blocks[index]).filter(|block| block.successors.len() > 1) {
        if let Some((pc, _)) = code.instructions_in(block.start, block.end).last() {
            tests.push((pc, block.successors.iter().map(|&target| !body.contains(target)).collect()));
        }
    }
    tests
}

impl LoopSummary {
    /// How often its first test has run for each time that it was left, unless that test has run less than `least` times.
    pub fn trips(&self, least: f32, counts_at: impl Fn(u16) -> Vec<u32>) -> Option<f32> {
        let iterations = Some(total(&counts_at(self.tests.first()?.0))).filter(|&count| count >= least)?;
        let mut exits = 0.0;
        for (pc, leaves) in self.tests.iter().filter(|(_, leaves)| leaves.contains(&true)) {
            let counts = counts_at(*pc).into_iter().zip(leaves);
            exits += counts.filter(|&(_, &leaves)| leaves).map(|(count, _)| count as f32).sum::<f32>();
        }
        Some((iterations / exits.max(1.0)).clamp(1.0, MAX_TRIPS))
    }
}

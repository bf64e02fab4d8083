//! Blocks and the edges between them.
//!
//! Each edge gets a block of its own, in which references move to where the target wants them. That is decided when
//! the target is reached, so the blocks of forward edges are filled then.

use brolga_classfile::Kind;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, InstructionData};
use cranelift_frontend::Switch;

use super::Lowering;
use super::references::Places;
use crate::ir::{BlockId, Cfg, Constant, Control, Edge, Graph, Values};

/// An edge that is taken less often than this leads out of line, unless it is how a loop ends.
const COLD: f32 = 0.08;
/// A switch with no more keys is quicker without a table.
pub const MAX_COMPARED_KEYS: usize = 4;

struct PendingEdge {
    block: clif::Block,
    args: Values,
    places: Places,
    frequency: f32,
    is_cold: bool,
}

pub struct Blocks {
    pending: Vec<Vec<PendingEdge>>,
    /// The blocks that edges lead to, once they have been reached.
    started: Vec<Option<(clif::Block, Places)>>,
    loop_depth: Vec<u32>,
    is_in_cold_code: bool,
}

impl Blocks {
    pub fn new(graph: &Graph, cfg: &Cfg) -> Blocks {
        let mut loop_depth = vec![0; graph.block_count()];
        for block in cfg.loops().iter().flat_map(|found| &found.blocks) {
            loop_depth[block.index()] += 1;
        }
        let pending = (0..graph.block_count()).map(|_| Vec::new()).collect();
        Blocks { pending, started: vec![None; graph.block_count()], loop_depth, is_in_cold_code: false }
    }
}

impl Lowering<'_> {
    pub(super) fn new_block(&mut self, is_cold: bool) -> clif::Block {
        let block = self.builder.create_block();
        if is_cold || self.blocks.is_in_cold_code {
            self.builder.set_cold_block(block);
        }
        block
    }

    pub(super) fn is_in_cold_block(&self) -> bool {
        self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block))
    }

    /// Moves to a block whose predecessors are all known.
    pub(super) fn switch_to(&mut self, block: clif::Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    pub(super) fn jump(&mut self, target: clif::Block, args: &[clif::Value]) {
        self.ins().jump(target, &args.iter().copied().map(BlockArg::from).collect::<Vec<_>>());
    }

    /// Goes on if `condition` is as expected, and otherwise to `other`.
    pub(super) fn continue_if(&mut self, condition: clif::Value, expected: bool, other: clif::Block) {
        let next = self.new_block(self.is_in_cold_block());
        self.branch(condition, expected, next, other);
        self.switch_to(next);
    }

    /// Goes to `usual` if `condition` is as expected.
    ///
    /// Cranelift lays a branch's second target out first, and its register allocator finds loops by that order. So the
    /// second target must be the one that stays in the loop, or else the likelier one.
    pub(super) fn branch(&mut self, condition: clif::Value, expected: bool, usual: clif::Block, other: clif::Block) {
        let is_unusual = if expected { self.negated(condition) } else { condition };
        self.ins().brif(is_unusual, other, &[], usual, &[]);
    }

    fn negated(&mut self, condition: clif::Value) -> clif::Value {
        match self.definition(condition) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                let negated = self.ins().icmp(cond.complement(), a, b);
                let inst = self.builder.func.dfg.value_def(negated).unwrap_inst();
                self.note(|notes| _ = notes.repeated_comparisons.insert(inst));
                negated
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => self.ins().fcmp(cond.complement(), a, b),
            _ => self.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    pub(super) fn start_block(&mut self, id: BlockId) {
        let (graph, mut edges) = (self.graph, std::mem::take(&mut self.blocks.pending[id.index()]));
        let (params, is_header) = (&graph[id].params, self.cfg.is_cycle_header(id));
        self.young.clear();
        self.recent.clear();
        self.blocks.is_in_cold_code = id != BlockId::ENTRY && edges.iter().all(|edge| edge.is_cold);
        if let ([edge], [], false) = (&edges[..], &params[..], is_header) {
            self.places.clone_from(&edge.places);
            return self.switch_to(edge.block);
        }
        let block = self.new_block(false);
        if id == BlockId::ENTRY {
            self.builder.append_block_params_for_function_params(block);
        } else {
            for &param in params {
                self.builder.append_block_param(block, self.type_of(param));
            }
            edges.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
            let places = self.choose_places(id, edges.iter().map(|edge| &edge.places));
            self.blocks.started[id.index()] = Some((block, places));
            for edge in edges {
                self.fill_edge(edge, id);
            }
        }
        self.builder.switch_to_block(block);
        if !is_header {
            self.builder.seal_block(block);
        }
        let lowered = self.builder.block_params(block)[usize::from(id == BlockId::ENTRY)..].to_vec();
        for (&param, lowered) in params.iter().zip(lowered) {
            self.define(param, lowered);
        }
    }

    fn fill_edge(&mut self, edge: PendingEdge, target: BlockId) {
        let (block, wanted) = self.blocks.started[target.index()].clone().expect("the target has been reached");
        self.switch_to(edge.block);
        self.places = edge.places;
        let args: Vec<_> = edge.args.iter().map(|&arg| self.get(arg)).collect();
        self.conform(&wanted, &self.liveness.live_in[target.index()]);
        self.jump(block, &args);
        self.recent.clear();
    }

    /// The block to branch to for each edge.
    fn open_edges(&mut self, id: BlockId) -> Vec<clif::Block> {
        let (source, mut blocks) = (&self.graph[id], Vec::new());
        for (index, edge) in source.edges.iter().enumerate() {
            let is_same = |other: &&Edge| other.target == edge.target && other.args == edge.args;
            if let Some(earlier) = source.edges[..index].iter().position(|other| is_same(&other)) {
                blocks.push(blocks[earlier]);
                continue;
            }
            let probability: f32 = source.edges.iter().filter(is_same).map(|other| other.probability).sum();
            let (frequency, depth) = (source.frequency * probability, &self.blocks.loop_depth);
            let is_rare = probability < COLD && (depth[edge.target.index()] >= depth[id.index()] || frequency < COLD);
            let (block, is_cold) = (self.new_block(is_rare), is_rare || self.blocks.is_in_cold_code);
            let pending =
                PendingEdge { block, args: edge.args.clone(), places: self.places.clone(), frequency, is_cold };
            self.blocks.pending[edge.target.index()].push(pending);
            blocks.push(block);
        }
        blocks
    }

    pub(super) fn end_block(&mut self, id: BlockId) {
        let block = &self.graph[id];
        let operand = block
            .operand
            .map(|value| if block.control == Control::Branch { self.condition(value) } else { self.get(value) });
        let targets = self.open_edges(id);
        match (&block.control, operand) {
            (Control::Jump, _) => self.jump(targets[0], &[]),
            (Control::Branch, Some(condition)) => {
                let rank = |edge: &Edge| {
                    (
                        self.blocks.loop_depth[edge.target.index()].min(self.blocks.loop_depth[id.index()]),
                        edge.probability,
                    )
                };
                let usual = usize::from(rank(&block.edges[0]) < rank(&block.edges[1]));
                self.branch(condition, usual == 0, targets[usual], targets[1 - usual]);
            }
            (Control::Switch(keys), Some(value)) => self.switch(value, keys, &block.edges, &targets),
            (Control::Return, result) => _ = self.ins().return_(result.as_slice()),
            (Control::Unwind, _) => self.return_nothing(),
            _ => {}
        }
        let cfg = self.cfg;
        for target in block.edges.iter().map(|edge| edge.target).filter(|&target| !cfg.precedes(id, target)) {
            for edge in std::mem::take(&mut self.blocks.pending[target.index()]) {
                self.fill_edge(edge, target);
            }
        }
    }

    /// `edges` and `targets` have one for each key, then the default.
    fn switch(&mut self, value: clif::Value, keys: &[i32], edges: &[Edge], targets: &[clif::Block]) {
        let mut cases = Vec::from_iter(0..keys.len());
        cases.sort_by(|&a, &b| edges[b].probability.total_cmp(&edges[a].probability));
        let mut table = Switch::new();
        if keys.len() > MAX_COMPARED_KEYS {
            fired!("lowering/switch by a table");
            // A key that is compared first stays, so that it leaves no gap which would split the table.
            for &case in &cases {
                table.set_entry((keys[case] as u32).into(), targets[case]);
            }
            cases.retain(|&case| edges[case].probability > 0.5);
        }
        for case in cases {
            fired!("lowering/switch by comparisons");
            let matches = self.ins().icmp_imm_s(IntCC::Equal, value, i64::from(keys[case]));
            self.continue_if(matches, false, targets[case]);
        }
        table.emit(&mut self.builder, value, targets[keys.len()]);
    }

    /// Returns a value that nobody looks at.
    pub(super) fn return_nothing(&mut self) {
        let kind = self.graph.result;
        let result = if kind == Kind::Void { None } else { Some(self.constant(Constant::from_bits(kind, 0))) };
        self.ins().return_(result.as_slice());
    }
}

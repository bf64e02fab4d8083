//! The order in which blocks of bytecode are parsed, and the merging of the paths that meet in them.
//!
//! # Order
//!
//! Blocks of bytecode are numbered in reverse postorder. A forward jump adds no edge to the graph yet. It sets the current
//! [`Path`] aside in the target's list of pending paths, with the locals that are dead there cleared. A *sweep* takes the
//! blocks in order, so each is parsed after all the forward paths to it have arrived. A block that no path reaches is never
//! parsed.
//!
//! # Merging
//!
//! A single path just goes on, in the same block of the graph. Several paths jump to a new block, which has a parameter for
//! each slot in which their frames differ:
//!
//! ```text
//! x = c ? a : b;      path 1: locals [c, a, b], stack [a]      jump join(a)
//!                     path 2: locals [c, a, b], stack [b]      jump join(b)
//!                     join(p): locals [c, a, b], stack [p]
//! ```
//!
//! The parameter's stamp is the union of what each path knows about its value. The new block's dominator is the common
//! dominator of the paths, and its frequency is their sum.
//!
//! Merging forgets which path brought which value. So if only a few moves lie between the merge and a return, or a branch
//! on a value that is a constant on all paths but at most one, those instructions are parsed once for each path instead
//! (tail duplication). A `boolean` that an inlined method returns then leads straight to the right side of the caller's
//! `if`.
//!
//! # Loops
//!
//! A loop's body is parsed before its back edges are known, and there is no iteration to a fixed point. So the header gets
//! its parameters in advance: one for each live local that the loop assigns (see [`analysis`](super::analysis)), and one
//! for each value on the operand stack. Only their kinds are known. A back edge jumps to the header with what those slots
//! then hold.
//!
//! The header starts with `Op::LoopEntry`, which is the loop's poll. Its exit has the state at the start of an iteration.
//!
//! In a method with an irreducible loop, any jump to a header that has been parsed is treated as a back edge. Every live
//! slot is a parameter there, and the header's dominator is taken to be the method's start.
//!
//! # On-stack replacement
//!
//! On-stack replacement starts at the header of a loop, which may be inside others. The back edge of an outer loop then
//! leads to a header that has not been parsed. That path waits, and begins a new sweep, which parses the whole outer loop,
//! with a second copy of the inner one. So the first, partial iteration is peeled, and each loop of the graph has one way
//! in.

use brolga_classfile::{Instruction, Kind};
use brolga_runtime::execution::schedule::{self, Event};
use brolga_runtime::method_area::profile::Events;

use super::{Builder, EXACT_STATES_AFTER, Frame};
use crate::ir::{BlockId, Op, Value, Values};

const TRIPS_TO_COME: f32 = 30.0;
/// How many moves of values may be parsed once for each path, to get to a branch or a return.
const MAX_DUPLICATED: usize = 5;

/// A way through the code that has got as far as the unfinished end of `block`.
#[derive(Clone)]
pub struct Path {
    block: BlockId,
    checkpoint: Option<Value>,
    pub frame: Frame,
}

/// A loop's header in the graph.
pub struct Header {
    block: BlockId,
    /// The slots that are its parameters.
    slots: Vec<usize>,
}

impl Builder<'_> {
    /// Sets the current path aside.
    pub(super) fn path(&self) -> Path {
        self.path_with(self.top().frame.clone())
    }

    pub(super) fn path_with(&self, frame: Frame) -> Path {
        Path { block: self.emitter.block, checkpoint: self.checkpoint, frame }
    }

    pub(super) fn resume(&mut self, path: Path) {
        (self.emitter.block, self.checkpoint) = (path.block, path.checkpoint);
        self.top_mut().frame = path.frame;
    }

    /// Merges the paths, and makes the result the current one. `None` if there are none.
    pub(super) fn merge(&mut self, mut paths: Vec<Path>) -> Option<()> {
        let mut merged = paths.pop()?;
        if !paths.is_empty() {
            paths.push(merged.clone());
            let differs =
                |&index: &usize| paths.iter().any(|path| path.frame.slots[index] != merged.frame.slots[index]);
            let slots: Vec<_> = (0..merged.frame.top).filter(differs).collect();
            let dominator = paths.iter().map(|path| path.block).reduce(|a, b| self.emitter.common_dominator(a, b))?;
            let frequency = paths.iter().map(|path| self.emitter.graph[path.block].frequency).sum();
            let header = self.open_block(&mut merged.frame, slots, dominator, frequency);
            for &index in &header.slots {
                let stamps = paths.iter().map(|path| self.emitter.stamp_in(path.block, path.frame.slots[index]));
                self.emitter.graph[merged.frame.slots[index]].stamp = stamps.reduce(|a, b| a.or(b))?;
            }
            for path in &paths {
                let args: Values = header.slots.iter().map(|&index| path.frame.slots[index]).collect();
                self.graph()[path.block].jump(header.block, &args);
            }
            merged.block = header.block;
            if paths.iter().any(|path| path.checkpoint != merged.checkpoint) {
                merged.checkpoint = None;
            }
        }
        self.resume(merged);
        Some(())
    }

    /// Enters a new block, with those of the frame's slots as its parameters.
    fn open_block(&mut self, frame: &mut Frame, slots: Vec<usize>, dominator: BlockId, frequency: f32) -> Header {
        let block = self.graph().add_block(frequency);
        self.emitter.enter(block, dominator);
        for &index in &slots {
            frame.slots[index] = self.graph().add_param_like(block, frame.slots[index]);
        }
        Header { block, slots }
    }

    /// Ends the current path with a jump to a block of bytecode.
    pub(super) fn go_to(&mut self, target: usize) {
        let activation = self.activations.last_mut().expect("a method is being parsed");
        let is_back_edge = target <= activation.block || activation.analysis.is_irreducible;
        if is_back_edge && let Some(header) = activation.headers.get(&target) {
            let args: Values = header.slots.iter().map(|&index| activation.frame.slots[index]).collect();
            return self.emitter.graph[self.emitter.block].jump(header.block, &args);
        }
        let mut path = self.path();
        let activation = self.top_mut();
        let live = &activation.analysis.flow.blocks[target].live_in;
        for local in (0..activation.code.max_locals.into()).filter(|&local| !live.contains(local)) {
            path.frame.slots[local] = Value::DEAD;
        }
        activation.pending[target].push(path);
    }

    /// Parses the current method, starting on the current path.
    pub(super) fn parse_from(&mut self, first: usize) {
        self.go_to(first);
        // Of the headers that wait, the last is the innermost.
        while let Some(start) = self.top().pending.iter().rposition(|paths| !paths.is_empty()) {
            // Each sweep makes its own copy of a loop, and must not jump into that of an earlier one.
            if !self.top().analysis.is_irreducible {
                self.top_mut().headers.clear();
            }
            for index in start..self.top().pending.len() {
                let paths = std::mem::take(&mut self.top_mut().pending[index]);
                if !paths.is_empty() {
                    self.parse_block(index, paths);
                }
            }
        }
    }

    /// Parses a block of bytecode for the paths that have reached it. All of them end, so the result is always `None`.
    fn parse_block(&mut self, index: usize, mut paths: Vec<Path>) -> Option<()> {
        let analysis = self.top().analysis.clone();
        let block = &analysis.flow.blocks[index];
        let activation = self.top_mut();
        (activation.block, activation.pc, activation.top_before) = (index, block.start, block.entry.len());
        if block.is_loop_header {
            self.merge(paths)?;
            self.open_loop(index);
            paths = vec![self.path()];
        }
        // From here on, `paths` has those that wait at `pc`. It is empty if there is only the current path.
        let mut pc = block.start;
        while pc < block.end {
            let (instruction, next) = self.top().code.instruction(pc);
            self.top_mut().pc = pc;
            if paths.len() > 1 && self.is_better_duplicated(pc, block.end, &paths) {
                fired!("builder/duplicated tail");
                for path in paths {
                    self.resume(path);
                    for (pc, instruction) in self.top().code.instructions_in(pc, block.end) {
                        self.top_mut().pc = pc;
                        self.step(instruction);
                    }
                }
                return None;
            }
            if !paths.is_empty() {
                self.merge(paths)?;
            }
            paths = self.step(instruction)?;
            pc = next;
        }
        if !paths.is_empty() {
            for path in paths {
                self.resume(path);
                self.go_to(block.successors[0]);
            }
        } else {
            self.go_to(block.successors[0]);
        }
        None
    }

    /// Parses one instruction. It goes on along the current path, unless this returns several.
    fn step(&mut self, instruction: Instruction<'static>) -> Option<Vec<Path>> {
        let activation = self.top_mut();
        activation.top_before = activation.frame.top;
        schedule::note(Event::Parsed(activation.method, activation.pc));
        // The method keeps deoptimising, so no guard shares the state of an earlier instruction.
        if self.invalidations >= EXACT_STATES_AFTER {
            self.checkpoint = None;
        }
        let start = if self.graph().is_observed { Some((self.graph().node_count(), self.scope())) } else { None };
        let paths = self.parse(instruction);
        if let Some((count, scope)) = start {
            self.graph().locate_since(count, scope);
        }
        paths
    }

    fn parse(&mut self, instruction: Instruction<'static>) -> Option<Vec<Path>> {
        let paths = match instruction {
            Instruction::Invoke(kind, index) => self.invoke(kind, index)?,
            Instruction::InstanceOf(index) => self.instance_of(self.oracle.class_at(self.body(), index))?,
            _ => {
                self.instruction(instruction)?;
                return Some(Vec::new());
            }
        };
        // These two list every path that goes on, so an empty list means that all have ended.
        if paths.is_empty() { None } else { Some(paths) }
    }

    /// Whether to parse the rest of a block once for each path. That keeps a `boolean`, a sign, a case or a null which one path
    /// has chosen from being merged and then tested again.
    fn is_better_duplicated(&self, pc: u16, end: u16, paths: &[Path]) -> bool {
        use Instruction::*;
        let mut rest =
            self.top().code.instructions_in(pc, end).map(|(_, instruction)| instruction).take(MAX_DUPLICATED + 1);
        let last = rest.find(|instruction| !matches!(instruction, Load(..) | Store(..) | Shuffle(_) | Int(_) | Null));
        let first = &paths[0].frame;
        // The topmost slot in which the paths differ is most likely what is tested.
        let differs = |&slot: &usize| paths.iter().any(|path| path.frame.slots[slot] != first.slots[slot]);
        let is_open = |path: &&Path, slot: usize| self.emitter.graph.as_constant(path.frame.slots[slot]).is_none();
        match last {
            Some(Return(_)) => !self.method().is_synchronized(),
            Some(If(..) | IfNull(..) | IfCompare(..) | Switch(_)) => {
                let slot = (0..first.top).rfind(differs).filter(|&slot| self.is_tested(slot, pc, end, first.top));
                slot.is_some_and(|slot| paths.iter().filter(|path| is_open(path, slot)).count() <= 1)
            }
            _ => false,
        }
    }

    /// Whether the moves from `pc` on take what is in a slot, and nothing else but constants, to the branch after them.
    fn is_tested(&self, slot: usize, pc: u16, end: u16, top: usize) -> bool {
        let (mut stored, mut is_loaded) = (None, slot + 1 == top && slot >= self.top().code.max_locals.into());
        for (_, instruction) in self.top().code.instructions_in(pc, end) {
            match instruction {
                Instruction::Store(_, local) if is_loaded => stored = Some(usize::from(local)),
                Instruction::Load(_, local) if [Some(slot), stored].contains(&Some(local.into())) => is_loaded = true,
                Instruction::Load(..) => return false,
                _ => {}
            }
        }
        is_loaded
    }

    /// Ends the current path with a jump to a new header for the loop, and goes on in that header.
    fn open_loop(&mut self, index: usize) {
        let (analysis, preheader) = (self.top().analysis.clone(), self.emitter.block);
        let (summary, locals) = (&analysis.loops[&index], usize::from(self.top().code.max_locals));
        let (entry, mut frame) = (self.top().frame.clone(), self.top().frame.clone());
        let varies =
            |&slot: &usize| slot >= locals || analysis.is_irreducible || summary.assigned_locals.contains(slot);
        let slots = (0..frame.top).filter(varies).filter(|&slot| entry.slots[slot] != Value::DEAD).collect();
        // With other ways in, nothing since the method's start is sure to have happened.
        let dominator = if analysis.is_irreducible {
            fired!("builder/irreducible loop");
            self.top().start
        } else {
            preheader
        };
        // A loop around the start of on-stack replacement has hardly begun, and its profile undercounts it.
        let is_under_way =
            self.activations.len() == 1 && self.osr_block.is_some_and(|start| summary.body.contains(start));
        let trips = self.trips(summary).max(if is_under_way { TRIPS_TO_COME } else { 1.0 });
        let header = self.open_block(&mut frame, slots, dominator, self.emitter.graph[preheader].frequency * trips);
        let args: Values = header.slots.iter().map(|&slot| entry.slots[slot]).collect();
        self.graph()[preheader].jump(header.block, &args);
        self.top_mut().frame = frame;
        self.top_mut().headers.insert(index, header);
        self.checkpoint = None;
        self.with_exit(Op::LoopEntry, &[], Kind::Void);
        self.mark_loop_entry();
    }

    /// Gives the loop's entry the reason with which a check that is moved out of the loop fails, unless such checks have
    /// failed twice.
    fn mark_loop_entry(&mut self) {
        if self.trusts_profile() && !self.events().contains(Events::HOISTING_FAILED_TWICE) {
            // A first failure may only mean that the profile was incomplete.
            let has_failed_once = self.events().contains(Events::HOISTING_FAILED_ONCE);
            let reason = self.reason_recording(if has_failed_once {
                Events::HOISTING_FAILED_TWICE
            } else {
                Events::HOISTING_FAILED_ONCE
            });
            let block = self.emitter.block;
            let entry = self.graph()[block].nodes[0];
            if let Some(exit) = &mut self.graph()[entry].exit {
                exit.reason = reason;
            }
        }
    }
}

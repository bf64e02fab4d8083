//! Starts a `StringBuilder` with room for what it will probably hold, where the program cannot tell.
//!
//! `new StringBuilder()` has room for 16 characters, so a chain such as `.append("id=").append(id).append(name).toString()`
//! copies its text into a larger array once or twice. That chain is also what compilers before Java 9 make of `+`.
//!
//! Only `capacity()` shows how much room a builder has. So the bytecode is followed from the constructor's call, with the
//! set of frame slots that may hold the builder. If it is never anything but the receiver of [`BLIND`] methods, any capacity
//! gives the same results. That holds for all of the bytecode, and so also once the code has deoptimised.
//!
//! The constructor is inlined as usual. Only the 16 that it passes to its superclass's is replaced.

use brolga_classfile::{Constant, ConstantPool, Instruction, InvokeKind, Kind, Shuffle, descriptor};
use brolga_runtime::Method;
use brolga_runtime::execution::schedule::{self, Event};

use super::{Activation, Builder};
use crate::ir::Value;

pub const PASS: &str = "presizing";

const BUILDER: &str = "java/lang/StringBuilder";
/// The methods that neither show the builder's capacity nor hand the builder to the program, except as their result.
const BLIND: [&str; 9] =
    ["append", "insert", "reverse", "setLength", "deleteCharAt", "length", "isEmpty", "charAt", "toString"];

/// How many characters an operand that is not a constant is expected to add.
const NUMBER_LENGTH: usize = 6;
const TEXT_LENGTH: usize = 16;
/// How often an `append` is expected to run if it is in a loop, and the constructor is not.
const REPEATS: usize = 4;
const MAX_CAPACITY: usize = 240;

/// Which of a frame's locals and operands may hold the builder.
type Holders = Vec<bool>;

impl Builder<'_> {
    /// Changes the arguments, if the call is the one by which `StringBuilder()` sets its capacity.
    pub(super) fn presize(&mut self, callee: &'static Method, args: &mut [Value]) {
        let [.., maker, constructor] = &self.activations[..] else { return };
        let is_default = constructor.method.class().name == BUILDER && constructor.method.descriptor == "()V";
        if !is_default || !callee.is_constructor() || callee.descriptor != "(I)V" || !self.is_enabled(PASS) {
            return;
        }
        let Some(length) = expected_length(maker) else {
            fired!("presizing/builder that may show its capacity");
            return;
        };
        let capacity = length.min(MAX_CAPACITY).next_multiple_of(8) as i32;
        if self.emitter.graph.as_integer(args[1]).is_some_and(|default| default < capacity.into()) {
            fired!("presizing/larger array");
            schedule::note(Event::Optimized(PASS));
            args[1] = self.graph().int(capacity);
        }
    }
}

/// The length of the text in the builder whose constructor `maker` is calling. `None` if its capacity may be seen.
fn expected_length(maker: &Activation) -> Option<usize> {
    let (blocks, pool) = (&maker.analysis.flow.blocks, maker.analysis.body.pool().symbolic);
    let before = Vec::from_iter(maker.code.instructions_in(blocks[maker.block].start, maker.pc));
    let [.., (_, Instruction::New(_)), (_, Instruction::Shuffle(Shuffle::Dup))] = before[..] else { return None };
    // So the builder is in the top two slots, and nowhere else.
    let holders = Holders::from_iter((0..maker.top_before).map(|slot| slot + 2 >= maker.top_before));
    let mut work = vec![(maker.block, maker.pc, holders)];
    let mut on_entry: Vec<Holders> = vec![Vec::new(); blocks.len()];
    let (mut length, mut counted) = (0, Vec::new());
    while let Some((index, start, mut holders)) = work.pop() {
        let (block, locals) = (&blocks[index], usize::from(maker.code.max_locals));
        let mut flow_to = |target: usize, holders: &[bool]| {
            let (known, live) = (&mut on_entry[target], &blocks[target].live_in);
            known.resize(blocks[target].entry.len(), false);
            let mut has_grown = false;
            for slot in (0..holders.len()).filter(|&slot| holders[slot] && (slot >= locals || live.contains(slot))) {
                has_grown |= !std::mem::replace(&mut known[slot], true);
            }
            if has_grown {
                work.push((target, blocks[target].start, known.clone()));
            }
        };
        let mut previous = Instruction::Nop;
        for (pc, instruction) in maker.code.instructions_in(start, block.end) {
            for &(_, handler) in &block.handlers {
                flow_to(handler, &holders[..locals]);
            }
            let is_receiver = advance(&mut holders, instruction, pool, pc == maker.pc)?;
            if is_receiver && !counted.contains(&pc) {
                counted.push(pc);
                let mut loops = maker.analysis.loops.values();
                let repeats = loops.any(|it| it.body.contains(index) && !it.body.contains(maker.block));
                length += added_length(previous, instruction, pool) * if repeats { REPEATS } else { 1 };
            }
            previous = instruction;
        }
        for &successor in &block.successors {
            flow_to(successor, &holders);
        }
    }
    Some(length)
}

/// Steps over an instruction, and returns whether it may call a method of the builder. `None` if the builder may get away.
fn advance(holders: &mut Holders, instruction: Instruction, pool: ConstantPool, is_constructor: bool) -> Option<bool> {
    if let Instruction::Shuffle(shuffle) = instruction {
        shuffle.apply(holders);
        return Some(false);
    }
    let (popped, pushed) = instruction.stack_effect(pool)?;
    let operands = holders.split_off(holders.len() - popped);
    let (mut gives_builder, mut is_receiver) = (false, false);
    match instruction {
        Instruction::Load(_, local) => gives_builder = holders[usize::from(local)],
        Instruction::Store(_, local) => holders[usize::from(local)..][..popped].copy_from_slice(&operands),
        _ if is_constructor || !operands.contains(&true) => {}
        Instruction::Invoke(InvokeKind::Virtual, index) if !operands[1..].contains(&true) => {
            let member = pool.member(index);
            if pool.class_name(member.class) != BUILDER || !BLIND.iter().any(|&name| member.name == name) {
                return None;
            }
            (is_receiver, gives_builder) = (true, pushed == Kind::Reference && member.name != "toString");
        }
        _ => return None,
    }
    holders.extend(std::iter::repeat_n(gives_builder, pushed.slots()));
    Some(is_receiver)
}

/// How many characters a call of one of the builder's methods is expected to add.
fn added_length(previous: Instruction, call: Instruction, pool: ConstantPool) -> usize {
    let Instruction::Invoke(_, index) = call else { return 0 };
    let member = pool.member(index);
    if member.name != "append" {
        return 0;
    }
    if let Instruction::Ldc(constant) = previous
        && let Constant::String(text) = pool.get(constant)
    {
        return text.len();
    }
    match descriptor::parameters(member.descriptor).next().map(Kind::of) {
        Some(Kind::Char) => 1,
        Some(Kind::Int | Kind::Boolean) => NUMBER_LENGTH,
        _ => TEXT_LENGTH,
    }
}

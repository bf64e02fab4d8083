//! Translates verified bytecode to register form.
//!
//! The operand stack is simulated. A load or a constant only notes where its value is, so the instruction that uses
//! it reads it from there, and an instruction that is followed by a store writes straight to the local. Between
//! blocks every operand is in its own slot.
//!
//! The result depends only on the method, so reference maps can be had later by translating again.
//!
//! # An example
//!
//! With `a`, `i` and `sum` in slots 0 to 2, and the operand stack from slot 3, `sum += a[i]` becomes two instructions:
//!
//! ```text
//! bytecode    where the operands are    emitted
//! iload_2     2
//! aload_0     2 0
//! iload_1     2 0 1
//! iaload      2 4                       Load32 4 ← 0[1]
//! iadd        2                         AddInt 2 ← 2 + 4     the next bytecode is a store, so this writes to its local
//! istore_2                                                   the value is there already
//! ```
//!
//! That is the [fused](Form::Fused) form. Its frames are not as the JVMS describes them in the middle of a block, so a frame that
//! deoptimises or is traced runs in another [`Form`], which moves every operand into its own slot after each bytecode.

mod control;
mod operands;
mod references;
#[cfg(test)]
mod tests;
mod values;

use brolga_classfile::{Access, Code, ConstantPool, Flow, FlowError, Instruction, Kind, Utf8};
use smallvec::{SmallVec, smallvec};

pub use self::references::ReferenceMaps;
use self::{operands::Operand, references::Recorder};
use crate::machine::Operation;
use crate::op::Op;

/// A method, as far as the translator cares.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub pool: ConstantPool<'a>,
    pub code: Code<'a>,
    pub access: Access,
    pub name: Utf8<'a>,
    pub descriptor: Utf8<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    Fused,
    /// Before each bytecode the frame is exactly as the JVMS describes it, so execution can start anywhere.
    Stepwise,
    /// Stepwise, with a `Trace` before each bytecode.
    Traced,
}

/// The part of the method's profile whose address an instruction needs in `y`.
#[derive(Clone, Copy)]
pub enum Cell {
    Profile,
    Counters,
    Receivers,
}

/// A row of the exception table, in indices of instructions.
#[derive(Clone, Copy)]
pub struct Catch {
    pub start: u32,
    pub end: u32,
    pub handler: u32,
    pub catch_type: u16,
    pub handler_pc: u16,
}

#[derive(Default)]
pub struct Translated {
    /// The first is an `Enter`.
    pub ops: Vec<Op>,
    /// How many instructions come before the first that stands for a bytecode.
    pub prologue_length: usize,
    pub cells: SmallVec<[(u32, Cell); 16]>,
    pub catches: Vec<Catch>,
}

struct Translator<'a> {
    source: Source<'a>,
    form: Form,
    flow: &'a Flow,
    out: Translated,
    /// The block and the bytecode being translated.
    block: usize,
    pc: u16,
    /// The pc of the next bytecode, if it may be fused with this one.
    following: Option<u16>,
    /// The index of the first instruction in this block.
    fusible: usize,
    /// The height of the operand stack at each block, once a predecessor has been translated.
    heights: SmallVec<[u16; 32]>,
    /// Where the value of each operand slot is.
    stack: Vec<Operand>,
    /// Each jump's index, the block that it is in and the block that it leads to.
    jumps: SmallVec<[(usize, usize, usize); 8]>,
    recorder: Option<Recorder>,
}

impl Source<'_> {
    /// How many slots a frame has, if a register can name them all.
    pub fn frame_size(&self) -> Option<u16> {
        self.code.max_locals.checked_add(self.code.max_stack)
    }

    fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    /// The method must have a [`Self::frame_size`].
    pub fn translate(self, form: Form) -> Result<Translated, FlowError> {
        let flow = Flow::outline(self.pool, self.code, self.descriptor, self.is_static())?;
        Ok(Translator::run(self, form, &flow, None).out)
    }

    /// The live references at each instruction of [`Self::translate`]'s result that can reach a safepoint.
    pub fn reference_maps(self, form: Form) -> Result<ReferenceMaps, FlowError> {
        let flow = Flow::new(self.pool, self.code, self.descriptor, self.is_static())?;
        Ok(Translator::run(self, form, &flow, Some(Recorder::default())).recorder.unwrap_or_default().maps)
    }
}

impl<'a> Translator<'a> {
    fn run(source: Source<'a>, form: Form, flow: &'a Flow, recorder: Option<Recorder>) -> Self {
        let mut this = Translator {
            source,
            form,
            flow,
            out: Translated { ops: Vec::with_capacity(source.code.bytecode.len() / 2 + 4), ..Translated::default() },
            block: 0,
            pc: 0,
            following: None,
            fusible: 0,
            heights: smallvec![0; flow.blocks.len()],
            stack: Vec::with_capacity(usize::from(source.code.max_stack) + 1),
            jumps: SmallVec::new(),
            recorder,
        };
        this.prologue();
        let mut starts = SmallVec::<[usize; 32]>::new();
        for block in 0..flow.blocks.len() {
            starts.push(this.out.ops.len());
            this.translate_block(block);
        }
        starts.push(this.out.ops.len());
        this.resolve_jumps(&starts);
        this.list_catches(&starts);
        this
    }

    fn prologue(&mut self) {
        let size = self.source.frame_size().expect("checked by the caller");
        self.emit_profiled(Op::new(Operation::Enter, size, 0, 0), Cell::Profile);
        self.record_arguments();
        if self.source.access.contains(Access::SYNCHRONIZED) {
            self.emit(Op::new(Operation::LockMethod, 0, 0, 0));
            self.record_arguments();
        }
        self.out.prologue_length = self.out.ops.len();
    }

    fn translate_block(&mut self, index: usize) {
        let block = &self.flow.blocks[index];
        (self.block, self.fusible) = (index, self.out.ops.len());
        for &(_, handler) in &block.handlers {
            self.heights[handler] = 1;
        }
        self.stack.clear();
        self.push_in_place(self.heights[index].into());
        self.start_recording();
        let (mut next, mut instruction) = (block.start, Instruction::Nop);
        while next < block.end {
            self.pc = next;
            if self.form == Form::Traced {
                self.emit(Op::new(Operation::Trace, 0, 0, 0));
            }
            next = self.source.code.read_instruction(next, &mut instruction);
            self.following = Some(next).filter(|&next| next < block.end && self.form == Form::Fused);
            if let Instruction::Compare(kind, unordered) = instruction
                && let Some(Instruction::If(condition, _)) = self.following()
            {
                self.pc = next;
                return self.branch(kind, condition, unordered);
            }
            if next == block.end && self.control(&instruction) {
                return;
            }
            let before = self.out.ops.len();
            self.instruction(&instruction);
            if self.form != Form::Fused {
                self.settle(0..self.stack.len());
                self.mark_step(before);
            }
            self.step_recording(&instruction);
        }
        self.leave_block(self.stack.len());
        self.jump(block.successors[0]);
    }

    /// The next bytecode, if it may be fused with this one.
    #[inline(always)]
    fn following(&self) -> Option<Instruction<'a>> {
        self.following.map(|pc| self.source.code.instruction(pc).0)
    }

    /// The local that the next bytecode stores to, if it does and may be fused with this one.
    #[inline(always)]
    fn following_store(&self) -> Option<u16> {
        const ISTORE: u8 = 0x36;
        const ASTORE_3: u8 = 0x4e;
        // A glance at the opcode spares most of the decoding.
        if !matches!(self.source.code.bytecode[usize::from(self.following?)], ISTORE..=ASTORE_3) {
            return None;
        }
        if let Some(Instruction::Store(_, local)) = self.following() { Some(local) } else { None }
    }

    /// Puts the `height` operands that the block's successors receive in their own slots.
    fn leave_block(&mut self, height: usize) {
        self.settle(0..height);
        for &successor in &self.flow.blocks[self.block].successors {
            self.heights[successor] = height as u16;
        }
    }

    /// The last instruction, if the next one could be fused with it.
    fn last_fusible(&mut self) -> Option<&mut Op> {
        self.out.ops[self.fusible..].last_mut().filter(|_| self.form == Form::Fused)
    }

    /// Makes sure that a stepwise translation has emitted something for this bytecode since `before`.
    fn mark_step(&mut self, before: usize) {
        if self.form == Form::Stepwise && self.out.ops.len() == before {
            self.emit(Op::new(Operation::Nop, 0, 0, 0));
        }
    }

    fn emit(&mut self, op: Op) {
        self.out.ops.push(Op { pc: self.pc, ..op });
    }

    fn emit_profiled(&mut self, op: Op, cell: Cell) {
        self.out.cells.push((self.out.ops.len() as u32, cell));
        self.emit(op);
    }

    /// Emits an instruction that can reach a safepoint or throw. Its operands must still be on the stack.
    fn emit_safepoint(&mut self, operation: Operation, a: u16, b: u16, x: u16) {
        self.emit(Op::new(operation, a, b, x.into()));
        self.record_frame();
    }

    /// Translates a bytecode that does not end a block.
    fn instruction(&mut self, instruction: &Instruction) {
        use Instruction::*;
        let height = self.stack.len();
        match *instruction {
            Nop => {}
            Null => self.push(Kind::Reference, Operand::Constant(0)),
            Int(value) => self.push(Kind::Int, Operand::Constant((value as u32).into())),
            Long(value) => self.push(Kind::Long, Operand::Constant(value as u64)),
            Float(value) => self.push(Kind::Float, Operand::Constant(value.to_bits().into())),
            Double(value) => self.push(Kind::Double, Operand::Constant(value.to_bits())),
            Ldc(index) => self.load_constant(index),
            Load(kind, local) => self.push(kind, Operand::Register(local)),
            Store(kind, local) => self.store(kind, local),
            Increment(local, amount) => {
                self.protect(local, height);
                self.emit(Op::new(Operation::AddIntConstant, local, local, i32::from(amount) as u32));
            }
            Shuffle(shuffle) => self.shuffle(shuffle),
            Binary(kind, operator) => self.binary(kind, operator),
            Negate(kind) => self.unary(values::negation(kind), kind, kind),
            Convert(from, to) => self.unary(values::conversion(from, to), from, to),
            Compare(kind, unordered) => self.compare(kind, unordered),
            ArrayLoad(kind) => {
                let (array, index) = (self.register(height - 2), self.register(height - 1));
                self.produce(2, kind, |this, to| this.emit_safepoint(values::element_load(kind), to, array, index));
            }
            ArrayStore(kind) => {
                let base = height - 2 - kind.slots();
                let [array, index, value] = [0, 1, 2].map(|offset| self.register(base + offset));
                if kind == Kind::Reference {
                    self.out.cells.push((self.out.ops.len() as u32, Cell::Receivers));
                }
                self.emit_safepoint(values::element_store(kind), value, array, index);
                self.stack.truncate(base);
            }
            ArrayLength => {
                let array = self.register(height - 1);
                self.produce(1, Kind::Int, |this, to| this.emit_safepoint(Operation::ArrayLength, to, array, 0));
            }
            MonitorEnter | MonitorExit => {
                let object = self.register(height - 1);
                self.emit_safepoint(
                    if matches!(instruction, MonitorEnter) { Operation::Lock } else { Operation::Unlock },
                    0,
                    object,
                    0,
                );
                self.stack.pop();
            }
            _ => self.link(instruction),
        }
    }

    /// Translates a bytecode that refers to something that the runtime must resolve first.
    fn link(&mut self, instruction: &Instruction) {
        use Instruction::*;
        let (popped, result) = instruction.stack_effect(self.source.pool).expect("the flow analysis has passed it");
        let base = self.stack.len() - popped;
        let operand = match instruction {
            Invoke(..) | NewMultiArray(..) => {
                self.settle(base..self.stack.len());
                self.home(base)
            }
            _ if popped == 0 => 0,
            _ => self.register(base),
        };
        match instruction {
            PutStatic(_) | PutField(_) => {
                let value = if matches!(instruction, PutField(_)) { self.register(base + 1) } else { operand };
                self.emit_safepoint(Operation::Link, value, operand, 0);
                self.stack.truncate(base);
            }
            // The object stays where it is, unless the cast can double as the store that follows.
            CheckCast(_) if self.following_store().is_none() => {
                self.emit_safepoint(Operation::Link, operand, operand, 0);
            }
            _ => self.produce(popped, result, |this, to| this.emit_safepoint(Operation::Link, to, operand, 0)),
        }
    }

    fn list_catches(&mut self, starts: &[usize]) {
        for (index, block) in self.flow.blocks.iter().enumerate() {
            self.out.catches.extend(block.handlers.iter().map(|&(catch_type, handler)| Catch {
                start: starts[index] as u32,
                end: starts[index + 1] as u32,
                handler: starts[handler] as u32,
                catch_type,
                handler_pc: self.flow.blocks[handler].start,
            }));
        }
    }
}

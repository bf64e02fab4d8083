//! Writes a program, and does value numbering, loop-invariant code motion and constant folding on the way.
//!
//! Code is written into nested *scopes*: loops, and stretches that may be skipped. A scope joins its parent when it is
//! closed, so whatever is added to the parent meanwhile comes before it. A pure operation goes before the outermost loop
//! that defines none of its operands, and is reused for as long as the scope that it went to is open:
//!
//! ```text
//! the calls                       the program
//! open(a loop)                           v1 = Splat n
//! v1 = Splat n                    again: v2 = load
//! v2 = load               =>             v3 = Add v2, v1
//! v3 = Add v2, v1                        v4 = Mul v3, v1
//! v4 = Mul v3, Splat n
//! ```
//!
//! So the translation can ask for a constant or a splat wherever it needs one. [`Writer::jump_early_if`] treats a check
//! in the same way, which is how the tests for dependences get out of loops.
//!
//! # What the caller has to keep true
//!
//! - The operands of a pure operation never change. So a variable that does is only ever [read](Writer::read) into a
//!   new value.
//! - A pure operation cannot fault, since it may run where the loop would not have. A load of the heap is
//!   [`Writer::fixed`].
//! - Code that may be skipped or repeated has a scope of its own. The writer does not follow jumps, so it would
//!   otherwise reuse a value that has not been computed.

use brolga_classfile::Kind;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Address, Class, Inst, Label, Op, Program, Stage, Storage, Var, tidying};
use crate::ir::{Binary, Comparison, evaluate};
use crate::vector::Target;
use brolga_runtime::barriers;

/// A comparison of scalars, and the outcome in question.
#[derive(Clone, Copy)]
pub struct Condition {
    pub comparison: Comparison,
    pub kind: Kind,
    pub operands: [Var; 2],
    pub expected: bool,
}

impl Condition {
    pub fn new(comparison: Comparison, kind: Kind, left: Var, right: Var) -> Condition {
        Condition { comparison, kind, operands: [left, right], expected: true }
    }

    /// Of two `long`s.
    pub fn less(left: Var, right: Var) -> Condition {
        Condition::new(Comparison::Lt, Kind::Long, left, right)
    }
}

impl std::ops::Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        Condition { expected: !self.expected, ..self }
    }
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Var,
    pub index: Var,
    pub address: Address,
}

impl Place {
    pub fn plus(self, bytes: usize) -> Place {
        Place { address: Address { offset: self.address.offset + bytes as i32, ..self.address }, ..self }
    }
}

type Key = (Op, SmallVec<[Var; 4]>);

struct Scope {
    id: usize,
    is_loop: bool,
    stage: Stage,
    frequency: f32,
    code: Vec<Inst>,
    /// What it has added to the numbered values.
    keys: Vec<Key>,
}

pub struct Writer {
    program: Program,
    /// The open scopes, outermost first.
    scopes: Vec<Scope>,
    /// By scope: how many of those around it are still open, itself included.
    depths: Vec<usize>,
    /// By variable: the scope that defines it.
    homes: Vec<usize>,
    numbered: HashMap<Key, Option<Var>>,
    constants: HashMap<i64, Var>,
    /// The scalars that are another plus a constant.
    sums: HashMap<(Var, Kind), (Var, i64)>,
    scratch: Var,
}

impl Writer {
    pub fn new(target: Target) -> Writer {
        let (code, variables, pool) = (Vec::new(), vec![Storage::Scratch], Vec::new());
        let mut writer = Writer {
            program: Program { target, code, variables, pool, label_count: 0, scratch_bytes: 0 },
            scopes: Vec::new(),
            depths: Vec::new(),
            homes: vec![0],
            numbered: HashMap::new(),
            constants: HashMap::new(),
            sums: HashMap::new(),
            scratch: Var(0),
        };
        writer.open(false, Stage::Call, 1.0);
        writer
    }

    pub fn finish(mut self) -> Program {
        self.program.code = self.scopes.swap_remove(0).code;
        tidying::tidy(&mut self.program);
        self.program
    }

    /// For each variable, whether one of `roots`, or a jump or a store that has been written so far, depends on it.
    pub fn needed_by_effects(&self, roots: &[Var]) -> Vec<bool> {
        tidying::needed(self.homes.len(), &Vec::from_iter(self.scopes.iter().flat_map(|scope| &scope.code)), roots)
    }

    fn scope(&self) -> &Scope {
        self.scopes.last().expect("the outermost scope stays open")
    }

    pub fn open(&mut self, is_loop: bool, stage: Stage, frequency: f32) {
        self.scopes.push(Scope {
            id: self.depths.len(),
            is_loop,
            stage,
            frequency,
            code: Vec::new(),
            keys: Vec::new(),
        });
        self.depths.push(self.scopes.len());
    }

    /// Opens a scope that runs so many times for each time that the current one does.
    pub fn open_within(&mut self, is_loop: bool, times: f32) {
        self.open(is_loop, self.scope().stage, self.scope().frequency * times);
    }

    pub fn close(&mut self) {
        let scope = self.scopes.pop().expect("a scope is open");
        for key in &scope.keys {
            self.numbered.remove(key);
        }
        // What it has defined now counts as its parent's. So does what those within it have, which have higher numbers.
        self.depths[scope.id..].fill(self.scopes.len());
        self.scopes.last_mut().expect("the outermost scope stays open").code.extend(scope.code);
    }

    fn new_variable(&mut self, storage: Storage, level: usize) -> Var {
        self.program.variables.push(storage);
        self.homes.push(self.scopes[level].id);
        Var(self.homes.len() as u32 - 1)
    }

    fn level(&self, var: Var) -> usize {
        self.depths[self.homes[var.index()]] - 1
    }

    /// Whether it is computed before all loops.
    pub fn is_invariant(&self, var: Var) -> bool {
        self.level(var) == 0
    }

    /// Whether the first is defined outside the scope of the second.
    pub fn is_older(&self, var: Var, other: Var) -> bool {
        self.level(var) < self.level(other)
    }

    fn push(&mut self, level: usize, op: Op, result: Option<Var>, args: &[Var]) {
        let Scope { stage, frequency, ref mut code, .. } = self.scopes[level];
        code.push(Inst { op, result, args: args.into(), stage, frequency });
    }

    /// An instruction that has no result.
    pub fn effect(&mut self, op: Op, args: &[Var]) {
        self.push(self.scopes.len() - 1, op, None, args);
    }

    fn define(&mut self, level: usize, op: Op, args: &[Var], class: Class) -> Var {
        let result = self.new_variable(Storage::Register(class), level);
        self.push(level, op, Some(result), args);
        result
    }

    /// An instruction that stays where it is, as a load must.
    pub fn fixed(&mut self, op: Op, args: &[Var], class: Class) -> Var {
        self.define(self.scopes.len() - 1, op, args, class)
    }

    /// The scope just outside the outermost loop that defines none of the operands, or else the current one.
    fn level_for(&self, args: &[Var]) -> usize {
        let lowest = args.iter().map(|&arg| self.level(arg)).max().unwrap_or(0);
        (lowest + 1..self.scopes.len()).find(|&level| self.scopes[level].is_loop).unwrap_or(self.scopes.len()) - 1
    }

    fn numbered(&mut self, op: Op, args: &[Var], class: Option<Class>) -> Option<Var> {
        let key = (op, SmallVec::from_slice(args));
        if let Some(&earlier) = self.numbered.get(&key) {
            return earlier;
        }
        let level = self.level_for(args);
        let result = class.map(|class| self.new_variable(Storage::Register(class), level));
        self.push(level, op, result, args);
        self.scopes[level].keys.push(key.clone());
        self.numbered.insert(key, result);
        result
    }

    /// An instruction whose result depends on its operands alone, and that is safe wherever they are defined.
    pub fn pure(&mut self, op: Op, args: &[Var], class: Class) -> Var {
        self.numbered(op, args, Some(class)).expect("it has a result")
    }

    pub fn vector(&mut self, op: Op, args: &[Var]) -> Var {
        self.pure(op, args, Class::Vector)
    }

    /// A new variable, which may be assigned again.
    pub fn variable(&mut self, initial: Var) -> Var {
        self.fixed(Op::Move, &[initial], self.program.class(initial))
    }

    pub fn read(&mut self, variable: Var) -> Var {
        self.variable(variable)
    }

    pub fn assign(&mut self, variable: Var, value: Var) {
        self.push(self.scopes.len() - 1, Op::Move, Some(variable), &[value]);
    }

    pub fn new_label(&mut self) -> Label {
        self.program.label_count += 1;
        Label(self.program.label_count as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.effect(Op::Label(label), &[]);
    }

    pub fn jump(&mut self, label: Label) {
        self.effect(Op::Jump(label), &[]);
    }

    /// Whether the condition holds, if that is known.
    pub fn outcome(&self, Condition { comparison, kind, operands: [a, b], expected }: Condition) -> Option<bool> {
        let wrapped = |var| self.as_constant(var).map(|it| if kind == Kind::Int { i64::from(it as i32) } else { it });
        // A value compares with itself as any constant does.
        let (a, b) = if a == b { (0, 0) } else { (wrapped(a)?, wrapped(b)?) };
        let holds = match comparison {
            Comparison::Eq => a == b,
            Comparison::Below => (a as u64) < b as u64,
            _ => a < b,
        };
        Some(holds == expected)
    }

    pub fn jump_if(&mut self, condition: Condition, label: Label) {
        self.effect(Op::Branch(condition.comparison, condition.kind, condition.expected, label), &condition.operands);
    }

    /// The same, as early as the operands allow, and only once.
    pub fn jump_early_if(&mut self, condition: Condition, label: Label) {
        let op = Op::Branch(condition.comparison, condition.kind, condition.expected, label);
        self.numbered(op, &condition.operands, None);
    }

    pub fn constant(&mut self, value: i64) -> Var {
        if let Some(&var) = self.constants.get(&value) {
            return var;
        }
        let var = self.new_variable(Storage::Constant(value), 0);
        self.constants.insert(value, var);
        var
    }

    pub fn as_constant(&self, var: Var) -> Option<i64> {
        self.program.constant(var)
    }

    /// The pool's entry for a vector of these bytes, or of 8 bytes over and over.
    pub fn pooled(&mut self, bytes: Vec<u8>) -> usize {
        let pool = &mut self.program.pool;
        if let Some(entry) = pool.iter().position(|other| *other == bytes) {
            return entry;
        }
        pool.push(bytes);
        pool.len() - 1
    }

    /// Memory that nothing else uses, aligned for vectors.
    pub fn scratch(&mut self, bytes: usize) -> Place {
        let offset = self.program.scratch_bytes;
        self.program.scratch_bytes += bytes.next_multiple_of(self.program.target.bytes());
        self.at(self.scratch, offset)
    }

    /// An address from which 8 bytes of no meaning can be read.
    pub fn readable(&self) -> Var {
        self.scratch
    }

    pub fn at(&mut self, base: Var, offset: usize) -> Place {
        Place { base, index: self.constant(0), address: Address { scale: 1, offset: offset as i32 } }
    }

    /// A scalar as another, and a constant that is added to that.
    fn as_sum(&mut self, var: Var, kind: Kind) -> (Var, i64) {
        match self.as_constant(var) {
            Some(value) => (self.constant(0), value),
            None => self.sums.get(&(var, kind)).copied().unwrap_or((var, 0)),
        }
    }

    /// Constants move to the outside of a sum, so that the dependence distance between `a[i + k]` and `a[i + k + 1]`
    /// folds to a constant.
    pub fn binary(&mut self, op: Binary, kind: Kind, a: Var, b: Var) -> Var {
        let wrap = |value: i64| if kind == Kind::Int { i64::from(value as i32) } else { value };
        let [left, right] = [a, b].map(|var| self.as_constant(var).map(wrap));
        if let Some(value) = left.zip(right).and_then(|(left, right)| evaluate(op, kind, left, right)) {
            return self.constant(wrap(value));
        }
        let [(a_base, a_part), (b_base, b_part)] = [a, b].map(|var| self.as_sum(var, kind));
        let (base, part) = match (op, left, right) {
            (Binary::Add | Binary::Sub | Binary::Shl, _, Some(0)) | (Binary::Mul, _, Some(1)) => return a,
            (Binary::Mul, _, Some(0)) => return b,
            (Binary::Add | Binary::Mul, Some(_), _) => return self.binary(op, kind, b, a),
            (Binary::Min, ..) => return self.choose(Condition::new(Comparison::Lt, kind, a, b), a, b),
            (Binary::Max, ..) => return self.choose(Condition::new(Comparison::Lt, kind, a, b), b, a),
            (Binary::Sub, ..) if a_base == b_base => return self.constant(wrap(a_part.wrapping_sub(b_part))),
            (Binary::Add, _, Some(_)) => (a_base, a_part.wrapping_add(b_part)),
            (Binary::Sub, _, Some(_)) => (a_base, a_part.wrapping_sub(b_part)),
            (Binary::Add, ..) if a_part != 0 || b_part != 0 => {
                (self.binary(op, kind, a_base, b_base), a_part.wrapping_add(b_part))
            }
            (Binary::Mul, _, Some(factor)) if a_part != 0 => {
                (self.binary(op, kind, a_base, b), a_part.wrapping_mul(factor))
            }
            _ => return self.pure(Op::Binary(op, kind), &[a, b], Class::Scalar),
        };
        if wrap(part) == 0 {
            return base;
        }
        let constant = self.constant(wrap(part));
        let sum = self.pure(Op::Binary(Binary::Add, kind), &[base, constant], Class::Scalar);
        self.sums.insert((sum, kind), (base, wrap(part)));
        sum
    }

    pub fn binary_with(&mut self, op: Binary, kind: Kind, a: Var, b: i64) -> Var {
        let b = self.constant(b);
        self.binary(op, kind, a, b)
    }

    pub fn extend(&mut self, int: Var) -> Var {
        match self.as_constant(int) {
            Some(value) => self.constant((value as i32).into()),
            None => self.pure(Op::Extend, &[int], Class::Scalar),
        }
    }

    pub fn choose(&mut self, condition: Condition, holds: Var, fails: Var) -> Var {
        if let Some(outcome) = self.outcome(condition) {
            return if outcome { holds } else { fails };
        }
        let [a, b] = condition.operands;
        let args = if condition.expected { [a, b, holds, fails] } else { [a, b, fails, holds] };
        self.pure(Op::Choose(condition.comparison, condition.kind), &args, Class::Scalar)
    }

    pub fn load(&mut self, kind: Kind, place: Place) -> Var {
        self.fixed(Op::Load(kind, place.address), &[place.base, place.index], Class::Scalar)
    }

    pub fn store(&mut self, kind: Kind, place: Place, value: Var) {
        self.effect(Op::Store(kind, place.address), &[place.base, place.index, value]);
    }
}

impl barriers::Machine for Writer {
    type Word = Var;

    fn shift_left(&mut self, word: Var, bits: u32) -> Var {
        self.binary_with(Binary::Shl, Kind::Long, word, bits.into())
    }

    fn shift_right(&mut self, word: Var, bits: u32) -> Var {
        self.binary_with(Binary::Ushr, Kind::Long, word, bits.into())
    }
}

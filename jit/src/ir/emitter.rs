//! Places nodes in a block, folding them and numbering their values on the way. The builder and the simplifier share it, so
//! a rule that is written once serves both.
//!
//! # Emitting a node
//!
//! 1. The rules in `fold` may give a simpler value. They may emit other nodes to make it.
//! 2. Otherwise a node that is not pure is placed as it is.
//! 3. A pure node gets a [`Stamp`] from those of its operands. An integer whose range is one value becomes that constant.
//! 4. If an equal node is in a dominating block, that is the result. This is dominator-based value numbering, with a hash table
//!    from the operation, the kind and the operands.
//! 5. Otherwise the node is placed, and entered in the table.
//!
//! # Facts
//!
//! A node's own stamp holds wherever it is used. A *fact* is a narrower stamp that holds from some block on, because of a test.
//! [`Emitter::assume`] records facts for the condition and its operands, and [`Emitter::stamp`] gives what holds here:
//!
//! ```text
//! if (i >= 0) {               i: 0..=MAX
//!     if (i < 10) {           i: 0..=9
//!         j = i & 15;         folds to i
//!         if (j < 20) …       folds to true
//! ```
//!
//! A fact is about one value. A relation such as `i < n` is known only as the outcome of that very comparison, and by what it
//! says of the two ranges.
//!
//! # Dominators
//!
//! Nothing is removed from the tables when a block is left. Each entry has its block, and counts only where that dominates the
//! current one. The builder has no finished graph to analyse, so the emitter grows its own dominator tree: the caller names
//! each block's dominator on entering it. Blocks must therefore be entered after their dominators.

use brolga_classfile::Kind;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Binary, BlockId, Comparison, Constant, Graph, Node, Op, Stamp, Value, Values};
use crate::oracle::Oracle;

/// A condition, which is a value that is 1 or 0, and the outcome in question.
#[derive(Clone, Copy)]
pub struct Test {
    pub condition: Value,
    pub expected: bool,
}

impl Test {
    pub fn is(condition: Value) -> Test {
        Test { condition, expected: true }
    }
}

impl std::ops::Not for Test {
    type Output = Test;

    fn not(self) -> Test {
        Test { expected: !self.expected, ..self }
    }
}

/// Only this many of the latest facts about a value, and of the latest equal nodes, are looked at. That keeps the time
/// for a huge method in proportion.
const HORIZON: usize = 24;

/// A block's place in the dominator tree.
#[derive(Clone, Copy)]
struct Dominators {
    depth: u32,
    immediate: BlockId,
    /// One further up, so that any is reached in a logarithmic number of steps (Myers, 1983).
    distant: BlockId,
}

const ROOT: Dominators = Dominators { depth: 0, immediate: BlockId::ENTRY, distant: BlockId::ENTRY };

pub struct Emitter<'a> {
    pub graph: &'a mut Graph,
    pub oracle: &'a dyn Oracle,
    pub block: BlockId,
    dominators: Vec<Dominators>,
    numbered: HashMap<(Op, Kind, Values), SmallVec<[Value; 2]>>,
    facts: HashMap<Value, SmallVec<[(BlockId, Stamp); 2]>>,
}

fn latest<T>(items: &[T]) -> &[T] {
    &items[items.len().saturating_sub(HORIZON)..]
}

impl<'a> Emitter<'a> {
    pub fn new(graph: &'a mut Graph, oracle: &'a dyn Oracle) -> Self {
        let (numbered, facts) = (HashMap::with_capacity(graph.node_count() / 2), HashMap::new());
        Emitter { graph, oracle, block: BlockId::ENTRY, dominators: vec![ROOT], numbered, facts }
    }

    /// Moves to a block for the first time.
    pub fn enter(&mut self, block: BlockId, dominator: BlockId) {
        self.dominators.resize(self.graph.block_count(), ROOT);
        let parent = self.dominators[dominator.index()];
        let far = self.dominators[parent.distant.index()];
        // Two jumps of equal length above the parent combine into one, as in a skew-binary number.
        let doubles = parent.depth - far.depth == far.depth - self.dominators[far.distant.index()].depth;
        let distant = if doubles { far.distant } else { dominator };
        self.dominators[block.index()] = Dominators { depth: parent.depth + 1, immediate: dominator, distant };
        self.block = block;
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let [of_a, of_b] = [a, b].map(|block| self.dominators[block.index()]);
            if of_a.depth > of_b.depth { a = of_a.immediate } else { b = of_b.immediate }
        }
        a
    }

    fn dominates(&self, dominator: BlockId, mut block: BlockId) -> bool {
        let depth_of = |block: BlockId| self.dominators[block.index()].depth;
        while depth_of(block) > depth_of(dominator) {
            let Dominators { immediate, distant, .. } = self.dominators[block.index()];
            block = if depth_of(distant) >= depth_of(dominator) { distant } else { immediate };
        }
        block == dominator
    }

    /// What is known of a value at the end of a block.
    pub fn stamp_in(&self, block: BlockId, value: Value) -> Stamp {
        // Each fact includes those that held before it.
        let mut facts = self.facts.get(&value).into_iter().flat_map(|facts| latest(facts)).rev();
        let own = self.graph[value].stamp;
        facts.find(|&&(from, _)| self.dominates(from, block)).map_or(own, |&(_, fact)| own.and(fact))
    }

    pub fn stamp(&self, value: Value) -> Stamp {
        self.stamp_in(self.block, value)
    }

    /// Records something that holds from here on.
    pub fn refine(&mut self, value: Value, stamp: Stamp) {
        // What is known already would only push other facts over the horizon.
        let known = self.stamp(value);
        if !self.graph[value].op.is_floating() && known.and(stamp) != known {
            self.facts.entry(value).or_default().push((self.block, known.and(stamp)));
        }
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        let value = self.graph.constant(constant);
        if let (Constant::Object(object), None) = (constant, self.graph[value].stamp.class) {
            self.graph[value].stamp = Stamp::exact(self.oracle.class_of(object));
        }
        value
    }

    /// An existing value that the node would only repeat. Otherwise, this leaves the node in canonical form.
    fn find(&mut self, node: &mut Node) -> Option<Value> {
        if let Some(folded) = self.fold(node) {
            return Some(folded);
        }
        if !node.op.is_pure() {
            return None;
        }
        node.stamp = self.derive_stamp(node);
        let candidates =
            self.numbered.get(&(node.op, node.kind, node.args.clone())).into_iter().flat_map(|equal| latest(equal));
        let earlier = candidates.copied().find(|&value| self.dominates(self.graph[value].block, self.block));
        let stamp = earlier.map_or(node.stamp, |value| self.stamp(value).and(node.stamp));
        match stamp.single_value() {
            Some(value) if matches!(node.kind, Kind::Int | Kind::Long) => {
                fired!("fold/range of one value");
                Some(self.graph.integer(node.kind, value))
            }
            _ => earlier,
        }
    }

    fn place(&mut self, value: Value) -> Value {
        self.graph.place(self.block, value);
        let node = &self.graph[value];
        if node.op.is_pure() {
            self.numbered.entry((node.op, node.kind, node.args.clone())).or_default().push(value);
        }
        value
    }

    pub fn emit_node(&mut self, mut node: Node) -> Value {
        self.find(&mut node).unwrap_or_else(|| {
            let value = self.graph.add(node);
            self.place(value)
        })
    }

    /// Places a node that has been taken out of its block, or returns what replaces it.
    pub fn emit_again(&mut self, value: Value) -> Value {
        let mut node = std::mem::replace(&mut self.graph[value], Node::new(Op::Parameter, &[], Kind::Void));
        let found = self.find(&mut node);
        self.graph[value] = node;
        found.unwrap_or_else(|| self.place(value))
    }

    pub fn emit(&mut self, op: Op, args: &[Value], kind: Kind) -> Value {
        self.emit_node(Node::new(op, args, kind))
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), &[left, right], self.graph[left].kind)
    }

    pub fn convert(&mut self, value: Value, to: Kind) -> Value {
        self.emit(Op::Convert(to), &[value], to.widened())
    }

    /// What a field or a result of that kind keeps of an `int`.
    pub fn narrow(&mut self, value: Value, kind: Kind) -> Value {
        match kind {
            Kind::Boolean => {
                let one = self.graph.int(1);
                self.binary(Binary::And, value, one)
            }
            Kind::Byte | Kind::Char | Kind::Short => self.convert(value, kind),
            _ => value,
        }
    }

    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Test {
        let condition = self.emit(Op::Compare(comparison), &[left, right], Kind::Int);
        self.canonical(Test::is(condition))
    }

    /// Looks through comparisons of a condition with zero.
    pub fn canonical(&self, test: Test) -> Test {
        let is_condition = |value: Value| matches!(self.graph[value].op, Op::Compare(_) | Op::IsSubtype);
        match self.graph.operands(test.condition, Op::Compare(Comparison::Eq)) {
            Some([inner, zero]) if self.graph.as_integer(zero) == Some(0) && is_condition(inner) => {
                fired!("comparison/condition with 0");
                self.canonical(Test { condition: inner, expected: !test.expected })
            }
            _ => test,
        }
    }

    /// For a reference: whether it is null.
    pub fn is_zero(&mut self, value: Value) -> Test {
        let zero = self.graph.integer(self.graph[value].kind, 0);
        self.compare(Comparison::Eq, value, zero)
    }

    /// Whether the test holds here, if that is known.
    pub fn outcome(&self, test: Test) -> Option<bool> {
        self.stamp(test.condition).single_value().map(|value| (value != 0) == test.expected)
    }

    /// Records that the test holds from here on, and what follows for its operands.
    pub fn assume(&mut self, test: Test) {
        let holds = test.expected;
        self.refine(test.condition, Stamp::range(holds.into(), holds.into()));
        let Node { op, ref args, .. } = self.graph[test.condition];
        let &[a, b] = &args[..] else { return };
        if self.graph[a].kind.is_float() {
            return;
        }
        let (left, right) = (self.stamp(a), self.stamp(b));
        let at_least = |min: i64| Stamp::range(min, i64::MAX);
        let at_most = |max: i64| Stamp::range(i64::MIN, max);
        match (op, self.graph.operands::<1>(a, Op::ClassOf), self.graph.as_class(b)) {
            (Op::IsSubtype, Some([object]), class @ Some(_)) if holds => {
                fired!("fact/instance of a class");
                self.refine(object, Stamp::declared(class))
            }
            (Op::Compare(Comparison::Eq), Some([object]), Some(class)) if holds => {
                fired!("fact/exact class");
                self.refine(object, Stamp::exact(class))
            }
            (Op::Compare(Comparison::Eq), ..) if holds => {
                fired!("fact/equal");
                self.refine(a, right)
            }
            (Op::Compare(Comparison::Eq), ..) => match right.single_value() {
                // Two references that are not null can still differ.
                Some(1) if self.graph[a].kind == Kind::Reference => {}
                Some(value) if value == left.min => {
                    fired!("fact/not the least");
                    self.refine(a, at_least(value.saturating_add(1)))
                }
                Some(value) if value == left.max => {
                    fired!("fact/not the greatest");
                    self.refine(a, at_most(value.saturating_sub(1)))
                }
                _ => {}
            },
            (Op::Compare(Comparison::Lt), ..) if holds => {
                fired!("fact/less");
                self.refine(a, at_most(right.max.saturating_sub(1)));
                self.refine(b, at_least(left.min.saturating_add(1)));
            }
            (Op::Compare(Comparison::Lt), ..) => {
                fired!("fact/not less");
                self.refine(a, at_least(right.min));
                self.refine(b, at_most(left.max));
            }
            (Op::Compare(Comparison::Below), ..) if holds && right.min >= 0 => {
                fired!("fact/below");
                self.refine(a, Stamp::range(0, right.max - 1));
                self.refine(b, at_least(left.min.max(0).saturating_add(1)));
            }
            _ => {}
        }
    }

    /// Whether a comparison that has already been made is known to hold here.
    pub(super) fn known_comparison(&self, comparison: Comparison, left: Value, right: Value) -> Option<bool> {
        let candidates =
            self.numbered.get(&(Op::Compare(comparison), Kind::Int, Values::from_slice(&[left, right])))?;
        latest(candidates)
            .iter()
            .filter(|&&value| self.dominates(self.graph[value].block, self.block))
            .find_map(|&value| self.outcome(Test::is(value)))
    }
}

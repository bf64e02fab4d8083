//! The SSA graph: basic blocks with parameters, whose nodes are in execution order.
//!
//! ```text
//! static int get(int[] a, int i) { return a[i]; }         with `a` in v1 and `i` in v0
//!
//! v2 = Eq v1, Null
//! v3 = Guard(false) v2 else get@2[_, _, v1, v0]           exits to bytecode 2, with these slots, if `a` is null
//! v4 = Length v1 after v3
//! v5 = Below v0, v4
//! v6 = Guard(true) v5 else get@2[_, _, v1, v0]
//! v7 = Load Element(Int) v1, v0 after v3, v6              is safe wherever v3 and v6 dominate it
//! ```
//!
//! # Nodes and blocks
//!
//! A [`Graph`] holds all nodes in one vector, and a [`Value`] is an index into it. A node is never freed: to remove one is to
//! take it out of its block's list. There are no lists of uses, so a pass collects its replacements in a [`Substitution`], and
//! applies them in one sweep.
//!
//! A [`Block`] has parameters in place of phi nodes, and each [`Edge`] passes arguments to them. How a block ends is no node,
//! but its [`Control`]. Blocks have frequencies and edges have probabilities, which a pass adjusts when it copies code.
//!
//! Constants, frame states and the removed objects in those are *floating*: they are in no block's list. All other nodes are
//! *placed*. Memory is no value. The order of the nodes is the order of their effects, and [`Op::writes`] says what each may
//! change.
//!
//! # Guards and frame states
//!
//! A check that is expected to hold is a guard, which does not end its block. When it fails, it *exits*: the code
//! deoptimises, and the interpreter takes over from a frame state. That state may be from some way back, as long as nothing
//! with an effect has happened since, so guards share states. An access has edges to the checks that make it safe: see
//! [`guards`].
//!
//! # The files
//!
//! | File | Has |
//! |---|---|
//! | `op` | The operations, and what each may do |
//! | `stamp` | What is known of a value: its range, or its class and nullness |
//! | `cfg` | Block order, dominators and loops |
//! | `emitter`, `fold` | Folding and value numbering, as nodes are placed |
//! | `rewrite` | Replacing values, copying nodes and restoring SSA form |
//! | `guards` | The edges from accesses to their checks |
//! | `liveness` | What lives across safepoints, and its stack slots |
//! | `polls` | The rule that every cycle polls or is brief |
//! | `check` | The checker of all these invariants |
//! | `print` | The graph as text |

mod cfg;
pub mod check;
mod emitter;
mod fold;
pub mod guards;
mod liveness;
mod op;
mod polls;
mod print;
mod rewrite;
mod stamp;

use std::ops::{Index, IndexMut};

use brolga_classfile::Kind;
use brolga_runtime::execution::sharing::plan::Plan;
use brolga_runtime::method_area::code_cache::{Reason, Scope};
use brolga_runtime::observer::Obstacle;
pub use brolga_runtime::observer::{Decision, Vectorization};
pub use cfg::{Cfg, Loop};
pub use emitter::{Emitter, Test};
pub use fold::evaluate;
pub use guards::Guards;
use hashbrown::HashMap;
pub use liveness::Liveness;
pub use op::*;
pub use polls::MAX_WORK;
pub use rewrite::{Substitution, Variables};
use smallvec::SmallVec;
pub use stamp::Stamp;

/// A node, and the value that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);

impl Value {
    pub const DEAD: Value = Value(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exit {
    pub state: Value,
    pub reason: Reason,
}

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub args: Values,
    /// One of the operand stack's kinds, or `Void`.
    pub kind: Kind,
    /// What holds of the value wherever it is used.
    pub stamp: Stamp,
    pub block: BlockId,
    /// Where a stack trace puts it: an index into [`Graph::scopes`].
    pub scope: u32,
    pub exit: Option<Exit>,
    /// For an operation that [needs some](Op::needs_guards). Without them, it must stay where it is.
    pub guards: Option<Box<Guards>>,
    /// For the checker: the node that this one is a copy of, or else itself.
    pub origin: Value,
}

impl Node {
    pub fn new(op: Op, args: &[Value], kind: Kind) -> Node {
        Node {
            op,
            args: args.into(),
            kind,
            stamp: Stamp::of(kind),
            block: BlockId::ENTRY,
            scope: 0,
            exit: None,
            guards: None,
            origin: Value::DEAD,
        }
    }

    /// The operands, and the state of the exit.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        self.args.iter().copied().chain(self.exit.map(|exit| exit.state))
    }
}

#[derive(Clone)]
pub struct Edge {
    pub target: BlockId,
    pub args: Values,
    pub probability: f32,
}

impl Edge {
    pub fn new(target: BlockId, args: &[Value], probability: f32) -> Edge {
        Edge { target, args: args.into(), probability }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Control {
    /// The last node is [`Op::Deoptimize`], or the block is still being built.
    #[default]
    None,
    Jump,
    /// To the first edge if the operand, a condition, is 1.
    Branch,
    /// One edge for each key, then the default.
    Switch(Vec<i32>),
    Return,
    /// Returns with the exception pending.
    Unwind,
}

#[derive(Clone, Default)]
pub struct Block {
    pub params: Values,
    pub nodes: Vec<Value>,
    pub control: Control,
    pub operand: Option<Value>,
    pub edges: SmallVec<[Edge; 2]>,
    /// How often it is expected to run for each call of the method.
    pub frequency: f32,
}

impl Block {
    /// What its end uses.
    pub fn outputs(&self) -> impl Iterator<Item = Value> {
        self.operand.into_iter().chain(self.edges.iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub fn jump(&mut self, target: BlockId, args: &[Value]) {
        (self.control, self.operand) = (Control::Jump, None);
        self.edges = SmallVec::from_iter([Edge::new(target, args, 1.0)]);
    }

    pub fn branch(&mut self, test: Test, holds: Edge, fails: Edge) {
        (self.control, self.operand) = (Control::Branch, Some(test.condition));
        self.edges = if test.expected { [holds, fails] } else { [fails, holds] }.into();
    }
}

/// Machine code that follows the method's own. See [`Leaf::Routine`].
pub struct Routine {
    pub bytes: Vec<u8>,
    /// The position of the loop that it runs.
    pub scope: u32,
    /// It does best with a multiple of so many iterations.
    pub granule: usize,
    pub listing: String,
}

/// A loop as a function of its own, whose code follows the method's too. See [`Leaf::Share`].
pub struct Task {
    pub graph: Graph,
    /// A copy that only makes the checks.
    pub rehearsal: Option<Graph>,
    pub plan: Plan,
    /// The position of the loop.
    pub scope: u32,
}

pub struct Graph {
    nodes: Vec<Node>,
    /// Some may be unreachable. The entry's parameters are the code's arguments.
    blocks: Vec<Block>,
    pub scopes: Vec<Scope>,
    pub decisions: Vec<Decision>,
    pub vectorizations: Vec<Vectorization>,
    pub routines: Vec<Routine>,
    /// The numbers of lanes that vectors of the Vector API have had.
    pub lane_counts: Vec<usize>,
    /// The positions of the loops that do several iterations in one pass of their inner loop.
    pub jammed: Vec<u32>,
    /// The positions of the rotated loops whose tests have had a guard on something that changes.
    pub guarded_tests: Vec<u32>,
    /// The calls that run far less often than the code around them, sorted. They are found after the last pass.
    pub rare_calls: Vec<Value>,
    pub tasks: Vec<Task>,
    /// For each loop that has been considered, by its position: whether it has a task, or why not.
    pub sharings: Vec<(u32, Result<(), Obstacle>)>,
    /// Whether it is a task's. Its parameters are then the addresses of a thread's requests and of its arguments. It has
    /// no exits, and gives up at a poll that finds a request.
    pub is_task: bool,
    /// Whether routines are wanted as text too.
    pub lists_routines: bool,
    /// The widest vectors that are wanted.
    pub vector_bytes: usize,
    /// Whether an observer wants the position of every node and of every guard, and not only of safepoints.
    pub is_observed: bool,
    pub is_second_level: bool,
    /// Whether other threads are likely to run at the same time.
    pub is_parallel: bool,
    /// The most that a loop may do between polls. Only a test makes it less than [`MAX_WORK`].
    pub max_work: u32,
    pub result: Kind,
    constants: HashMap<Constant, Value>,
}

impl Graph {
    pub fn new(result: Kind) -> Graph {
        let mut graph = Graph {
            nodes: Vec::new(),
            blocks: Vec::new(),
            scopes: Vec::new(),
            decisions: Vec::new(),
            vectorizations: Vec::new(),
            routines: Vec::new(),
            lane_counts: Vec::new(),
            jammed: Vec::new(),
            rare_calls: Vec::new(),
            guarded_tests: Vec::new(),
            tasks: Vec::new(),
            sharings: Vec::new(),
            is_task: false,
            lists_routines: false,
            vector_bytes: usize::MAX,
            is_observed: false,
            is_second_level: false,
            is_parallel: false,
            max_work: MAX_WORK,
            result,
            constants: HashMap::new(),
        };
        graph.constant(Constant::Dead);
        graph.add_block(1.0);
        graph
    }

    /// An empty graph for a task of this one.
    pub fn for_task(&self) -> Graph {
        let &Graph { lists_routines, vector_bytes, is_observed, max_work, .. } = self;
        let (scopes, guarded_tests) = (self.scopes.clone(), self.guarded_tests.clone());
        Graph {
            scopes,
            guarded_tests,
            is_task: true,
            lists_routines,
            vector_bytes,
            is_observed,
            max_work,
            ..Graph::new(Kind::Int)
        }
    }

    pub fn is_rare_call(&self, node: Value) -> bool {
        self[node].op.overwrites_registers() && self.rare_calls.binary_search(&node).is_ok()
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Gives a scope to the nodes that have been added since there were `count`, and have none.
    pub fn locate_since(&mut self, count: usize, scope: u32) {
        for node in &mut self.nodes[count..] {
            if node.scope == 0 && !node.op.is_safepoint() {
                node.scope = scope;
            }
        }
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Adds a node without placing it in a block.
    pub fn add(&mut self, mut node: Node) -> Value {
        let value = Value(self.nodes.len() as u32);
        if node.origin == Value::DEAD {
            node.origin = value;
        }
        self.nodes.push(node);
        value
    }

    /// From now on, only nodes that are added later count as copies.
    fn reset_origins(&mut self) {
        for (index, node) in (0..).zip(&mut self.nodes) {
            node.origin = Value(index);
        }
    }

    pub fn append(&mut self, block: BlockId, node: Node) -> Value {
        let value = self.add(node);
        self.place(block, value);
        value
    }

    /// Appends an operation that has no exit.
    pub fn push(&mut self, block: BlockId, op: Op, args: &[Value], kind: Kind) -> Value {
        self.append(block, Node::new(op, args, kind))
    }

    /// Appends a comparison, and a guard that exits unless it has that outcome.
    pub fn push_guard(
        &mut self,
        block: BlockId,
        (comparison, expected): (Comparison, bool),
        operands: [Value; 2],
        exit: Exit,
    ) -> Value {
        let condition = self.push(block, Op::Compare(comparison), &operands, Kind::Int);
        self.append(block, Node { exit: Some(exit), ..Node::new(Op::Guard(expected), &[condition], Kind::Void) })
    }

    pub fn place(&mut self, block: BlockId, value: Value) {
        self[value].block = block;
        self[block].nodes.push(value);
    }

    pub fn add_block(&mut self, frequency: f32) -> BlockId {
        self.blocks.push(Block { frequency, ..Block::default() });
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn add_param(&mut self, block: BlockId, kind: Kind) -> Value {
        let param = self.add(Node { block, ..Node::new(Op::Parameter, &[], kind) });
        self[block].params.push(param);
        param
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        if let Some(&value) = self.constants.get(&constant) {
            return value;
        }
        let value = self
            .add(Node { stamp: Stamp::of_constant(constant), ..Node::new(Op::Const(constant), &[], constant.kind()) });
        self.constants.insert(constant, value);
        value
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Constant::Int(value))
    }

    /// An `int` or a `long`, wrapped to fit.
    pub fn integer(&mut self, kind: Kind, value: i64) -> Value {
        self.constant(Constant::from_bits(kind, value as u64))
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        if let Op::Const(constant) = self[value].op { Some(constant) } else { None }
    }

    pub fn as_integer(&self, value: Value) -> Option<i64> {
        match self.as_constant(value)? {
            Constant::Int(value) => Some(value.into()),
            Constant::Long(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_object(&self, value: Value) -> Option<ObjectId> {
        if let Constant::Object(object) = self.as_constant(value)? { Some(object) } else { None }
    }

    pub fn as_class(&self, value: Value) -> Option<&'static brolga_runtime::Class> {
        if let Constant::Class(class) = self.as_constant(value)? { Some(class) } else { None }
    }

    /// The operands of a node, if it is that operation.
    pub fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        if self[value].op == op { self[value].args[..].try_into().ok() } else { None }
    }

    /// The first operand and the second, if the node is that operation with a constant integer.
    pub fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let [operand, constant] = self.operands(value, Op::Binary(op))?;
        Some((operand, self.as_integer(constant)?))
    }

    /// Visits the values that belong to blocks, among `value` and everything in it if it is a state.
    pub fn visit_placed(&self, value: Value, visit: &mut impl FnMut(Value)) {
        match self[value].op.is_floating() {
            true => self[value].args.iter().for_each(|&arg| self.visit_placed(arg, visit)),
            false => visit(value),
        }
    }
}

macro_rules! index {
    ($key:ty => $field:ident: $item:ty) => {
        impl Index<$key> for Graph {
            type Output = $item;

            fn index(&self, key: $key) -> &$item {
                &self.$field[key.index()]
            }
        }

        impl IndexMut<$key> for Graph {
            fn index_mut(&mut self, key: $key) -> &mut $item {
                &mut self.$field[key.index()]
            }
        }
    };
}
index!(Value => nodes: Node);
index!(BlockId => blocks: Block);

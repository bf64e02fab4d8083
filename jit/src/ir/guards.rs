//! The edges from each access to the checks that make it safe, and how they are found.
//!
//! A load needs its object not to be null, to be of the right class, and its index to be in range. A division needs a
//! divisor that is not zero. Such a node has [`Guards`], and is safe wherever they and its operands dominate it. That
//! is all that a pass which moves code has to ask, and the checker asks it again afterwards:
//!
//! ```text
//! v2 = Eq v1, Null
//! v3 = Guard(false) v2
//! v4 = Length v1 after v3
//! v5 = Below v0, v4
//! v6 = Guard(true) v5
//! v7 = Load Element(Int) v1, v0 after v3, v6
//! ```
//!
//! A check is often not there in so many words. The simplifier drops one that follows from others: `a[0]` needs none
//! after `a[1]`, nor `a[i]` under `0 <= i && i < a.length`. Recording the premises of every such step was rejected, since
//! each folding rule would have to get that right. Instead [`attach`] finds the edges from the graph as it stands, on one
//! principle: *what the compiler knows about a value, it has learnt from the value's definition, or from an earlier test
//! of the value or of those that it is computed from.* So an access depends on
//!
//! - each earlier test of its object;
//! - the guard that compares its very index with the array's very length. Without one, on each earlier test of the
//!   index, of what that is computed from, and of the array's length;
//! - for each of those tests, the still earlier tests of its other operands: `k < n` says more if `k > 0` is known.
//!
//! A test is a guard or a branch. One that does not dominate the access counts too, since both arms of an `if` may have
//! made the same check. The access then depends on the branch at which their paths part.
//!
//! [`attach`] walks the blocks in reverse postorder, and lists each test under its *subjects*: the values and the lengths
//! that it can say something about. For a node that needs guards, it follows the rules above with a work list of subjects.
//! The search has a budget. A node that exceeds it gets no edges, and so stays where it is.
//!
//! A pass must not hide what a test is about, as it would by passing an object's class or an array's length through
//! a parameter.

use smallvec::SmallVec;

use super::{Binary, BlockId, Cfg, Comparison, Control, Graph, Location, Loop, Op, Value};

/// The most values, tests and blocks that are looked at for one node. One that needs more gets no edges.
const BUDGET: u32 = 256;
/// A bound may be computed from a length in so many steps, as that of a string of two-byte characters is.
const LENGTH_DEPTH: u32 = 3;

/// What a node has to stay behind, beside its operands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guards {
    /// Each is an [`Op::Guard`].
    pub checks: SmallVec<[Value; 4]>,
    /// A block that has to have ended. Any others dominate this one, so it stands for them, and for their guards.
    pub branch: Option<BlockId>,
}

impl Guards {
    pub fn are_outside(&self, graph: &Graph, found: &Loop) -> bool {
        self.checks.iter().all(|&check| found.is_invariant(graph, check))
            && self.branch.is_none_or(|block| !found.contains(block))
    }
}

impl Op {
    /// Whether it may fail, or read what is not there, unless something has been checked.
    pub fn needs_guards(self) -> bool {
        matches!(self, Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::IdentityHash)
            || self.is_pure() && !self.is_speculable()
    }
}

impl Graph {
    /// Makes each node in the blocks that depends on the check `old` depend on the checks `new`, which imply it.
    pub fn replace_check(&mut self, blocks: &[BlockId], old: Value, new: &[Value]) {
        self.edit_guards(blocks, |guards| {
            if let Some(position) = guards.checks.iter().position(|&check| check == old) {
                guards.checks.remove(position);
                guards.checks.extend_from_slice(new);
            }
        });
    }

    /// Lets `edit` change the guards of each node in the blocks.
    pub fn edit_guards(&mut self, blocks: &[BlockId], mut edit: impl FnMut(&mut Guards)) {
        for &block in blocks {
            for &node in &self.blocks[block.index()].nodes {
                if let Some(guards) = &mut self.nodes[node.index()].guards {
                    edit(guards);
                }
            }
        }
    }
}

/// Gives each node that needs guards those that it has now.
pub fn attach(graph: &mut Graph, cfg: &Cfg) {
    let mut tests = Tests { uses: Vec::new(), latest: vec![[None; 2]; graph.node_count()] };
    for &block in &cfg.order {
        for position in 0..graph[block].nodes.len() {
            let value = graph[block].nodes[position];
            if let Op::Guard(_) = graph[value].op {
                tests.add(graph, Test { condition: graph[value].args[0], guard: Some(value), block });
            } else if graph[value].op.needs_guards() {
                let search = Search { graph, cfg, tests: &tests, block, found: Guards::default(), budget: BUDGET };
                graph[value].guards = search.run(value).ok().map(Box::new);
            }
        }
        if let (Control::Branch | Control::Switch(_), Some(condition)) = (&graph[block].control, graph[block].operand) {
            tests.add(graph, Test { condition, guard: None, block });
        }
    }
}

/// A guard, or the branch at the end of a block.
#[derive(Clone, Copy)]
struct Test {
    condition: Value,
    guard: Option<Value>,
    block: BlockId,
}

/// What a test can tell something about.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Value(Value),
    LengthOf(Value),
}

impl Subject {
    /// A test of constants that has not been folded is about everything: what follows it may be dead code, which is
    /// never safe to run.
    const EVERYTHING: Subject = Subject::Value(Value::DEAD);

    fn place(self) -> (usize, usize) {
        match self {
            Subject::Value(value) => (value.index(), 0),
            Subject::LengthOf(array) => (array.index(), 1),
        }
    }
}

type Subjects = SmallVec<[Subject; 8]>;

fn subjects_of(graph: &Graph, condition: Value) -> Subjects {
    let (node, mut subjects) = (&graph[condition], Subjects::new());
    let is_constant = |value: &Value| graph[*value].op.is_floating();
    if is_constant(&condition) || matches!(node.op, Op::Compare(_)) && node.args.iter().all(is_constant) {
        subjects.push(Subject::EVERYTHING);
    }
    for &operand in node.args.iter().chain([&condition]).filter(|operand| !is_constant(operand)) {
        subjects.push(Subject::Value(operand));
        // The method that a class selects says something of the class too.
        let class = if let Op::Dispatch(_) = graph[operand].op { graph[operand].args[0] } else { operand };
        if let Some([object]) = graph.operands(class, Op::ClassOf) {
            subjects.push(Subject::Value(object));
        }
        add_lengths(graph, operand, LENGTH_DEPTH, &mut subjects);
    }
    subjects
}

/// Whether a test of the value is really one of the values that it is computed from.
pub(super) fn speaks_for_operands(graph: &Graph, value: Value) -> bool {
    let mut lengths = Subjects::new();
    add_lengths(graph, value, LENGTH_DEPTH, &mut lengths);
    !lengths.is_empty() || matches!(graph[value].op, Op::Compare(_) | Op::IsSubtype | Op::ClassOf | Op::Dispatch(_))
}

fn add_lengths(graph: &Graph, bound: Value, depth: u32, subjects: &mut Subjects) {
    match graph[bound].op {
        Op::Length => subjects.push(Subject::LengthOf(graph[bound].args[0])),
        Op::Binary(_) | Op::Convert(_) if depth > 0 => {
            graph[bound].args.iter().for_each(|&arg| add_lengths(graph, arg, depth - 1, subjects));
        }
        _ => {}
    }
}

/// The tests so far, as one linked list for each subject, from the latest back.
struct Tests {
    /// A test, and the place here of the one before it in its list.
    uses: Vec<(Test, Option<u32>)>,
    /// By [`Subject::place`].
    latest: Vec<[Option<u32>; 2]>,
}

impl Tests {
    fn add(&mut self, graph: &Graph, test: Test) {
        for (value, aspect) in subjects_of(graph, test.condition).into_iter().map(Subject::place) {
            let earlier = self.latest[value][aspect].replace(self.uses.len() as u32);
            self.uses.push((test, earlier));
        }
    }

    /// Each with its place in time.
    fn of(&self, subject: Subject) -> impl Iterator<Item = (u32, Test)> {
        let (value, aspect) = subject.place();
        let places = std::iter::successors(self.latest[value][aspect], |&place| self.uses[place as usize].1);
        places.map(|place| (place, self.uses[place as usize].0))
    }
}

struct OverBudget;

/// The search for one node's guards.
struct Search<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    tests: &'a Tests,
    /// The node's.
    block: BlockId,
    found: Guards,
    budget: u32,
}

impl Search<'_> {
    fn spend(&mut self) -> Result<(), OverBudget> {
        self.budget = self.budget.checked_sub(1).ok_or(OverBudget)?;
        Ok(())
    }

    fn run(mut self, value: Value) -> Result<Guards, OverBudget> {
        // Each subject, with the time before which its tests count.
        let mut work: SmallVec<[(Subject, u32); 16]> = SmallVec::new();
        work.extend(self.operands_to_check(value).into_iter().map(|subject| (subject, u32::MAX)));
        let mut next = 0;
        while let Some(&(subject, before)) = work.get(next) {
            next += 1;
            self.spend()?;
            let mut add = |subject: Subject, before: u32| {
                if !work.iter().any(|&(other, until)| other == subject && until >= before) {
                    work.push((subject, before));
                }
            };
            for source in self.sources_of(subject) {
                add(source, before);
            }
            for (time, test) in self.tests.of(subject) {
                self.spend()?;
                // The tests come latest first, and the branch stands for this one and all before it.
                if self.found.branch.is_some_and(|branch| !self.cfg.precedes(branch, test.block)) {
                    break;
                }
                if time < before && self.depend_on(test)? {
                    for other in subjects_of(self.graph, test.condition) {
                        add(other, time);
                    }
                }
            }
        }
        if let Some(branch) = self.found.branch {
            self.found.checks.retain(|check| self.cfg.precedes(branch, self.graph[*check].block));
        }
        self.found.checks.sort_unstable();
        Ok(self.found)
    }

    /// What has to be known for the node to be safe.
    fn operands_to_check(&mut self, value: Value) -> Subjects {
        let (node, mut subjects) = (&self.graph[value], Subjects::from_slice(&[Subject::EVERYTHING]));
        let mut operands = &node.args[..];
        if let Some(access) = node.op.access() {
            operands = &operands[..access.address_operands()];
            if let Location::Element(kind) = access.location {
                match self.range_check(operands[0], operands[1]) {
                    Some(check) if access.kind == kind && access.displacement == 0 => {
                        self.found.checks.push(check);
                        operands = &operands[..1];
                    }
                    _ => subjects.push(Subject::LengthOf(operands[0])),
                }
            }
        } else if let Op::Binary(Binary::Div | Binary::Rem) = node.op {
            operands = if node.kind.is_float() { &[] } else { &operands[1..] };
        }
        subjects.extend(operands.iter().map(|&operand| Subject::Value(operand)));
        subjects
    }

    /// A guard before the node that has the index below the array's length.
    fn range_check(&self, array: Value, index: Value) -> Option<Value> {
        let graph = self.graph;
        let is_range_check = |test: &Test| match graph.operands(test.condition, Op::Compare(Comparison::Below)) {
            Some([left, right]) => left == index && graph.operands(right, Op::Length) == Some([array]),
            None => false,
        };
        // Tests are not listed for constants, and a length has fewer than a counter.
        let tests = self.tests.of(Subject::LengthOf(array)).map(|(_, test)| test).take(BUDGET as usize);
        let checks = tests.filter(|test| is_range_check(test) && self.cfg.dominates(test.block, self.block));
        checks.filter_map(|test| test.guard).find(|&guard| graph[guard].op == Op::Guard(true))
    }

    /// The subjects from which what is known of this one follows.
    fn sources_of(&self, subject: Subject) -> Subjects {
        let (Subject::Value(value) | Subject::LengthOf(value)) = subject;
        let node = &self.graph[value];
        let is_placed = |arg: &&Value| !self.graph[**arg].op.is_floating();
        let values = |args: &[Value]| args.iter().filter(is_placed).map(|&arg| Subject::Value(arg)).collect();
        match (subject, node.op) {
            (Subject::LengthOf(_), Op::Allocate(_)) => values(&node.args),
            (Subject::LengthOf(_), _) => Subjects::new(),
            (_, Op::Length) => Subjects::from_slice(&[Subject::LengthOf(node.args[0])]),
            (_, op) if op.is_pure() => values(&node.args),
            _ => Subjects::new(),
        }
    }

    /// Returns whether the test has become one of the node's checks. What comes before a branch needs no edge.
    fn depend_on(&mut self, test: Test) -> Result<bool, OverBudget> {
        // If the test does not dominate the node, find the block at which their paths part.
        let mut fork = self.block;
        while !self.cfg.dominates(test.block, self.block) && !self.cfg.dominates(fork, test.block) {
            self.spend()?;
            fork = self.cfg.dominator(fork);
        }
        let branch = match test.guard {
            _ if fork != self.block => fork,
            None => test.block,
            Some(guard) => {
                if !self.found.checks.contains(&guard) {
                    self.found.checks.push(guard);
                }
                return Ok(true);
            }
        };
        if self.found.branch.is_none_or(|earlier| self.cfg.precedes(earlier, branch)) {
            self.found.branch = Some(branch);
        }
        Ok(false)
    }
}

//! Recognises a counted loop over arrays that can run several iterations at a time: a map, a reduction, or both. A sum
//! of floating-point numbers is no such reduction, since its order matters.
//!
//! Accesses stay in their order, each for a whole *stride* of iterations. Where arrays overlap so that this would show,
//! the scalar loop has to run instead.

use brolga_classfile::Kind;

use super::counted_loop::{CountedLoop, element_index};
use super::main_loop::simple_loop;
use crate::ir::{Access, Binary, Comparison, Graph, Loop, Op, Reduction, Value};

const MAX_ACCESSES: usize = 9;

pub struct VectorLoop<'a> {
    pub counted: CountedLoop<'a>,
    /// The usual number of iterations.
    pub trips: usize,
    /// The loads and stores, in order. All else in the loop is pure.
    pub accesses: Vec<Value>,
    /// Whether each moves down by one element, rather than up.
    pub descends: bool,
    /// The parameters that are not inductions.
    pub reductions: Vec<Reduction>,
}

pub fn access_of(graph: &Graph, node: Value) -> Access {
    graph[node].op.access().expect("a load or a store")
}

impl<'a> VectorLoop<'a> {
    pub fn of(graph: &mut Graph, found: &'a Loop) -> Option<Self> {
        let (counted, trips) = simple_loop(graph, found)?;
        let does_something =
            |&node: &Value| !graph[node].op.is_pure() && !matches!(graph[node].op, Op::BoundedLoop { .. });
        let growth = |node: Value| {
            let is_plain =
                || found.is_invariant(graph, graph[node].args[0]) && access_of(graph, node).kind != Kind::Reference;
            counted.growth(graph, element_index(graph, node).filter(|_| is_plain())?)
        };
        let accesses = Vec::from_iter(found.nodes(graph).filter(does_something));
        let direction = growth(*accesses.first()?).filter(|growth| growth.abs() == 1)?;
        (accesses.len() <= MAX_ACCESSES && accesses.iter().all(|&node| growth(node) == Some(direction)))
            .then_some(())?;
        let params = graph[found.header].params.clone();
        let reductions = (0..params.len())
            .filter(|&position| counted.induction(params[position]).is_none())
            .map(|position| reduction(graph, &counted, position))
            .collect::<Option<_>>()?;
        Some(VectorLoop { counted, trips, accesses, descends: direction < 0, reductions })
    }

    /// `condition`, unless some access touches what an earlier one, a store being among the two, touches later in a
    /// stride. It is computed in the preheader.
    pub fn unless_overlapping(&self, graph: &mut Graph, stride: usize, mut condition: Value) -> Value {
        let (nodes, never) = (&self.accesses, graph.int(0));
        for pair in (0..nodes.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later])) {
            let pair = pair.map(|number| nodes[number]);
            let [first, second] = pair.map(|node| access_of(graph, node));
            if first.location != second.location || pair.iter().all(|&node| matches!(graph[node].op, Op::Load(_))) {
                continue;
            }
            let arrays = pair.map(|node| graph[node].args[0]);
            let mut overlaps = graph.push(self.counted.preheader, Op::Compare(Comparison::Eq), &arrays, Kind::Int);
            // Indices in different units say nothing about each other.
            if first.kind == second.kind {
                fired!("induction/test for an overlap of vectors");
                let is_near = self.is_just_ahead(graph, pair, stride);
                overlaps = graph.push(self.counted.preheader, Op::Binary(Binary::And), &[overlaps, is_near], Kind::Int);
            }
            condition = graph.push(self.counted.preheader, Op::Select, &[overlaps, never, condition], Kind::Int);
        }
        condition
    }

    /// Whether the second access is ahead of the first, but by less than a stride.
    fn is_just_ahead(&self, graph: &mut Graph, pair: [Value; 2], stride: usize) -> Value {
        let [first, second] = pair.map(|node| self.counted.first_value(graph, graph[node].args[1]));
        let [one, reach] = [1, stride as i32 - 1].map(|number| graph.int(number));
        let mut push = |op, args: [Value; 2]| graph.push(self.counted.preheader, op, &args, Kind::Int);
        let lead = push(Op::Binary(Binary::Sub), if self.descends { [first, second] } else { [second, first] });
        let gap = push(Op::Binary(Binary::Sub), [lead, one]);
        push(Op::Compare(Comparison::Below), [gap, reach])
    }
}

/// How the parameter at this position accumulates, if it does so with one operation and is used for nothing else.
fn reduction(graph: &mut Graph, counted: &CountedLoop, position: usize) -> Option<Reduction> {
    use Binary::*;
    let block = &graph[counted.found.header];
    let (param, carried) = (block.params[position], &block.edges[counted.found.back_edges[0].1].args);
    let (mut value, mut ops) = (param, Vec::new());
    loop {
        let mut users = block
            .nodes
            .iter()
            .flat_map(|&node| graph[node].args.iter().filter(move |&&arg| arg == value).map(move |_| node));
        match (users.next(), users.next(), carried.iter().filter(|&&arg| arg == value).count()) {
            (None, _, 1) if carried[position] == value => break,
            (Some(user), None, 0) if let Op::Binary(op) = graph[user].op => {
                ops.push(if op == Sub && graph[user].args[0] == value { Add } else { op });
                value = user;
            }
            _ => return None,
        }
    }
    let (op, kind) = (*ops.first()?, graph[param].kind);
    let is_exact =
        matches!(op, Min | Max) || matches!(op, Add | And | Or | Xor) && matches!(kind, Kind::Int | Kind::Long);
    (is_exact && ops.iter().all(|&other| other == op)).then_some(())?;
    let initial = graph[counted.preheader].edges[0].args[position];
    let start = if matches!(op, Add | Xor) { graph.integer(kind, 0) } else { initial };
    Some(Reduction { param, next: value, op, initial, start })
}

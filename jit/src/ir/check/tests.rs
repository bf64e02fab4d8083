//! Small graphs that are broken as a faulty pass would break them, and what the checker says.

use brolga_classfile::{Kind, Slot};
use brolga_runtime::execution::Resume;
use brolga_runtime::method_area::code_cache::Reason;

use super::order::Order;
use super::{Liberty, check_alone, states};
use crate::ir::{self, Access, BlockId, Cfg, Comparison, Constant, Edge, Exit, Graph, Node, Op, Test, Value};

const PLAIN: Access =
    Access { location: ir::Location::Element(Kind::Int), kind: Kind::Int, order: ir::Order::Plain, displacement: 0 };
const VOLATILE: Access = Access { order: ir::Order::Volatile, ..PLAIN };

/// An entry with an array and an index, and a loop of one block after it.
struct Example {
    graph: Graph,
    array: Value,
    index: Value,
    body: BlockId,
}

impl Example {
    fn new() -> Example {
        let mut graph = Graph::new(Kind::Void);
        let [array, index] = [Kind::Reference, Kind::Int].map(|kind| graph.add_param(BlockId::ENTRY, kind));
        let body = graph.add_block(1.0);
        graph[BlockId::ENTRY].jump(body, &[]);
        graph[body].jump(body, &[]);
        let mut example = Example { graph, array, index, body };
        let exit = Some(example.exit());
        example.graph.append(body, Node { exit, ..Node::new(Op::LoopEntry, &[], Kind::Void) });
        example
    }

    fn exit(&mut self) -> Exit {
        let state = Node::new(Op::State { scope: 0, how: Resume::Execute }, &[Value::DEAD; 2], Kind::Void);
        Exit { state: self.graph.add(state), reason: Reason::Unexpected }
    }

    fn null_check(&mut self, exit: Exit) -> Value {
        let null = self.graph.constant(Constant::Null);
        self.graph.push_guard(self.body, (Comparison::Eq, false), [self.array, null], exit)
    }

    fn load(&mut self, access: Access) -> Value {
        self.graph.push(self.body, Op::Load(access), &[self.array, self.index], Kind::Int)
    }

    fn store(&mut self, access: Access) -> Value {
        self.graph.push(self.body, Op::Store(access), &[self.array, self.index, self.index], Kind::Void)
    }

    fn remove(&mut self, value: Value) {
        let block = self.graph[value].block;
        self.graph[block].nodes.retain(|&node| node != value);
    }

    fn hoist(&mut self, value: Value) {
        self.remove(value);
        self.graph.place(BlockId::ENTRY, value);
    }

    /// What the checker says once `pass` has changed the graph.
    fn verdict(mut self, liberty: Liberty, pass: impl FnOnce(&mut Example)) -> Result<(), String> {
        let cfg = Cfg::new(&self.graph);
        ir::guards::attach(&mut self.graph, &cfg);
        check_alone(&self.graph, &cfg)?;
        let order = Order::of(&mut self.graph, &cfg);
        pass(&mut self);
        let cfg = Cfg::new(&self.graph);
        check_alone(&self.graph, &cfg)?;
        order.compare(&self.graph, &cfg, liberty)
    }
}

#[track_caller]
fn assert_fault(verdict: Result<(), String>, words: &str) {
    assert!(verdict.as_ref().is_err_and(|fault| fault.contains(words)), "{verdict:?}");
}

#[test]
fn a_load_may_move_only_with_its_guard() {
    let example = || {
        let mut example = Example::new();
        let exit = example.graph[example.graph[example.body].nodes[0]].exit.unwrap();
        let (guard, load) = (example.null_check(exit), example.load(PLAIN));
        (example, guard, load)
    };
    let (alone, _, load) = example();
    assert_fault(alone.verdict(Liberty::None, |it| it.hoist(load)), "is not dominated by its guard");
    let (unguarded, guard, _) = example();
    assert_fault(unguarded.verdict(Liberty::None, |it| it.remove(guard)), "is not dominated by its guard");
    let (together, guard, load) = example();
    let all = [together.graph[guard].args[0], guard, load];
    assert_eq!(together.verdict(Liberty::None, |it| all.into_iter().for_each(|node| it.hoist(node))), Ok(()));
}

#[test]
fn a_load_stays_behind_a_branch_on_its_index() {
    let mut example = Example::new();
    let (header, arm, zero) = (example.body, example.graph.add_block(1.0), example.graph.int(0));
    let is_negative = example.graph.push(header, Op::Compare(Comparison::Lt), &[example.index, zero], Kind::Int);
    example.graph[header].branch(Test::is(is_negative), Edge::new(header, &[], 0.5), Edge::new(arm, &[], 0.5));
    example.graph[arm].jump(header, &[]);
    example.body = arm;
    let load = example.load(PLAIN);
    assert_fault(example.verdict(Liberty::None, |it| it.hoist(load)), "is not dominated by the branch in b1");
}

#[test]
fn a_load_does_not_leave_a_loop_that_acquires() {
    let mut example = Example::new();
    let (load, _) = (example.load(PLAIN), example.load(VOLATILE));
    assert_fault(example.verdict(Liberty::None, |it| it.hoist(load)), "followed the barriers");
    let mut example = Example::new();
    let spin = example.load(VOLATILE);
    assert_fault(example.verdict(Liberty::None, |it| it.hoist(spin)), "followed the barriers");
}

#[test]
fn ordered_accesses_are_neither_swapped_nor_dropped() {
    let example = || {
        let mut example = Example::new();
        let stores = [PLAIN, VOLATILE, PLAIN].map(|access| example.store(access));
        (example, stores)
    };
    let swap = |it: &mut Example| it.graph[it.body].nodes.swap(1, 2);
    assert_fault(example().0.verdict(Liberty::Prunes, swap), "followed the ordered operations");
    let (dropped, [plain, volatile, _]) = example();
    assert_fault(dropped.verdict(Liberty::Prunes, |it| it.remove(volatile)), "Volatile, is gone");
    assert_eq!(example().0.verdict(Liberty::Prunes, |it| it.remove(plain)), Ok(()));
}

#[test]
fn an_exit_neither_repeats_an_effect_nor_skips_one() {
    let example = || {
        let mut example = Example::new();
        let before = example.graph[example.graph[example.body].nodes[0]].exit.unwrap();
        example.store(PLAIN);
        let after = example.exit();
        let guard = example.null_check(after);
        example.store(PLAIN);
        (example, guard, before)
    };
    let (mut stale, guard, before) = example();
    assert_eq!(states::check_resumption(&stale.graph, &Cfg::new(&stale.graph)), Ok(()));
    stale.graph[guard].exit = Some(before);
    assert_fault(states::check_resumption(&stale.graph, &Cfg::new(&stale.graph)), "and its state");

    let repeats = example().0.verdict(Liberty::None, |it| it.graph[guard].exit = Some(before));
    assert_fault(repeats, "followed the effects");
    let hoist = |it: &mut Example| [it.graph[guard].args[0], guard].into_iter().for_each(|node| it.hoist(node));
    assert_fault(example().0.verdict(Liberty::None, hoist), "followed the effects");
}

#[test]
fn a_state_has_each_slot_that_is_read() {
    let Example { graph, array, index, .. } = Example::new();
    let needed = [Slot::Reference, Slot::Unusable, Slot::Int];
    assert_eq!(states::check_slots(&graph, &[array, Value::DEAD, index], &needed), Ok(()));
    assert_fault(states::check_slots(&graph, &[array, index, Value::DEAD], &needed), "without the Int in slot 2");
    assert_fault(states::check_slots(&graph, &[array, index], &needed), "with 2 slots, not 3");
}

#[test]
fn the_interpreters_frame_is_read_first() {
    let late = |it: &mut Example| _ = it.graph.push(it.body, Op::FrameSlot(0), &[it.index], Kind::Reference);
    assert_fault(Example::new().verdict(Liberty::None, late), "after a safepoint");
}

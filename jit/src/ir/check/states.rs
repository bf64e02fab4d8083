//! Frame states hold what the bytecode needs, and the builder has not let one outlive an effect.

use brolga_classfile::{Flow, Slot, Slots};
use brolga_runtime::MethodBody;
use brolga_runtime::execution::Resume;
use brolga_runtime::method_area::code_cache::Scope;
use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};

use crate::ir::{Cfg, Graph, Op, Value};

/// What the interpreter reads of a frame when it goes on from one instruction.
#[derive(Default)]
pub struct Frames {
    flows: HashMap<&'static MethodBody, Flow>,
    /// The slots by body, pc and way of resuming. One that is not read is `Unusable`.
    needed: HashMap<(&'static MethodBody, u16, Resume), Vec<Slot>>,
    /// A state never changes, so it is checked once.
    checked: HashSet<Value>,
}

impl Frames {
    pub fn check(&mut self, graph: &Graph, cfg: &Cfg) -> Result<(), String> {
        for &value in cfg.order.iter().flat_map(|&block| &graph[block].nodes) {
            if let Some(exit) = graph[value].exit {
                self.check_state(graph, exit.state, false).map_err(|fault| format!("{value} has a state {fault}"))?;
            }
        }
        Ok(())
    }

    fn check_state(&mut self, graph: &Graph, state: Value, is_caller: bool) -> Result<(), String> {
        if !self.checked.insert(state) {
            return Ok(());
        }
        let (Op::State { scope, how }, &[caller_state, monitor, ref slots @ ..]) =
            (graph[state].op, &graph[state].args[..])
        else {
            return Err("that is none".into());
        };
        let Scope { body, pc, caller } = graph.scopes[scope as usize];
        let method = body.method();
        match (graph[caller_state].op, caller) {
            (Op::State { scope, .. }, Some(caller)) if scope == caller => {
                self.check_state(graph, caller_state, true)?
            }
            (_, None) if caller_state == Value::DEAD => {}
            _ => return Err(format!("in {method} with the wrong caller")),
        }
        if (monitor != Value::DEAD) != (method.is_synchronized() && how != Resume::Restart) {
            return Err(format!("in {method} with the wrong monitor"));
        }
        let mut needed = self.needed(body, pc, how);
        // A caller has popped its arguments.
        if is_caller && slots.len() >= usize::from(body.code().max_locals) {
            needed = &needed[..slots.len().min(needed.len())];
        }
        check_slots(graph, slots, needed).map_err(|fault| format!("in {method} at {pc} {fault}"))
    }

    fn needed(&mut self, body: &'static MethodBody, pc: u16, how: Resume) -> &[Slot] {
        let (method, code, pool) = (body.method(), body.code(), body.pool().symbolic);
        let flow = self.flows.entry(body).or_insert_with(|| {
            Flow::new(pool, code, method.descriptor, method.is_static()).expect("it has been parsed")
        });
        self.needed.entry((body, pc, how)).or_insert_with(|| {
            let (index, locals) = (flow.block_at(pc), usize::from(code.max_locals));
            if how == Resume::Restart {
                let arguments = Slots::on_entry(code, method.descriptor, method.is_static());
                return arguments.expect("it has been parsed").0[..method.argument_slots.into()].to_vec();
            }
            let mut frame = Slots(flow.blocks[index].entry.clone());
            for (_, instruction) in code.instructions_in(flow.blocks[index].start, pc) {
                frame.advance(pool, &code, &instruction).expect("it has been parsed");
            }
            let mut live = FixedBitSet::new();
            if how == Resume::Throw {
                frame.0.truncate(locals);
                for &(_, handler) in &flow.blocks[index].handlers {
                    live.union_with(&flow.blocks[handler].live_in);
                }
            } else {
                live = flow.live_locals(code, index, pc);
            }
            for local in (0..locals).filter(|&local| !live.contains(local)) {
                frame.0[local] = Slot::Unusable;
            }
            frame.0
        })
    }
}

/// Each slot that is needed has a value of its kind, and each removed object has all its parts.
pub fn check_slots(graph: &Graph, values: &[Value], needed: &[Slot]) -> Result<(), String> {
    if values.len() != needed.len() {
        return Err(format!("with {} slots, not {}", values.len(), needed.len()));
    }
    for (index, (&value, &slot)) in values.iter().zip(needed).enumerate() {
        let node = &graph[value];
        if slot != Slot::Unusable && slot != node.kind.into() {
            return Err(format!("without the {slot:?} in slot {index}"));
        }
        if let Op::Virtual { class, is_box, .. } = node.op {
            let length = node.args.len() - usize::from(is_box);
            let parts = Vec::from_iter(class.parts(length).into_iter().map(|(_, kind)| Slot::from(kind)));
            check_slots(graph, &node.args[..length], &parts).map_err(|fault| format!("with a {class} {fault}"))?;
        }
    }
    Ok(())
}

/// In a graph from the builder, no path from where a state was taken to an exit that has it passes an effect, which
/// the interpreter would repeat.
///
/// The builder numbers nodes as it parses, so along a path that takes no back edge, those after a state have higher
/// numbers than it. Each loop starts with a state of its own. So this walks back from each exit until the numbers are
/// lower than its state's.
pub fn check_resumption(graph: &Graph, cfg: &Cfg) -> Result<(), String> {
    for &home in &cfg.order {
        for (position, &value) in graph[home].nodes.iter().enumerate() {
            let Some(exit) = graph[value].exit else { continue };
            let (mut work, mut seen) = (vec![(home, position)], HashSet::new());
            while let Some((block, end)) = work.pop() {
                let nodes = &graph[block].nodes[..end];
                let since = nodes.iter().rev().take_while(|&&node| node > exit.state);
                if let Some(effect) = since.clone().find(|&&node| is_repeated(graph, node, value, exit.state)) {
                    return Err(format!("{effect} lies between {value} and its state"));
                }
                // A loop's first node is younger than its state.
                let first = graph[block].nodes.first().map(|&first| &graph[first]);
                let own_state = first.filter(|first| first.op == Op::LoopEntry).and_then(|entry| entry.exit);
                if since.count() < nodes.len() || own_state.is_some_and(|own| own.state == exit.state) {
                    continue;
                }
                for &(source, _) in cfg.predecessors(block) {
                    if seen.insert(source) {
                        work.push((source, graph[source].nodes.len()));
                    }
                }
            }
        }
    }
    Ok(())
}

/// Whether it would show that the interpreter does `node` again, if `exiting` leaves with `state`.
fn is_repeated(graph: &Graph, node: Value, exiting: Value, state: Value) -> bool {
    let is_tested = |&condition: &Value| condition == node || graph[condition].args.contains(&node);
    match graph[node].op {
        // The interpreter allocates such an object anew.
        Op::Store(_) if matches!(graph[graph[node].args[0]].op, Op::Allocate(_)) => graph[node].args[0] < state,
        // A function that declines has done nothing.
        Op::Leaf(_) if graph[exiting].args.iter().any(is_tested) => false,
        op => op.has_effect(),
    }
}

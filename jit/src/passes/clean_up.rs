//! Removes what other passes leave behind, so that they need not. It runs after each pass that reports a change.
//!
//! 1. **Redundant parameters.** One that only ever gets one value, or itself, is replaced by that value. That can make
//!    others redundant, so the step repeats until none is.
//! 2. **Dead code**, by mark and sweep. The roots are the operands of blocks' ends, and the nodes that are not
//!    [removable](Op::is_removable). A node marks its operands and its frame state, and a parameter marks its arguments.
//!    So a variable that only feeds itself round a loop goes too.
//! 3. **Jumps.** A block that is reached only by a jump is joined to the block that jumps. An edge to a block that has no
//!    parameters and only jumps on is sent straight to where that leads.
//! 4. **Guards.** [`guards::attach`] gives each access edges to the guards that it now has.
//!
//! ```text
//! b1: v2 = Add v0, v1;  Jump b2(v2)
//! b2(v3): v4 = Mul v3, v3;  Return v3       =>      b1: v2 = Add v0, v1;  Return v2
//! ```
//!
//! Afterwards a block with one predecessor has no parameters, and follows a branch or a switch. Step 3 may remove empty
//! preheaders too, which is why each loop pass starts with [`Graph::normalize_loops`]. Unreachable blocks stay in the
//! graph, where [`Cfg`] does not see them.

use brolga_classfile::Kind;

use crate::ir::{BlockId, Cfg, Control, Edge, Graph, Op, Substitution, Value, guards};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    remove_redundant_params(graph, &cfg);
    remove_unused(graph, &cfg, |_| false);
    join_blocks(graph, &cfg);
    guards::attach(graph, &Cfg::new(graph));
}

/// Removes the checkpoints that `allocation_sinking` uses, and whatever only their states kept alive.
pub fn drop_checkpoints(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    if cfg.order.iter().flat_map(|&block| &graph[block].nodes).any(|&node| graph[node].op == Op::Checkpoint) {
        remove_unused(graph, &cfg, |op| op == Op::Checkpoint);
        run(graph);
    }
}

/// After the last pass, leaves the polls that `ir::polls` asks for, and no others.
pub fn finish(graph: &mut Graph) {
    /// A bounded loop of no more iterations is over too soon to need a poll after it.
    const FEW: u32 = 1000;
    let cfg = Cfg::new(graph);
    let ops = || cfg.order.iter().flat_map(|&block| &graph[block].nodes).map(|&node| graph[node].op);
    // A method that calls nothing cannot overflow the stack's reserve.
    let is_leaf = !ops().any(Op::is_call);
    let may_take_long = ops().any(|op| match op {
        Op::BoundedLoop { iterations } => iterations > FEW,
        Op::Leaf(_) => op.cost().is_none(),
        _ => false,
    });
    for &block in &cfg.order {
        if may_take_long && graph[block].control == Control::Return {
            fired!("strip-mining/poll before a return");
            // The first scope is in the compiled method itself.
            graph.push(block, Op::ReturnPoll, &[], Kind::Void);
        }
    }
    remove_unused(graph, &cfg, |op| matches!(op, Op::BoundedLoop { .. }) || op == Op::Enter && is_leaf);
}

fn retain_params(graph: &mut Graph, cfg: &Cfg, block: BlockId, keep: impl Fn(Value) -> bool) {
    if block == BlockId::ENTRY || graph[block].params.iter().all(|&param| keep(param)) {
        return;
    }
    let params = graph[block].params.clone();
    for &(source, index) in cfg.predecessors(block) {
        let mut params = params.iter();
        graph[source].edges[index].args.retain(|_| params.next().is_some_and(|&param| keep(param)));
    }
    graph[block].params.retain(|param| keep(*param));
}

/// A parameter that only ever gets one value, or itself, is that value.
pub fn remove_redundant_params(graph: &mut Graph, cfg: &Cfg) {
    let mut same = Substitution::default();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &cfg.order[1..] {
            for (position, &param) in graph[block].params.iter().enumerate() {
                let args = cfg
                    .predecessors(block)
                    .iter()
                    .map(|&(source, index)| same.last(graph[source].edges[index].args[position]));
                let mut others = args.filter(|&arg| arg != param);
                let Some(only) = others.next() else { continue };
                if same.get(param) == param && others.all(|other| other == only) {
                    same.insert(param, only);
                    has_changed = true;
                }
            }
        }
    }
    for &block in &cfg.order {
        retain_params(graph, cfg, block, |param| same.get(param) == param);
    }
    same.apply_everywhere(graph, cfg);
}

/// Removes the nodes and parameters that nothing needs. A node that `is_obsolete` is not needed for its own sake.
fn remove_unused(graph: &mut Graph, cfg: &Cfg, is_obsolete: impl Fn(Op) -> bool) {
    let nodes = cfg.order.iter().flat_map(|&block| graph[block].nodes.iter().copied());
    let is_needed = |&node: &Value| !graph[node].op.is_removable() && !is_obsolete(graph[node].op);
    let mut work: Vec<_> =
        nodes.filter(is_needed).chain(cfg.order.iter().filter_map(|&block| graph[block].operand)).collect();
    let mut is_used = vec![false; graph.node_count()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut is_used[value.index()], true) {
            continue;
        }
        let node = &graph[value];
        work.extend(node.inputs());
        if node.op == Op::Parameter
            && let Some(position) = graph[node.block].params.iter().position(|&param| param == value)
        {
            work.extend(
                cfg.predecessors(node.block).iter().map(|&(source, index)| graph[source].edges[index].args[position]),
            );
        }
    }
    for &block in &cfg.order {
        graph[block].nodes.retain(|node| is_used[node.index()]);
        retain_params(graph, cfg, block, |param| is_used[param.index()]);
    }
}

fn join_blocks(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        while graph[block].control == Control::Jump && cfg.predecessors(graph[block].edges[0].target).len() == 1 {
            let target = graph[block].edges[0].target;
            let next = std::mem::take(&mut graph[target]);
            for &node in &next.nodes {
                graph.place(block, node);
            }
            let end = &mut graph[block];
            (end.control, end.operand, end.edges) = (next.control, next.operand, next.edges);
        }
    }
    // Later blocks first, so that a chain of empty blocks is skipped in one sweep.
    for &block in cfg.order.iter().rev() {
        for index in 0..graph[block].edges.len() {
            let target = &graph[graph[block].edges[index].target];
            if target.control == Control::Jump && target.nodes.is_empty() && target.params.is_empty() {
                graph[block].edges[index] =
                    Edge { probability: graph[block].edges[index].probability, ..target.edges[0].clone() };
            }
        }
    }
}

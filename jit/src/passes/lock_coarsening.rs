//! Leaves out synchronisation that the next step of the same block would only repeat or undo.
//!
//! ```text
//! Unlock v1;  v2 = Add …;  Lock v1       =>      CheckOwner v1;  v2 = Add …
//! Store Volatile …;  Store Volatile …    =>      Store Ordered …;  Store Volatile …
//! ```
//!
//! Either is an execution that the program could have had anyway: one in which no other thread gets in between. What
//! lies between must be brief and must not exit, since the interpreter would then go on without the release or the fence.
//!
//! Comes after unrolling, so that neighbouring iterations share a lock too.

use crate::ir::{Access, BlockId, Cfg, Graph, Op, Order, Value};
use crate::oracle::Oracle;

/// The most nodes that may lie between the two.
const REACH: usize = 24;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut has_changed = false;
    for block in Cfg::new(graph).order {
        let mut position = 0;
        while position < graph[block].nodes.len() {
            has_changed |= match graph[graph[block].nodes[position]].op {
                Op::Unlock => keep_lock(graph, block, position),
                Op::Store(Access { order: Order::Volatile, .. }) => share_fence(graph, block, position),
                _ => false,
            };
            position += 1;
        }
    }
    has_changed
}

/// The nodes that are near enough after that position.
fn after(graph: &Graph, block: BlockId, position: usize) -> impl Iterator<Item = Value> {
    graph[block].nodes[position + 1..].iter().copied().take(REACH)
}

fn keep_lock(graph: &mut Graph, block: BlockId, position: usize) -> bool {
    let unlock = graph[block].nodes[position];
    let is_passed = |&node: &Value| may_lie_between(graph, node) || graph[node].op == Op::CheckAssumptions;
    let between = Vec::from_iter(after(graph, block, position).take_while(is_passed));
    let Some(lock) = after(graph, block, position).nth(between.len()) else { return false };
    if graph[lock].op != Op::Lock || graph[lock].args != graph[unlock].args {
        return false;
    }
    fired!("lock-coarsening/lock that is taken again");
    graph[unlock].op = Op::CheckOwner;
    graph[block].nodes.retain(|&node| node != lock);
    // Code goes stale only at a safepoint, so it can be tested for that while the interpreter could still unlock.
    for check in between {
        if graph[check].op == Op::CheckAssumptions {
            graph[check].exit = graph[unlock].exit;
            graph[block].nodes.retain(|&node| node != check);
            graph[block].nodes.insert(position, check);
        }
    }
    true
}

fn share_fence(graph: &mut Graph, block: BlockId, position: usize) -> bool {
    let (store, next) =
        (graph[block].nodes[position], after(graph, block, position).find(|&it| !may_lie_between(graph, it)));
    let (Op::Store(access), Some(Op::Store(later))) = (graph[store].op, next.map(|next| graph[next].op)) else {
        return false;
    };
    if later.order != Order::Volatile || access.is_raw() || later.is_raw() {
        return false;
    }
    fired!("lock-coarsening/fence of the next store");
    graph[store].op = Op::Store(Access { order: Order::Ordered, ..access });
    true
}

fn may_lie_between(graph: &Graph, node: Value) -> bool {
    match graph[node].op {
        Op::Load(access) | Op::Store(access) => access.order == Order::Plain && !access.is_raw(),
        op => op.is_pure() && !matches!(op, Op::Leaf(_)),
    }
}

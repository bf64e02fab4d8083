//! Loop rotation, also called inversion: moves the test at a loop's top to its bottom, and puts a copy before the loop.
//!
//! ```text
//! for (;;) { poll;  if (i >= n) break;  body; }      =>      if (i < n) do { poll;  body; } while (i < n);
//! ```
//!
//! An iteration then takes one branch, and whatever is moved out of the loop runs only if the loop does. The passes for
//! counted loops recognise only this form.
//!
//! # Algorithm
//!
//! It applies to a loop whose header is small and ends in a branch out of the loop, and whose latch has no way out.
//!
//! 1. Put a new block on the edge from the header into the body, and move the poll there. This is the new header.
//! 2. Copy the rest of the old header, its branch included, to the preheader, with the initial values for its parameters.
//!    Only the back edge now leads to the old header, so that is the bottom of the loop.
//! 3. The old header's values now have two definitions. [`Graph::merge_definitions`] adds parameters for them, in the new
//!    header and after the loop.
//!
//! The poll keeps its frame state, which is from before the test. After an exit there, the interpreter repeats the test: so
//! the test must have no effect, and no safepoint.
//!
//! Only the header is moved. Of `while (a && b)`, where both are branches, the test of `b` stays at the top.

use crate::ir::{Cfg, Control, Graph, Loop, Op, Substitution, Value};
use crate::oracle::Oracle;

const MAX_HEADER_NODES: usize = 24;
/// Each rotation looks at the whole graph, so only the hottest loops of a huge method get one.
const MAX_LOOPS: usize = 48;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut cfg = graph.normalize_loops();
    let mut headers: Vec<_> = cfg.loops().iter().map(|found| found.header).collect();
    if headers.len() > MAX_LOOPS {
        headers.sort_by(|&a, &b| graph[b].frequency.total_cmp(&graph[a].frequency));
        headers.truncate(MAX_LOOPS);
    }
    for &header in &headers {
        if let Some(found) = cfg.natural_loop(header)
            && rotate(graph, &cfg, &found)
        {
            cfg = graph.normalize_loops();
        }
    }
    !headers.is_empty()
}

/// Returns whether the loop has been rotated.
fn rotate(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> bool {
    let (header, Some(preheader)) = (found.header, found.preheader(graph)) else { return false };
    let block = graph[header].clone();
    let Some(inward) = block.edges.iter().position(|edge| found.contains(edge.target)) else { return false };
    let Some((&entry, test)) = block.nodes.split_first() else { return false };
    let is_tested_at_top = block.control == Control::Branch
        && !found.contains(block.edges[1 - inward].target)
        && found.back_edges.iter().all(|&(latch, _)| graph[latch].edges.iter().all(|edge| found.contains(edge.target)));
    let is_repeatable = |&node: &Value| !graph[node].op.has_effect() && !graph[node].op.is_safepoint();
    let can_rotate = is_tested_at_top
        && graph[entry].op == Op::LoopEntry
        && test.len() <= MAX_HEADER_NODES
        && test.iter().all(is_repeatable)
        && !found.polls_for_others(graph);
    if !can_rotate {
        return false;
    }

    fired!("rotation/loop");
    let is_guard = |&node: &Value| matches!(graph[node].op, Op::Guard(_)) && varies(graph, found, graph[node].args[0]);
    if test.iter().any(is_guard) {
        graph.guarded_tests.push(graph[entry].scope);
    }
    // The new header, with the poll.
    let body = graph.funnel(&[(header, inward)]);
    graph[header].nodes.remove(0);
    graph.place(body, entry);
    // The first test, in the preheader.
    let mut copies = Substitution::of(&block.params, &graph[preheader].edges[0].args);
    for &node in test {
        graph.copy_node(node, preheader, &mut copies);
    }
    let edges = graph[header].edges.clone();
    let end = &mut graph[preheader];
    (end.control, end.operand, end.edges) = (Control::Branch, block.operand, edges);
    graph.map_outputs(preheader, &mut |graph, output| copies.apply(graph, output));

    let users =
        cfg.order.iter().copied().filter(|&other| other != header && cfg.dominates(header, other)).chain([body]);
    let defined = block.params.iter().chain(test).copied().collect();
    graph.merge_definitions(users.collect(), &defined, |value| [(preheader, copies.get(value))]);
    true
}

/// Whether a value of the header is computed from one of its parameters.
fn varies(graph: &Graph, found: &Loop, value: Value) -> bool {
    let mut dependents = graph[found.header].params.to_vec();
    for &node in &graph[found.header].nodes {
        if graph[node].args.iter().any(|arg| dependents.contains(arg)) {
            dependents.push(node);
        }
    }
    dependents.contains(&value)
}

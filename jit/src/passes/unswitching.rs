//! Takes a branch whose condition does not change out of a small loop, by making a copy of the loop for each outcome.
//!
//! Needs the condition hoisted. Both copies keep the branch, which the simplifier then folds.

use hashbrown::HashMap;

use crate::ir::{Cfg, Control, Edge, Graph, Loop, Substitution, Test, Value};
use crate::oracle::Oracle;

const MAX_NODES: usize = 80;
const MIN_TRIPS: f32 = 8.0;
/// A branch that runs in a smaller share of the iterations is not worth a copy.
const FREQUENT: f32 = 0.5;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    let mut loops = cfg.loops();
    loops.sort_by(|a, b| graph[b.header].frequency.total_cmp(&graph[a.header].frequency));
    loops.iter().any(|found| unswitch(graph, &cfg, found).is_some())
}

fn unswitch(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> Option<()> {
    let (preheader, iterations) = (found.preheader(graph)?, graph[found.header].frequency);
    let is_worthwhile = found.is_innermost && found.nodes(graph).count() <= MAX_NODES;
    (is_worthwhile && iterations >= MIN_TRIPS * graph[preheader].frequency).then_some(())?;
    let (condition, probability) = found.blocks.iter().map(|&block| &graph[block]).find_map(|block| {
        let is_inward = block.control == Control::Branch && block.edges.iter().all(|edge| found.contains(edge.target));
        let condition = block.operand.filter(|&condition| is_inward && found.is_invariant(graph, condition))?;
        (block.frequency >= FREQUENT * iterations).then(|| (condition, block.edges[0].probability))
    })?;

    let (mut copies, mut twins) = (Substitution::default(), HashMap::new());
    for &block in &found.blocks {
        let twin = graph.add_block(graph[block].frequency * (1.0 - probability));
        graph[block].frequency *= probability;
        for param in graph[block].params.clone() {
            let copy = graph.add_param_like(twin, param);
            graph[copy].stamp = graph[param].stamp;
            copies.insert(param, copy);
        }
        twins.insert(block, twin);
    }
    let mut defined = hashbrown::HashSet::<Value>::new();
    for &block in &found.blocks {
        let (original, twin) = (graph[block].clone(), twins[&block]);
        original.nodes.iter().for_each(|&node| _ = graph.copy_node(node, twin, &mut copies));
        defined.extend(original.params.iter().chain(&original.nodes));
        let end = &mut graph[twin];
        (end.control, end.operand, end.edges) = (original.control, original.operand, original.edges);
        end.edges.iter_mut().for_each(|edge| edge.target = *twins.get(&edge.target).unwrap_or(&edge.target));
        graph.map_outputs(twin, &mut |graph, output| copies.apply(graph, output));
    }
    let entry = graph[preheader].edges[0].clone();
    let other = Edge::new(twins[&found.header], &entry.args, 1.0 - probability);
    graph[preheader].branch(Test::is(condition), Edge { probability, ..entry }, other);

    let users = cfg.order.iter().copied().filter(|&block| !found.contains(block) && cfg.dominates(found.header, block));
    let homes: HashMap<_, _> = defined.iter().map(|&value| (value, twins[&graph[value].block])).collect();
    graph.merge_definitions(users.collect(), &defined, |value| (homes[&value], copies.get(value)));
    Some(())
}

//! Leads past a counted loop, for the passes that put something before it which may do all of its iterations.
//!
//! ```text
//!       routine(…);                                  routine(…);  if (it has done them all) goto end(sum');
//! loop: sum += a[i];                     =>    loop: sum += a[i];
//!       if (++i < n) goto loop;                      if (++i < n) goto loop;  else goto end(sum);
//! end:  use(sum);                              end(s): use(s);
//! ```
//!
//! A routine or a task gives back only the loop's variables, which are the values that the back edge passes. So there can
//! be a bypass only if the code after the loop uses no other value of the loop. Without one, `vectorization` and
//! `parallelization` leave the last iteration to the ordinary loop, which computes them all.

use hashbrown::HashSet;

use crate::ir::{BlockId, Cfg, Edge, Graph, Loop, Substitution, Value, Values};

/// The edge by which the latch leaves the loop, and the loop's values that the code after it uses.
pub struct Bypass {
    way_out: Edge,
    results: HashSet<Value>,
}

impl Bypass {
    /// `None` unless the back edge passes each of those values, and no other cycle needs the loop's poll.
    pub fn of(graph: &Graph, cfg: &Cfg, found: &Loop) -> Option<Bypass> {
        let (latch, back) = found.back_edges[0];
        let (way_out, mut results) = (graph[latch].edges[1 - back].clone(), HashSet::new());
        let reached =
            after(cfg, found).filter(|&block| !cfg.precedes(block, way_out.target)).map(|block| &graph[block]);
        let inputs =
            reached.flat_map(|block| block.nodes.iter().flat_map(|&node| graph[node].inputs()).chain(block.outputs()));
        for input in inputs.chain(way_out.args.iter().copied()) {
            graph.visit_placed(input, &mut |value| {
                if !found.is_invariant(graph, value) {
                    results.insert(value);
                }
            });
        }
        let are_passed = results.iter().all(|value| graph[latch].edges[back].args.contains(value));
        (are_passed && !found.polls_for_others(graph)).then_some(Bypass { way_out, results })
    }

    /// Makes `leaving`, which can be reached, go on as the loop's end does. `cfg` is from before the pass.
    pub fn join(self, graph: &mut Graph, cfg: &Cfg, found: &Loop, leaving: BlockId, finals: &Substitution) {
        graph[leaving]
            .jump(self.way_out.target, &Values::from_iter(self.way_out.args.iter().map(|&it| finals.get(it))));
        graph.merge_definitions(after(cfg, found).collect(), &self.results, |value| [(leaving, finals.get(value))]);
    }
}

/// Replaces what the back edge passes by `nexts`.
pub fn finals(graph: &Graph, found: &Loop, nexts: &[Value]) -> Substitution {
    let (latch, back) = found.back_edges[0];
    let passed = graph[latch].edges[back].args.iter().zip(nexts).filter(|&(&old, _)| !found.is_invariant(graph, old));
    let (olds, news): (Values, Values) = passed.map(|(&old, &new)| (old, new)).unzip();
    Substitution::of(&olds, &news)
}

fn after(cfg: &Cfg, found: &Loop) -> impl Iterator<Item = BlockId> {
    cfg.order.iter().copied().filter(|&block| !found.contains(block) && cfg.dominates(found.header, block))
}

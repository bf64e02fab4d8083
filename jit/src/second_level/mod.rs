//! Plans the second compilation of a hot method: what it inlines, and whether it first has to count.
//!
//! Whether a call is worth inlining depends on what becomes of the callee there, and on the calls that it makes in turn.
//! So the plan comes from a trial:
//!
//! 1. The builder *explores*: it inlines everything that might pay.
//! 2. The graph is simplified, and loses the objects that do not escape.
//! 3. A call's cost is the nodes of its callee that are left, so it is judged by what its arguments remove. Its benefit is
//!    the time that goes with the call itself and with the objects that it is passed.
//! 4. [`priority`] chooses among all those calls at once.
//!
//! The builder explores a call if its *density*, which is its frequency for each byte of the callee's bytecode, is high
//! enough. If the graph outgrows its limit, early calls have crowded out later ones, so step 1 is repeated with a higher
//! threshold.
//!
//! The trial's graph is thrown away, with all that it has assumed. What remains is a [`Strategy`] for the compilation
//! proper. That names each chosen call by its context and its callee, which mean the same in the next graph.
//!
//! The trial also sums the frequencies of the branches and calls that go several ways, by whether their contexts have
//! counts. If too much of that has none, the strategy asks for counting code, and the runtime has the method planned again
//! once that has run. See `brolga_runtime::execution::promotion`.

mod priority;

use brolga_runtime::MethodBody;
use brolga_runtime::execution::promotion::Promotion;
use hashbrown::HashMap;

use self::priority::Call;
use crate::builder::{self, Inlining, Strategy, Survey};
use crate::ir::{Cfg, Graph};
use crate::oracle::Oracle;
use crate::passes;

/// The least frequency for each byte of a callee's bytecode that is explored, unless the graph then grows too large.
const FIRST_DENSITY: f32 = 0.0005;
const MAX_TRIALS: usize = 3;
/// The most nodes that the plan lets the graph have.
const BUDGET: f32 = 2000.0;
/// The share of the method's time that a call has to save, for each node that it adds.
const LEAST_GAIN: f32 = 2e-5;
/// The frequency, for each unit of the method's time, below which not even a small callee is inlined.
const RARE: f32 = 2e-6;
/// A method with long loops is counted as if it took no more time than this. Otherwise the calls that come before the loops
/// would seem not to matter, although they make the objects that the loops use.
const LONGEST_TIME: f32 = 1000.0;
/// The share of a callee's time that goes when it is compiled for one caller.
const SPECIALIZATION: f32 = 0.03;
/// The method is counted if more than this share of what it chooses between has no counts.
const UNCOUNTED: f32 = 0.1;

pub fn plan(
    oracle: &dyn Oracle,
    body: &'static MethodBody,
    osr_pc: Option<u16>,
    disabled: &[String],
    promotion: Promotion,
) -> Result<Strategy, String> {
    let explore = |density: f32| {
        let strategy =
            Strategy { inlining: Inlining::Exploring { density }, counts: false, prunes: promotion.may_prune };
        builder::build(oracle, body, osr_pc, disabled, &strategy)
    };
    let mut density = FIRST_DENSITY;
    let (mut graph, mut survey) = explore(density)?;
    for _ in 1..MAX_TRIALS {
        if !survey.has_run_out {
            break;
        }
        // The first calls have taken the room of later ones, which may be hotter.
        fired!("second level/explored again");
        density = (4.0 * density).max(survey.median_density());
        (graph, survey) = explore(density)?;
    }
    passes::simplify_for_trial(&mut graph, oracle, disabled);
    let (calls, rest) = measure(&graph, &survey);
    let time = LONGEST_TIME.min(rest.time + calls.iter().map(|call| call.time).sum::<f32>());
    let is_chosen = priority::choose(&calls, BUDGET - rest.cost, LEAST_GAIN * time);
    let chosen = survey.calls.iter().zip(is_chosen).filter(|&(_, is_chosen)| is_chosen);
    let counts = promotion.may_count && survey.uncounted > UNCOUNTED * (survey.counted + survey.uncounted);
    Ok(Strategy {
        inlining: Inlining::Planned {
            calls: chosen.map(|(call, _)| (call.context, call.callee)).collect(),
            rare: RARE * time,
        },
        counts,
        prunes: promotion.may_prune && !counts,
    })
}

/// Shares the graph's nodes out among the explored calls, and what is inlined in any case.
fn measure(graph: &Graph, survey: &Survey) -> (Vec<Call>, Call) {
    let numbers: HashMap<_, _> = survey.calls.iter().map(|call| (call.scope, call.callee)).zip(0..).collect();
    // The innermost explored call that each scope is in. A scope comes after its caller's.
    let mut owners: Vec<Option<usize>> = Vec::new();
    for scope in &graph.scopes {
        let owner = |caller: u32| numbers.get(&(caller, scope.method())).copied().or(owners[caller as usize]);
        owners.push(scope.caller.and_then(owner));
    }
    let start = |call: &builder::Explored| Call {
        caller: owners[call.scope as usize],
        benefit: call.saving,
        ..Call::default()
    };
    let (mut calls, mut rest) = (Vec::from_iter(survey.calls.iter().map(start)), Call::default());
    for &block in &Cfg::new(graph).order {
        for node in graph[block].nodes.iter().map(|&node| &graph[node]) {
            let call = owners.get(node.scope as usize).copied().flatten().map_or(&mut rest, |it| &mut calls[it]);
            call.cost += 1.0;
            call.time += graph[block].frequency * if node.op.is_call() { builder::CALL_COST } else { 1.0 };
        }
    }
    for call in &mut calls {
        call.benefit += SPECIALIZATION * call.time;
    }
    (calls, rest)
}

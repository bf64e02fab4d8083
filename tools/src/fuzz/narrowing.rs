//! Takes from a schedule whatever its failure does not need, which leaves the method and the pass to blame.
//!
//! The search is greedy: it changes the schedule, runs the program, and keeps the change if the failure is still there.
//!
//! 1. Find a small set of methods that have to be compiled, by delta debugging (`minimize`).
//! 2. Try each of the `SIMPLIFICATIONS` once.
//! 3. Try to disable each pass, from the last to the first.
//!
//! The last pass that is still on gets the blame. If a fault in `hoisting` shows only in inlined code, then `inlining`
//! and `hoisting` are left, and `hoisting` is named. If none is left, the fault is in a part that cannot be turned off.

use brolga_jit::passes;

use super::Stop;
use super::schedule::Schedule;

/// Each turns off one thing that a schedule does, or brings it forward.
const SIMPLIFICATIONS: [fn(&mut Schedule); 18] = [
    |schedule| schedule.yield_period = 0,
    |schedule| schedule.shares_eagerly = false,
    |schedule| schedule.promotes = false,
    |schedule| schedule.batch_period = 0,
    |schedule| schedule.favours_sole_thread = false,
    |schedule| schedule.after = None,
    |schedule| schedule.collection_period = 0,
    |schedule| schedule.exit_period = 0,
    |schedule| schedule.falsified = 0,
    |schedule| schedule.caution = 0,
    |schedule| schedule.is_confident = false,
    |schedule| schedule.iterations = 0,
    |schedule| schedule.calls = 0,
    |schedule| schedule.iterations = schedule.iterations.min(8),
    |schedule| schedule.calls = schedule.calls.min(4),
    |schedule| schedule.skipped = 0,
    |schedule| schedule.inlined = None,
    |schedule| schedule.recompilations = 0,
];

/// A part of `items` that is enough. The whole is enough.
///
/// This is Zeller and Hildebrandt's ddmin, with only its tests of complements: try to do without each chunk in turn,
/// halve the chunks, and end after one pass over single items. Finding one item among `n` takes about `2 log n` tests.
/// Provided that more items never hide the failure, no one item can go from the result.
fn minimize<T: Clone>(
    mut items: Vec<T>,
    mut is_enough: impl FnMut(&[T]) -> Result<bool, Stop>,
) -> Result<Vec<T>, Stop> {
    let mut chunk = items.len();
    while chunk > 0 {
        let mut end = items.len();
        while end > 0 {
            let start = end.saturating_sub(chunk);
            let rest = [&items[..start], &items[end..]].concat();
            if is_enough(&rest)? {
                items = rest;
            }
            end = start;
        }
        chunk = if chunk == 1 { 0 } else { chunk.min(items.len()).div_ceil(2) };
    }
    Ok(items)
}

/// `fails` says whether a schedule still shows the failure. `compiled` has the methods that the first one compiled.
pub fn narrow(
    schedule: &mut Schedule,
    compiled: Vec<String>,
    mut fails: impl FnMut(&Schedule) -> Result<bool, Stop>,
) -> Result<(), Stop> {
    let mut attempt = |change: &dyn Fn(&mut Schedule)| {
        let mut changed = schedule.clone();
        change(&mut changed);
        let still_fails = changed == *schedule || fails(&changed)?;
        if still_fails {
            *schedule = changed;
        }
        Ok(still_fails)
    };
    let methods = minimize(compiled, |methods| attempt(&|schedule| schedule.only = Some(methods.to_vec())))?;
    // If no method could go, the schedule does not name them yet.
    attempt(&|schedule| schedule.only = Some(methods.clone()))?;
    for simplify in &SIMPLIFICATIONS {
        attempt(simplify)?;
    }
    // The last first, since an early pass is more often needed only to prepare for a later one.
    for pass in passes::names().collect::<Vec<_>>().into_iter().rev() {
        attempt(&|schedule| {
            if !schedule.disabled_passes.iter().any(|other| other == pass) {
                schedule.disabled_passes.push(pass.into());
            }
        })?;
    }
    Ok(())
}

/// The last of the passes that a narrowed schedule leaves on. The others have prepared its ground.
pub fn blamed_pass(schedule: &Schedule) -> Option<&'static str> {
    passes::names().filter(|&pass| !schedule.disabled_passes.iter().any(|other| other == pass)).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_what_the_failure_needs() {
        let mut schedule =
            Schedule { calls: 3, exit_period: 9, collection_period: 4, caution: 3, ..Schedule::default() };
        let mut runs = 0;
        let fails = |schedule: &Schedule| {
            runs += 1;
            let is_on = |pass: &str| !schedule.disabled_passes.contains(&pass.into());
            let has_method = schedule.only.as_ref().is_none_or(|only| only.contains(&"m617".into()));
            Ok(has_method && schedule.calls > 0 && schedule.exit_period > 0 && is_on("inlining") && is_on("hoisting"))
        };
        narrow(&mut schedule, (0..1000).map(|number| format!("m{number}")).collect(), fails).unwrap();
        assert_eq!(schedule.only, Some(vec!["m617".into()]));
        assert_eq!((schedule.exit_period, schedule.collection_period, schedule.caution), (9, 0, 0));
        assert_eq!(blamed_pass(&schedule), Some("hoisting"));
        assert!(runs < 60, "{runs}");
    }
}

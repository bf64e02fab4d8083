//! The few sentences at the head of a report, which say what is most worth a look.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Report;
use super::compilations::{Call, Compilation, SiteSamples};
use super::loops::{Loop, Outcome};
use super::methods::{self, Id};
use super::profile::Tiers;
use crate::report::text::{bytes, count, percent, time};

/// Fewer samples than this say little.
const FEW_SAMPLES: usize = 50;
/// Shares of all samples, in percent, from which each is worth a sentence.
const CALL_ITSELF: usize = 2;
const CALL_WITH_CALLEE: usize = 5;
const SCALAR_LOOP: usize = 20;
const COLLECTING: usize = 10;
const WARMING_UP: usize = 30;
const REFUSED_METHOD: usize = 3;
const MANY_COMPILATIONS: usize = 10;
const EACH_KIND: usize = 3;

impl Report {
    fn share(&self, samples: usize) -> String {
        percent(samples, self.profile.samples)
    }

    fn reaches(&self, samples: usize, percent: usize) -> bool {
        samples > 1 && 100 * samples >= percent * self.profile.samples
    }

    fn own_samples(&self, method: Id) -> usize {
        self.profile.hottest.iter().find(|hot| hot.method == method).map_or(0, |hot| hot.own)
    }
}

pub(super) fn of(report: &Report) -> Vec<String> {
    let mut findings = exhaustions(report);
    findings.extend(costly_calls(report));
    findings.extend(scalar_loops(report));
    findings.extend(collecting(report));
    findings.extend(refusals(report));
    findings.extend(recompilations(report));
    findings.extend(warming_up(report));
    if report.profile.samples < FEW_SAMPLES {
        let samples = count(report.profile.samples, "sample");
        findings.push(format!("The run gave only {samples}, so the shares of its time are rough."));
    } else if report.processor_time < report.elapsed / 2.0 {
        let (used, elapsed) = (time(report.processor_time), time(report.elapsed));
        findings.push(format!("The program had a processor for only {used} of {elapsed}. Waiting is not sampled."));
    }
    if let Some(hot) = report.profile.hottest.first().filter(|_| findings.is_empty()) {
        let (name, share) = (report.name(hot.method), report.share(hot.own));
        findings.push(format!("Nothing in the VM holds the program back. The hottest method is {name}, with {share}."));
    }
    findings
}

fn exhaustions(report: &Report) -> Vec<String> {
    let kept = &report.memory.kept;
    let sentences = report.memory.exhaustions.iter().map(|it| {
        let cause = match (it.recursion, kept.rows.first()) {
            (Some((method, frames)), _) => {
                format!(" {frames} of its {} frames were of {}.", it.depth, report.name(method))
            }
            (None, Some(row)) if it.error.contains("heap") => {
                let (share, all) = (percent(row.bytes, kept.bytes), bytes(kept.bytes as f64));
                format!(
                    " Of the {all} that the heap held, {share} was {} of {}.",
                    count(row.objects, "object"),
                    row.class
                )
            }
            _ => String::new(),
        };
        let place = it.frames.first().map(|&(method, line)| format!(" in {}", report.place(method, line)));
        format!("Thread {:?} met {}{}.{cause}", it.thread, it.error, place.unwrap_or_default())
    });
    sentences.collect()
}

/// Calls that were not inlined, and whose own instructions take a share of the time.
fn costly_calls(report: &Report) -> Vec<String> {
    let mut sites = BTreeMap::<(Id, u16), (&Call, SiteSamples)>::new();
    for compilation in &report.compilations {
        for call in compilation.calls.iter().filter(|call| call.refusal.is_some()) {
            let (more, site) = (compilation.samples_at(call), sites.entry((call.caller, call.pc)));
            let (latest, SiteSamples { own, near }) = site.or_insert((call, SiteSamples::default()));
            (*latest, *own, *near) = (call, *own + more.own, *near + more.near);
        }
    }
    let is_costly = |it: &SiteSamples| report.reaches(it.own, CALL_ITSELF) && report.reaches(it.near, CALL_WITH_CALLEE);
    let mut sites: Vec<_> = sites.into_values().filter(|(_, samples)| is_costly(samples)).collect();
    sites.sort_by_key(|(_, samples)| Reverse(samples.near));
    let sentences = sites.into_iter().take(EACH_KIND).map(|(call, samples)| {
        let advice = call.receivers.as_ref().map(|receivers| {
            format!(" The interpreter saw {receivers}. Only a call's few commonest classes can be inlined.")
        });
        format!(
            "{} of the time goes to the call of {} in {}, which is not inlined because {}.{}",
            report.share(samples.near),
            report.name(call.callee),
            report.place(call.caller, call.line),
            call.refusal.unwrap_or_default(),
            advice.unwrap_or_default()
        )
    });
    sentences.collect()
}

/// Innermost loops that take a share of the time, and that run one iteration at a time.
fn scalar_loops(report: &Report) -> Vec<String> {
    let mut sites = BTreeMap::<(Id, u16), (&Loop, usize)>::new();
    for Compilation { loops, .. } in &report.compilations {
        for (position, it) in loops.iter().enumerate() {
            if loops.get(position + 1).is_none_or(|next| next.depth <= it.depth) {
                let (latest, samples) = sites.entry((it.method, it.pc)).or_insert((it, 0));
                (*latest, *samples) = (it, *samples + it.samples);
            }
        }
    }
    let mut sites: Vec<_> = sites.into_values().filter(|&(_, samples)| report.reaches(samples, SCALAR_LOOP)).collect();
    sites.sort_by_key(|&(_, samples)| Reverse(samples));
    let sentences = sites.into_iter().filter_map(|(it, samples)| {
        let Outcome::Scalar { reason, advice } = it.outcome else { return None };
        let (share, place) = (report.share(samples), report.place(it.method, it.line));
        let text = format!(
            "{share} of the time goes to the loop in {place}, which is not vectorised because {reason}. {advice}"
        );
        Some(text.trim_end().to_owned())
    });
    sentences.take(EACH_KIND).collect()
}

fn collecting(report: &Report) -> Option<String> {
    let (memory, samples) = (&report.memory, report.own_samples(methods::COLLECTOR));
    let (made, kept) = (memory.allocated.rows.first()?, memory.kept.rows.first()?);
    if !report.reaches(samples, COLLECTING) {
        return None;
    }
    Some(format!(
        "The collector takes {} of the time. The program allocates {}, and keeps up to {}. \
         Most of what it allocates is {}, and most of what it keeps is {}.",
        report.share(samples),
        bytes(memory.totals.allocated as f64),
        bytes(memory.kept.bytes as f64),
        made.class,
        kept.class
    ))
}

fn refusals(report: &Report) -> Vec<String> {
    let reasons: BTreeMap<_, _> = report.refusals.iter().map(|refusal| (refusal.method, &refusal.reason)).collect();
    let hot = report.profile.hottest.iter().filter(|hot| report.reaches(hot.tiers.interpreted, REFUSED_METHOD));
    let sentences = hot.filter_map(|hot| {
        let (name, share, reason) = (report.name(hot.method), report.share(hot.own), reasons.get(&hot.method)?);
        Some(format!("{name} takes {share} of the time, and is not compiled because {reason}."))
    });
    sentences.take(EACH_KIND).collect()
}

fn recompilations(report: &Report) -> Vec<String> {
    let mut failures = BTreeMap::<Id, Vec<_>>::new();
    for compilation in &report.compilations {
        failures.entry(compilation.method).or_default().extend(compilation.deoptimizations.first());
    }
    let mut failures: Vec<_> = failures.into_iter().filter(|(_, all)| all.len() >= MANY_COMPILATIONS).collect();
    failures.sort_by_key(|(_, all)| Reverse(all.len()));
    let sentences = failures.into_iter().take(1).filter_map(|(method, all)| {
        let (name, last) = (report.name(method), all.last()?);
        let place = report.place(last.method, last.line);
        Some(format!("{name} was deoptimised {} times, last in {place}: {}.", all.len(), last.reason))
    });
    sentences.collect()
}

fn warming_up(report: &Report) -> Option<String> {
    let (Tiers { interpreted, .. }, compiling) = (report.profile.tiers, report.own_samples(methods::COMPILER));
    if !report.reaches(interpreted + compiling, WARMING_UP) {
        return None;
    }
    Some(format!(
        "The interpreter and class loading take {} of the time, and the compiler {}. \
         `brolga bench` shows how much of that a warm cache saves.",
        report.share(interpreted),
        report.share(compiling)
    ))
}

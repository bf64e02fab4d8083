//! The report, for a terminal.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::census::Census;
use super::compilations::{Call, Compilation};
use super::layout::Layout;
use super::loops::Loop;
use super::methods::Id;
use super::profile::Tiers;
use super::{Chosen, Report};
use crate::report::text::{self, count, percent, table, time};

/// Without `--method`: how many compilations are described, and how many of the calls that each has not inlined.
const COMPILATIONS_SHOWN: usize = 5;
const CALLS_SHOWN: usize = 4;
/// The share of the time, in percent.
const LOOPS_SHOWN_FROM: usize = 2;
const THREADS_SHOWN: usize = 5;

fn bytes(count: usize) -> String {
    text::bytes(count as f64)
}

pub(super) fn of(report: &Report, top: usize) -> String {
    let (elapsed, used, samples) = (time(report.elapsed), time(report.processor_time), report.profile.samples);
    let findings: String = report.findings.iter().map(|finding| text::wrapped("  * ", finding)).collect();
    let mut sections = vec![
        format!(
            "\n{elapsed} elapsed, {used} of processor time, {}, exit status {}\n",
            count(samples, "sample"),
            report.status
        ),
        format!("Findings\n{findings}"),
        hottest(report, top),
        compiler(report),
        data_areas(report),
        census("Classes that fill eden (estimated)", &report.memory.allocated, top),
        census(
            &format!("Classes in the heap at its fullest, at {}", time(report.memory.kept.at)),
            &report.memory.kept,
            top,
        ),
    ];
    sections.extend(report.layouts.iter().filter(|layout| layout.is_chosen).map(layout));
    sections.extend(report.chosen.iter().map(|method| chosen(report, method)));
    if report.chosen.is_empty() {
        sections.push("--method Class.name shows a method's code, and --html FILE a flame graph and charts.\n".into());
    }
    sections.join("\n")
}

fn tiers(tiers: Tiers) -> String {
    let all: usize = tiers.named().iter().map(|&(_, samples)| samples).sum();
    let shares = tiers.named().map(|(name, samples)| (name, (100 * samples + all / 2) / all.max(1)));
    let mut named: Vec<_> = shares.into_iter().filter(|&(_, share)| share > 0).collect();
    named.sort_by_key(|&(_, share)| Reverse(share));
    let spell = |&(name, share): &(&str, usize)| if share == 100 { name.into() } else { format!("{name} {share}%") };
    named.iter().map(spell).collect::<Vec<_>>().join(", ")
}

fn hottest(report: &Report, top: usize) -> String {
    let profile = &report.profile;
    let rows = profile.hottest.iter().filter(|hot| hot.own > 0).take(top).map(|hot| {
        let [own, total] = [hot.own, hot.total].map(|samples| percent(samples, profile.samples));
        vec![own, total, report.name(hot.method).to_owned(), tiers(hot.tiers)]
    });
    format!("Hottest methods ({})\n{}", tiers(profile.tiers), table(&[">own", ">total", "method", "tier"], rows))
}

fn compiler(report: &Report) -> String {
    let all = &report.compilations;
    let mut text = format!(
        "Compiler: {} in {}, {} of code, {}\n",
        count(all.len(), "compilation"),
        time(all.iter().map(|it| it.time).sum()),
        bytes(all.iter().map(|it| it.bytes).sum()),
        count(all.iter().flat_map(|it| &it.deoptimizations).map(|it| it.count).sum(), "deoptimisation")
    );
    let mut hottest: Vec<_> = all.iter().filter(|it| it.samples > 0).collect();
    hottest.sort_by_key(|it| Reverse(it.samples));
    let mut entries = HashSet::new();
    hottest.retain(|it| entries.insert((it.method, it.osr_pc)));
    for compilation in hottest.into_iter().take(COMPILATIONS_SHOWN) {
        let mut sites = HashSet::new();
        let mut refused: Vec<_> = compilation.calls.iter().filter(|call| call.refusal.is_some()).collect();
        text += &heading(report, compilation);
        refused.sort_by_key(|call| Reverse(compilation.samples_at(call).near));
        refused.retain(|call| sites.insert((call.caller, call.pc)));
        text.extend(refused.into_iter().take(CALLS_SHOWN).map(|it| format!("    {}\n", call(report, compilation, it))));
        let is_hot = |it: &&Loop| 100 * it.samples >= LOOPS_SHOWN_FROM * report.profile.samples;
        text.extend(compilation.loops.iter().filter(is_hot).map(|it| a_loop(report, compilation, it)));
        // A method's earlier code explains how it came to be as it is.
        let versions = all.iter().filter(|it| (it.method, it.osr_pc) == (compilation.method, compilation.osr_pc));
        text.extend(versions.map(|version| deoptimizations(report, version)));
    }
    text
}

fn heading(report: &Report, it: &Compilation) -> String {
    let inlined = it.calls.iter().filter(|call| call.refusal.is_none()).count();
    format!(
        "  {}{}: {} of the time; compiled at {} in {} to {}{}\n",
        report.name(it.method),
        it.osr_pc.map(|pc| format!(", entered at the loop at pc {pc}")).unwrap_or_default(),
        percent(it.samples, report.profile.samples),
        time(it.at),
        time(it.time),
        bytes(it.bytes),
        if it.calls.is_empty() {
            String::new()
        } else {
            format!("; inlines {inlined} of {}", count(it.calls.len(), "call"))
        }
    )
}

fn place(report: &Report, compilation: &Compilation, method: Id, pc: u16, line: Option<u16>) -> String {
    match line {
        Some(line) if method == compilation.method => format!("line {line}"),
        None if method == compilation.method => format!("pc {pc}"),
        line => report.place(method, line),
    }
}

fn a_loop(report: &Report, compilation: &Compilation, it: &Loop) -> String {
    let (indent, place) = ("  ".repeat(it.depth), place(report, compilation, it.method, it.pc, it.line));
    let share = percent(it.samples, report.profile.samples);
    let cores = it
        .cores
        .as_ref()
        .map(|cores| format!("    {indent}{:width$}  and {cores}\n", "", width = place.chars().count()));
    format!("    {indent}{place}: a loop with {share} of the time {}\n{}", it.outcome, cores.unwrap_or_default())
}

fn call(report: &Report, compilation: &Compilation, call: &Call) -> String {
    let place = place(report, compilation, call.caller, call.pc, call.line);
    let receivers = call.receivers.as_ref().map(|receivers| format!(" ({receivers})")).unwrap_or_default();
    let outcome = call.refusal.map_or("inlined".to_owned(), |why| format!("not inlined: {why}{receivers}"));
    format!("{place}: {} is {outcome}", report.name(call.callee))
}

fn deoptimizations(report: &Report, compilation: &Compilation) -> String {
    let lines = compilation.deoptimizations.iter();
    lines
        .map(|it| {
            format!("    deoptimised at {} in {}: {}\n", time(it.at), report.place(it.method, it.line), it.reason)
        })
        .collect()
}

fn data_areas(report: &Report) -> String {
    let (memory, totals) = (&report.memory, &report.memory.totals);
    let most =
        |size: fn(&super::memory::Moment) -> usize| bytes(memory.moments.items.iter().map(size).max().unwrap_or(0));
    let stacks = memory.stacks.iter().take(THREADS_SHOWN).map(|stack| {
        format!(
            "  Stack of {:?}: seen with up to {}, {}\n",
            stack.thread,
            count(stack.deepest.frames, "frame"),
            bytes(stack.deepest.bytes)
        )
    });
    format!(
        "Data areas\n  Heap: {} allocated, at most {} in use; {} ({} full) paused it for {}, the longest for {}\n  \
         Method area: up to {} of class data, and {} in the code cache\n{}",
        bytes(totals.allocated),
        bytes(memory.peak_heap),
        count(totals.collections, "collection"),
        totals.full_collections,
        time(totals.paused),
        time(totals.longest_pause),
        most(|moment| moment.class_data),
        most(|moment| moment.code_cache),
        stacks.collect::<String>()
    )
}

fn census(title: &str, census: &Census, top: usize) -> String {
    let rows = census.rows.iter().take(top).take_while(|row| 100 * row.bytes >= census.bytes);
    let rows =
        rows.map(|it| vec![percent(it.bytes, census.bytes), bytes(it.bytes), it.objects.to_string(), it.class.clone()]);
    format!("{title}\n{}", table(&[">share", ">size", ">objects", "class"], rows))
}

fn layout(layout: &Layout) -> String {
    let rows = layout.parts.iter().map(|part| vec![part.offset.to_string(), part.bytes.to_string(), part.name.clone()]);
    format!("Layout of {}: {} bytes\n{}", layout.class, layout.bytes, table(&[">offset", ">bytes", "part"], rows))
}

fn chosen(report: &Report, chosen: &Chosen) -> String {
    let (code, mut rows, mut last_line) = (&chosen.code, Vec::new(), None);
    for (instruction, &samples) in code.instructions.iter().zip(&chosen.samples) {
        // A line is shown only at the first of a run of its instructions.
        let line = if instruction.line == last_line { None } else { instruction.line };
        if line.is_some() {
            last_line = line;
        }
        let source = code.source.iter().find(|(number, _)| line.map(usize::from) == Some(*number));
        rows.push(vec![
            if samples > 0 { percent(samples, report.profile.samples) } else { String::new() },
            instruction.pc.to_string(),
            instruction.text(),
            line.map(|line| line.to_string()).unwrap_or_default(),
            source.map(|(_, text)| text.trim().to_owned()).unwrap_or_default(),
        ]);
    }
    let mut text = format!("{}\n{}", code.signature, table(&[">time", ">pc", "bytecode", ">line", "source"], rows));
    let own: Vec<_> = report.compilations.iter().filter(|it| it.method == chosen.method).collect();
    for compilation in &own {
        text += &format!("\n{}", heading(report, compilation));
        let calls = compilation.calls.iter();
        text.extend(calls.map(|it| format!("    {}{}\n", "  ".repeat(it.depth), call(report, compilation, it))));
        text.extend(compilation.loops.iter().map(|it| a_loop(report, compilation, it)));
        text += &deoptimizations(report, compilation);
    }
    let inlines_it =
        |it: &&Compilation| it.calls.iter().any(|call| call.callee == chosen.method && call.refusal.is_none());
    let mut hosts: Vec<_> = report.compilations.iter().filter(inlines_it).map(|it| report.name(it.method)).collect();
    hosts.sort_unstable();
    hosts.dedup();
    if !hosts.is_empty() {
        text += &format!("\n{}", text::wrapped("  ", &format!("It is inlined into {}.", hosts.join(", "))));
    }
    let Some(hottest) = own.iter().max_by_key(|it| it.samples) else {
        let refusal = report.refusals.iter().find(|refusal| refusal.method == chosen.method);
        let why = refusal.map_or("it never became hot enough by itself", |refusal| &refusal.reason);
        return text + &format!("\n  It has no compiled code of its own: {why}.\n");
    };
    for (title, listing) in [("Optimised graph", &hottest.graph), ("Machine code", &hottest.machine_code)] {
        text += &format!("\n  {title}, as compiled at {}\n", time(hottest.at));
        text.extend(listing.iter().flat_map(|listing| listing.lines()).map(|line| format!("    {line}\n")));
    }
    text
}

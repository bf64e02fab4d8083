//! The report, for a terminal.

use super::results::{Internals, Report, Summary};
use super::statistics::Interval;
use crate::report::text::{bytes, number, table, time};

pub fn of(report: &Report) -> String {
    let [timed, allocated] =
        if report.is_method { [">time per call", ">allocated per call"] } else { [">time", ">allocated"] };
    let headings = ["", timed, ">±", ">CPU time", ">peak memory", allocated, ">GC pauses", ">compiling", ">code"];
    let runs = report.subjects.first().map_or(0, |subject| subject.runs.len());
    let mut text = format!("{}\n{runs} runs of each, with 99% confidence intervals\n\n", report.command);
    text += &table(&headings, report.subjects.iter().map(row));
    for (index, it) in report.comparisons.iter().enumerate() {
        let (gap, faster, slower) = (if index == 0 { "\n" } else { "" }, &it.faster, &it.slower);
        text += &match it.is_significant {
            true => format!("{gap}  \"{faster}\" is {} as fast as \"{slower}\"\n", ratio(it.ratio)),
            false => {
                format!("{gap}  No significant difference between \"{faster}\" and \"{slower}\": {}\n", ratio(it.ratio))
            }
        };
    }
    if !report.changes.is_empty() {
        let rows = report.changes.iter().map(|it| {
            let verdict = match () {
                _ if it.is_regression => "REGRESSION",
                _ if it.ratio.high < 1.0 => "better",
                _ if it.ratio.low > 1.0 => "within the tolerance",
                _ => "no difference",
            };
            vec![it.subject.clone(), it.measure.into(), ratio(it.ratio), verdict.into()]
        });
        text += &format!("\n{}", table(&["since the baseline", "", "", ""], rows));
    }
    if !report.warnings.is_empty() {
        text += "\n";
    }
    text.extend(report.warnings.iter().map(|warning| format!("Warning: {warning}\n")));
    text
}

fn ratio(Interval { value, low, high }: Interval) -> String {
    format!("{}× ({} to {})", number(value), number(low), number(high))
}

fn row(subject: &Summary) -> Vec<String> {
    let unknown = || "-".to_owned();
    let internal = |spell: fn(&Internals) -> String| subject.internals.as_ref().map_or_else(unknown, spell);
    vec![
        subject.name.clone(),
        time(subject.time.value),
        time(subject.time.high - subject.time.value),
        subject.processor_time.map_or_else(unknown, time),
        bytes(subject.peak_memory),
        internal(|it| bytes(it.allocated)),
        internal(|it| time(it.paused)),
        internal(|it| time(it.compile_time)),
        internal(|it| bytes(it.code_size)),
    ]
}

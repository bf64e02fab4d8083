//! Compares small graphs, before and after each pass, with those in the folder `snapshots`.
//!
//! A line such as `// snapshot: hoisting scaled tested` names a pass and some of the program's methods. Values and
//! blocks are numbered anew, and frequencies are left out, so a snapshot changes only when its graphs do.
//! `INSTA_UPDATE=always` rewrites the files.

use std::fmt::Write;

use crate::program::Program;

/// `run` runs the program with more flags, and returns what it printed.
pub fn check(program: &Program, line: &str, run: impl Fn(&[&str]) -> Result<String, String>) -> Result<(), String> {
    let (pass, methods) = line.split_once(' ').ok_or("a snapshot needs a pass and a method")?;
    let methods = Vec::from_iter(methods.split(' ').map(|method| format!("{}.{method}", program.class())));
    let print = |disabled: &str| {
        let only = format!("-XX:CompileOnly={}", methods.join(","));
        run(&[
            "-Xbatch",
            "-XX:ActiveProcessorCount=2",
            "-XX:PrintGraph=.",
            &only,
            &format!("-XX:PrintPass={pass}"),
            disabled,
        ])
    };
    // The width of the CPU's vectors would show in the graphs.
    let output = print("-XX:DisablePasses=wide-vectorization")?;
    // What the builder does on its way has no graph before it, so the builder runs without it instead.
    let is_builders = output.contains(" after the builder\n");
    let earlier = if is_builders { print(&format!("-XX:DisablePasses={pass}"))? } else { output.clone() };
    let titles = match is_builders {
        true => [(); 2].map(|()| "after the builder".to_owned()),
        false => ["before", "after"].map(|when| format!("{when} {pass}")),
    };
    let mut text = String::new();
    for method in &methods {
        for (when, output, title) in [("before", &earlier, &titles[0]), ("after", &output, &titles[1])] {
            let graph =
                first_graph(output, &format!("\n{method} {title}\n")).ok_or(format!("{method} {when}: none"))?;
            writeln!(text, "{method}, {when}:\n{}", normalized(graph)).map_err(|error| error.to_string())?;
        }
    }
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(pass, text);
    });
    Ok(())
}

/// A compilation for on-stack replacement does not count.
fn first_graph<'a>(output: &'a str, title: &str) -> Option<&'a str> {
    let mut graphs = output.split(title).skip(1).filter_map(|rest| rest.split("\n\n").next());
    graphs.find(|graph| !graph.contains("FrameSlot"))
}

fn normalized(graph: &str) -> String {
    let (mut text, mut values, mut blocks) = (String::new(), Vec::new(), Vec::new());
    for line in graph.lines() {
        let line = line.split_once(" ×").map_or(line, |(header, _)| header).to_owned() + "\n";
        for piece in line.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
            let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            let (seen, prefix) = if word.starts_with('v') { (&mut values, "v") } else { (&mut blocks, "b") };
            let Some(number) = word.strip_prefix(prefix).and_then(|digits| digits.parse::<u32>().ok()) else {
                text += piece;
                continue;
            };
            if !seen.contains(&number) {
                seen.push(number);
            }
            let place = seen.iter().position(|&other| other == number).expect("just added");
            text += &format!("{prefix}{place}{}", &piece[word.len()..]);
        }
    }
    text
}

//! Checks what a pass does to a method's graph, by compiling the method without the pass and with it.
//!
//! A program names its pass with `// pass: NAME`, and makes claims in lines such as `// graph: sum loses Below in loops`.
//! A claim has a method, a verb, and a text to look for in the printed graph, or only in its loops:
//!
//! | Verb | Without the pass | With it |
//! |---|---|---|
//! | `loses` | there | not there |
//! | `gains` | not there | there |
//! | `keeps` | there | there |
//! | `lacks` | not there | not there |
//!
//! A claim that ends with `in code` is about the machine code with the pass, and its verb is `has` or `lacks`. A method
//! of a class in `support/` is written `Class.method`.

use crate::program::Program;

/// A block that runs more often than this for each call is taken to be in a loop.
const LOOP_FREQUENCY: f32 = 3.0;

/// `run` runs the program with more flags, and returns what it printed.
pub fn check(program: &Program, run: impl Fn(&[&str]) -> Result<String, String>) -> Result<(), String> {
    let pass = program.setting("pass").collect::<String>();
    let qualified = |method: &str| {
        if method.contains('.') { method.to_owned() } else { format!("{}.{method}", program.class()) }
    };
    // A caller would get hot first, and inline the method.
    let methods = program.settings("graph").filter_map(|claim| claim.split(' ').next());
    let only = methods.map(qualified).collect::<Vec<_>>().join(",");
    let (only, without) = (format!("-XX:CompileOnly={only}"), format!("-XX:DisablePasses={pass}"));
    let flags = ["-Xbatch", "-XX:ActiveProcessorCount=2", "-XX:PrintGraph=.", &only, &without];
    let outputs = [run(&flags)?, run(&flags[..4])?];
    if outputs[1].contains(&format!(", without {pass}")) {
        // The CPU lacks its instructions.
        return Ok(());
    }
    let check_claim = |claim: &str| {
        let (text, only_loops) = claim.strip_suffix(" in loops").map_or((claim, false), |text| (text, true));
        let [method, verb, text] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            return Err(format!("cannot read `{claim}`"));
        };
        let title = qualified(method) + "(";
        if let Some(text) = text.strip_suffix(" in code") {
            let code = last_compilation(&outputs[1], &title).1;
            let holds = !code.is_empty() && code.contains(text) == (verb == "has");
            return holds.then_some(()).ok_or_else(|| format!("not so: {claim}\n{code}\n"));
        }
        let expected = [matches!(verb, "loses" | "keeps"), matches!(verb, "gains" | "keeps")];
        let graphs = outputs.each_ref().map(|output| last_compilation(output, &title).0);
        let holds = graphs
            .iter()
            .zip(expected)
            .all(|(graph, is_there)| !graph.is_empty() && has(graph, text, only_loops) == is_there);
        holds
            .then_some(())
            .ok_or_else(|| format!("not so: {claim}\nwithout {pass}:\n{}\nwith it:\n{}\n", graphs[0], graphs[1]))
    };
    let faults: String = program.settings("graph").filter_map(|claim| check_claim(claim).err()).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

/// The graph and the machine code, which follow the method's name and each end with an empty line. A compilation for
/// on-stack replacement does not count.
fn last_compilation<'a>(output: &'a str, title: &str) -> (&'a str, &'a str) {
    let start = format!("\n{title}");
    let parts = output.rmatch_indices(&start).map(|(at, _)| output[at..].split("\n\n"));
    let mut compilations = parts.filter_map(|mut parts| parts.next().zip(parts.next()));
    compilations.find(|(graph, _)| !graph.contains("FrameSlot")).unwrap_or_default()
}

fn has(graph: &str, text: &str, only_loops: bool) -> bool {
    let mut frequency = 0.0;
    graph.lines().skip(2).any(|line| {
        frequency = line.split_once('×').and_then(|(_, number)| number.parse().ok()).unwrap_or(frequency);
        // What follows `else` is a frame state.
        let node = line.split(" else ").next().unwrap_or(line);
        node.contains(text) && (!only_loops || frequency > LOOP_FREQUENCY)
    })
}

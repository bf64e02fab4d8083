use std::process::Command;

use serde_json::{Value, json};

use crate::{BROLGA, CLASSES, assert_has, brolga, items, number, run};

fn name<'a>(report: &'a Value, method: &Value) -> &'a str {
    report["methods"][number(method) as usize]["name"].as_str().expect("a name")
}

/// The share of the samples that have such a method on their stack.
fn share(report: &Value, prefix: &str) -> f64 {
    let hot = items(&report["profile"]["hottest"]).filter(|hot| name(report, &hot["method"]).starts_with(prefix));
    hot.map(|hot| number(&hot["total"])).sum::<f64>() / number(&report["profile"]["samples"])
}

#[test]
fn a_megamorphic_call_is_found_with_its_line_and_its_deoptimisation() {
    let expected = [
        "of the time goes to the call of Shapes$Shape.area in Shapes.total, line 59, which is not inlined",
        "megamorphic",
        "The interpreter saw Shapes$",
        "in Shapes.total, line 59: the receiver was of a new class",
        "invokeinterface Shapes$Shape.area",
        "59 sum += shape.area();",
        "line 59: Shapes$Circle.area is inlined",
        "Optimised graph",
        "Dispatch(Shapes$Shape.area)",
        "Machine code",
    ];
    assert_has(
        &brolga("explain -Xbatch --method Shapes.total --source-path examples Shapes 1000").succeeded().output,
        &expected,
    );
}

#[test]
fn each_loop_is_said_to_be_vectorised_or_why_not() {
    let expected = [
        "of the time goes to the loop in Subjects.spin, line 43, which is not vectorised because an iteration needs a value",
        "Move any other recurrence",
        "iterations side by side",
        "runs in the lanes of an outer loop",
    ];
    let options = "-Xbatch -XX:DisablePasses=inlining --method Subjects.sumColumns";
    assert_has(&brolga(&format!("explain {options} Subjects nests")).succeeded().output, &expected);
}

#[test]
fn a_layout_covers_its_object() {
    let report = brolga("explain --json --class Rectangle Shapes 1").succeeded().json();
    let layout = &report["layouts"][0];
    let parts: Vec<_> =
        items(&layout["parts"]).map(|part| json!([part["offset"], part["bytes"], part["role"]])).collect();
    assert_eq!((&layout["class"], &layout["bytes"]), (&json!("Shapes$Rectangle"), &json!(24)));
    assert_eq!(
        json!(parts),
        json!([
            [0, 4, "header"],
            [4, 4, "header"],
            [8, 4, "field"],
            [12, 4, "field"],
            [16, 1, "field"],
            [17, 7, "padding"]
        ])
    );
}

#[test]
fn running_out_of_memory_is_reported_with_the_class_that_fills_the_heap() {
    for (options, status) in [("-XX:ActiveProcessorCount=4", 1), ("-XX:+ExitOnOutOfMemoryError", 3)] {
        let ran = brolga(&format!("explain --json -Xmx32m {options} Subjects hoard"));
        let (report, kept) = (ran.json(), &ran.json()["memory"]["kept"]["rows"][0]);
        assert_eq!((ran.status, &kept["class"]), (status, &json!("Subjects$Node")));
        assert_eq!(number(&kept["bytes"]), 24.0 * number(&kept["objects"]));
        assert!(number(&kept["bytes"]) > 25e6 && number(&report["memory"]["totals"]["full_collections"]) > 0.0);
        assert_has(
            &report["findings"][0].to_string(),
            &["OutOfMemoryError: Java heap space in Subjects.main", "Subjects$Node"],
        );
    }
}

#[test]
fn a_stack_overflow_is_reported_with_the_method_that_recurs() {
    let ran = brolga("explain Subjects recurse");
    assert_eq!(ran.status, 1);
    assert_has(&ran.output, &["Thread \"main\" met StackOverflowError", "frames were of Subjects.recurse"]);
}

#[test]
fn samples_land_in_the_running_method_in_each_tier() {
    for (options, method, tier) in [
        ("-Xint Subjects spin 50000000", "Subjects.spin", "interpreted"),
        ("Subjects spin 500000000", "Subjects.spin", "compiled"),
        // The time is spent in a leaf function of the VM's, which compiled code has called.
        ("-XX:DisablePasses=inlining Subjects copy", "Subjects.copy", "compiled"),
    ] {
        let report = brolga(&format!("explain --json {options}")).succeeded().json();
        let hottest = &report["profile"]["hottest"][0];
        assert_eq!(name(&report, &hottest["method"]), method);
        assert!(number(&hottest["tiers"][tier]) > number(&hottest["own"]) / 2.0, "{hottest}");
        assert!(share(&report, "Subjects.main") >= share(&report, method));
    }
}

/// The loop is interpreted and its callee compiled, so the signals also land in the stubs between the tiers.
#[test]
fn a_sample_can_be_taken_at_any_instruction() {
    let script = r#""$0" explain -XX:CompileOnly=Subjects.spin -cp "$1" Subjects cross | {
                      read -r process
                      cd "/proc/$process/task" && threads=(*)
                      while kill -PROF "${threads[@]}"; do :; done 2>/dev/null &
                      cat
                    }"#;
    let ran = run(Command::new("bash").args(["-c", script, BROLGA]).arg(&*CLASSES));
    assert_eq!(ran.errors, "40000000");
    assert_has(&ran.output, &["exit status 0", "Subjects.spin"]);
}

#[test]
fn methods_keep_their_names_after_they_are_unloaded() {
    let report = brolga("explain --json -Xbatch Subjects unload").succeeded().json();
    let plugins =
        items(&report["compilations"]).filter(|it| name(&report, &it["method"]).starts_with("Subjects$Plugin/"));
    assert!(plugins.filter(|it| !it["retired"].is_null()).count() >= 15);
    assert!(share(&report, "Subjects$Plugin/") > 0.0);
}

#[test]
fn a_name_that_matches_nothing_gets_a_suggestion_and_the_report() {
    let ran = brolga("explain --method Shapes.totl --class Circel Shapes 1");
    ran.complained("matches Shapes.totl. Did you mean Shapes.total?");
    ran.complained("matches Circel. Did you mean Shapes$Circle?");
    assert_has(&ran.output, &["Hottest methods"]);
}

#[test]
fn a_mistake_in_the_command_is_pointed_out() {
    brolga("explain --methd total Shapes 1").complained("Did you mean --method?");
    assert_has(&brolga("explain Shapes 1 --top=3").succeeded().errors, &["--top=3 goes to the program"]);
    let missing = brolga("explain Shaeps");
    assert_eq!((missing.status, &*missing.output), (1, ""));
    assert_has(&missing.errors, &["Could not find or load main class Shaeps", "did not start"]);
}

#[test]
fn the_program_cannot_send_the_terminal_a_command() {
    for command in ["explain Subjects markup", "trace --method markup Subjects markup"] {
        let output = brolga(command).succeeded().output;
        assert!(output.contains("onerror") && !output.contains('\u{1b}'), "{output}");
    }
}

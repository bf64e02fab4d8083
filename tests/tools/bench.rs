use std::process::Command;

use serde_json::json;

use crate::{BROLGA, CLASSES, assert_has, brolga, items, number, run, tool};

#[test]
fn a_program_is_run_in_each_tier_and_on_another_jvm() {
    let other = format!("{} -Xint", shlex::try_quote(BROLGA).unwrap());
    let report = tool("bench", ["--json", "--runs=3", "--against", &other, "Shapes", "10"]).succeeded().json();
    let subjects = &report["subjects"];
    let names: Vec<_> = items(subjects).map(|subject| &subject["name"]).collect();
    assert_eq!(json!(names), json!(["interpreted", "JIT, cold cache", "JIT, warm cache", other]));
    assert!(items(subjects).all(|it| items(&it["runs"]).count() == 3 && number(&it["peak_memory"]) > 1e6));
    assert_eq!(items(&report["comparisons"]).count(), 6);
    let [interpreted, cold] = [0, 1].map(|index| &subjects[index]["internals"]);
    assert!(number(&interpreted["code_size"]) == 0.0 && number(&cold["code_size"]) > 0.0);
    // Ten arrays of 10,000 shapes, which take 16 or 24 bytes.
    assert!((2.4e6..6e6).contains(&number(&interpreted["allocated"])), "{interpreted}");
    assert!(subjects[3]["internals"].is_null());
}

#[test]
fn what_a_program_prints_does_not_count_as_its_memory() {
    let report = brolga("bench --json --runs 3 --tiers cold Subjects flood").succeeded().json();
    assert!(number(&report["subjects"][0]["peak_memory"]) < 100e6, "{report}");
}

#[test]
fn results_that_differ_fail_unless_they_may() {
    let other = format!("{} -Dcolour=red", shlex::try_quote(BROLGA).unwrap());
    let bench = |rest: &str| {
        tool("bench", ["--runs=3", "--tiers=cold", "--against", &other].into_iter().chain(rest.split(' ')))
    };
    bench("Subjects property colour").complained("differ, in line 1 of the output:\n  JIT, cold cache: \"null\\n\"");
    bench("--method Subjects.property colour").complained("differ, in the result of the first call");
    bench("--ignore-output Subjects property colour").succeeded();
    brolga("bench Subjects 7").complained("failed with exit status: 7");
    brolga("bench --tiers cold --against /no/such/java Subjects 0").complained("cannot run");
}

#[test]
fn a_method_gets_its_arguments_by_their_types() {
    let arguments = ["-1", "1_099_511_627_776", "0.5", "true", "x", "two words", "1,2", "DAYS"];
    let ran = tool("bench", ["--runs=3", "--tiers=cold", "--method", "Subjects.typed"].into_iter().chain(arguments));
    assert_has(&ran.succeeded().output, &["time per call", "JIT, cold cache"]);
}

#[test]
fn a_method_may_be_in_a_jar() {
    let folder = tempfile::tempdir().unwrap();
    let jar = folder.path().join("subjects.jar");
    let archiver = ["-m", "jdk.jartool/sun.tools.jar.Main", "cf"];
    run(Command::new(BROLGA).args(archiver).arg(&jar).arg("-C").arg(&*CLASSES).arg(".")).succeeded();
    let mut bench = Command::new(BROLGA);
    run(bench.args(["bench", "--method", "Subjects.spin", "-jar"]).arg(jar).arg("x"))
        .complained("cannot be read as int");
}

#[test]
fn the_result_of_a_method_is_kept_alive() {
    let report = brolga("bench --json --runs 3 --tiers cold --method Subjects.allocate 4").succeeded().json();
    let subject = &report["subjects"][0];
    assert!((46.0..50.0).contains(&number(&subject["internals"]["allocated"])), "{}", subject["internals"]);
    assert!(items(&subject["curve"]).count() > 20 && items(&subject["marks"]).any(|it| it["bytes"].is_number()));
}

#[test]
fn a_method_that_cannot_be_timed_says_why() {
    for (arguments, cause) in [
        ("Subjects.spun 1", "Did you mean Subjects.spin"),
        ("Subjcts.spin 1", "Did you mean Subjects?"),
        ("Frames.scale 1 2", "is not static"),
        ("Subjects.spin", "takes 0 arguments:\n  Subjects.spin(int)"),
        ("Subjects.overloaded 1", "matches several methods"),
        ("Subjects.overloaded(int) many", "\"many\" cannot be read as int"),
        ("Frames.divide 1 0", "ArithmeticException"),
    ] {
        brolga(&format!("bench --method {arguments}")).complained(cause);
    }
}

#[test]
fn a_baseline_fails_only_on_a_regression() {
    let (file, arguments) = (tempfile::NamedTempFile::new().unwrap(), ["--runs=8", "--tiers=cold", "Subjects", "0"]);
    let saved = tool("bench", ["--json"].into_iter().chain(arguments)).succeeded().json();
    let compare = |text: String| {
        std::fs::write(&file, text).unwrap();
        tool("bench", ["--baseline", file.path().to_str().unwrap()].into_iter().chain(arguments))
    };
    for (time, memory, status) in [(1e3, 1e3, 0), (1e-3, 1e3, 1), (1e3, 1e-3, 1)] {
        let mut baseline = saved.clone();
        for run in baseline["subjects"][0]["runs"].as_array_mut().unwrap() {
            (run["time"], run["peak_memory"]) =
                (json!(number(&run["time"]) * time), json!(number(&run["peak_memory"]) * memory));
        }
        let ran = compare(baseline.to_string());
        assert_eq!((ran.status, ran.output.contains("REGRESSION")), (status, status == 1), "{}", ran.output);
    }
    compare("[1]".into()).complained("is not a result of bench --json");
    compare(saved.to_string().replace("JIT, cold cache", "other")).complained("nothing in common");
}

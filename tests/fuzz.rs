//! `brolga fuzz` from the outside: a short campaign, the faults that it has found, and what it does with a finding.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

const BROLGA: &str = env!("CARGO_BIN_EXE_brolga");

/// A folder to work in, whose name needs quoting.
struct Place(TempDir);

impl Place {
    fn new() -> Place {
        Place(tempfile::Builder::new().prefix("fuzz test's ").tempdir().unwrap())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.0.path().join("cache"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn start(&self, arguments: &str) -> Child {
        self.command(BROLGA).args(["fuzz", "--json"]).args(arguments.split(' ')).spawn().unwrap()
    }

    fn fuzz(&self, arguments: &str, status: i32) -> Value {
        summary(self.start(arguments).wait_with_output().unwrap(), status)
    }

    fn complaint(&self, arguments: &str) -> String {
        let output = self.start(arguments).wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn compile(&self, class: &str, members: &str) {
        let source = format!("{class}.java");
        fs::write(self.0.path().join(&source), format!("public class {class} {{ {members} }}")).unwrap();
        let javac = brolga_jdk::Jdk::find().unwrap().home.join("bin/javac");
        assert!(self.command(javac.to_str().unwrap()).arg(source).status().unwrap().success());
    }

    fn read(&self, finding: &Value, file: &str) -> String {
        fs::read_to_string(self.0.path().join(finding["folder"].as_str().unwrap()).join(file)).unwrap()
    }

    /// Replays a game for two threads, which is expected to fail. `play` is the code of a batch.
    fn replay_game(&self, play: &str) -> Value {
        let listing = format!(
            "class Games implements Game
             method <init>()V, aload 0, invokespecial java/lang/Object.<init>()V, return
             method play(II)V, {play}, done:, return
             method check()V, return
             class Driver
             method static <clinit>()V, new Games, dup, invokespecial Games.<init>()V
             push 2, invokestatic Team.begin(LGame;I)V, invokestatic Team.finish()V, return"
        );
        fs::write(self.0.path().join("program.listing"), listing).unwrap();
        fs::write(self.0.path().join("finding.json"), r#"{"schedule": {"calls": 3}}"#).unwrap();
        self.fuzz("--replay .", 1)
    }

    /// Runs a finding's own command, and returns its exit status.
    fn repeat(&self, finding: &Value) -> Option<i32> {
        self.command("sh").args(["-c", finding["command"].as_str().unwrap()]).output().unwrap().status.code()
    }
}

fn summary(output: Output, status: i32) -> Value {
    let [text, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert_eq!(output.status.code(), Some(status), "{text}{errors}");
    serde_json::from_str(&text).unwrap()
}

fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {process}")).status().unwrap().success());
}

fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(result) => return result,
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// A worker of the fuzzer's, other than `earlier`, that has got as far as compiling.
fn busy_worker(fuzzer: &Child, earlier: Option<u32>) -> u32 {
    let of_each_task = |process: u32, file: &str| -> String {
        let tasks = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        tasks.filter_map(|task| fs::read_to_string(task.path().join(file)).ok()).collect()
    };
    wait_for(|| {
        let children = of_each_task(fuzzer.id(), "children");
        let mut workers = children.split_whitespace().map(|number| number.parse().unwrap());
        workers.find(|&worker| Some(worker) != earlier && of_each_task(worker, "comm").contains("compiler"))
    })
}

#[test]
fn a_short_campaign_exercises_every_pass_and_finds_nothing() {
    let place = Place::new();
    let summary = place.fuzz("--seed 1 --count 500", 0);
    assert_eq!([&summary["programs"], &summary["mismatches"]], [500, 0]);
    assert!(summary["schedules"].as_u64() >= Some(2000));
    for event in ["reuses", "compilations", "on_stack_replacements", "deoptimisations", "collections", "threads"] {
        assert!(summary[event].as_u64() > Some(100), "{summary}");
    }
    for event in ["sole_threads", "batches", "undone_batches"] {
        assert!(summary[event].as_u64() > Some(0), "{summary}");
    }
    assert!(summary["opcodes_compiled"].as_u64() > Some(190), "{summary}");
    assert!(summary["passes"].as_object().unwrap().values().all(|count| count != 0), "{summary}");
    let (points, missing) = (summary["points"].as_object().unwrap(), summary["points_missing"].as_array().unwrap());
    assert_eq!(summary["points_fired"], points.len() - missing.len());
    assert!(missing.iter().all(|point| points[point.as_str().unwrap()] == 0), "{summary}");
    assert!(points.len() > 200 && 8 * missing.len() < points.len(), "{missing:?}");
    assert_eq!(summary["steered"], 0);
    assert!(!place.0.path().join("fuzz-findings").exists());
}

#[test]
fn a_panic_in_the_compiler_is_blamed_on_its_own_run() {
    let summary = Place::new().fuzz("--seed 1 --count 1 --reduce-seconds 40 -XX:FailCompilation=Main.run", 1);
    let finding = &summary["findings"][0];
    assert_eq!(finding["methods"], serde_json::json!(["Main.run"]), "{finding}");
    assert_eq!(finding["repeats"], true, "{finding}");
}

#[test]
fn a_point_that_cannot_fire_is_named() {
    let summary = Place::new().fuzz("--seed 8 --count 20 --jobs 1 -XX:DisablePasses=inlining", 0);
    assert!(summary["points_missing"].as_array().unwrap().contains(&"call/inlined".into()), "{summary}");
    assert!(summary["points"]["call/out of line"].as_u64() > Some(0), "{summary}");
}

#[test]
fn leaning_fires_rare_points_more_often() {
    let place = Place::new();
    let summaries = [0, 50].map(|lean| {
        let summary = place.fuzz(&format!("--seed 9 --count 300 --jobs 1 --lean {lean}"), 0);
        assert_eq!(summary["steered"] == 0, lean == 0);
        summary
    });
    // How often the rarest fifth of the points have fired. Some cannot fire with this JDK or this CPU, and do not count.
    let has_fired = |point: &&String| summaries.iter().any(|summary| summary["points"][point] != 0);
    let points = Vec::from_iter(summaries[0]["points"].as_object().unwrap().keys().filter(has_fired));
    let [without, with] = summaries.each_ref().map(|summary| {
        let mut counts = Vec::from_iter(points.iter().flat_map(|point| summary["points"][point].as_u64()));
        counts.sort();
        counts[..counts.len() / 5].iter().sum::<u64>()
    });
    assert!(with > without, "{with} with leaning, and {without} without");
}

#[test]
fn the_interpreter_agrees_with_the_jdks_own_jvm() {
    let java = brolga_jdk::Jdk::find().unwrap().home.join("bin/java");
    let summary = Place::new().fuzz(&format!("--seed 2 --count 60 --jobs 1 --against {}", java.display()), 0);
    assert_eq!(summary["runs_on_other_jvm"], 60);
}

#[test]
fn faults_that_were_found_stay_fixed() {
    let place = Place::new();
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/findings")).unwrap() {
        let folder = folder.unwrap().path();
        let output = place.command(BROLGA).args(["fuzz", "--json", "--replay"]).arg(&folder).output().unwrap();
        assert!(output.status.success(), "{}: {output:?}", folder.display());
        let expected = fs::read_to_string(folder.join("expected.txt")).unwrap();
        assert_eq!(summary(output, 0)["expected"], expected, "{}", folder.display());
    }
}

#[test]
fn a_replay_shows_what_happens_only_in_some_runs() {
    // `Raw` outlives a run, so this counts them, by the length of an array.
    let replay = Place::new().replay_game(
        r#"iload 1, iload 2, ior, ifne done
           getstatic Raw.litter:Ljava/lang/Object;, dup, ifnonnull counted, pop, push 0, newarray I
           counted:, checkcast [I, arraylength, push 1, iadd, dup, newarray I, putstatic Raw.litter:Ljava/lang/Object;
           push 20, if_icmpne done, push "the\u002020th\u0020run", invokestatic Team.forbid(Ljava/lang/String;)V"#,
    );
    assert_eq!([&replay["kind"], &replay["detail"]], ["mismatch", "Forbidden: the 20th run"]);
}

#[test]
fn a_thread_that_never_wakes_is_a_hang() {
    let replay = Place::new()
        .replay_game("iload 1, ifeq done, aload 0, dup, monitorenter, invokevirtual java/lang/Object.wait()V");
    assert_eq!(replay["kind"], "hang");
}

#[test]
fn shards_split_a_campaign() {
    let place = Place::new();
    let events = |shard| place.fuzz(&format!("--seed 3 --count 9 --jobs 1 --shard {shard}"), 0);
    let [whole, first, second] = ["1/1", "1/2", "2/2"].map(events);
    assert_eq!([&whole["programs"], &first["programs"], &second["programs"]], [9, 5, 4]);
    let [whole, first, second] = [whole, first, second].map(|part| part["schedules"].as_u64().unwrap());
    assert_eq!(whole, first + second);
}

#[test]
fn a_difference_is_reduced_and_saved_with_a_command_that_repeats_it() {
    let place = Place::new();
    // This JVM words its null pointer exceptions differently.
    let other = place.0.path().join("other");
    fs::write(&other, format!("#!/bin/sh\nexec '{BROLGA}' -XX:-ShowCodeDetailsInExceptionMessages \"$@\"")).unwrap();
    fs::set_permissions(&other, fs::Permissions::from_mode(0o755)).unwrap();
    let summary = place.fuzz("--seed 6 --jobs 1 --max-findings 1 --count 500 --against ./other", 1);
    let finding = &summary["findings"][0];
    assert_eq!((&summary["mismatches"], &finding["kind"]), (&1.into(), &"mismatch".into()));
    assert!(finding["detail"].as_str().unwrap().contains("NullPointerException"), "{finding}");
    assert!(place.read(finding, "program.listing").lines().count() < 120);
    assert_eq!(place.repeat(finding), Some(1));

    let classes = format!("{}/classes", finding["folder"].as_str().unwrap());
    let alone = place.command(BROLGA).args(["-Xint", "-cp", &classes, "Driver"]).output().unwrap();
    assert!(
        String::from_utf8(alone.stdout)
            .unwrap()
            .starts_with(place.read(finding, "expected.txt").lines().next().unwrap())
    );
}

#[test]
fn crashes_and_hangs_are_findings_and_ctrl_c_keeps_them() {
    let place = Place::new();
    let fuzzer = place.start("--seed 5 --jobs 1 --seconds 3600 --reduce-seconds 0");
    let mut worker = None;
    for name in ["KILL", "STOP"] {
        worker = Some(busy_worker(&fuzzer, worker));
        worker.inspect(|&worker| signal(worker, name));
    }
    busy_worker(&fuzzer, worker);
    signal(fuzzer.id(), "INT");
    let summary = summary(fuzzer.wait_with_output().unwrap(), 1);
    assert_eq!([&summary["crashes"], &summary["hangs"], &summary["mismatches"]], [1, 1, 0]);
    let crash = &summary["findings"][0];
    assert!(place.read(crash, "actual.txt").contains("SIGKILL"));
    assert_eq!(place.repeat(crash), Some(0));
}

#[test]
fn the_users_program_runs_under_schedules() {
    let place = Place::new();
    let sum = "static long sum(int n) { long s = 0; for (int i = 0; i < n; i++) s += i % 7; return s; }";
    let main = "long all = 0; for (int n = 0; n < 3000; n++) all += sum(n); System.out.println(args[0] + all);";
    place.compile("Sums", &format!("{sum} public static void main(String[] args) {{ {main} }}"));
    let summary = place.fuzz("--seed 6 --count 5 -cp . Sums --seed", 0);
    assert_eq!([&summary["programs"], &summary["schedules"]], [1, 5]);
    assert!(summary["reuses"].as_u64() > Some(0), "{summary}");
    assert!(summary["compilations"].as_u64() > Some(4) && summary["deoptimisations"].as_u64() > Some(0), "{summary}");
}

#[test]
fn a_difference_in_the_users_program_is_narrowed_to_its_method_and_grouped() {
    let place = Place::new();
    // The depth of the stack is one of the few things that may differ between the tiers.
    let descend = "static int depth; static void descend() { depth++; descend(); }";
    let main = "try { descend(); } catch (StackOverflowError e) { System.out.println(depth); }";
    place.compile("Depth", &format!("{descend} public static void main(String[] args) {{ {main} }}"));
    let summary = place.fuzz("--seed 7 --count 5 --jobs 1 -cp . Depth", 1);
    let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!(finding["methods"], serde_json::json!(["Depth.descend"]));
    assert_eq!(Some(1 + finding["duplicates"].as_array().unwrap().len() as u64), summary["mismatches"].as_u64());
    assert!(summary["mismatches"].as_u64() > Some(1));
    assert_eq!(place.repeat(finding), Some(1));
}

#[test]
fn what_cannot_be_tested_is_an_error() {
    let place = Place::new();
    place.compile("fuzz", "public static void main(String[] args) { System.out.println(System.nanoTime()); }");
    assert!(place.complaint("-cp . fuzz").contains("does not repeat itself"));
    assert!(place.complaint("-cp . Absent").contains("Could not find or load main class Absent"));
    assert!(place.complaint("--sed 1").contains("no option --sed. Did you mean --seed?"));
    assert!(place.complaint("--count 2 -Xint").contains("nothing was compiled"));
    assert!(place.complaint("--count 2 --against ./absent").contains("cannot start"));
    assert!(place.complaint("--count 2 --out fuzz.class/findings").contains("cannot make"));
    assert!(place.complaint("--seed 1 --shard 3/2").contains("from 1/N to N/N"));
    assert!(place.complaint("--replay absent").contains("finding.json"));
    // Only the first argument names a tool.
    let output = place.command(BROLGA).args(["-cp", ".", "fuzz"]).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().trim().parse::<i64>().is_ok());
}

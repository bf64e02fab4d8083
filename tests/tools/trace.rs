use serde_json::{Value, json};

use crate::{assert_has, brolga, items};

fn events(arguments: &str) -> Vec<Value> {
    items(&brolga(&format!("trace --json --method {arguments}")).succeeded().json()["events"]).cloned().collect()
}

fn of_kind<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["event"] == kind).collect()
}

fn text(arguments: &str) -> String {
    brolga(&format!("trace --method {arguments}")).succeeded().output
}

#[test]
fn the_textbook_sum_takes_twelve_steps_and_returns_13() {
    let events = events("Frames.add() Frames");
    let steps = of_kind(&events, "step");
    let mnemonics: Vec<_> = steps.iter().filter_map(|step| step["mnemonic"].as_str()).collect();
    assert_eq!(
        mnemonics.join(" "),
        "iconst_1 istore_1 iconst_2 istore_2 iload_1 iload_2 iadd istore_3 iload_3 bipush iadd ireturn"
    );
    let int = |text| json!({"type": "int", "text": text, "slots": 1});
    assert_eq!((&steps[10]["pc"], &steps[10]["stack"]), (&json!(11), &json!([int("3"), int("10")])));
    assert_eq!(steps[10]["locals"][3], json!({"slot": 3, "name": "result", "is_in_scope": true, "value": int("3")}));
    assert_eq!(of_kind(&events, "return")[0]["result"], int("13"));
}

#[test]
fn a_static_method_has_no_this() {
    let expected = ["push int Frames.add(int): stack=2, locals=3", "iadd [int 3, int 3] 0:int k=3 1:int i=1 2:int j=2"];
    assert_has(&text("Frames.add(int) Frames"), &expected);
}

#[test]
fn this_is_in_slot_0_and_a_long_takes_two() {
    assert_has(&text("scale Frames"), &["lload_1 [] 0:Frames this=#1 1-2:long value=1099511627776 3:int times=2"]);
}

#[test]
fn an_array_outlives_its_scope_until_its_slot_is_reused() {
    let expected = [
        "System.gc [] 0:byte[67108864] (large)=#1 ├ a collection frees no object",
        "System.gc [] 0:int small=0 ├ a collection frees byte[67108864] #1",
    ];
    assert_has(&text("Frames.reuse Frames"), &expected);
    assert_has(&text("Subjects.merged Subjects merged"), &["frees no object", "1:int[3] (kept)=#1 └ pop"]);
}

#[test]
fn an_exception_leaves_one_frame_and_is_caught_in_its_caller() {
    let events = events("Frames.recover Frames");
    let outline: Vec<_> =
        events.iter().filter(|it| it["event"] != "step").map(|it| json!([it["event"], it["depth"]])).collect();
    assert_eq!(json!(outline), json!([["push", 0], ["push", 1], ["unwind", 1], ["catch", 0], ["return", 0]]));
    let caught = events.iter().position(|event| event["event"] == "catch").unwrap();
    assert_eq!(
        events[caught]["row"],
        json!({"start": 0, "end": 8, "handler": 9, "catches": "java.lang.ArithmeticException"})
    );
    assert_eq!(events[caught + 1]["stack"], json!([events[caught]["exception"]]));
}

#[test]
fn shuffles_switches_locks_and_callbacks_are_traced_while_objects_move() {
    let expected = [
        "1:boolean flag=true 2:char letter='é'",
        "lconst_1 [long 1, long[1] #1, int 0, long 1]",
        "iinc_w 0, 1000",
        "lookupswitch { 1001:",
        "push void Subjects.lambda$shapes$",
        "pop Subjects.shapes, which returns int 3",
    ];
    assert_has(&text("Subjects.shapes -XX:CollectEvery=500 Subjects shapes"), &expected);
}

#[test]
fn calls_into_the_jdk_are_followed_on_request() {
    let has_length = |options| {
        text(&format!("Subjects.markup {options}Subjects markup")).contains("push int java.lang.String.length")
    };
    assert_eq!([has_length(""), has_length("--jdk ")], [false, true]);
    // Linking the lambda's call site makes lists too, but not for the program.
    assert_eq!(text("List.of Subjects shapes").matches("push java.util.List java.util.List.of").count(), 1);
}

#[test]
fn after_the_limit_the_program_runs_on_to_its_result() {
    let traced = brolga("trace --json --steps 50 --method spin Subjects spin 20000000").succeeded();
    assert_eq!((&traced.json()["steps"], &traced.json()["reached_limit"]), (&json!(50), &json!(true)));
    assert_eq!(traced.errors, brolga("-Xint Subjects spin 20000000").succeeded().output);
}

#[test]
fn a_pattern_that_traces_nothing_says_why() {
    brolga("trace --method Frame.recovr Frames").complained("matches Frame.recovr. Did you mean Frames.recover?");
    brolga("trace --method Subjects.spin Subjects 0").complained("never ran any bytecode of Subjects.spin");
    brolga("trace --method Frames.add").complained("name the program");
    brolga("trace --method Frames.add --html /no/such/folder/page.html Frames").complained("cannot write");
    assert_eq!(brolga("trace --method Subjects.main Subjects 7").status, 7);
}

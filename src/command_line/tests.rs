//! Whole command lines.

use std::fs;

use brolga_runtime::Mode;

use super::*;

#[derive(Default)]
struct Fake {
    variables: Vec<(&'static str, &'static str)>,
    notices: Vec<String>,
}

impl Environment for Fake {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.iter().find(|variable| variable.0 == name).map(|variable| variable.1.to_owned())
    }

    fn notice(&mut self, text: String) {
        self.notices.push(text);
    }
}

fn run_in(environment: &mut Fake, line: &str) -> Result<(Configuration, Launch), String> {
    match parse(line.split_whitespace().map(OsString::from).collect(), environment)? {
        Request::Run(configuration, launch) => Ok((*configuration, launch)),
        Request::Help(..) => panic!("{line} asks for help"),
    }
}

fn run(line: &str) -> (Configuration, Launch) {
    run_in(&mut Fake::default(), line).unwrap()
}

fn complaint(line: &str) -> String {
    run_in(&mut Fake::default(), line).unwrap_err()
}

fn property<'a>(configuration: &'a Configuration, name: &str) -> Option<&'a str> {
    configuration.settings.properties.iter().rfind(|property| property.0 == name).map(|property| property.1.as_str())
}

#[test]
fn the_main_class_ends_the_options() {
    let (configuration, launch) = run("-Xint -cp a:b -Dx=y=z -Xmx64m p.Main -Xcomp @file");
    assert_eq!(launch.action, Action::Class("p.Main".into()));
    assert_eq!(launch.arguments, ["-Xcomp", "@file"]);
    assert_eq!((configuration.options.mode, configuration.options.max_heap_size), (Mode::Interpreted, 64 << 20));
    assert_eq!(property(&configuration, "java.class.path"), Some("a:b"));
    assert_eq!(property(&configuration, "x"), Some("y=z"));
    assert_eq!(configuration.settings.vm_arguments, ["-Xint", "-Dx=y=z", "-Xmx64m"]);
}

#[test]
fn module_options_become_numbered_properties() {
    let (configuration, launch) = run("-p mods --add-opens a/b=c --add-opens=d/e=f -m app/p.Main --add-reads");
    assert_eq!(launch.action, Action::Module("app/p.Main".into()));
    assert_eq!(launch.arguments, ["--add-reads"]);
    let names = ["path", "addopens.0", "addopens.1", "main"];
    let values = names.map(|name| property(&configuration, &format!("jdk.module.{name}")));
    assert_eq!(values, ["mods", "a/b=c", "d/e=f", "app"].map(Some));
}

#[test]
fn variables_surround_the_command_line() {
    let variables = vec![
        ("JAVA_TOOL_OPTIONS", "-Da=tool -Db=tool"),
        ("JDK_JAVA_OPTIONS", "-Db=jdk -Dc=jdk"),
        ("_JAVA_OPTIONS", "-Dd='the last'"),
        ("CLASSPATH", "lib"),
    ];
    let mut environment = Fake { variables, ..Fake::default() };
    let (configuration, _) = run_in(&mut environment, "-Dc=line -Dd=line Main").unwrap();
    let values = ["a", "b", "c", "d", "java.class.path"].map(|name| property(&configuration, name));
    assert_eq!(values, ["tool", "jdk", "line", "the last", "lib"].map(Some));
    assert_eq!(environment.notices[0], "NOTE: Picked up JDK_JAVA_OPTIONS: -Db=jdk -Dc=jdk");
    assert_eq!(environment.notices.len(), 3);
}

#[test]
fn a_variable_cannot_choose_what_runs() {
    for (value, cause) in [("Main", "Cannot specify main class"), ("-jar x", "Option -jar is not allowed")] {
        let mut environment = Fake { variables: vec![("JDK_JAVA_OPTIONS", value)], ..Fake::default() };
        assert!(run_in(&mut environment, "Main").unwrap_err().contains(cause));
    }
}

#[test]
fn argument_files_and_wildcards_are_expanded() {
    let folder = tempfile::tempdir().unwrap();
    let shown = folder.path().display();
    for name in ["b.jar", "a.JAR", "c.txt"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    fs::write(folder.path().join("options"), format!("-cp {shown}/*:none/* # comment\nMain 'a b'")).unwrap();
    let (configuration, launch) = run(&format!("@{shown}/options c"));
    assert_eq!(property(&configuration, "java.class.path"), Some(&*format!("{shown}/a.JAR:{shown}/b.jar:none/*")));
    assert_eq!(launch.arguments, ["a b", "c"]);
    assert_eq!(run("@@Main").1.action, Action::Class("@Main".into()));
    assert_eq!(complaint(&format!("-jar {shown}/b.jar")), format!("Error: Invalid or corrupt jarfile {shown}/b.jar"));
}

#[test]
fn tuning_flags_are_accepted() {
    let line = "-server -XX:+UseG1GC -Xshare:auto -XX:MaxGCPauseMillis=9 -XX:MaxRAM=1g -XX:MaxRAMPercentage=75 \
                -XX:ActiveProcessorCount=7 Main";
    let options = run(line).0.options;
    assert_eq!((options.max_heap_size, options.processors), (768 << 20, 7));
    assert_eq!(run("-XX:+Unheard -XX:+IgnoreUnrecognizedVMOptions Main").1.action, Action::Class("Main".into()));
}

#[test]
fn every_flag_of_the_jdk_is_accepted_with_its_own_value() {
    let options = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions", "-XX:+PrintFlagsFinal"];
    let java = brolga_jdk::Jdk::find().unwrap().home.join("bin/java");
    let listing = std::process::Command::new(java).args(options).arg("-version").output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    assert!(listing.contains(" MaxHeapSize "));
    for row in listing.lines().skip(1) {
        let words: Vec<_> = row.split('{').next().unwrap().split_whitespace().collect();
        // A later update may add flags, and `collect.py` must then be run again.
        let flags = match words[..] {
            ["bool", name, ..] => format!("-XX:+{name} -XX:-{name}"),
            [_, name, "=", ref value @ ..] => format!("-XX:{name}={}", value.join("_")),
            _ => panic!("{row} is not a flag"),
        };
        assert_eq!(run(&format!("{flags} Main")).1.action, Action::Class("Main".into()), "{flags}");
    }
}

#[test]
fn old_flags_keep_their_meaning() {
    let heap = |flags: &str| run(&format!("-XX:MaxRAM=4g {flags} Main")).0.options.max_heap_size >> 20;
    let flags =
        ["-XX:DefaultMaxRAMFraction=2", "-XX:MaxRAMPercentage=75 -XX:MaxRAMFraction=2", "-XX:ErgoHeapSizeLimit=300m"];
    assert_eq!(flags.map(heap), [2048, 3072, 300]);
    assert_eq!(heap("-XX:+SuspendRetryCount -XX:+G1ConcRefinementGreenZone -XX:UseSVE=0 -mx64m"), 64);
}

#[test]
fn a_missing_feature_draws_a_warning() {
    let mut environment = Fake::default();
    run_in(&mut environment, "-XX:StartFlightRecording:filename=a -XX:+EnableJVMCI -XX:-EnableJVMCI Main").unwrap();
    assert_eq!(
        environment.notices,
        ["Warning: brolga does not support JFR, so -XX:StartFlightRecording has no effect"]
    );
}

#[test]
fn a_step_that_writes_an_archive_runs_no_program() {
    for line in ["-Xshare:dump", "-XX:AOTMode=create -XX:AOTCache=app.aot Main"] {
        assert_eq!(run(line).1.action, Action::Nothing);
    }
}

#[test]
fn each_mistake_is_named() {
    for (line, cause) in [
        ("", "Usage: brolga"),
        ("-cp", "Error: -cp requires class path specification"),
        ("-jar absent.jar", "Error: Unable to access jarfile absent.jar"),
        ("@absent", "Error: could not open `absent'"),
        ("-bogus Main", "Unrecognized option: -bogus"),
        ("-XX:+UseG1Gc Main", "Unrecognized VM option 'UseG1Gc'\nDid you mean 'UseG1GC'?"),
        ("-XX:VerifyHeap Main", "Missing +/- setting for VM option 'VerifyHeap'"),
        ("-XX:MaxRAMPercentage=101 Main", "Improperly specified VM option 'MaxRAMPercentage=101'"),
        ("-Xmx1x Main", "Invalid maximum heap size: -Xmx1x"),
        ("-Xmx64g Main", "beyond brolga's limit of"),
        ("-Xms2g -Xmx1g Main", "Initial heap size set to a larger value"),
        ("-Xss1k Main", "stack size must be between 64k and 1g"),
        ("-javaagent:a.jar Main", "needs agents and JVMTI"),
        ("-XX:ParallelGCThreads=4g Main", "Improperly specified VM option 'ParallelGCThreads=4g'"),
    ] {
        assert!(complaint(line).contains(cause), "{line}: {}", complaint(line));
    }
}

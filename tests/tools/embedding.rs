//! Programs that load a home's `libjvm.so`: one in C, the JDK's own launcher, and Python with JPype.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::{BROLGA, Ran, assert_has, run, scratch};

const LIBRARY: &str = "libbrolga_jvm.so";

const LIFE: &str = "0 VMs
created 0
1 VMs, a second -5
sum 4499998500000, then a null
an overflow on main
callbacks 20, destroying from Java -1
hello from a visitor
the last thread ends
the hook runs
destroyed 0
the daemon has stopped 1
0 VMs, another -1
";

/// Puts the executable into a new prefix, where the packages have it.
fn install_executable(name: &str) -> PathBuf {
    let prefix = scratch().join(name);
    let _ = fs::remove_dir_all(&prefix);
    fs::create_dir_all(prefix.join("bin")).unwrap();
    fs::hard_link(BROLGA, prefix.join("bin/brolga")).unwrap();
    prefix
}

/// Has the executable and the library, a `home` that they have made, the C `host`, and the guest's class.
static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = install_executable("embedding");
    fs::create_dir_all(prefix.join("lib/brolga")).unwrap();
    // Cargo builds it as a dependency of the tests.
    let built = Path::new(BROLGA).with_file_name("deps").join(LIBRARY);
    fs::hard_link(built, prefix.join("lib/brolga").join(LIBRARY)).unwrap();
    let home = prefix.join("home");
    let make_home = || {
        let mut command = Command::new(prefix.join("bin/brolga"));
        command.arg("home").arg(&home);
        command
    };
    run(&mut make_home()).succeeded();
    run(make_home().env("JAVA_HOME", &home)).succeeded();
    run(Command::new(home.join("bin/javac")).arg("-d").arg(&prefix).arg("tests/tools/hosts/Guest.java")).succeeded();
    let mut cc = Command::new("cc");
    cc.args(["include", "include/linux"].map(|folder| format!("-I{}", home.join(folder).display())));
    run(cc.args(["-no-pie", "-pthread", "tests/tools/hosts/host.c", "-ldl", "-o"]).arg(prefix.join("host")))
        .succeeded();
    prefix
});

fn within_time(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=1", "60"]).arg(program.as_ref());
    command
}

/// The library must find its JDK by itself.
fn host_command(scenario: &str, options: &[&str]) -> Command {
    let mut host = within_time(PREFIX.join("host"));
    host.arg(PREFIX.join("home/lib/server/libjvm.so")).arg(scenario).args(["-Xbatch", "-Dgreeting=hello"]);
    host.arg(format!("-Djava.class.path={}", PREFIX.display())).args(options).env("JAVA_HOME", "/nowhere");
    host
}

fn host(scenario: &str, options: &[&str]) -> Ran {
    run(&mut host_command(scenario, options))
}

#[test]
fn a_host_creates_uses_and_destroys_a_vm() {
    let ran = host("life", &[]).succeeded();
    assert_eq!((&*ran.output, &*ran.errors), (LIFE, ""));
}

#[test]
fn a_host_without_low_addresses_gets_a_snapshot_and_code_of_its_own() {
    let cache = tempfile::tempdir().unwrap();
    let log = |scenario, flags: &[&str]| {
        let ran = Ran::of(host_command(scenario, flags).arg("-verbose:cache").env("XDG_CACHE_HOME", cache.path()));
        let ran = ran.succeeded();
        assert_eq!(ran.output, LIFE, "{}", ran.errors);
        ran.errors
    };
    assert_has(&log("crowded", &[]), &["found no snapshot", "saved code"]);
    assert_has(&log("crowded", &[]), &["built snapshot", "reused snapshot", "read code"]);
    assert_has(&log("life", &[]), &["found no snapshot", "found no code"]);
    assert_has(&log("life", &["-XX:-UseLowAddresses"]), &["reused snapshot", "read code"]);
}

#[test]
fn the_hosts_signal_handlers_keep_working() {
    let expected = |has_sigterm| {
        format!(
            "created 0\nsum 4499998500000, then a null\nan overflow on main\n\
             faults 1 at 24, others 3\nthe VM has SIGTERM {has_sigterm}\n\
             faults 2 at 24, others 6\nthe VM has SIGTERM 0\n"
        )
    };
    assert_eq!(host("signals", &[]).succeeded().output, expected(1));
    assert_eq!(host("signals", &["-Xrs"]).succeeded().output, expected(0));
}

#[test]
fn a_host_may_try_again_and_hears_of_messages_and_of_the_end() {
    let ran = host("hooks", &[]);
    let expected =
        "defaults 0 -1\nversions -3 -3\n[error] Unrecognized option: -Xunheard\nstrict -1\ncreated 0\nexiting with 7\n";
    assert_eq!((ran.status, &*ran.output, &*ran.errors), (7, expected, ""));

    let ran = host("fatal", &[]);
    assert_eq!(ran.output, "created 0\naborting\n");
    assert_has(&ran.errors, &["on purpose"]);
}

#[test]
fn a_vm_that_cannot_start_leaves_the_host_running() {
    let causes = [
        ("-Xmx28g", "in this process"),
        ("--add-modules=unheard", "Module unheard not found"),
        ("-Djava.system.class.loader=Unheard", "ClassNotFoundException: Unheard"),
    ];
    for (option, cause) in causes {
        let ran = host("crowded", &[option]).succeeded();
        assert!(ran.output.ends_with("created -1\nthe host goes on, with 0 VMs\n"), "{}", ran.output);
        assert_has(&(ran.output + &ran.errors), &[cause]);
    }
}

#[test]
fn the_jdks_own_launcher_runs_on_brolga() {
    let (home, jdk) = (PREFIX.join("home"), brolga_jdk::Jdk::find().unwrap().home);
    // It finds the VM from its own place.
    let launcher = home.join("bin/native-java");
    run(Command::new("cp").arg(jdk.join("bin/java")).arg(&launcher)).succeeded();
    let ran = run(within_time(&launcher).arg("-cp").arg(&*PREFIX).args(["Guest", "a", "b"])).succeeded();
    assert_eq!((&*ran.output, &*ran.errors), ("Brolga a b\n", ""));
    let ran = run(within_time(&launcher).arg("Unheard"));
    assert_eq!(ran.status, 1);
    assert_has(&ran.errors, &["Could not find or load main class Unheard"]);
}

#[test]
fn a_home_that_is_made_without_the_library_says_so() {
    let prefix = install_executable("executable alone");
    let made = run(Command::new(prefix.join("bin/brolga")).arg("home").arg(prefix.join("home"))).succeeded();
    assert_has(&made.output, &[LIBRARY, "the JDK's own VM"]);
}

#[test]
#[ignore = "needs JPype, in the Python that PYTHON names"]
fn jpype_runs_on_brolga() {
    let mut python = within_time(std::env::var_os("PYTHON").unwrap_or("python3".into()));
    let ran = run(python.arg("tests/tools/hosts/jpype_host.py").env("JAVA_HOME", PREFIX.join("home"))).succeeded();
    let expected = "Brolga\n[1, 2, 3]\nFor input string: \"x\"\n8995500500 3 False\nTrue\nthe host goes on\n";
    assert_eq!(ran.output, expected, "{}", ran.errors);
}

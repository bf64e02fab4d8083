//! `brolga home`, the completions and the help.

use std::process::Command;

use crate::{BROLGA, CLASSES, assert_has, run};

#[test]
fn a_home_runs_its_commands_and_their_forks_on_brolga() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join("it's a $home");
    run(Command::new(BROLGA).arg("home").arg(&home)).succeeded();
    // Made again from within itself, it must still lead to the real JDK.
    run(Command::new(BROLGA).arg("home").arg(&home).env("JAVA_HOME", &home)).succeeded();
    let command = |name: &str| Command::new(home.join("bin").join(name));
    let forked = run(command("java").arg("-cp").arg(&*CLASSES).args(["Subjects", "fork"])).succeeded();
    assert_has(&forked.output.to_lowercase(), &["brolga"]);

    let (jar, source) = (folder.path().join("subjects.jar"), folder.path().join("trace.java"));
    run(command("jar").arg("cf").arg(jar).arg("-C").arg(&*CLASSES).arg(".")).succeeded();
    let text = "class trace { public static void main(String[] a) { System.out.print(Subjects.spin(4)); } }";
    std::fs::write(&source, text).unwrap();
    let jars = folder.path().join("*");
    run(command("javac").args(["-J-Xmx200m", "-cp"]).arg(&jars).arg(source)).succeeded();
    let path = std::env::join_paths([folder.path(), &jars]).unwrap();
    assert_eq!(run(command("java").arg("trace").env("CLASSPATH", path)).succeeded().output, "6");
}

#[test]
#[ignore = "needs Ant and JUnit"]
fn ant_builds_a_project_and_tests_it_in_a_fork_that_is_brolga() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join("home");
    run(Command::new(BROLGA).arg("home").arg(&home)).succeeded();
    // Debian 12's `ant` script asks for a security manager, which JDK 25 refuses on any VM.
    let mut ant = Command::new(home.join("bin/java"));
    ant.args(["-Dant.home=/usr/share/ant", "-jar", "/usr/share/ant/lib/ant-launcher.jar"]);
    ant.args(["-f", "tests/tools/project/build.xml"]).arg(format!("-Dclasses={}", folder.path().display()));
    let output = run(&mut ant).succeeded().output.to_lowercase();
    assert_has(&output, &["ant runs on brolga", "the tests run on brolga", "tests run: 1, failures: 0, errors: 0"]);
}

#[test]
fn a_home_is_not_made_over_other_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("release"), "mine").unwrap();
    let refused = run(Command::new(BROLGA).arg("home").arg(folder.path()));
    refused.complained("not empty");
    assert_eq!(std::fs::read_to_string(folder.path().join("release")).unwrap(), "mine");
}

#[test]
fn bash_completes_tools_and_options() {
    let script = r#"source <("$0" completions bash)
                    COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                    _brolga "$0"; echo -n "${COMPREPLY[*]}""#;
    let complete = |line| run(Command::new("bash").args(["-c", script, BROLGA, line])).succeeded().output;
    assert_eq!(complete("brolga ex"), "explain");
    assert_eq!(complete("brolga bench --ag"), "--against");
    assert_eq!(complete("brolga trace --method a.b -XX:+PrintC"), "+PrintCompilation");
}

#[test]
fn the_help_fits_on_a_screen_and_each_tool_in_it_has_its_own() {
    let help = run(Command::new(BROLGA).arg("--help")).succeeded().output;
    assert!(help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 100), "{help}");
    let tools =
        help.lines().skip_while(|&line| line != "Tools:").skip(1).map_while(|line| line.split_whitespace().next());
    for tool in tools {
        assert_has(&run(Command::new(BROLGA).args([tool, "--help"])).succeeded().output, &[&format!("brolga {tool}")]);
    }
}

//! Runs the commands in the `sh` and `console` blocks of the README and the docs, each page in a folder of its own.
//!
//! Every command must succeed. If a block shows a command's output in full, without a `…`, that must match too.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::{BROLGA, Ran};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const PAGES: [&str; 3] = ["*.md", "docs/*.md", "benches/*.md"];

/// A command that contains one of these is not run. The files that it names in the checkout must still exist.
const NOT_RUN: [&[&str]; 3] = [
    // It builds brolga, or takes minutes.
    &["cargo ", "scripts/", "benches/", "tests/long/"],
    // It is a synopsis.
    &["[options]"],
    // It needs a finding or a project. `tests/fuzz.rs` and `installation.rs` have those.
    &["--replay", "ant test"],
];

/// Makes a tool stop early.
const SHORTENED: [(&str, &str); 2] =
    [("brolga bench", "brolga bench --runs 3"), ("brolga fuzz", "brolga fuzz --seconds 1 --jobs 1")];

/// The reader's own program, which the pages call `classes`, `Main` and `app.jar`.
const READERS_PROGRAM: &str = "
    echo 'public class Main { public static void main(String[] a) { System.out.println(a.length); } }' > Main.java
    javac -d classes Main.java && jar cfe app.jar Main -C classes .";

struct Shown {
    command: String,
    output: String,
}

fn commands_in(page: &str) -> Vec<Shown> {
    let mut shown: Vec<Shown> = Vec::new();
    for (language, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        let prompt = match language {
            "sh" => "",
            "console" => "$ ",
            _ => continue,
        };
        for line in block.lines() {
            match line.strip_prefix(prompt) {
                Some(command) => shown.push(Shown { command: command.to_owned(), output: String::new() }),
                None => shown.last_mut().expect("a command comes first").output += &format!("{line}\n"),
            }
        }
    }
    shown
}

/// Looks like a checkout after a build, and is also the user's home.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new(program: Option<&Desk>) -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        let link = |target: &Path, name: &str| symlink(target, desk.0.path().join(name)).unwrap();
        fs::create_dir_all(desk.0.path().join("target/release")).unwrap();
        link(Path::new(BROLGA), "target/release/brolga");
        link(&Path::new(CHECKOUT).join("examples"), "examples");
        for (program, name) in program.iter().flat_map(|program| [(program, "classes"), (program, "app.jar")]) {
            link(&program.0.path().join(name), name);
        }
        desk
    }

    fn run(&self, command: &str) -> Ran {
        let (folder, jdk) = (self.0.path(), brolga_jdk::Jdk::find().unwrap().home);
        let path = env::var_os("PATH").unwrap_or_default();
        let path = [folder.join("target/release"), jdk.join("bin")].into_iter().chain(env::split_paths(&path));
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", command]).current_dir(folder).env_remove("XDG_CACHE_HOME");
        Ran::of(shell.env("HOME", folder).env("PATH", env::join_paths(path).unwrap()).env("JAVA_HOME", jdk))
    }
}

fn assert_files_exist(command: &str) {
    let is_in_checkout = |word: &&str| ["scripts/", "benches/", "tests/"].iter().any(|folder| word.starts_with(folder));
    for file in command.split(' ').filter(is_in_checkout) {
        assert!(Path::new(CHECKOUT).join(file).exists(), "there is no {file}, for `{command}`");
    }
}

#[test]
fn the_commands_that_the_docs_show_work() {
    let (program, mut count) = (Desk::new(None), 0);
    program.run(READERS_PROGRAM).succeeded();
    let pages = PAGES.map(|pages| glob::glob(&format!("{}/{pages}", glob::Pattern::escape(CHECKOUT))).unwrap());
    for page in pages.into_iter().flatten().map(Result::unwrap) {
        let desk = Desk::new(Some(&program));
        for Shown { command, output } in commands_in(&fs::read_to_string(&page).unwrap()) {
            if NOT_RUN.concat().iter().any(|part| command.contains(part)) {
                assert_files_exist(&command);
                continue;
            }
            let ran =
                desk.run(&SHORTENED.iter().fold(command.clone(), |line, (long, short)| line.replace(long, short)));
            // A comparison with a baseline may really find that three runs were slower.
            let has_regressed = ran.status == 1 && ran.output.contains("REGRESSION");
            assert!(ran.status == 0 || has_regressed, "{}: `{command}`\n{}{}", page.display(), ran.output, ran.errors);
            if !output.is_empty() && !output.contains('…') {
                assert_eq!(ran.output, output, "{}: `{command}`", page.display());
            }
            count += usize::from(command.contains("brolga "));
        }
    }
    assert!(count >= 10, "only {count} commands were found");
}

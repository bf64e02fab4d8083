//! A folder with a cache, a copy of the programs, and the means to run them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use tempfile::TempDir;

use crate::jdk::Jdk;
use crate::program::files;
use crate::vm::VM;

const LOG: &str = "[cache] ";

pub struct Scene {
    folder: TempDir,
    pub jdks: &'static [Jdk],
    pub jdk: PathBuf,
    pub brolga: PathBuf,
}

/// What a run did.
#[derive(Debug)]
pub struct Run {
    /// Both streams and the exit status, without the log.
    pub output: String,
    pub log: String,
}

impl Run {
    pub fn of(Output { status, stdout, stderr }: Output) -> Run {
        let stderr = stderr.escape_ascii().to_string().replace("\\n", "\n");
        let (log, rest): (Vec<_>, Vec<_>) = stderr.lines().partition(|line| line.starts_with(LOG));
        let stdout = stdout.escape_ascii().to_string().replace("\\n", "\n");
        Run { output: format!("{stdout}\n[{status}]{}", rest.join("\n")), log: log.join("\n") }
    }

    #[track_caller]
    pub fn logged(self, text: &str) -> Run {
        assert!(self.log.contains(text), "the log lacks {text:?}:\n{}", self.log);
        self
    }

    #[track_caller]
    pub fn printed(self, text: &str) -> Run {
        assert!(self.output.contains(text), "the output lacks {text:?}:\n{}", self.output);
        self
    }
}

/// Names and contents.
type Classes = Vec<(PathBuf, Vec<u8>)>;

/// The class files of the original programs, and those of the changed classes.
fn compiled(jdk: &Jdk) -> &'static [Classes; 2] {
    static CLASSES: OnceLock<[Classes; 2]> = OnceLock::new();
    CLASSES.get_or_init(|| {
        let folder = tempfile::tempdir().unwrap();
        ["original", "changed"].map(|version| {
            let mut javac = Command::new(jdk.home.join("bin/javac"));
            javac.args(["-J-XX:TieredStopAtLevel=1", "-nowarn", "-cp", "original", "-d", version]).current_dir(&folder);
            assert!(javac.args(files(&format!("tests/corpus/cache/{version}/*.java"))).status().unwrap().success());
            let classes = fs::read_dir(folder.path().join(version)).unwrap().map(Result::unwrap);
            classes.map(|class| (class.file_name().into(), fs::read(class.path()).unwrap())).collect()
        })
    })
}

/// Replaces a file's contents in place, and keeps its size and date.
pub fn overwrite(path: &Path, contents: &[u8]) {
    let before = path.metadata().unwrap();
    assert_eq!(before.len(), contents.len() as u64, "{path:?}");
    fs::write(path, contents).unwrap();
    fs::File::open(path).unwrap().set_modified(before.modified().unwrap()).unwrap();
}

impl Scene {
    pub fn new(jdks: &'static [Jdk], jdk: &Jdk) -> Scene {
        let (folder, brolga) = (tempfile::tempdir().unwrap(), VM.command.clone());
        let scene = Scene { folder, jdks, jdk: jdk.home.clone(), brolga };
        fs::create_dir(scene.path("classes")).unwrap();
        for (name, bytes) in &compiled(&jdks[0])[0] {
            fs::write(scene.path("classes").join(name), bytes).unwrap();
        }
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn change_classes(&self) {
        for (name, bytes) in &compiled(&self.jdks[0])[1] {
            overwrite(&self.path("classes").join(name), bytes);
        }
    }

    /// The cache's files, in order.
    pub fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("cache/brolga")).into_iter().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// A command in the scene's own environment.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path))).current_dir(&self.folder);
        command.env("JAVA_HOME", &self.jdk).env("XDG_CACHE_HOME", self.path("cache"));
        command.env("CLASSPATH", self.path("classes"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `arguments` are separated by spaces.
    pub fn brolga(&self, arguments: &str) -> Command {
        let mut command = self.command(&self.brolga);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.run_with(arguments, |_| ())
    }

    pub fn run_with(&self, arguments: &str, adjust: impl Fn(&mut Command)) -> Run {
        let mut command = self.brolga(&format!("-verbose:cache {arguments}"));
        adjust(&mut command);
        Run::of(command.output().unwrap())
    }

    /// Runs a program until it starts from a snapshot.
    pub fn warm(&self, arguments: &str) -> Run {
        self.run(arguments);
        self.run(arguments).logged("reused snapshot")
    }

    /// Runs a program, and checks that it does what it does without the cache.
    #[track_caller]
    pub fn compare(&self, arguments: &str, adjust: impl Fn(&mut Command)) -> Run {
        let expected = self.run_with(&format!("-XX:-UseCache {arguments}"), &adjust).printed("[exit status: 0]");
        let actual = self.run_with(arguments, &adjust);
        crate::compare(&expected.output, &actual.output).unwrap_or_else(|diff| panic!("{arguments}\n{diff}"));
        actual
    }
}

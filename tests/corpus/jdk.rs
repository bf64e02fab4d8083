//! The installed JDKs, and the compiling of the corpus.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process::Command, sync::OnceLock};

use crate::program::{Program, files};
use crate::vm::VM;

/// Sources that programs may refer to.
const LIBRARIES: [&str; 3] = ["tests/corpus/support/*.java", "benches/harness/*.java", "benches/suite/kernels/*.java"];

/// `Name.c` becomes `libName.so`, among the classes.
const C_SOURCES: &str = "tests/corpus/*/*.c";

pub struct Jdk {
    pub version: u32,
    pub home: PathBuf,
}

impl Jdk {
    /// One JDK of each supported version, oldest first. `JAVA_HOME` wins over the system's folder.
    pub fn find_all() -> Vec<Jdk> {
        let installed = glob::glob("/usr/lib/jvm/*").expect("a valid pattern").flatten();
        let homes = env::var_os("JAVA_HOME").map(PathBuf::from).into_iter().chain(installed);
        let mut jdks: Vec<Jdk> = homes.filter_map(Jdk::at).collect();
        jdks.sort_by_key(|jdk| jdk.version);
        jdks.dedup_by_key(|jdk| jdk.version);
        jdks
    }

    fn at(home: PathBuf) -> Option<Jdk> {
        let release = fs::read_to_string(home.join("release")).ok()?;
        let version = release.split_once("JAVA_VERSION=\"")?.1.split(['.', '"']).next()?.parse().ok()?;
        (matches!(version, 17 | 21 | 25) && home.join("bin/javac").exists()).then_some(Jdk { version, home })
    }

    /// Compiles the corpus unless an earlier run did, and returns the folder of classes.
    pub fn compile(&self, programs: &[Program]) -> Result<&'static Path, &'static str> {
        static CLASSES: OnceLock<Result<PathBuf, String>> = OnceLock::new();
        let classes = CLASSES.get_or_init(|| self.run_javac(programs).map_err(|error| error.to_string()));
        classes.as_deref().map_err(String::as_str)
    }

    fn javac(&self, classes: &Path) -> Command {
        let mut javac = Command::new(self.home.join("bin/javac"));
        javac.args(["-J-XX:TieredStopAtLevel=1", "-g", "-nowarn", "-XDignore.symbol.file", "-encoding", "UTF-8"]);
        javac.arg("--add-modules=jdk.incubator.vector").arg("-cp").arg(classes).arg("-d").arg(classes);
        javac
    }

    fn run_javac(&self, programs: &[Program]) -> io::Result<PathBuf> {
        let newest = Jdk::find_all().pop().expect("this one is among them");
        let paths = |is_wanted: &dyn Fn(Option<u32>) -> bool| {
            Vec::from_iter(
                programs.iter().filter(|program| is_wanted(program.since())).map(|program| program.path.clone()),
            )
        };
        let recent = paths(&|since| since.is_some_and(|version| version <= newest.version));
        let mut sources = paths(&|since| since.is_none());
        sources.extend(LIBRARIES.into_iter().flat_map(files));
        let folder = if VM.foreign_jdk.is_some() { format!("corpus-{}", VM.architecture) } else { "corpus".into() };
        let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder);
        // Under cargo-nextest each trial is a process of its own.
        let lock = fs::File::create(classes.with_extension("lock"))?;
        lock.lock()?;

        let mut hasher = DefaultHasher::new();
        for source in sources.iter().chain(&recent).cloned().chain(files(C_SOURCES)) {
            fs::read(source)?.hash(&mut hasher);
        }
        let stamp = classes.join(format!("{:x}.stamp", hasher.finish()));
        if !stamp.exists() {
            if classes.exists() {
                fs::remove_dir_all(&classes)?;
            }
            // `--release` would hide sun.misc.Unsafe's module.
            succeed(self.javac(&classes).args(["-source", "17", "-target", "17"]).args(sources))?;
            if !recent.is_empty() {
                succeed(newest.javac(&classes).args(recent))?;
            }
            for source in files(C_SOURCES) {
                let library = classes.join(format!("lib{}.so", source.file_stem().unwrap_or_default().display()));
                let mut cc = Command::new(VM.c_compiler());
                cc.args(["include", "include/linux"].map(|folder| format!("-I{}", self.home.join(folder).display())));
                succeed(cc.args(["-shared", "-fPIC", "-pthread", "-o"]).arg(library).arg(source))?;
            }
            fs::write(stamp, "")?;
        }
        Ok(classes)
    }
}

fn succeed(command: &mut Command) -> io::Result<()> {
    let output = command.output()?;
    output.status.success().then_some(()).ok_or_else(|| io::Error::other(String::from_utf8_lossy(&output.stderr)))
}

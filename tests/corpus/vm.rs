//! The VM under test: the built executable, or the command in `BROLGA`.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, path::PathBuf};

pub struct Vm {
    pub command: PathBuf,
    /// As Rust names it.
    pub architecture: String,
    /// Set if the VM is for another architecture. It then brings its own JDK, of this version.
    pub foreign_jdk: Option<u32>,
}

impl Vm {
    pub fn c_compiler(&self) -> OsString {
        match self.foreign_jdk {
            Some(_) => format!("{}-linux-gnu-gcc", self.architecture).into(),
            None => env::var_os("CC").unwrap_or("cc".into()),
        }
    }
}

pub static VM: LazyLock<Vm> = LazyLock::new(|| {
    let built =
        Vm { command: env!("CARGO_BIN_EXE_brolga").into(), architecture: env::consts::ARCH.into(), foreign_jdk: None };
    let Some(command) = env::var_os("BROLGA") else { return built };
    let command = std::path::absolute(command).expect("BROLGA is a path");
    // This is also when a script builds the VM, which no trial has the time for.
    let mut probe = Command::new(&command);
    probe.args(["-Xint", "-XX:-UseCache", "-XshowSettings:properties", "-version"]).stdin(Stdio::null());
    let settings = String::from_utf8_lossy(&probe.output().expect("BROLGA can be run").stderr).into_owned();
    let property = |name: &str| {
        let value = settings.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "));
        value.unwrap_or_else(|| panic!("{} did not start:\n{settings}", command.display()))
    };
    let architecture = property("os.arch").replace("amd64", "x86_64");
    let version = property("java.specification.version").parse().ok();
    Vm { foreign_jdk: version.filter(|_| architecture != built.architecture), architecture, command }
});

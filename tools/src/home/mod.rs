//! `brolga home`: makes a folder that looks like a JDK, and whose commands run on brolga.
//!
//! The folder has links to the real JDK's libraries, and scripts in `bin`. Each script makes the folder the run's
//! `java.home`, which is where Maven, Ant and others look for the `java` that they fork. They are scripts and not
//! links, because those tools also follow a link to `java` in order to find its JDK.

mod libraries;

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use brolga_jdk::Jdk;
use clap::Parser;

/// Makes a folder to use as JAVA_HOME, whose java, javac and libjvm.so run on brolga.
#[derive(Parser)]
#[command(
    bin_name = "brolga home",
    after_help = "It links to the JDK that brolga finds now. Run this again after moving brolga or that JDK."
)]
pub struct Options {
    /// A new or empty folder, or one that this command has made
    folder: PathBuf,
}

/// Marks a folder that this command has made, and may therefore fill anew.
const MARKER: &str = "made-by-brolga";
const LINKED: [&str; 5] = ["conf", "include", "jmods", "legal", "release"];

/// The JDK's commands that are Java programs, with their main classes.
const COMMANDS: [(&str, &str); 10] = [
    ("jar", "jdk.jartool/sun.tools.jar.Main"),
    ("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main"),
    ("javac", "jdk.compiler/com.sun.tools.javac.Main"),
    ("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main"),
    ("javap", "jdk.jdeps/com.sun.tools.javap.Main"),
    ("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main"),
    ("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main"),
    ("jmod", "jdk.jlink/jdk.tools.jmod.Main"),
    ("keytool", "java.base/sun.security.tools.keytool.Main"),
    ("serialver", "jdk.compiler/sun.tools.serialver.SerialVer"),
];

pub fn main(Options { folder }: Options) -> Result<ExitCode, String> {
    let found = Jdk::find().map_err(|error| error.to_string())?;
    // `JAVA_HOME` may already be such a folder, even this one.
    let jdk = libraries::origin(&found.home.join("lib")).filter(|_| found.home.join(MARKER).exists());
    let jdk = jdk.as_deref().and_then(Path::parent).unwrap_or(&found.home);
    let library = libraries::find_own();
    make(&folder, jdk, library.as_deref()).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    let mut text = format!("{} now runs JDK {} on brolga. Set JAVA_HOME to it.\n", folder.display(), found.release);
    if library.is_none() {
        text += &format!(
            "There is no {} beside brolga or in ../lib/brolga, so a program that loads libjvm.so gets the JDK's own VM.\n\
             The packages have that library, and `cargo build --release --workspace` builds it.\n",
            libraries::LIBRARY
        );
    }
    crate::report::print(&text)
}

fn make(folder: &Path, jdk: &Path, library: Option<&Path>) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let home = folder.canonicalize()?;
    if !home.join(MARKER).exists() && fs::read_dir(&home)?.next().is_some() {
        return Err(io::Error::other("it is not empty, and brolga did not make it"));
    }
    fs::write(home.join(MARKER), "`brolga home` made this folder, and can fill it anew.\n")?;
    for name in LINKED {
        let _ = fs::remove_file(home.join(name));
        if jdk.join(name).exists() {
            symlink(jdk.join(name), home.join(name))?;
        }
    }
    libraries::make(&home.join("lib"), &jdk.join("lib"), library)?;
    fs::create_dir_all(home.join("bin"))?;
    // A main class may be called `trace` or `home`, and only a first argument names one of brolga's tools.
    write_script(&home, "java", "#!/bin/sh\n", r#"-server "$@""#)?;
    let preamble = concat!("#!/usr/bin/env bash\n", include_str!("launcher.bash"));
    for (name, main) in COMMANDS.into_iter().filter(|(name, _)| jdk.join("bin").join(name).exists()) {
        write_script(&home, name, preamble, &format!(r#""${{vm[@]}}" -m {main} "${{own[@]}}""#))?;
    }
    Ok(())
}

/// Writes a command that ends by running this executable, with the folder as its `JAVA_HOME`.
fn write_script(home: &Path, name: &str, preamble: &str, arguments: &str) -> io::Result<()> {
    let quoted =
        |path: &Path| shlex::bytes::try_quote(path.as_os_str().as_bytes()).map(Vec::from).map_err(io::Error::other);
    let (folder, brolga) = (quoted(home)?, quoted(&std::env::current_exe()?)?);
    let parts = [preamble.as_bytes(), b"JAVA_HOME=", &folder, b" exec ", &brolga, b" ", arguments.as_bytes(), b"\n"];
    let path = home.join("bin").join(name);
    fs::write(&path, parts.concat())?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

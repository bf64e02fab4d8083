//! `brolga home`: makes a folder that looks like a JDK, and whose commands run on brolga.
//!
//! The folder has links to the real JDK's libraries, and scripts in `bin`. Each script makes the folder the run's
//! `java.home`, which is where Maven, Ant and others look for the `java` that they fork. They are scripts and not
//! links, because those tools also follow a link to `java` in order to find its JDK.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{fs, io};

use brolga_jdk::Jdk;

use crate::failure;

const USAGE: &str = "Usage: brolga home <folder>

Makes a folder to use as JAVA_HOME, whose java and javac run on brolga. It links to the JDK that
brolga finds now. Run it again after moving brolga or that JDK.";

/// Marks a folder that this command has made, and may therefore fill anew.
const MARKER: &str = "made-by-brolga";
const LINKED: [&str; 6] = ["conf", "include", "jmods", "legal", "lib", "release"];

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

/// Takes the arguments after `home`.
pub fn command(arguments: &[OsString]) -> Result<(), String> {
    let folder = match arguments {
        [word] if word == "--help" || word == "-h" => {
            println!("{USAGE}");
            return Ok(());
        }
        [folder] if !folder.as_bytes().starts_with(b"-") => Path::new(folder),
        _ => return Err(USAGE.to_owned()),
    };
    let found = Jdk::find().map_err(failure)?;
    // `JAVA_HOME` may already be such a folder, even this one.
    let jdk = fs::read_link(found.home.join("lib")).ok().filter(|_| found.home.join(MARKER).exists());
    let jdk = jdk.as_deref().and_then(Path::parent).unwrap_or(&found.home);
    make(folder, jdk).map_err(|error| failure(format_args!("cannot make {}: {error}", folder.display())))?;
    println!("{} now runs JDK {} on brolga. Set JAVA_HOME to it.", folder.display(), found.release);
    Ok(())
}

fn make(folder: &Path, jdk: &Path) -> io::Result<()> {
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
    fs::create_dir_all(home.join("bin"))?;
    let quoted =
        |path: &Path| shlex::bytes::try_quote(path.as_os_str().as_bytes()).map(Vec::from).map_err(io::Error::other);
    let (own_home, brolga) = (quoted(&home)?, quoted(&std::env::current_exe()?)?);
    let write = |name: &str, interpreter: &str, preparation: &str, arguments: &str| {
        let (path, start) = (home.join("bin").join(name), format!("#!{interpreter}\n{preparation}JAVA_HOME="));
        fs::write(
            &path,
            [start.as_bytes(), &own_home, b" exec ", &brolga, b" ", arguments.as_bytes(), b"\n"].concat(),
        )?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))
    };
    // A main class may be called `trace` or `home`, and only a first argument names one of brolga's tools.
    write("java", "/bin/sh", "", "-server \"$@\"")?;
    COMMANDS.into_iter().filter(|(name, _)| jdk.join("bin").join(name).exists()).try_for_each(|(name, main)| {
        write(
            name,
            "/usr/bin/env bash",
            include_str!("home.bash"),
            &format!("\"${{vm[@]}}\" -m {main} \"${{own[@]}}\""),
        )
    })
}

//! A home's `lib`: the JDK's files, with brolga in place of `server/libjvm.so`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub const LIBRARY: &str = "libbrolga_jvm.so";
/// It looks for `libjvm.so` beside its own file, with every link resolved, so a home needs a copy.
const LAUNCHER_LIBRARY: &str = "libjli.so";

/// Brolga as a library. A build leaves it beside the executable, and the packages put it in `lib/brolga`.
pub fn find_own() -> Option<PathBuf> {
    let executable = std::env::current_exe().ok()?;
    let folder = executable.parent()?;
    [".", "../lib/brolga"].iter().find_map(|place| folder.join(place).join(LIBRARY).canonicalize().ok())
}

/// The JDK's `lib` that a home's leads to.
pub fn origin(lib: &Path) -> Option<PathBuf> {
    fs::read_link(lib).ok().or_else(|| Some(fs::read_link(lib.join("modules")).ok()?.parent()?.to_owned()))
}

/// Makes `lib` anew from the JDK's. Without brolga's library, it is only a link.
pub fn make(lib: &Path, original: &Path, own: Option<&Path>) -> io::Result<()> {
    // This follows no link.
    match fs::remove_dir_all(lib) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let Some(own) = own else { return symlink(original, lib) };
    link_entries(lib, original, &["server", LAUNCHER_LIBRARY])?;
    link_entries(&lib.join("server"), &original.join("server"), &["libjvm.so"])?;
    if original.join(LAUNCHER_LIBRARY).exists() {
        fs::copy(original.join(LAUNCHER_LIBRARY), lib.join(LAUNCHER_LIBRARY))?;
    }
    symlink(own, lib.join("server/libjvm.so"))
}

/// Makes a folder with a link to each entry that the original has, if it exists.
fn link_entries(folder: &Path, original: &Path, left_out: &[&str]) -> io::Result<()> {
    fs::create_dir(folder)?;
    if !original.exists() {
        return Ok(());
    }
    for entry in fs::read_dir(original)? {
        let name = entry?.file_name();
        if !left_out.iter().any(|&it| name == it) {
            symlink(original.join(&name), folder.join(&name))?;
        }
    }
    Ok(())
}

//! The installed JDK: where it is, which release it is, and the files that the boot loader reads classes from.

pub(crate) mod archived_names;
mod boot_path;
mod image;

use std::path::{Path, PathBuf};
use std::{env, fs};

use brolga_cache::Key;
use brolga_classfile::release::JAVA_1;

pub(crate) use boot_path::SearchPath;
pub use boot_path::manifest;
pub(crate) use image::Image;

/// The feature releases whose class libraries brolga runs.
const SUPPORTED: [u16; 3] = [17, 21, 25];

/// Where packages put JDKs. Each holds one folder per JDK.
const INSTALL_FOLDERS: [&str; 5] = ["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java", "/opt"];

const ADVICE: &str =
    "Install JDK 17, 21 or 25 (on Debian: apt install default-jdk-headless), or point JAVA_HOME at one.";

/// A JDK of a supported release.
#[derive(Clone, Debug)]
pub struct Jdk {
    /// The folder that holds `lib/modules`, without symbolic links.
    pub home: PathBuf,
    /// The feature release, such as 25.
    pub release: u16,
}

impl Jdk {
    /// Looks at `JAVA_HOME`, then `java` on the `PATH`, then the usual install folders.
    ///
    /// An unusable `JAVA_HOME` is an error, because the user chose it. The other places are only guesses, so the
    /// search goes on past them.
    pub fn find() -> Result<Jdk, String> {
        if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            return Jdk::at(Path::new(&home)).map_err(|problem| format!("JAVA_HOME is unusable: {problem}.\n{ADVICE}"));
        }
        let on_path = home_of_java_on_path().map(|home| Jdk::at(&home));
        let problem = match on_path {
            Some(Ok(jdk)) => return Ok(jdk),
            Some(Err(problem)) => format!("The java on the PATH is unusable: {problem}"),
            None => "No JDK was found".to_owned(),
        };
        INSTALL_FOLDERS
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .filter_map(|entry| Jdk::at(&entry.ok()?.path()).ok())
            .max_by(|a, b| (a.release, &a.home).cmp(&(b.release, &b.home)))
            .ok_or_else(|| format!("{problem}.\n{ADVICE}"))
    }

    /// The JDK in `home`, or what is wrong with it.
    pub fn at(home: &Path) -> Result<Jdk, String> {
        let shown = home.display();
        let home = home.canonicalize().map_err(|error| format!("cannot open {shown}: {error}"))?;
        let description = fs::read_to_string(home.join("release")).unwrap_or_default();
        let release = feature_release(&description).or_else(|| release_of_classes(&home));
        let release = release.ok_or_else(|| format!("{shown} is not a JDK"))?;
        if !SUPPORTED.contains(&release) {
            return Err(format!("{shown} is JDK {release}, which brolga does not support"));
        }
        if !home.join("lib/modules").is_file() {
            return Err(format!("{shown} has no lib/modules"));
        }
        Ok(Jdk { home, release })
    }

    /// Changes when the JDK is moved, upgraded or edited.
    pub fn key(&self) -> Key {
        let files = ["lib/modules", "lib/libjava.so", "release", archived_names::ARCHIVE];
        files.iter().fold(Key::default().with(&self.home), |key, file| key.with_file(&self.home.join(file)))
    }

    /// The folder of the JDK's native libraries.
    pub fn libraries(&self) -> PathBuf {
        self.home.join("lib")
    }
}

fn home_of_java_on_path() -> Option<PathBuf> {
    let java = env::split_paths(&env::var_os("PATH")?).find_map(|folder| folder.join("java").canonicalize().ok())?;
    Some(java.parent()?.parent()?.to_owned())
}

/// Reads the feature release from the text of a JDK's `release` file.
fn feature_release(description: &str) -> Option<u16> {
    let version = description.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_matches('"');
    version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// For a JDK that has lost its `release` file: the class library is compiled for its own release.
fn release_of_classes(home: &Path) -> Option<u16> {
    let image = Image::open(&home.join("lib/modules")).ok()?;
    let (major, _) = brolga_classfile::version(&image.class_file(b"java.base", b"java/lang/Object").ok()??)?;
    major.checked_sub(JAVA_1 - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_old_and_new_version_schemes() {
        assert_eq!(feature_release("OS_NAME=\"Linux\"\nJAVA_VERSION=\"17.0.21.1\"\n"), Some(17));
        assert_eq!(feature_release("JAVA_VERSION=\"25-ea\""), Some(25));
        assert_eq!(feature_release("JAVA_VERSION=\"1.8.0_402\""), Some(8));
        assert_eq!(feature_release(""), None);
    }

    #[test]
    fn the_release_file_is_not_needed() {
        let (jdk, folder) = (Jdk::find().unwrap(), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(jdk.libraries(), folder.path().join("lib")).unwrap();
        assert_eq!(Jdk::at(folder.path()).unwrap().release, jdk.release);
    }

    #[test]
    fn a_folder_that_is_no_jdk_is_named() {
        assert_eq!(Jdk::at(Path::new("/")).unwrap_err(), "/ is not a JDK");
    }
}

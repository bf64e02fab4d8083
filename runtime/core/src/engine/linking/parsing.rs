//! Parses the class file of a definition, and checks its version and its format (JVMS §5.3.5, step 2).

use brolga_cache::Key;
use brolga_classfile::release::{JAVA_1, JAVA_9};
use brolga_classfile::{Access, Checks, ClassFile, Utf8};

use super::{Definition, verdicts};
use crate::engine::errors::{self, Failure};
use crate::engine::vm::vm;

/// The minor version of a class that uses preview features.
const PREVIEW: u16 = u16::MAX;
/// From this major version on, no other minor version but zero is allowed.
const JAVA_12: u16 = 56;

/// With a `digest`, the outcome of the format checks is kept for later runs.
pub(super) fn parse<'a>(definition: &Definition<'a>, digest: Option<Key>) -> Result<ClassFile<'a>, Failure> {
    let (bytes, name) = (definition.bytes, definition.name.unwrap_or("<Unknown>".into()));
    if let Some(problem) = brolga_classfile::version(bytes).and_then(|version| unsupported(name, version)) {
        return Err(Failure::new(errors::UNSUPPORTED_CLASS_VERSION, problem));
    }
    let is_trusted = definition.is_trusted() || digest.is_some_and(verdicts::is_well_formed);
    let checks = if is_trusted { Checks::Structure } else { Checks::All };
    let file =
        ClassFile::parse(bytes, checks).map_err(|error| Failure::new(errors::CLASS_FORMAT, error.named(name)))?;
    if file.access.contains(Access::MODULE) && file.major >= JAVA_9 {
        let message = format_args!("{name} is not a class because access_flag ACC_MODULE is set");
        return Err(Failure::new(errors::NO_CLASS_DEF_FOUND, message));
    }
    if let Some(digest) = digest.filter(|_| !is_trusted) {
        verdicts::note_well_formed(digest, bytes);
    }
    Ok(file)
}

/// Why this JDK does not run class files of that version, if it does not.
fn unsupported(name: Utf8, (major, minor): (u16, u16)) -> Option<String> {
    let newest = JAVA_1 - 1 + vm().library.version();
    let version = format_args!("{name} (class file version {major}.{minor})");
    match minor {
        _ if major < JAVA_1 => Some(format!("{version} was compiled with an invalid major version")),
        _ if major > newest => Some(format!(
            "{name} has been compiled by a more recent version of the Java Runtime (class file version \
             {major}.{minor}), this version of the Java Runtime only recognizes class file versions up to {newest}.0"
        )),
        _ if major < JAVA_12 || minor == 0 => None,
        PREVIEW if major != newest => Some(format!(
            "{version} was compiled with preview features that are unsupported. This version of the Java Runtime \
             only recognizes preview features for class file version {newest}.{PREVIEW}"
        )),
        PREVIEW if vm().options.enable_preview => None,
        PREVIEW => Some(format!("Preview features are not enabled for {version}. Try running with '--enable-preview'")),
        _ => Some(format!("{version} was compiled with an invalid non-zero minor version")),
    }
}

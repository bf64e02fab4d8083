//! The module options, which reach the class library as `jdk.module.*` properties.

use brolga_jdk::Settings;

/// Options of which the last one counts, and their properties.
const SINGLE: [(&str, &str); 5] = [
    ("--module-path", "jdk.module.path"),
    ("--upgrade-module-path", "jdk.module.upgrade.path"),
    ("--limit-modules", "jdk.module.limitmods"),
    ("--illegal-native-access", "jdk.module.illegal.native.access"),
    ("--sun-misc-unsafe-memory-access", "sun.misc.unsafe.memory.access"),
];

/// Options that add up, and the prefixes of their properties, which are numbered from 0.
const REPEATED: [(&str, &str); 6] = [
    ("--add-modules", "jdk.module.addmods."),
    ("--add-exports", "jdk.module.addexports."),
    ("--add-opens", "jdk.module.addopens."),
    ("--add-reads", "jdk.module.addreads."),
    ("--patch-module", "jdk.module.patch."),
    ("--enable-native-access", "jdk.module.enable.native.access."),
];

/// Applies `name=value` if it is a module option, and says whether it was.
pub fn apply(name: &str, value: &str, settings: &mut Settings) -> Result<bool, String> {
    let property = |table: &[(&str, &'static str)]| table.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    let property = if let Some(property) = property(&SINGLE) {
        property.to_owned()
    } else if let Some(prefix) = property(&REPEATED) {
        format!("{prefix}{}", settings.properties.iter().filter(|property| property.0.starts_with(prefix)).count())
    } else {
        return Ok(false);
    };
    if name == "--patch-module" {
        let (module, path) = value.split_once('=').ok_or("Missing '=' after module name")?;
        if module == "java.base" && settings.patches.iter().any(|patch| patch.0 == module) {
            return Err("Cannot specify java.base more than once to --patch-module".to_owned());
        }
        settings.patches.push((module.to_owned(), path.to_owned()));
    }
    settings.properties.push((property, value.to_owned()));
    Ok(true)
}

/// Whether only a module option may set this property.
pub fn reserves(property: &str) -> bool {
    property.starts_with("jdk.module.")
        && (SINGLE.iter().any(|entry| entry.1 == property)
            || REPEATED.iter().any(|entry| property.starts_with(entry.1)))
}

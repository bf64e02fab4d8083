//! Opens the start-up cache for a run.

use brolga_cache::{Folder, Key, Store};
use brolga_jdk::{Action, Jdk, Launch};

use crate::command_line::Configuration;

pub fn open(jdk: &Jdk, configuration: &Configuration, launch: Option<&Launch>) -> Option<Store> {
    let host;
    // The launcher of source files is one application, whatever it compiles.
    let (main, paths): (&str, &[&str]) = match launch.map(|launch| &launch.action) {
        Some(Action::Class(name) | Action::Jar(name)) => (name, &["java.class.path"]),
        Some(Action::Module(name)) => (name, &["jdk.module.path"]),
        Some(Action::Source) => ("source files", &[]),
        Some(_) => ("the launcher", &[]),
        None => {
            host = std::env::current_exe().unwrap_or_default().display().to_string();
            (&host, &["java.class.path", "jdk.module.path"])
        }
    };
    let entries = paths.iter().flat_map(|path| configuration.settings.property(path).unwrap_or(".").split(':'));
    let application = entries.fold(Key::of(main.as_bytes()), |key, entry| key.with(std::path::absolute(entry).ok()));
    let jdk = (jdk.key(), format!("JDK {} in {}", jdk.release, jdk.home.display()));
    Store::open(Folder::of_user, configuration.cache, jdk, (application, main.to_owned()))
}

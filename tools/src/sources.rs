//! Finds the source file of a method.

use std::path::{Path, PathBuf};

use brolga_jdk::{Action, Launch, Settings};
use brolga_runtime::Method;

use crate::arguments::class_path;

#[derive(clap::Args)]
pub struct SourceOptions {
    /// More folders of source files, besides ., src and src/main/java
    #[arg(long, value_name = "PATH")]
    source_path: Option<String>,
}

/// The folders in which source files are looked for.
pub struct Sources(Vec<PathBuf>);

impl Sources {
    pub fn new(options: &SourceOptions, settings: &Settings, launch: &Launch) -> Sources {
        let mut roots: Vec<PathBuf> = options.source_path.iter().flat_map(std::env::split_paths).collect();
        let program = launch.arguments.first().filter(|_| launch.action == Action::Source);
        roots.extend(program.and_then(|file| Some(Path::new(file).parent()?.to_owned())));
        let class_path = class_path(settings);
        let near_classes = std::env::split_paths(&class_path).flat_map(|entry| [entry.join(".."), entry]);
        for folder in std::iter::once(".".into()).chain(near_classes) {
            roots.extend(["", "src", "src/main/java"].map(|part| folder.join(part)));
        }
        Sources(roots)
    }

    pub fn text_of(&self, method: &Method) -> Option<String> {
        let class = method.class();
        // The name comes from the class file, and must not lead to another folder.
        let file = class.source_file()?.to_string();
        let (file, package) = (Path::new(&file).file_name()?, class.package().to_string());
        let mut paths = [&*package, ""].into_iter().flat_map(|folder| self.0.iter().map(move |root| root.join(folder)));
        paths.find_map(|folder| Some(String::from_utf8_lossy(&std::fs::read(folder.join(file)).ok()?).into_owned()))
    }
}

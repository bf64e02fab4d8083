//! Wires the parts of the VM together, as a command line or a host's options ask. The executable and `libjvm.so` share it.

mod cache;
pub mod command_line;
mod embedding;

use brolga_jdk::{ClassLibrary, Jdk, Launch, Stream, os_text};
use brolga_runtime::vm::{self, Vm};
use brolga_runtime::{console, memory};
use command_line::{Configuration, Environment};

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

/// This process's variables and standard error.
pub struct Process {
    pub is_quiet: bool,
}

impl Environment for Process {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(os_text::escape)
    }

    fn notice(&mut self, text: String) {
        if !self.is_quiet {
            complain(&text);
        }
    }
}

/// Creates the process's VM, which has yet to boot. There is no `launch` if a host embeds it.
pub fn create_vm(jdk: Jdk, configuration: Configuration, launch: Option<&Launch>) -> Result<(), String> {
    let cache = cache::open(&jdk, &configuration, launch);
    let library = ClassLibrary::open(jdk, configuration.settings).map_err(failure)?;
    let (interpreter, compiler) = (&brolga_interp::RegisterInterpreter, &brolga_jit::Jit);
    vm::create(Vm { options: configuration.options, interpreter, compiler, library, cache }).map_err(failure)
}

/// Writes a line to standard error. What it quotes of the command line keeps its bytes.
pub fn complain(text: &str) {
    console::write(Stream::Error, os_text::unescape(&format!("{text}\n")).as_encoded_bytes());
}

pub fn failure(cause: impl std::fmt::Display) -> String {
    format!("Error: {cause}")
}

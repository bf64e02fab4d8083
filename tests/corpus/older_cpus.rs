//! Runs the programs whose code depends on the CPU's features on older x86-64 CPUs, which QEMU emulates.

use std::process::Command;

use crate::program::Program;
use crate::vm::VM;

pub const EMULATOR: &str = "qemu-x86_64";

/// The first lacks AVX-512. The second also lacks AVX, FMA, BMI and AES-NI, and the third has little more than SSE2.
pub const CPUS: [&str; 3] = ["Haswell", "Nehalem", "qemu64"];

pub fn matters_to(program: &Program) -> bool {
    ["opcodes/", "passes/", "tiers/", "library/Leaf", "library/Intrinsics"]
        .iter()
        .any(|it| program.name.starts_with(it))
}

/// The other pairs run only with `--include-ignored`.
pub const QUICK: [(&str, &str); 5] = [
    ("Haswell", "passes/Vectorization"),
    ("Haswell", "passes/Nests"),
    ("Nehalem", "passes/Vectorization"),
    ("Nehalem", "library/Intrinsics"),
    ("Haswell", "tiers/TinyCodeCache"),
];

pub fn can_be_emulated() -> bool {
    VM.architecture == "x86_64" && Command::new(EMULATOR).arg("--version").output().is_ok()
}

/// The words before the VM's command. The check would warn of features that only a kernel uses.
pub fn emulating(cpu: &str) -> [String; 3] {
    [EMULATOR.into(), "-cpu".into(), format!("{cpu},check=off")]
}

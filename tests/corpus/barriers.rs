//! Checks the barriers in a method's machine code, since neither x86-64 nor an emulator shows that one is missing.
//!
//! A claim such as `// barriers: publish | store dmb store | mfence` names a method, and lists all its instructions that
//! order memory, first on AArch64 and then on x86-64. On AArch64 the stores to the heap are listed among them:
//!
//! | Word | Instruction |
//! |---|---|
//! | `store`, `card` | a plain store of 32 bits that is not to the stack, and one of a byte |
//! | `ldar`, `stlr`, `dmb` | a load that acquires, a store that releases, and `dmb ish` |
//! | `atomic` | an update that both acquires and releases |
//! | `;` | the first return. An update has its plain form before it, for a thread that is alone in running Java code. |

use crate::program::Program;
use crate::vm::VM;

/// `run` runs the program with more flags, and returns what it printed.
pub fn check(program: &Program, run: impl Fn(&[&str]) -> Result<String, String>) -> Result<(), String> {
    let claims: Vec<Vec<_>> = program.settings("barriers").map(|it| it.split('|').map(str::trim).collect()).collect();
    let only: Vec<_> = claims.iter().map(|claim| format!("{}.{}", program.class(), claim[0])).collect();
    let output = run(&["-Xbatch", "-XX:PrintGraph=.", &format!("-XX:CompileOnly={}", only.join(","))])?;
    let is_aarch64 = VM.architecture == "aarch64";
    let fault = |(claim, method): (&Vec<&str>, &String)| {
        // The machine code follows the graph, after an empty line.
        let listing = output.rsplit_once(&format!("\n{method}(")).and_then(|(_, rest)| rest.split("\n\n").nth(1));
        let Some(listing) = listing else { return Some(format!("{method} was not compiled\n")) };
        let words = listing.lines().map(str::trim).filter_map(if is_aarch64 { on_aarch64 } else { on_x86_64 });
        let words = words.collect::<Vec<_>>().join(" ").replacen("ret", ";", 1).replace(" ret", "");
        let (actual, expected) = (words.trim_end_matches([' ', ';']), claim[if is_aarch64 { 1 } else { 2 }]);
        (actual != expected).then(|| format!("{method} has `{actual}`, not `{expected}`:\n{listing}\n"))
    };
    let faults: String = claims.iter().zip(&only).filter_map(fault).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

fn on_aarch64(instruction: &str) -> Option<&str> {
    let (mnemonic, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
    match mnemonic {
        "str" | "stur" if operands.starts_with('w') && !operands.contains("[sp") => Some("store"),
        "strb" => Some("card"),
        "dmb" if operands == "ish" => Some("dmb"),
        "ldar" | "ldarb" => Some("ldar"),
        "stlr" | "ret" => Some(mnemonic),
        "casal" | "swpal" | "ldaddal" => Some("atomic"),
        // Without LSE, these are Cranelift's names for a loop of `ldaxr` and `stlxr`.
        _ => (mnemonic.starts_with("atomic_cas_loop") || mnemonic.starts_with("atomic_rmw_loop")).then_some("atomic"),
    }
}

fn on_x86_64(instruction: &str) -> Option<&str> {
    instruction.split(' ').find(|word| ["mfence", "lock", "xchg"].contains(word))
}

//! The Java side of a run: the classes that load a generated program and write its transcript.

pub mod foreign;
mod handles;
pub mod memory;
mod raw;

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use super::generator::types::{self, ELEMENTS, OBJECT};
use crate::assembler::{Assembled, assemble};

/// The class of a program whose initialiser runs it.
pub const DRIVER: &str = "Driver";
/// The class of a program that loads a subclass when the time has come, without the caller's code seeing how.
pub const MAKER: &str = "Maker";
/// The interface of what a team of threads does, and the start of the name of each class that takes part.
pub const GAME: &str = "Game";
/// The class of those threads.
pub const TEAM: &str = "Team";
/// The class that runs a program in a continuation, and the option that lets it.
pub const YIELDER: &str = "Yielder";
pub const CONTINUATION_EXPORT: &str = "--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED";
/// The option that lets programs use the JDK's own `Unsafe`.
pub const EXPORT: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";
/// The option that lets them use the Vector API, and what the JDK prints for it when it starts.
pub const VECTOR_MODULE: &str = "--add-modules=jdk.incubator.vector";
pub const VECTOR_WARNING: &str = "WARNING: Using incubator modules: jdk.incubator.vector\n";

pub static CLASSES: LazyLock<Vec<Assembled>> = LazyLock::new(|| {
    let listing = [
        include_str!("harness.listing"),
        &see(),
        &fill(),
        include_str!("team.listing"),
        include_str!("yielder.listing"),
        include_str!("foreign.listing"),
        &handles::listing(),
        &raw::listing(),
        &raw::cells(),
        &memory::listing(),
    ]
    .join("\n");
    assemble(&listing).expect("the harness assembles")
});

/// If local 0 is an array of `element`, does `action` with the array and each index on the stack.
fn for_each(element: types::Type, action: &str) -> String {
    format!(
        "aload 0, instanceof [{element}, ifeq not{element}, aload 0, checkcast [{element}, astore 2, push 0, istore 3
         next{element}:, iload 3, aload 2, arraylength, if_icmpge done
         aload 2, iload 3, {action}, iinc 3 1, goto next{element}, not{element}:\n"
    )
}

/// Adds each element to the digest as `Observer.see` would, but without a call for each number.
fn see() -> String {
    const DIGEST: &str = "Observer.digest:J";
    let numbers = ELEMENTS.map(|element| {
        let bits = types::bits(types::widened(element));
        let fold = format!("getstatic {DIGEST}, push 1000003L, lmul, ladd, putstatic {DIGEST}");
        for_each(element, &format!("{}aload, {bits}, {fold}", types::element_prefix(element)))
    });
    let objects = for_each(OBJECT, &format!("aaload, invokestatic Observer.see({OBJECT})V"));
    format!("method static see({OBJECT})V\n{}{objects}done:, return", numbers.concat())
}

/// Fills an array of a primitive type from a seed.
fn fill() -> String {
    let parts = ELEMENTS.map(|element| {
        let conversion = match element {
            "J" => "nop",
            "F" => "l2f, push 0.1F, fmul",
            "D" => "l2d, push 0.1D, dmul",
            _ => "l2i",
        };
        let prefix = types::element_prefix(element);
        for_each(element, &format!("iload 1, iload 3, invokestatic Elements.number(II)J, {conversion}, {prefix}astore"))
    });
    format!("method static fill({OBJECT}I)V\n{}done:, return", parts.concat())
}

/// Writes class files into a folder, which it makes.
pub fn write<'a>(classes: impl IntoIterator<Item = &'a Assembled>, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    classes.into_iter().try_for_each(|class| fs::write(folder.join(format!("{}.class", class.name)), &class.bytes))
}

//! The Java side of a run: the classes that load a generated program and write its transcript.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use super::generator::types::{self, ELEMENTS, OBJECT};
use crate::assembler::{Assembled, assemble};

/// The class of a program whose initialiser runs it.
pub const DRIVER: &str = "Driver";
/// The class of a program that loads a subclass when the time has come, without the caller's code seeing how.
pub const MAKER: &str = "Maker";

pub static CLASSES: LazyLock<Vec<Assembled>> = LazyLock::new(|| {
    let listing = [include_str!("harness.listing"), &see(), &fill(), &handles()].join("\n");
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

fn see() -> String {
    let parts = ELEMENTS.into_iter().chain([OBJECT]).map(|element| {
        let (prefix, shown) = (types::element_prefix(element), types::widened(element));
        for_each(element, &format!("{prefix}aload, invokestatic Observer.see({shown})V"))
    });
    format!("method static see({OBJECT})V\n{}done:, return", parts.collect::<String>())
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

/// Methods that reach the elements of `int` and `long` arrays through variable handles, which cost too much to link in
/// each program.
fn handles() -> String {
    const HANDLE: &str = "java/lang/invoke/VarHandle";
    let (mut members, mut initializer) = (String::new(), String::new());
    for element in ["I", "J"] {
        let (field, prefix) = (format!("{element}:L{HANDLE};"), types::prefix(element));
        members += &format!("field static final {field}\n");
        initializer += &format!(
            "push [{element}.class, invokestatic java/lang/invoke/MethodHandles.arrayElementVarHandle(Ljava/lang/Class;)L{HANDLE};
             putstatic Handles.{field}\n"
        );
        let accessors = [
            ("get", "", element),
            ("getVolatile", "", element),
            ("getAndAdd", element, element),
            ("set", element, "V"),
            ("setRelease", element, "V"),
        ];
        for (name, value, result) in accessors {
            let member = format!("{name}([{element}I{value}){result}");
            let load = if value.is_empty() { "nop".into() } else { format!("{prefix}load 2") };
            members += &format!(
                "method static {member}, getstatic Handles.{field}, aload 0, iload 1, {load}
                 invokevirtual {HANDLE}.{member}, {}return\n",
                types::prefix(result)
            );
        }
    }
    format!("class Handles\n{members}method static <clinit>()V\n{initializer}return")
}

/// Writes class files into a folder, which it makes.
pub fn write<'a>(classes: impl IntoIterator<Item = &'a Assembled>, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    classes.into_iter().try_for_each(|class| fs::write(folder.join(format!("{}.class", class.name)), &class.bytes))
}

//! The Java side of a run: the classes that load a generated program and write its transcript.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use super::generator::types::{self, ELEMENTS, INT, OBJECT, VOID};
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

/// Methods that reach the elements of arrays through variable handles, which cost too much to link in each program.
fn handles() -> String {
    const HANDLE: &str = "java/lang/invoke/VarHandle";
    let (mut members, mut initializer) = (String::new(), String::new());
    for array in types::ARRAYS.into_iter().filter(|&of| types::is_primitive_array(of) || of.ends_with(OBJECT)) {
        let element = &array[1..];
        let field = format!("of{}:L{HANDLE};", types::box_name(element));
        members += &format!("field static final {field}\n");
        initializer += &format!(
            "push {array}.class, invokestatic java/lang/invoke/MethodHandles.arrayElementVarHandle(Ljava/lang/Class;)L{HANDLE};
             putstatic Handles.{field}\n"
        );
        // With how many values each takes, and its result.
        let accessors = [
            ("get", 0, element),
            ("getVolatile", 0, element),
            ("getAndAdd", 1, element),
            ("getAndSet", 1, element),
            ("set", 1, VOID),
            ("setRelease", 1, VOID),
            ("setVolatile", 1, VOID),
            ("compareAndSet", 2, "Z"),
            ("compareAndExchange", 2, element),
        ];
        for (name, values, result) in accessors {
            let arguments = &[array, INT, element, element][..2 + values];
            let member = format!("{name}{}", types::method_descriptor(arguments, result));
            members += &format!(
                "method static {member}, getstatic Handles.{field}, {}invokevirtual {HANDLE}.{member}, {}return\n",
                types::loads(arguments),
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

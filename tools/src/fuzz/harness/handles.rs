//! The class `Handles`, whose methods reach the elements of arrays by their addresses, through variable handles. Those
//! cost too much to link in each program.

use crate::fuzz::generator::types::{self, INT, LONG, OBJECT, Type, VOID};

const HANDLE: &str = "java/lang/invoke/VarHandle";
const FACTORY: &str = "java/lang/invoke/MethodHandles";
const ORDER: &str = "java/nio/ByteOrder";

/// A method that passes its arguments on to the handle in a field.
fn accessor(name: &str, field: &str, mode: &str, arguments: &[Type], result: Type) -> String {
    let (descriptor, loads) = (types::method_descriptor(arguments, result), types::loads(arguments));
    format!(
        "method static {name}{descriptor}, getstatic Handles.{field}, {loads}invokevirtual {HANDLE}.{mode}{descriptor}
         {}return\n",
        types::prefix(result)
    )
}

/// The access modes that do not come down to an array instruction, each as a method of its name.
fn element_accessors(field: &str, array: Type) -> String {
    let element = &array[1..];
    let modes = [
        ("getVolatile", 0, element),
        ("getAndAdd", 1, element),
        ("getAndSet", 1, element),
        ("setOpaque", 1, VOID),
        ("setRelease", 1, VOID),
        ("setVolatile", 1, VOID),
        ("compareAndSet", 2, "Z"),
        ("compareAndExchange", 2, element),
    ];
    let arguments = [array, INT, element, element];
    modes.map(|(mode, values, result)| accessor(mode, field, mode, &arguments[..2 + values], result)).concat()
}

/// Methods such as `getShort` and `setShort`, which take some bytes of an array for one number.
fn view_accessors(field: &str, number: Type) -> String {
    let name = types::box_name(number);
    accessor(&format!("get{name}"), field, "get", &["[B", INT], number)
        + &accessor(&format!("set{name}"), field, "set", &["[B", INT, number], VOID)
}

pub fn listing() -> String {
    let (mut members, mut initializer) = (String::new(), String::new());
    let mut add = |field: &str, make: String, accessors: String| {
        members += &format!("field static final {field}\n{accessors}");
        initializer += &format!("{make}, putstatic Handles.{field}\n");
    };
    for array in types::ARRAYS.into_iter().filter(|&of| types::is_primitive_array(of) || of.ends_with(OBJECT)) {
        let field = format!("element{}:L{HANDLE};", types::box_name(&array[1..]));
        let factory = format!("{FACTORY}.arrayElementVarHandle(Ljava/lang/Class;)L{HANDLE};");
        add(&field, format!("push {array}.class, invokestatic {factory}"), element_accessors(&field, array));
    }
    for number in ["S", "C", INT, LONG] {
        let field = format!("view{number}:L{HANDLE};");
        let factory = format!("{FACTORY}.byteArrayViewVarHandle(Ljava/lang/Class;L{ORDER};)L{HANDLE};");
        let make = format!("push [{number}.class, getstatic {ORDER}.LITTLE_ENDIAN:L{ORDER};, invokestatic {factory}");
        add(&field, make, view_accessors(&field, number));
    }
    format!("class Handles\n{members}method static <clinit>()V\n{initializer}return")
}

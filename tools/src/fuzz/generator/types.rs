//! The types of generated programs, as descriptors.

pub type Type = &'static str;

pub const INT: Type = "I";
pub const LONG: Type = "J";
pub const VOID: Type = "V";
/// The only type whose variables are null in the ordinary course of a program.
pub const OBJECT: Type = "Ljava/lang/Object;";
pub const BASE: Type = "LBase;";
pub const SHAPE: Type = "LShape;";
pub const STRING: Type = "Ljava/lang/String;";

pub const NUMBERS: [Type; 4] = [INT, LONG, "F", "D"];
pub const ELEMENTS: [Type; 8] = ["Z", "B", "C", "S", INT, LONG, "F", "D"];
pub const ARRAYS: [Type; 11] =
    ["[Z", "[B", "[C", "[S", "[I", "[J", "[F", "[D", "[[I", "[LBase;", "[Ljava/lang/Object;"];
pub const CLASSES: [Type; 9] = [
    OBJECT,
    BASE,
    SHAPE,
    STRING,
    "Ljava/lang/Integer;",
    "Ljava/lang/Long;",
    "Ljava/lang/Double;",
    "Ljava/util/concurrent/atomic/AtomicInteger;",
    "Ljava/util/concurrent/atomic/AtomicLong;",
];

/// A descriptor, with the class in it shortened to its simple name: `I`, `String`, `[Base`.
pub fn named(name: &str) -> Type {
    let is_it = |other: &Type| match other.strip_suffix(';') {
        Some(class) => {
            let simple = class.rsplit_once('/').map_or(&class[1 + usize::from(is_array(other))..], |parts| parts.1);
            name.strip_prefix(if is_array(other) { "[" } else { "" }) == Some(simple) || name == *other
        }
        None => name == *other,
    };
    let mut all = ELEMENTS.into_iter().chain(ARRAYS).chain(CLASSES).chain([VOID]);
    all.find(is_it).unwrap_or_else(|| panic!("generated programs have no type {name}"))
}

pub fn is_array(of: Type) -> bool {
    of.starts_with('[')
}

pub fn is_reference(of: Type) -> bool {
    of.len() > 1
}

pub fn is_assignable(from: Type, to: Type) -> bool {
    from == to || (to == OBJECT && is_reference(from)) || (from, to) == (BASE, SHAPE)
}

/// The type that a value has on the operand stack.
pub fn widened(of: Type) -> Type {
    if matches!(of, "Z" | "B" | "C" | "S") { INT } else { of }
}

pub fn slots(of: Type) -> u16 {
    if matches!(of, LONG | "D") { 2 } else { 1 }
}

/// The letter that starts the mnemonics for values of the type.
pub fn prefix(of: Type) -> &'static str {
    element_prefix(widened(of))
}

/// The same for elements of arrays.
pub fn element_prefix(of: Type) -> &'static str {
    match of {
        "Z" | "B" => "b",
        "C" => "c",
        "S" => "s",
        INT => "i",
        LONG => "l",
        "F" => "f",
        "D" => "d",
        VOID => "",
        _ => "a",
    }
}

/// The class whose instances hold a value of a primitive type.
pub fn box_name(of: Type) -> &'static str {
    let names = ["Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"];
    ELEMENTS.iter().position(|&other| other == of).map_or("Object", |position| names[position])
}

/// The type as the operand of `checkcast`.
pub fn class_name(of: Type) -> &'static str {
    if is_array(of) { of } else { &of[1..of.len() - 1] }
}

/// The instruction that makes an array of this type.
pub fn new_array(array: Type) -> String {
    let element = &array[1..];
    if is_reference(element) { format!("anewarray {}", class_name(element)) } else { format!("newarray {element}") }
}

pub fn method_descriptor(parameters: &[Type], result: Type) -> String {
    format!("({}){result}", parameters.concat())
}

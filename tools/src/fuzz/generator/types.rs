//! The types of generated programs, as descriptors.

pub type Type = &'static str;

pub const INT: Type = "I";
pub const LONG: Type = "J";
pub const VOID: Type = "V";
/// The only type whose variables are null in the ordinary course of a program.
pub const OBJECT: Type = "Ljava/lang/Object;";
pub const BASE: Type = "LBase;";
pub const SHAPE: Type = "LShape;";
pub const CLASS: Type = "Ljava/lang/Class;";
pub const STRING: Type = "Ljava/lang/String;";
pub const UNSAFE: &str = "jdk/internal/misc/Unsafe";

pub const NUMBERS: [Type; 4] = [INT, LONG, "F", "D"];
pub const ELEMENTS: [Type; 8] = ["Z", "B", "C", "S", INT, LONG, "F", "D"];
pub const ARRAYS: [Type; 11] =
    ["[Z", "[B", "[C", "[S", "[I", "[J", "[F", "[D", "[[I", "[LBase;", "[Ljava/lang/Object;"];
pub const CLASSES: [Type; 10] = [
    OBJECT,
    CLASS,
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

/// An array that can hold the type.
pub fn array_of(of: Type) -> Type {
    ARRAYS.into_iter().find(|array| array[1..] == *of).unwrap_or("[Ljava/lang/Object;")
}

/// A template with `@` as the type, `%` as the prefix of its mnemonics and `&` as the name of its box.
pub fn spell_for(of: Type, template: &str) -> String {
    template.replace('@', of).replace('%', element_prefix(of)).replace('&', box_name(of))
}

pub fn is_primitive_array(of: Type) -> bool {
    is_array(of) && of.len() == 2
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

/// A primitive type as the names of methods have it, as in `getInt`.
pub fn keyword(of: Type) -> &'static str {
    match of {
        "C" => "Char",
        INT => "Int",
        _ => box_name(of),
    }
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

/// The instruction that pushes an `int` or a `long`.
pub fn push(of: Type, number: i64) -> String {
    if of == LONG { format!("push {number}L") } else { format!("push {}", number as i32) }
}

/// A branch on two `int`s or two `long`s, up to its condition.
pub fn comparison(of: Type) -> &'static str {
    if of == LONG { "lcmp, if" } else { "if_icmp" }
}

/// The instruction, if one is needed, that converts a number on the operand stack.
pub fn conversion(from: Type, to: Type) -> String {
    if widened(from) == widened(to) { String::new() } else { format!("{}2{}", prefix(from), prefix(to)) }
}

/// Code that cuts a value on the operand stack down to a type that is narrower than `int`, if it is one.
pub fn narrowing(of: Type) -> String {
    match of {
        "Z" => "push 1, iand".into(),
        "B" | "C" | "S" => format!("i2{}", element_prefix(of)),
        _ => String::new(),
    }
}

/// Code that turns a number into a `long`, the same one for every NaN.
pub fn bits(of: Type) -> &'static str {
    match of {
        INT => "i2l",
        LONG => "",
        "F" => "invokestatic java/lang/Float.floatToIntBits(F)I, i2l",
        _ => "invokestatic java/lang/Double.doubleToLongBits(D)J",
    }
}

pub fn dup_and_pop(of: Type) -> (&'static str, &'static str) {
    if slots(of) == 2 { ("dup2", "pop2") } else { ("dup", "pop") }
}

/// Code that pushes a method's arguments, with a comma after each.
pub fn loads(arguments: &[Type]) -> String {
    let slots = arguments.iter().scan(0, |next, of| Some(std::mem::replace(next, *next + slots(of))));
    arguments.iter().zip(slots).map(|(of, slot)| format!("{}load {slot}, ", prefix(of))).collect()
}

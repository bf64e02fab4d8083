//! The functions, classes and fields that scripts can name. They are in `vocabulary.txt`, which describes its own form.

use std::collections::HashMap;
use std::sync::LazyLock;

use brolga_classfile::descriptor;

use super::types::{self, Type};

pub struct Function {
    pub parameters: Vec<Type>,
    pub result: Type,
    /// It finds the arguments on the operand stack.
    pub code: String,
}

#[derive(Default)]
struct Vocabulary {
    functions: HashMap<&'static str, Vec<Function>>,
    types: HashMap<&'static str, Type>,
    /// By name and by whether it is static: a field's operand, and its type.
    fields: HashMap<(&'static str, bool), (String, Type)>,
    /// Each name, with the class's listing.
    classes: Vec<(&'static str, String)>,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut vocabulary = Vocabulary::default();
    let text: &str = include_str!("vocabulary.txt").replace('~', "jdk/incubator/vector/").leak();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["function", letters, ref rest @ ..] => {
                for position in 0..letters.len() {
                    let of = &letters[position..=position];
                    let line = types::spell_for(of, &rest.join(" ")).replace('*', types::keyword(of));
                    vocabulary.add_functions(line.leak());
                }
            }
            ["type", name, of] => _ = vocabulary.types.insert(name, of),
            ["class", name, ..] => vocabulary.classes.push((name, line.into())),
            ref words => {
                let (class, listing) = vocabulary.classes.last_mut().expect("a member is in a class");
                *listing += &format!(", {line}");
                if let ["field", .., member] = words {
                    let (name, of) = member.split_once(':').expect("a field has a type");
                    vocabulary.fields.insert((name, words.contains(&"static")), (format!("{class}.{member}"), of));
                }
            }
        }
    }
    vocabulary
});

impl Vocabulary {
    fn add_functions(&mut self, line: &'static str) {
        let (declaration, code) = line.split_once(" = ").expect("a function has code");
        let (names, signature) = declaration.split_at(declaration.find('(').expect("a descriptor"));
        let parameters: Vec<_> = descriptor::parameters(signature.into()).map(|of| &*of.to_string().leak()).collect();
        let result: Type = descriptor::result(signature.into()).to_string().leak();
        for name in names.split('|') {
            let function = Function { parameters: parameters.clone(), result, code: code.replace('#', name) };
            self.functions.entry(name).or_default().push(function);
        }
    }
}

/// The function that takes just these types, or else the first to which they can be widened.
pub fn function(name: &str, arguments: &[Type]) -> &'static Function {
    let rank = |of: Type| types::NUMBERS.iter().position(|&number| number == types::widened(of));
    let fits = |(&parameter, &argument): (&Type, &Type)| match (rank(parameter), rank(argument)) {
        (Some(wanted), Some(given)) => wanted >= given,
        (None, None) => parameter == argument || !types::is_array(parameter),
        _ => false,
    };
    let all = VOCABULARY.functions.get(name).into_iter().flatten();
    let mut fitting =
        all.filter(|it| it.parameters.len() == arguments.len() && it.parameters.iter().zip(arguments).all(fits));
    let exact = fitting.clone().find(|function| function.parameters == arguments);
    exact.or(fitting.next()).unwrap_or_else(|| panic!("scripts have no function {name}{arguments:?}"))
}

pub fn reference_type(name: &str) -> Type {
    VOCABULARY.types.get(name).unwrap_or_else(|| panic!("scripts have no type {name}"))
}

/// The operand of an instruction that names the field, and its type.
pub fn field(name: &str, is_static: bool) -> Option<(&'static str, Type)> {
    let (_, (operand, of)) = VOCABULARY.fields.iter().find(|(key, _)| **key == (name, is_static))?;
    Some((operand, of))
}

/// The listings of the classes that the code names.
pub fn classes_in(code: &str) -> impl Iterator<Item = &'static str> {
    let mut needed: Vec<&str> = Vec::new();
    for (name, listing) in &VOCABULARY.classes {
        if code.contains(name) || needed.iter().any(|earlier| earlier.contains(name)) {
            needed.push(listing);
        }
    }
    needed.into_iter()
}

//! Translates a *script*, a few statements in a small language like Java, to the listing of a method's code.
//!
//! A near miss turns on the exact operands and order of a dozen operations, which are hard to check in bytecode. The
//! language is described in `near_misses.txt`, and its functions and classes are in [`vocabulary`]. Scripts are part of
//! the generator, so a mistake in one is a panic.
//!
//! The method takes the number of the call and `late`, and returns a checksum of all that it has seen.

use std::collections::HashMap;

use super::types::{self, CLASS, INT, LONG, OBJECT, STRING, Type, VOID};
use super::{Generator, vocabulary};

pub const DESCRIPTOR: &str = "(II)J";
/// The slots of the method's parameters, of the checksum of numbers, and of that of conditions.
const CALL: u16 = 0;
const LATE: u16 = 1;
const SUM: u16 = 2;
const MARKS: u16 = 4;
/// In place of a type, for code that jumps to `^` unless a condition holds.
const TEST: Type = "?";
/// The functions whose last bit may differ on another JVM. A portable program has their argument instead.
const INEXACT: [&str; 5] = ["exp", "log", "sin", "cos", "square"];

/// From the loosest to the tightest, each with its mnemonic, or with that of the branch that is taken if it fails.
const OPERATORS: [&[(&str, &str)]; 10] = [
    &[("||", "")],
    &[("&&", "")],
    &[("|", "or")],
    &[("^", "xor")],
    &[("&", "and")],
    &[("==", "ne"), ("!=", "eq")],
    &[("<", "ge"), ("<=", "gt"), (">", "le"), (">=", "lt")],
    &[("<<", "shl"), (">>", "shr"), (">>>", "ushr")],
    &[("+", "add"), ("-", "sub")],
    &[("*", "mul"), ("/", "div"), ("%", "rem"), ("min", ""), ("max", "")],
];

pub struct Translation {
    /// Each has its own labels, so that a reducer can leave it out.
    pub statements: Vec<String>,
    /// The fields that the class of the script's inputs needs, and the code that sets them.
    pub fields: String,
    pub initializer: String,
}

struct Expression {
    code: String,
    of: Type,
    /// If it can be assigned to, what comes before the value and what comes after it.
    store: Option<(String, String)>,
}

struct Translator<'a> {
    generator: &'a mut Generator,
    /// In reverse.
    tokens: Vec<&'a str>,
    /// The class that holds the inputs.
    class: &'a str,
    locals: HashMap<&'a str, (u16, Type)>,
    next_slot: u16,
    labels: u32,
    /// Where `break` and `continue` go, for each loop around this point.
    exits: Vec<[String; 2]>,
    /// Each statement's inputs are fetched before it, so that none of that is in the script's loops.
    output: Translation,
}

pub fn translate(generator: &mut Generator, script: &str, class: &str) -> Translation {
    let statements = vec![format!("push 0L, lstore {SUM}, push 0, istore {MARKS}")];
    let output = Translation { statements, fields: String::new(), initializer: String::new() };
    let (tokens, locals) = (tokens(script), HashMap::from([("late", (LATE, INT))]));
    let mut translator =
        Translator { generator, tokens, class, locals, next_slot: MARKS + 1, labels: 0, exits: Vec::new(), output };
    while !translator.tokens.is_empty() {
        if translator.accept("see") {
            for argument in translator.arguments() {
                let code = translator.see(&argument);
                translator.output.statements.push(code);
            }
        } else {
            let code = translator.statement();
            translator.output.statements.push(code);
        }
    }
    translator.output.statements.retain(|code| !code.is_empty());
    translator.output.statements.push(format!("lload {SUM}, iload {MARKS}, i2l, ladd, lreturn"));
    translator.output
}

fn tokens(script: &str) -> Vec<&str> {
    const LONG_SYMBOLS: [&str; 12] = [">>>", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "++"];
    let (mut rest, mut tokens) = (script.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let continues =
            |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || letter == '.' && first.is_ascii_digit();
        let length = match first {
            '\'' | '"' => rest[1..].find(first).expect("a closing quote") + 2,
            _ if first.is_ascii_alphanumeric() => rest.find(|letter| !continues(letter)).unwrap_or(rest.len()),
            _ => LONG_SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)).map_or(1, |symbol| symbol.len()),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens.reverse();
    tokens
}

fn expression(code: String, of: Type) -> Expression {
    Expression { code, of: types::widened(of), store: None }
}

/// `text` is the operand of `push`.
fn literal(text: &str) -> Expression {
    let endings = [("\"", STRING), (".class", CLASS), ("L", LONG), ("F", "F"), ("D", "D")];
    let of = endings.iter().find(|(ending, _)| text.ends_with(ending)).map_or(INT, |&(_, of)| of);
    expression(format!("push {text}"), of)
}

fn local(slot: u16, of: Type) -> Expression {
    let prefix = types::prefix(of);
    Expression {
        code: format!("{prefix}load {slot}"),
        of,
        store: Some((String::new(), format!("{prefix}store {slot}"))),
    }
}

/// The type in which Java computes with the two. For references it is the first.
fn promoted(first: Type, second: Type) -> Type {
    let rank = |of: Type| types::NUMBERS.iter().position(|&number| number == of);
    let wider = if rank(second) > rank(first) { second } else { first };
    if wider == TEST { INT } else { wider }
}

impl<'a> Translator<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.last().copied().unwrap_or_default()
    }

    fn next(&mut self) -> &'a str {
        self.tokens.pop().expect("the script goes on")
    }

    fn accept(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) {
        assert!(self.accept(token), "no {token} before {:?}", Vec::from_iter(self.tokens.iter().rev()));
    }

    fn labels<const N: usize>(&mut self) -> [String; N] {
        [(); N].map(|()| {
            self.labels += 1;
            format!(".l{}", self.labels)
        })
    }

    fn slot(&mut self, of: Type) -> u16 {
        self.next_slot += types::slots(of);
        self.next_slot - types::slots(of)
    }

    /// Code that goes on if the condition holds or the `int` is not zero, and otherwise jumps to the label.
    fn test(condition: &Expression, label: &str) -> String {
        if condition.of == TEST {
            condition.code.replace('^', label)
        } else {
            format!("{}, ifeq {label}", condition.code)
        }
    }

    /// Code that pushes the value as that type. A condition is 1 or 0.
    fn converted(&mut self, value: &Expression, to: Type) -> String {
        if value.of == TEST {
            let [no, end] = self.labels();
            let bit = format!("{}, push 1, goto {end}, {no}:, push 0, {end}:", Self::test(value, &no));
            return self.converted(&expression(bit, INT), to);
        }
        if types::is_reference(to) {
            value.code.clone()
        } else {
            format!("{}, {}", value.code, types::conversion(value.of, to))
        }
    }

    fn parenthesized(&mut self) -> Expression {
        self.expect("(");
        let inner = self.expression();
        self.expect(")");
        inner
    }

    /// Its code ends with a comma.
    fn statement(&mut self) -> String {
        let keyword = self.next();
        let [top, end] = self.labels();
        match keyword {
            ";" => String::new(),
            "{" => {
                let mut code = String::new();
                while !self.accept("}") {
                    code += &self.statement();
                }
                code
            }
            "if" => {
                let (test, body) = (Self::test(&self.parenthesized(), &top), self.statement());
                if !self.accept("else") {
                    return format!("{test}, {body} {top}:,");
                }
                format!("{test}, {body} goto {end}, {top}:, {} {end}:,", self.statement())
            }
            "for" => {
                self.expect("(");
                let (start, test) = (self.statement(), Self::test(&self.expression(), &end));
                self.expect(";");
                let step = self.assignment();
                self.expect(")");
                format!("{start} {top}:, {test}, {} {step} goto {top}, {end}:,", self.loop_body(&end))
            }
            "while" => {
                let test = Self::test(&self.parenthesized(), &end);
                format!("{top}:, {test}, {} goto {top}, {end}:,", self.loop_body(&end))
            }
            "do" => {
                let body = self.loop_body(&end);
                self.expect("while");
                format!("{top}:, {body} {}, goto {top}, {end}:,", Self::test(&self.parenthesized(), &end))
            }
            "break" => format!("goto {},", self.exits.last().expect("a loop")[0]),
            "continue" => format!("goto {},", self.exits.last().expect("a loop")[1]),
            "try" => self.protected("", "invokestatic Observer.caught(Ljava/lang/Throwable;)V"),
            "synchronized" => {
                let (object, slot) = (self.parenthesized().code, self.slot(OBJECT));
                let exit = format!("aload {slot}, monitorexit");
                format!(
                    "{object}, dup, astore {slot}, monitorenter, {}",
                    self.protected(&exit, &format!("{exit}, athrow"))
                )
            }
            _ => {
                self.tokens.push(keyword);
                let code = self.assignment();
                self.expect(";");
                code
            }
        }
    }

    fn loop_body(&mut self, end: &str) -> String {
        let [next] = self.labels();
        self.exits.push([end.into(), next.clone()]);
        let body = self.statement();
        self.exits.pop();
        format!("{body} {next}:,")
    }

    /// A statement and then `after`, with a handler for whatever they throw.
    fn protected(&mut self, after: &str, handler: &str) -> String {
        let ([start, stop, thrown, end], body) = (self.labels(), self.statement());
        format!(
            "{start}:, {body} {after}, {stop}:, goto {end}, catch {start} {stop} {thrown} any, {thrown}:, {handler}, {end}:,"
        )
    }

    /// Or a call. The first assignment to a name declares it.
    fn assignment(&mut self) -> String {
        if let [.., "=", name] = self.tokens[..]
            && !self.locals.contains_key(name)
            && vocabulary::field(name, true).is_none()
        {
            self.tokens.truncate(self.tokens.len() - 2);
            let value = self.expression();
            let of = promoted(value.of, value.of);
            let slot = self.slot(of);
            self.locals.insert(name, (slot, of));
            return format!("{}, {}store {slot},", self.converted(&value, of), types::prefix(of));
        }
        let mut target = self.postfix();
        let Some((address, store)) = target.store.take() else {
            return format!(
                "{}, {},",
                target.code,
                if target.of == VOID { "" } else { types::dup_and_pop(target.of).1 }
            );
        };
        let operator = self.next();
        let mut value = if operator == "++" { literal("1") } else { self.expression() };
        if operator != "=" {
            value = self.arithmetic(&target, if operator == "-=" { "sub" } else { "add" }, &value);
        }
        format!("{address}, {}, {store},", self.converted(&value, target.of))
    }

    fn expression(&mut self) -> Expression {
        let condition = self.binary(0);
        if !self.accept("?") {
            return condition;
        }
        let first = self.expression();
        self.expect(":");
        let (second, [other, end]) = (self.expression(), self.labels());
        let of = promoted(first.of, second.of);
        let [first, second] = [first, second].map(|value| self.converted(&value, of));
        expression(format!("{}, {first}, goto {end}, {other}:, {second}, {end}:", Self::test(&condition, &other)), of)
    }

    fn binary(&mut self, level: usize) -> Expression {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1);
        while let Some(&(operator, mnemonic)) = operators.iter().find(|(operator, _)| self.accept(operator)) {
            let right = self.binary(level + 1);
            left = match operator {
                "&&" => expression(format!("{}, {}", Self::test(&left, "^"), Self::test(&right, "^")), TEST),
                "||" => {
                    let [second, yes] = self.labels();
                    let (left, right) = (Self::test(&left, &second), Self::test(&right, "^"));
                    expression(format!("{left}, goto {yes}, {second}:, {right}, {yes}:"), TEST)
                }
                "min" | "max" => self.call(operator, &[left, right]),
                "==" | "!=" | "<" | "<=" | ">" | ">=" => self.comparison(&left, mnemonic, &right),
                _ => self.arithmetic(&left, mnemonic, &right),
            };
        }
        left
    }

    fn arithmetic(&mut self, left: &Expression, mnemonic: &str, right: &Expression) -> Expression {
        let is_shift = mnemonic.contains("sh");
        let of = promoted(left.of, if is_shift { INT } else { right.of });
        let (left, right) = (self.converted(left, of), self.converted(right, if is_shift { INT } else { of }));
        expression(format!("{left}, {right}, {}{mnemonic}", types::prefix(of)), of)
    }

    fn comparison(&mut self, left: &Expression, fails: &str, right: &Expression) -> Expression {
        let of = promoted(left.of, right.of);
        let branch = match of {
            INT | LONG => types::comparison(of).into(),
            "F" | "D" => format!("{}cmp{}, if", types::prefix(of), self.generator.pick(&["l", "g"])),
            _ => "if_acmp".into(),
        };
        expression(format!("{}, {}, {branch}{fails} ^", self.converted(left, of), self.converted(right, of)), TEST)
    }

    fn unary(&mut self) -> Expression {
        if self.accept("!") {
            let ([yes], operand) = (self.labels(), self.unary());
            return expression(format!("{}, goto ^, {yes}:", Self::test(&operand, &yes)), TEST);
        }
        if !self.accept("-") {
            return self.postfix();
        }
        if self.peek().starts_with(|first: char| first.is_ascii_digit()) {
            return literal(&format!("-{}", self.next()));
        }
        let operand = self.unary();
        expression(format!("{}, {}neg", operand.code, types::prefix(operand.of)), operand.of)
    }

    fn postfix(&mut self) -> Expression {
        let mut value = self.primary();
        loop {
            let Expression { ref code, of, .. } = value;
            value = if self.accept("[") {
                let (address, prefix) =
                    (format!("{code}, {}", self.expression().code), types::element_prefix(&of[1..]));
                self.expect("]");
                let load = expression(format!("{address}, {prefix}aload"), &of[1..]);
                Expression { store: Some((address, format!("{prefix}astore"))), ..load }
            } else if self.accept("instanceof") {
                expression(format!("{code}, instanceof {}", types::class_name(self.reference_type())), INT)
            } else if self.accept("as") {
                let to = self.reference_type();
                expression(format!("{code}, checkcast {}", types::class_name(to)), to)
            } else if !self.accept(".") {
                return value;
            } else if self.accept("length") {
                expression(format!("{code}, arraylength"), INT)
            } else {
                let (field, of) = vocabulary::field(self.next(), false).expect("a field");
                let load = expression(format!("{code}, getfield {field}"), of);
                Expression { store: Some((code.clone(), format!("putfield {field}"))), ..load }
            };
        }
    }

    /// A class by its simple name, with `[]` for each dimension.
    fn reference_type(&mut self) -> Type {
        let mut name = self.next().to_owned();
        while self.tokens.ends_with(&["]", "["]) {
            self.tokens.truncate(self.tokens.len() - 2);
            name += "[]";
        }
        vocabulary::reference_type(&name)
    }

    fn primary(&mut self) -> Expression {
        if self.peek() == "(" {
            return self.parenthesized();
        }
        let word = self.next();
        if word.starts_with(|first: char| first.is_ascii_digit() || first == '"' || first == '\'') {
            return literal(word.trim_matches('\''));
        }
        if let Some(&(slot, of)) = self.locals.get(word) {
            return local(slot, of);
        }
        if let Some((field, of)) = vocabulary::field(word, true) {
            let store = Some((String::new(), format!("putstatic {field}")));
            return Expression { store, ..expression(format!("getstatic {field}"), of) };
        }
        let arguments = self.arguments();
        match (word, &arguments[..]) {
            ("see", _) => expression(arguments.iter().map(|argument| self.see(argument)).collect(), VOID),
            ("random", []) => {
                let spread = self.spread();
                self.input(&format!("{spread}, dup, push 16, iushr, ixor"), INT)
            }
            ("any", _) => self.any(&arguments),
            ("indices", [length, mask]) => {
                let seed = self.generator.rng.i32(..);
                let code = format!("{}, {}, push {seed}, invokestatic Tables.indices(III)[I", length.code, mask.code);
                let shared = self.input_field(&code, "[I");
                self.input(&shared, "[I")
            }
            (_, [length]) if let Some(element) = word.strip_prefix("sample") => {
                self.sample(types::array_of(types::named(element)), &length.code)
            }
            _ => self.call(word, &arguments),
        }
    }

    fn arguments(&mut self) -> Vec<Expression> {
        let mut arguments = Vec::new();
        if self.accept("(") {
            while !self.accept(")") {
                arguments.push(self.expression());
                self.accept(",");
            }
        }
        arguments
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) -> Expression {
        let function = vocabulary::function(name, &Vec::from_iter(arguments.iter().map(|it| promoted(it.of, it.of))));
        let arguments = arguments.iter().zip(&function.parameters);
        let code: String = arguments.map(|(argument, of)| self.converted(argument, of) + ", ").collect();
        if self.generator.is_portable && INEXACT.contains(&name) {
            return expression(code + "nop", function.result);
        }
        expression(code + &function.code, function.result)
    }

    fn see(&mut self, value: &Expression) -> String {
        if value.of == TEST {
            let ([no], mark) = (self.labels(), self.generator.rng.i16(1..));
            return format!("{}, iinc {MARKS} {mark}, {no}:,", Self::test(value, &no));
        }
        if types::is_reference(value.of) {
            return format!("{}, invokestatic Observer.inspect({OBJECT})V,", value.code);
        }
        format!("{}, {}, lload {SUM}, ladd, push 31L, lmul, lstore {SUM},", value.code, types::bits(value.of))
    }

    /// Code that pushes an `int` whose upper bits differ from call to call, and from those of other inputs.
    fn spread(&mut self) -> String {
        format!("iload {CALL}, push {}, imul", self.generator.rng.i32(..) | 1)
    }

    /// A variable that is set by that code before the outermost statement.
    fn input(&mut self, code: &str, of: Type) -> Expression {
        let slot = self.slot(of);
        self.output.statements.push(format!("{code}, {}store {slot}", types::prefix(of)));
        local(slot, of)
    }

    /// Returns the code that loads a new field, which is set by that code.
    fn input_field(&mut self, code: &str, of: &str) -> String {
        let field = format!("input{}:{of}", self.next_slot);
        self.output.fields += &format!("field static {field}, ");
        self.output.initializer += &format!("{code}, putstatic {}.{field}, ", self.class);
        format!("getstatic {}.{field}", self.class)
    }

    /// The values come from an array, so that the compiler knows nothing about them.
    fn any(&mut self, values: &[Expression]) -> Expression {
        let of = values.iter().fold(values[0].of, |of, value| promoted(of, value.of));
        let (array, prefix, count) = (types::array_of(of), types::prefix(of), values.len());
        let mut table = format!("push {count}, {}", types::new_array(array));
        for (index, value) in values.iter().enumerate() {
            table += &format!(", dup, push {index}, {}, {prefix}astore", self.converted(value, of));
        }
        let (table, spread) = (self.input_field(&table, array), self.spread());
        let cast = if array[1..] == *of { String::new() } else { format!("checkcast {}", types::class_name(of)) };
        self.input(&format!("{table}, {spread}, push 16, iushr, push {count}, irem, {prefix}aload, {cast}"), of)
    }

    /// A new copy of an array of arbitrary numbers, some of which are at the edges of their type.
    fn sample(&mut self, of: Type, length: &str) -> Expression {
        let (element, seed) = (&of[1..], self.generator.rng.i32(0..1000));
        let mut code =
            format!("{length}, newarray {element}, dup, push {seed}, invokestatic Elements.fill({OBJECT}I)V");
        for _ in 0..self.generator.pick(&[1, 4, 16, 16]) {
            let (index, value) = (self.generator.rng.u16(..), self.generator.constant(element));
            let prefix = types::element_prefix(element);
            code += &format!(", dup, push {index}, {length}, irem, push {value}, {prefix}astore");
        }
        let shared = self.input_field(&code, of);
        self.input(&format!("{shared}, invokevirtual {of}.clone(){OBJECT}, checkcast {of}"), of)
    }
}

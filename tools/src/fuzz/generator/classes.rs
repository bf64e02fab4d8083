//! Puts the generated methods and fields into classes, with the code that gives the fields values and runs the rounds.

use super::methods::SUBCLASSES;
use super::places::{Field, LAZY};
use super::types::{self, BASE, CLASS, INT, LONG, OBJECT, SHAPE, STRING, Type, VOID};
use super::values::ROUND;
use super::{Generator, Program, is_instruction};
use crate::fuzz::harness::DRIVER;
use crate::fuzz::tree::{self, Node, Sort};

const STATICS: &str = "field static round:I, field static sum:J, field static zero:I, field static scratch:I,
    field static unchecked:LShape;";
const COPY: &str = "method copy()LBase;, aload 0, invokespecial java/lang/Object.clone()Ljava/lang/Object;,
    checkcast Base, areturn";
const FAULT: &str = "class Fault extends java/lang/RuntimeException, field static final SHARED:LFault;,
    method <init>()V, aload 0, invokespecial java/lang/RuntimeException.<init>()V, return,
    method static <clinit>()V, new Fault, dup, invokespecial Fault.<init>()V, putstatic Fault.SHARED:LFault;, return";
/// Gives back an object until a round, and from then on makes one of the class that has not been loaded.
const MAKER: &str = "class Maker, method static late(LBase;I)LBase;, getstatic Main.round:I, iload 1, if_icmpge .late,
    aload 0, areturn, .late:, invokestatic Late.make()LBase;, areturn";
const MAKE: &str = "method static make()LBase;, new Late, dup, push 3, invokespecial Late.<init>(I)V, areturn";
const OTHER: &str =
    "class Other implements Shape, method <init>(I)V, aload 0, invokespecial java/lang/Object.<init>()V, return";

/// The driver's method that gives 0, and 1 in an earlier version of the program.
pub const SALT: &str = "salt()I";

fn plain(text: impl Into<String>) -> Node {
    Node::new(Sort::Statement, text, Vec::new())
}

fn method(declaration: &str, statements: Vec<Node>) -> Node {
    Node::new(Sort::Statement, format!("method {declaration}, _, return"), vec![Node::sequence(statements)])
}

fn instructions(node: &Node) -> usize {
    tree::lines(&node.text).filter(|line| is_instruction(line)).count()
        + node.children.iter().map(instructions).sum::<usize>()
}

impl Generator {
    pub(super) fn program(mut self) -> Program {
        let mut parameters = vec![INT, INT];
        parameters.extend(types::NUMBERS.into_iter().filter(|&of| self.uses(of)));
        let run = format!("run{}", types::method_descriptor(&parameters, LONG));
        self.define("Main", &format!("static {run}"), &parameters, |this| this.body(LONG, u32::MAX));
        let lazy_effects = self.fields_of(LAZY).first().map(|_| self.lazy_effects());
        let bytecodes = self.methods.iter().map(|(_, method)| instructions(method)).sum();

        let (constructor, describe) = (self.constructor(), self.describe("Base"));
        let constants = self.initial_values("Main", |field| field.modifier == "final");
        let statics = [plain(STATICS), method("static <clinit>()V", constants)];
        let mut classes = vec![
            self.class("Main", "class Main", statics),
            self.class(
                "Base",
                "class Base implements Shape implements Observed implements java/lang/Cloneable",
                [constructor, plain(COPY), method("describe()V", describe)],
            ),
            self.class("Shape", "class interface Shape version 52", []),
        ];
        for (class, superclass) in SUBCLASSES {
            let constructor =
                method("<init>(I)V", vec![plain(format!("aload 0, iload 1, invokespecial {superclass}.<init>(I)V"))]);
            let members = [constructor].into_iter().chain((class == "Late").then(|| plain(MAKE)));
            let modifier = if class == "Right" { "final" } else { "" };
            classes.push(self.class(class, &format!("class {modifier} {class} extends {superclass}"), members));
        }
        if let Some(effects) = lazy_effects {
            let statements = self.initial_values(LAZY, |_| true).into_iter().chain([effects]).collect();
            classes.push(self.class(LAZY, "class Lazy", [method("static <clinit>()V", statements)]));
        }
        classes.extend([FAULT, MAKER, OTHER].map(plain));
        let driver = self.driver(&parameters, &run);
        classes.append(&mut self.link_classes);
        classes.push(driver);
        Program { tree: Node::sequence(classes), bytecodes }
    }

    fn fields_of(&self, class: &str) -> Vec<Field> {
        self.fields.iter().filter(|field| field.class == class).cloned().collect()
    }

    fn class(&self, name: &str, declaration: &str, others: impl IntoIterator<Item = Node>) -> Node {
        let sharing = if name == "Base" { "" } else { "static" };
        let declare = |Field { name, of, modifier, .. }| plain(format!("field {sharing} {modifier} {name}:{of}"));
        let methods = self.methods.iter().rev().filter(|(class, _)| *class == name).map(|(_, method)| method.clone());
        let members = self.fields_of(name).into_iter().map(declare).chain(methods).chain(others).collect();
        Node::new(Sort::Statement, format!("{declaration}, _"), vec![Node::sequence(members)])
    }

    /// What `Lazy` does once it has set its fields. Methods that use them may be compiled meanwhile, and it may fail.
    fn lazy_effects(&mut self) -> Node {
        (self.room, self.cost) = (50, 0);
        let name = self.name("initialize");
        self.define("Main", &format!("static {name}()V"), &[], |this| this.body(VOID, 2));
        let call = format!("invokestatic Main.{name}()V,").repeat(self.rng.usize(1..8));
        plain(call + if self.chance(15) { "getstatic Fault.SHARED:LFault;, athrow" } else { "" })
    }

    fn constructor(&mut self) -> Node {
        let mut statements = vec![plain("aload 0, invokespecial java/lang/Object.<init>()V")];
        for field in self.fields_of("Base") {
            let value = match field.of {
                _ if self.chance(35) => continue,
                BASE | SHAPE | OBJECT if self.chance(30) => "aload 0".into(),
                _ if types::is_reference(field.of) => continue,
                _ => format!("iload 1, {}", types::conversion(INT, field.of)),
            };
            statements.push(plain(format!("aload 0, {value}, putfield {field}")));
        }
        method("<init>(I)V", statements)
    }

    /// Shows a class's fields to the observer.
    fn describe(&self, class: &str) -> Vec<Node> {
        let show = |field: Field| {
            let load = if class == "Base" { "aload 0, getfield" } else { "getstatic" };
            let of = if types::is_reference(field.of) { OBJECT } else { types::widened(field.of) };
            plain(format!("{load} {field}, invokestatic Observer.see({of})V"))
        };
        let regions = (class == "Main" && self.uses_addresses).then(|| plain("invokestatic Memory.see()V"));
        self.fields_of(class).into_iter().map(show).chain(regions).collect()
    }

    fn initial_values(&mut self, class: &str, is_wanted: impl Fn(&Field) -> bool) -> Vec<Node> {
        let (fields, mut statements) = (self.fields_of(class), Vec::new());
        for (position, field) in fields.iter().enumerate().filter(|(_, field)| is_wanted(field)) {
            let alias = fields[..position].iter().find(|other| other.of == field.of && is_wanted(other));
            let value = match alias {
                Some(other) if self.chance(25) => format!("getstatic {other}"),
                _ if field.modifier == "final" => {
                    let [now, earlier] = [(); 2].map(|()| self.initial_value(field.of, false));
                    format!("invokestatic Driver.{SALT}, ifne .earlier, {now}, goto .set, .earlier:, {earlier}, .set:")
                }
                _ => self.initial_value(field.of, true),
            };
            statements.push(plain(format!("{value}, putstatic {field}")));
        }
        statements
    }

    /// With `may_drift`, an object may be of another class in the last rounds.
    fn initial_value(&mut self, of: Type, may_drift: bool) -> String {
        let seed = format!("getstatic {ROUND}, push {}, iadd", self.rng.i32(0..1000));
        match of {
            OBJECT => {
                let other = self.type_that(|of| types::is_reference(of) && of != OBJECT);
                self.initial_value(other, may_drift)
            }
            BASE | SHAPE => {
                let classes =
                    [(); 2].map(|()| if of == SHAPE && self.chance(30) { "Other" } else { self.some_class() });
                let [early, late] =
                    classes.map(|class| format!("new {class}, dup, {seed}, invokespecial {class}.<init>(I)V"));
                if may_drift {
                    format!("{}, ifne .late, {early}, goto .made, .late:, {late}, .made:", self.drift())
                } else {
                    early
                }
            }
            _ if types::is_primitive_array(of) => {
                let (element, count) = (&of[1..], self.pick(&[0, 2, 6]));
                let edge = |_| {
                    let (index, value) = (self.rng.i32(0..self.length), self.constant(element));
                    format!(", dup, push {index}, push {value}, {}astore", types::element_prefix(element))
                };
                let edges: String = (0..count).map(edge).collect();
                format!("{}, dup, {seed}, invokestatic Elements.fill({OBJECT}I)V{edges}", self.new_array(of))
            }
            // An array of a subtype refuses some of what its variable's type allows.
            "[LBase;" | "[Ljava/lang/Object;" => {
                let array = if self.scope.hazards > 0 && self.chance(30) { "[LLeft;" } else { of };
                let element = format!("new Left, dup, {seed}, invokespecial Left.<init>(I)V");
                format!("{}, dup, push 1, {element}, aastore", self.new_array(array))
            }
            "[[I" => self.new_array(of),
            _ if matches!(of, STRING | CLASS) || !types::is_reference(of) => format!("push {}", self.input(of)),
            _ => {
                let is_held = |number: &Type| of.contains(types::box_name(number));
                let (class, number) = (types::class_name(of), types::NUMBERS.into_iter().find(is_held).expect("a box"));
                format!("new {class}, dup, push {}, invokespecial {class}.<init>({number})V", self.input(number))
            }
        }
    }

    fn driver(&mut self, parameters: &[Type], run: &str) -> Node {
        let round = format!("round{}", types::method_descriptor(&[&[INT], parameters].concat(), VOID));
        let (mut rounds, resets_every) = (Vec::new(), self.pick(&[1, 2, 4, 8]));
        for number in 1..=self.rounds {
            if (number - 1) % resets_every == 0 {
                rounds.push(plain("invokestatic Driver.reset()V"));
            }
            let arguments: String = parameters.iter().map(|of| format!("push {}, ", self.input(of))).collect();
            rounds.push(plain(format!("push {number}, {arguments}invokestatic Driver.{round}")));
        }
        if self.has_team {
            rounds = vec![self.with_team(Node::sequence(rounds))];
        }
        self.scope.next_slot = 1;
        let loads: String = parameters.iter().map(|of| self.declare(of, true).load() + ", ").collect();
        let play = format!(
            "method static {round}, iload 0, putstatic {ROUND}, push 0L, putstatic Main.sum:J,
             .try:, {loads}invokestatic Main.{run}, goto .end, catch .try .thrown .thrown any,
             .thrown:, invokestatic Observer.caught(Ljava/lang/Throwable;)V, push 0L,
             .end:, getstatic Main.sum:J, ladd, lstore 1, _, push Main.class, invokestatic Observer.see({OBJECT})V,
             iload 0, lload 1, invokestatic Observer.end(IJ)V, return"
        );
        let print = "getstatic java/lang/System.out:Ljava/io/PrintStream;, invokestatic Observer.transcript()Ljava/lang/String;,
             invokevirtual java/io/PrintStream.print(Ljava/lang/String;)V";
        let members = [
            Node::new(Sort::Statement, play, vec![Node::sequence(self.describe("Main"))]),
            method("static reset()V", self.initial_values("Main", |field| field.modifier != "final")),
            method("run()V", rounds),
            plain("method <init>()V, aload 0, invokespecial java/lang/Object.<init>()V, return"),
            plain(
                "method static <clinit>()V, new Driver, dup, invokespecial Driver.<init>()V,
                 invokestatic Yielder.run(Ljava/lang/Runnable;)V, return",
            ),
            plain(format!("method static {SALT}, push 0, ireturn")),
            plain(format!("method static main([Ljava/lang/String;)V, {print}, return")),
        ];
        self.class(DRIVER, "class Driver implements java/lang/Runnable", members)
    }
}

//! Methods, and the calls to them. A call goes only to a method that is finished, or is a recursion with a depth.

use super::types::{self, BASE, INT, LONG, SHAPE, Type, VOID};
use super::{Generator, Scope};
use crate::fuzz::tree::{Node, Sort};

/// The subclasses of `Base`, each after its superclass. `Late` is loaded only when `Maker` makes one.
pub const SUBCLASSES: [(&str, &str); 4] = [("Left", "Base"), ("Right", "Base"), ("Leaf", "Left"), ("Late", "Left")];

#[derive(Clone)]
pub struct Callable {
    /// The code of a call, with a place for each argument.
    pub text: String,
    pub arguments: Vec<Type>,
    pub result: Type,
    /// The bytecodes that one call may execute.
    pub cost: u64,
}

impl Generator {
    /// A class that may be instantiated at once. Programs differ in how many of them they use.
    pub(super) fn some_class(&mut self) -> &'static str {
        let classes = ["Base", "Left", "Right", "Leaf"];
        let weights = classes.map(|class| self.favour(class));
        self.weighted(&weights).map_or("Left", |index| classes[index])
    }

    pub(super) fn call(&mut self, result: Type) -> Option<Node> {
        let fits =
            |callable: &&Callable| types::widened(callable.result) == result && callable.cost <= self.allowance();
        let fitting: Vec<_> = self.callables.iter().filter(fits).cloned().collect();
        let callable = match self.recent(fitting.len()) {
            Some(index) if self.room < 40 || self.chance(50) => {
                self.charge(fitting[index].cost);
                fitting[index].clone()
            }
            _ if self.room > 10 && self.allowance() > 60 && self.scope.nesting < 6 => self.new_callable(result),
            _ => return None,
        };
        Some(self.call_of(&callable))
    }

    fn call_of(&mut self, callable: &Callable) -> Node {
        let depth = if callable.arguments.len() > 3 { 0 } else { self.depth };
        let mut arguments: Vec<_> =
            self.with_depth(depth, |this| callable.arguments.iter().map(|of| this.value(of)).collect());
        if callable.text.contains("invokevirtual") && self.chance(12 * self.favour("late")) {
            arguments[0] = self.late(arguments[0].clone());
        } else if callable.arguments.first() == Some(&BASE) && self.chance(5 * self.scope.hazards) {
            arguments[0] = self.null_later(arguments[0].clone());
        }
        let sort = if callable.result == VOID { Sort::Statement } else { Sort::Value(types::widened(callable.result)) };
        self.node(sort, &callable.text, arguments)
    }

    /// Its cost has been charged, as for one call from here.
    fn new_callable(&mut self, result: Type) -> Callable {
        let result = if result == INT && self.chance(20) { self.pick(&["Z", "B", "C", "S"]) } else { result };
        // Many parameters do not fit in registers.
        let count = self.pick(&[0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 18]);
        let parameters: Vec<_> = (0..count).map(|_| self.some_type()).collect();
        let (name, before) = (self.name("m"), self.cost);
        let weights = [("static", 40), ("virtual", 40), ("recursive", 8), ("lambda", 4), ("handle", 4), ("site", 1)];
        let weights = weights.map(|(sort, weight)| weight * self.favour(sort));
        let (text, arguments) = match self.weighted(&weights) {
            Some(1) => self.virtual_method(&name, parameters, result),
            Some(2) if self.allowance() > 1000 => self.recursive_method(&name, result),
            Some(3) if result == INT => self.lambda(&name),
            Some(4) => self.method_handle(&name, result),
            Some(5) => self.call_site(&name, result),
            _ => (self.static_method(&name, &parameters, result), parameters),
        };
        let callable = Callable { text, arguments, result, cost: 10 + (self.cost - before) / self.scope.trips };
        self.callables.push(callable.clone());
        callable
    }

    /// Adds a method to a class. `arguments` starts with `this`, if there is one.
    pub(super) fn define(
        &mut self,
        class: &'static str,
        declaration: &str,
        arguments: &[Type],
        body: impl FnOnce(&mut Self) -> Node,
    ) {
        let Scope { trips, nesting, hazards, .. } = self.scope;
        let outer = std::mem::replace(&mut self.scope, Scope { trips, nesting, hazards, ..Scope::default() });
        for (position, &of) in arguments.iter().enumerate() {
            let is_this = position == 0 && !declaration.contains("static");
            self.declare(of, is_this);
        }
        let body = body(self);
        self.scope = outer;
        self.methods.push((class, Node::new(Sort::Statement, format!("method {declaration}, _"), vec![body])));
    }

    /// Up to `most` statements, and a return.
    pub(super) fn body(&mut self, result: Type, most: u32) -> Node {
        self.scope.result = Some(result);
        if most == 0 {
            return self.return_statement(result);
        }
        self.scope.next_slot += if self.chance(1) { 256 } else { 0 };
        let (checksum, parameters) = (self.reserve(LONG), self.scope.locals.len());
        self.scope.checksum = Some(checksum);
        let mut statements = vec![self.statement_of(format!("push 0L, lstore {checksum}"), Vec::new())];
        statements.extend((0..self.rng.u32(..=most.min(3))).flat_map(|_| self.declaration(())));
        // Parameters are assigned to as well.
        let first_observed = if parameters > 6 { parameters - 2 } else { self.rng.usize(..=parameters) };
        statements.extend([self.statements(most, first_observed), self.return_statement(result)]);
        Node::sequence(statements)
    }

    fn small_body(&mut self, result: Type) -> Node {
        self.scope.nesting += 1;
        let most = if self.room < 30 { 0 } else { self.pick(&[0, 0, 1, 2, 3]) };
        self.body(result, most.max((result == VOID).into()))
    }

    pub(super) fn return_statement(&mut self, result: Type) -> Node {
        let keep =
            self.scope.checksum.map(|slot| format!("getstatic Main.sum:J, lload {slot}, ladd, putstatic Main.sum:J"));
        // The JVM narrows a result, whether or not the code has.
        let value = if result == VOID { None } else { Some(self.expression(types::widened(result))) };
        let (keep, place) = (keep.unwrap_or_default(), if value.is_some() { "_" } else { "" });
        self.statement_of(format!("{keep}, {place}, {}return", types::prefix(result)), value.into_iter().collect())
    }

    /// Returns the code of a call.
    pub(super) fn static_method(&mut self, name: &str, parameters: &[Type], result: Type) -> String {
        let member = format!("{name}{}", types::method_descriptor(parameters, result));
        let modifier = if self.chance(8) { "synchronized" } else { "" };
        self.define("Main", &format!("static {modifier} {member}"), parameters, |this| this.small_body(result));
        format!("{}invokestatic Main.{member}", "_, ".repeat(parameters.len()))
    }

    pub(super) fn virtual_method(&mut self, name: &str, parameters: Vec<Type>, result: Type) -> (String, Vec<Type>) {
        let member = format!("{name}{}", types::method_descriptor(&parameters, result));
        let mut arguments = [&[BASE], &parameters[..]].concat();
        let (overrides, has_default) = (self.pick(&[0, 0, 30, 70]), self.chance(40));
        let inherits_default = has_default && self.chance(30);
        for (class, superclass) in [("Base", "")].into_iter().chain(SUBCLASSES) {
            let likelihood = match class {
                "Base" => 100 * u32::from(!inherits_default),
                "Late" => 80,
                _ => overrides,
            };
            if !self.chance(likelihood) {
                continue;
            }
            let modifier = if self.chance(8) { "synchronized" } else { "" };
            self.define(class, &format!("{modifier} {member}"), &arguments, |this| {
                let loads = types::loads(&arguments);
                let text = format!("{loads}invokespecial {superclass}.{member}, {}return", types::prefix(result));
                if class == "Base" || this.chance(85) {
                    let most = if class == "Base" { this.pick(&[0, 0, 1, 2]) } else { 0 };
                    this.scope.nesting += 1;
                    return this.body(result, most.max((result == VOID).into()));
                }
                let before = this.write(()).expect("there is always a place");
                this.statement_of(format!("_, {text}"), vec![before])
            });
        }
        let places = "_, ".repeat(arguments.len());
        let by_class = format!("{places}invokevirtual Base.{member}");
        if !has_default {
            return (by_class, arguments);
        }
        // `Other` inherits this default.
        let value = match result {
            VOID => String::new(),
            _ if types::is_reference(result) => format!("getstatic {}", self.static_field(result, false)),
            _ => format!("push {}", self.constant(result)),
        };
        let default =
            self.statement_of(format!("method {member}, {value}, {}return", types::prefix(result)), Vec::new());
        self.methods.push(("Shape", default));
        if self.chance(30) {
            return (by_class, arguments);
        }
        arguments[0] = SHAPE;
        (format!("{places}invokeinterface Shape.{member}"), arguments)
    }

    /// Its first parameter is how many levels are left.
    fn recursive_method(&mut self, name: &str, result: Type) -> (String, Vec<Type>) {
        let other = self.some_type();
        let member = format!("{name}{}", types::method_descriptor(&[INT, other], result));
        let (calls, depth) = self.pick(&[(1, 7), (2, 3)]);
        let text = format!("iload 0, push 1, isub, _, invokestatic Main.{member}");
        let deeper = Callable { text, arguments: vec![other], result, cost: 0 };
        self.define("Main", &format!("static {member}"), &[INT, other], |this| {
            (this.scope.locals[0].is_fixed, this.scope.trips) = (true, 16 * this.scope.trips);
            let mut children = vec![this.return_statement(result)];
            for _ in 0..calls {
                let call = this.with_depth(1, |this| this.call_of(&deeper));
                children.push(if result == VOID { call } else { this.initialized(types::widened(result), call).1 });
            }
            children.push(this.small_body(result));
            // The `athrow` ends the recursion if a reducer takes the return away.
            let text = format!("iload 0, ifgt .deeper, _, push null, athrow, .deeper:{}", ", _".repeat(calls + 1));
            this.statement_of(text, children)
        });
        (format!("_, push {depth}, iand, _, invokestatic Main.{member}"), vec![INT, other])
    }
}

//! Calls that go through `java.lang.invoke`. Each has a class of its own, whose version allows that and forbids branches.

use super::Generator;
use super::types::{self, BASE, INT, OBJECT, Type, VOID};
use super::values::ROUND;

const METAFACTORY: &str = "invokestatic:java/lang/invoke/LambdaMetafactory.metafactory(\
    Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;\
    Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;Ljava/lang/invoke/MethodType;)\
    Ljava/lang/invoke/CallSite;";
const OPERATOR: &str = "java/util/function/IntUnaryOperator";
const HANDLE: &str = "java/lang/invoke/MethodHandle";
const SITE: &str = "java/lang/invoke/MutableCallSite";

/// What a method handle stands for.
struct Target {
    /// The operand of `push`.
    constant: String,
    arguments: Vec<Type>,
    result: Type,
}

impl Generator {
    fn link_class(&mut self, class: &str, members: &str) {
        let node = self.statement_of(format!("class {class} version 52, {members}"), Vec::new());
        self.link_classes.push(node);
    }

    pub(super) fn lambda(&mut self, name: &str) -> (String, Vec<Type>) {
        let (captured, class) = (self.some_type(), self.name("Link"));
        self.static_method(name, &[captured, INT], INT);
        let signature = format!("({captured})L{OPERATOR};");
        let site = format!(
            "invokedynamic applyAsInt{signature} {METAFACTORY} (I)I invokestatic:Main.{name}({captured}I)I (I)I"
        );
        self.link_class(
            &class,
            &format!("method static make{signature}, {}{site}, areturn", types::loads(&[captured])),
        );
        let text = format!("_, invokestatic {class}.make{signature}, _, invokeinterface {OPERATOR}.applyAsInt(I)I");
        (text, vec![captured, INT])
    }

    fn static_target(&mut self, name: &str, result: Type) -> Target {
        let arguments = vec![BASE, INT];
        self.static_method(name, &arguments, result);
        let constant = format!("invokestatic:Main.{name}{}", types::method_descriptor(&arguments, result));
        Target { constant, arguments, result }
    }

    fn target(&mut self, name: &str, result: Type) -> Target {
        match self.rng.u32(..4) {
            0 | 1 if result == BASE => {
                let class = self.pick(&["LBase;", "LLeft;", "LRight;"]);
                let constant = format!("new:{}.<init>(I)V", types::class_name(class));
                Target { constant, arguments: vec![INT], result: class }
            }
            0 if result == VOID => {
                let of = self.some_type();
                let field = self.field("Base", of, true);
                Target { constant: format!("putfield:{field}"), arguments: vec![BASE, field.of], result }
            }
            0 if result == OBJECT || !types::is_reference(result) => {
                let field = self.field("Base", types::widened(result), false);
                Target { constant: format!("getfield:{field}"), arguments: vec![BASE], result: field.of }
            }
            1 if result != VOID => {
                let field = self.static_field(types::widened(result), false);
                Target { constant: format!("getstatic:{field}"), arguments: Vec::new(), result: field.of }
            }
            2 => self.static_target(name, result),
            _ => {
                let (call, arguments) = self.virtual_method(name, vec![INT], result);
                Target { constant: call.trim_start_matches("_, ").replace(' ', ":"), arguments, result }
            }
        }
    }

    /// Adds a class whose method `call` invokes the handle that `fetch` pushes, and returns the code of a call to that.
    fn invoker(&mut self, class: &str, members: &str, fetch: &str, target: &Target) -> String {
        let signature = types::method_descriptor(&target.arguments, target.result);
        let (loads, prefix) = (types::loads(&target.arguments), types::prefix(target.result));
        let code = format!("{fetch}, {loads}invokevirtual {HANDLE}.invokeExact{signature}, {prefix}return");
        self.link_class(class, &format!("{members}, method static call{signature}, {code}"));
        self.charge(100);
        format!("{}invokestatic {class}.call{signature}", "_, ".repeat(target.arguments.len()))
    }

    /// The handle is a constant, or in a field that could change.
    pub(super) fn method_handle(&mut self, name: &str, result: Type) -> (String, Vec<Type>) {
        let (target, class) = (self.target(name, result), self.name("Link"));
        let (push, field) = (format!("push {}", target.constant), format!("handle:L{HANDLE};"));
        let call = if self.chance(75) {
            self.invoker(&class, "", &push, &target)
        } else {
            let members =
                format!("field static {field}, method static <clinit>()V, {push}, putstatic {class}.{field}, return");
            self.invoker(&class, &members, &format!("getstatic {class}.{field}"), &target)
        };
        (call, target.arguments)
    }

    /// The site gets another target in one of the later rounds.
    pub(super) fn call_site(&mut self, name: &str, result: Type) -> (String, Vec<Type>) {
        let (class, other) = (self.name("Link"), self.name("m"));
        let [first, second] = [name, &other].map(|name| self.static_target(name, result));
        let field = format!("site:L{SITE};");
        let members = format!(
            "field static final {field}, method static <clinit>()V, new {SITE}, dup, push {},
             invokespecial {SITE}.<init>(L{HANDLE};)V, putstatic {class}.{field}, return,
             method static change()V, getstatic {class}.{field}, push {},
             invokevirtual {SITE}.setTarget(L{HANDLE};)V, return",
            first.constant, second.constant
        );
        let fetch = format!("getstatic {class}.{field}, invokevirtual {SITE}.getTarget()L{HANDLE};");
        let (call, round) = (self.invoker(&class, &members, &fetch, &first), self.late_round());
        let change =
            format!("getstatic {ROUND}, push {round}, if_icmpne .same, invokestatic {class}.change()V, .same:");
        (format!("{change}, {call}"), first.arguments)
    }
}

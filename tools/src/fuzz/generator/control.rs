//! Branches, switches, exceptions and monitors.

use super::Generator;
use super::idioms::CONDITION;
use super::types::{self, BASE, INT, OBJECT, VOID};
use super::values::ROUND;
use crate::fuzz::tree::{Node, Sort};

const CAUGHT: [&str; 12] = [
    "any",
    "any",
    "java/lang/Throwable",
    "java/lang/Exception",
    "java/lang/RuntimeException",
    "java/lang/RuntimeException",
    "java/lang/ArithmeticException",
    "java/lang/IndexOutOfBoundsException",
    "java/lang/NullPointerException",
    "java/lang/ClassCastException",
    "java/lang/LinkageError",
    "Fault",
];

/// What a thrown exception costs, in bytecodes.
const THROW_COST: u64 = 150;

impl Generator {
    fn some_condition(&mut self, rarely: u32) -> Node {
        if self.chance(rarely) { self.rare_condition() } else { self.with_depth(2, Self::condition) }
    }

    pub(super) fn branch(&mut self, (): ()) -> Option<Node> {
        let mut children = vec![self.some_condition(20), self.block(3)];
        if self.chance(45) {
            return Some(self.statement_of("_ .end, _, .end:", children));
        }
        children.push(self.block(2));
        let goto = if self.chance(5) { "goto_w" } else { "goto" };
        Some(self.statement_of(format!("_ .else, _, {goto} .end, .else:, _, .end:"), children))
    }

    /// One side is found to be dead only after its graph has been built.
    pub(super) fn belated_branch(&mut self, (): ()) -> Option<Node> {
        let condition = self.idiom_of(CONDITION, "belated")?;
        // Code that has never run is left out from its first unresolved name on, and this has none.
        let part = |this: &mut Self| {
            let counter = this.node(Sort::Value(INT), this.counter(), Vec::new());
            this.observe(INT, counter)
        };
        let [first, second] = [(); 2].map(|()| {
            self.scoped(|this| {
                this.scope.nesting += 1;
                if this.chance(50)
                    && let Some(looping) = this.irreducible_loop(part)
                {
                    return looping;
                }
                this.block(1)
            })
        });
        Some(self.statement_of("_ .else, _, goto .end, .else:, _, .end:", vec![condition, first, second]))
    }

    /// `instanceof`, and a cast that it makes safe.
    pub(super) fn type_test(&mut self, (): ()) -> Option<Node> {
        let of = self.type_that(|of| types::is_reference(of) && of != OBJECT);
        let class = if of == BASE { self.some_class() } else { types::class_name(of) };
        let object = self.with_depth(2, |this| if this.chance(40) { this.value(of) } else { this.value(OBJECT) });
        self.scoped(|this| {
            let local = this.declare(of, false);
            let (load, store, body) = (local.load(), local.store(), this.block(2));
            let text =
                format!("_, dup, {store}, instanceof {class}, ifeq .end, {load}, checkcast {class}, {store}, _, .end:");
            Some(this.statement_of(text, vec![object, body]))
        })
    }

    pub(super) fn switch(&mut self, (): ()) -> Option<Node> {
        let section = self.pick(&[None, None, None, Some("belated"), Some("merged")]);
        let key = section.and_then(|section| self.with_depth(1, |this| this.idiom_of(INT, section)));
        let is_merged = key.is_some() && section == Some("merged");
        let (count, key) = (self.rng.usize(1..5), key.unwrap_or_else(|| self.expression(INT)));
        let label = |this: &mut Self| format!(".case{}", this.rng.usize(..=count));
        let mut text = if is_merged {
            format!("_, tableswitch 0 {}", [(); 4].map(|()| label(self)).join(" "))
        } else if self.chance(55) {
            let (cases, edge) = (self.rng.i32(1..10), self.number() as i32);
            let low = self.pick(&[0, 0, -2, edge, i32::MIN, i32::MAX]).min(i32::MAX - (cases - 1));
            let moved = match self.rng.u32(..3) {
                0 if low.unsigned_abs() < 8 => format!("push {}, irem", cases + 1),
                0 | 1 => format!("push {}, iand, push {low}, iadd", self.pick(&[3, 7, 15])),
                _ => String::new(),
            };
            let labels: Vec<_> = (0..=cases).map(|_| label(self)).collect();
            format!("_, {moved}, tableswitch {low} {}", labels.join(" "))
        } else {
            let mut keys: Vec<_> = (0..self.rng.u32(..9)).map(|_| self.number() as i32).collect();
            keys.sort();
            keys.dedup();
            let cases: String = keys.iter().map(|key| format!(" {key} {}", label(self))).collect();
            format!("_, {}, lookupswitch {}{cases}", self.pick(&["", "push 6, irem"]), label(self))
        };
        let mut children = vec![key];
        for case in 0..count {
            text += &format!(
                ", .case{case}:, _{}",
                if self.chance(75) { format!(", goto .case{count}") } else { "".into() }
            );
            children.push(self.block(1));
        }
        Some(self.statement_of(format!("{text}, .case{count}:"), children))
    }

    /// `break`, `continue`, `return` or `throw`, under a condition.
    pub(super) fn jump(&mut self, (): ()) -> Option<Node> {
        let (action, mut operands) = if let Some(exit) = self.recent(self.scope.exits.len())
            && self.chance(80)
        {
            (format!("goto {}", self.scope.exits[exit]), Vec::new())
        } else if self.chance(15 * self.scope.hazards) {
            return self.throw();
        } else {
            let result = self.scope.result?;
            ("_".into(), vec![self.return_statement(result)])
        };
        operands.insert(0, self.some_condition(if operands.is_empty() { 50 } else { 100 }));
        Some(self.statement_of(format!("_ .skip, {action}, .skip:"), operands))
    }

    fn throw(&mut self) -> Option<Node> {
        let exception = self.pick(&[
            "new Fault, dup, invokespecial Fault.<init>()V",
            "getstatic Fault.SHARED:LFault;",
            "getstatic Fault.SHARED:LFault;",
            "push null",
        ]);
        let condition = self.some_condition(60);
        Some(self.statement_of(format!("_ .skip, {exception}, athrow, .skip:"), vec![condition]))
    }

    pub(super) fn try_catch(&mut self, (): ()) -> Option<Node> {
        if self.scope.is_stacked || self.allowance() <= 2 * THROW_COST {
            return None;
        }
        self.charge(THROW_COST);
        let body = self.scoped(|this| {
            this.scope.hazards = 10;
            let risk =
                if this.chance(70) { this.with_depth(1, |this| this.idiom_of(VOID, "hazards")) } else { this.throw() };
            let mut statements: Vec<_> = [this.block(2)].into_iter().chain(risk).collect();
            this.rng.shuffle(&mut statements);
            Node::sequence(statements)
        });
        let (mut text, mut children) = (".try:, _, .tried:".to_owned(), vec![body]);
        for handler in 0..self.rng.u32(1..=2) {
            let class = self.pick(&CAUGHT);
            text += &format!(", goto .end, catch .try .tried .handler{handler} {class}, .handler{handler}:");
            children.push(self.scoped(|this| {
                let slot = this.reserve(OBJECT);
                text += &match this.rng.u32(..10) {
                    0 => format!(", astore {slot}, _, aload {slot}, athrow"),
                    1..3 => ", pop, _".into(),
                    _ => ", invokestatic Observer.caught(Ljava/lang/Throwable;)V, _".into(),
                };
                this.block(1)
            }));
        }
        Some(self.statement_of(text + ", .end:", children))
    }

    pub(super) fn synchronized(&mut self, (): ()) -> Option<Node> {
        if self.scope.is_stacked {
            return None;
        }
        let of = if self.chance(70) { BASE } else { self.type_that(types::is_array) };
        let object = self.with_depth(1, |this| this.value(of));
        Some(self.locked(object, |this| this.block(3)))
    }

    pub(super) fn locked(&mut self, object: Node, body: impl FnOnce(&mut Self) -> Node) -> Node {
        self.scoped(|this| {
            let slot = this.reserve(OBJECT);
            (this.scope.exits, this.scope.result) = (Vec::new(), None);
            let (body, exit) = (body(this), format!("aload {slot}, monitorexit"));
            // `notify` throws unless the monitor is really held.
            let check = format!("aload {slot}, invokevirtual java/lang/Object.notify()V");
            let check = if this.chance(15) { &check[..] } else { "" };
            let text = format!(
                "_, dup, astore {slot}, monitorenter, .locked:, _, {check}, {exit}, .unlocked:, goto .end, \
                 catch .locked .unlocked .thrown any, .thrown:, {exit}, athrow, .end:"
            );
            this.statement_of(text, vec![object, body])
        })
    }

    /// What is too slow to be common.
    pub(super) fn oddity(&mut self, (): ()) -> Option<Node> {
        match self.rng.u32(..10) {
            _ if self.scope.is_stacked => None,
            0..3 if self.scope.trips == 1 => Some(self.stack_overflow()),
            3..7 if self.scope.trips == 1 && !self.is_portable => Some(self.lock_overflow()),
            _ => self.subroutine(),
        }
    }

    fn stack_overflow(&mut self) -> Node {
        let name = self.name("overflow");
        let call = format!("invokestatic Main.{name}(I)I");
        let method = format!("method static {name}(I)I, iload 0, {call}, iload 0, iadd, ireturn");
        self.methods.push(("Main", Node::new(Sort::Statement, method, Vec::new())));
        let text = format!(
            "getstatic {ROUND}, push 7, irem, ifne .end, .try:, push 0, {call}, pop, goto .end, \
             catch .try .caught .caught java/lang/StackOverflowError, .caught:, pop, .end:"
        );
        self.statement_of(text, Vec::new())
    }

    /// Locks one object a few times, and in one round more often than a worker's thread has room for.
    fn lock_overflow(&mut self) -> Node {
        let (lock, round) = ("push Base.class", self.late_round());
        let count = self.scoped(|this| this.reserve(INT));
        let text = format!(
            "push 0, istore {count}, .try:, {lock}, monitorenter, iinc {count} 1, iload {count}, push 5,
             getstatic {ROUND}, push {round}, if_icmpne .few, pop, push 140000, .few:, if_icmplt .try, goto .release,
             catch .try .caught .caught java/lang/StackOverflowError, .caught:, pop,
             .release:, {lock}, monitorexit, iinc {count} -1, iload {count}, ifgt .release"
        );
        self.statement_of(text, Vec::new())
    }

    /// It keeps its method in the interpreter.
    fn subroutine(&mut self) -> Option<Node> {
        self.scoped(|this| {
            let (slot, jsr) = (this.reserve(OBJECT), this.pick(&["jsr", "jsr_w"]));
            (this.scope.is_flat, this.scope.trips) = (true, 2 * this.scope.trips);
            let body = this.write(())?;
            let text =
                format!("{jsr} .routine, jsr .routine, goto .end, .routine:, astore {slot}, _, ret {slot}, .end:");
            Some(this.statement_of(text, vec![body]))
        })
    }
}

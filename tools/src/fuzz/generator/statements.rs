//! Blocks, and the statements that do not branch.

use super::types::{self, BASE, CLASS, INT, OBJECT, Type, VOID};
use super::{Bounded, Generator, Local, Production};
use crate::fuzz::tree::{Node, Sort};

pub(super) const MAX_NESTING: u32 = 4;

const SIMPLE: &[Production<()>] = &[
    (30, Generator::assignment),
    (20, Generator::declaration),
    (25, Generator::write),
    (10, Generator::update),
    (15, Generator::observation),
    (6, Generator::increment),
    (4, Generator::bounded_declaration),
    (8, Generator::jump),
    (8, Generator::ranged_operation),
    (12, Generator::moving_test),
    (9, |this, ()| this.with_depth(2, |this| this.idiom(VOID))),
    (7, |this, ()| this.with_depth(1, |this| this.call(VOID))),
];

const COMPOUND: &[Production<()>] = &[
    (20, Generator::branch),
    (5, Generator::belated_branch),
    (6, Generator::switch),
    (22, Generator::counted_loop),
    (18, Generator::kernel),
    (10, Generator::short_loop),
    (5, Generator::successive_loops),
    (4, Generator::forked_loop),
    (9, Generator::risky_loop),
    (3, Generator::overwriting_loop),
    (2, Generator::loading_loop),
    (3, Generator::conditional_loop),
    (3, |this, ()| this.irreducible_loop(|this| this.block(2))),
    (9, Generator::try_catch),
    (4, Generator::synchronized),
    (14, Generator::fresh_object),
    (5, Generator::type_test),
    (12, Generator::aliased_accesses),
    (2, Generator::handover),
    (3, Generator::crowd),
    (1, Generator::oddity),
    (7, Generator::overflowing_loop),
    (20, Generator::overlapping_accesses),
    (12, Generator::near_miss),
];

impl Generator {
    pub(super) fn statement(&mut self) -> Node {
        if let Some(make) = self.theme
            && self.scope.nesting == 0
            && self.chance(75)
            && let Some(statement) = make(self, ())
        {
            return statement;
        }
        let is_compound = self.scope.nesting < MAX_NESTING
            && self.room > 15
            && self.allowance() > 100
            && self.chance(55 - 10 * self.scope.nesting);
        if is_compound && let Some(statement) = self.produce(COMPOUND, ()) {
            return statement;
        }
        self.produce(SIMPLE, ()).or_else(|| self.write(())).expect("there is always a place")
    }

    /// At least one statement, in a scope of their own.
    pub(super) fn block(&mut self, most: u32) -> Node {
        let count = self.rng.u32(1..=most);
        self.scoped(|this| {
            this.scope.nesting += 1;
            this.statements(count, this.scope.locals.len())
        })
    }

    /// Statements, and then some that observe most of the locals from `first_local` on.
    pub(super) fn statements(&mut self, most: u32, first_local: usize) -> Node {
        let mut statements = vec![self.statement()];
        while statements.len() < most as usize && self.room > 0 && self.allowance() > 20 {
            statements.push(self.statement());
        }
        for index in first_local..self.scope.locals.len() {
            let local = self.scope.locals[index];
            if !local.is_fixed && self.chance(85) {
                statements.push(self.observe_local(local));
            }
        }
        Node::sequence(statements)
    }

    /// Folds a number into the method's checksum.
    pub(super) fn observe(&mut self, of: Type, value: Node) -> Node {
        let Some(checksum) = self.scope.checksum else {
            return self.statement_of(format!("_, invokestatic Observer.see({of})V"), vec![value]);
        };
        let bits = types::bits(of);
        self.statement_of(format!("_, {bits}, lload {checksum}, ladd, push 31L, lmul, lstore {checksum}"), vec![value])
    }

    pub(super) fn observe_local(&mut self, local: Local) -> Node {
        let value = self.variable(local);
        if !types::is_reference(local.of) {
            return self.observe(local.of, value);
        }
        if self.chance(50) && self.allowance() > 30 * self.length as u64 + 500 {
            self.charge(10 * self.length as u64 + 300);
            return self.statement_of(format!("_, invokestatic Observer.inspect({OBJECT})V"), vec![value]);
        }
        if self.chance(40) {
            return self.escape(local.of, value, 50);
        }
        self.observe_part(local)
    }

    /// Observes a number that is read from the object in a local, which does not make it escape.
    pub(super) fn observe_part(&mut self, local: Local) -> Node {
        let object = self.variable(local);
        let place = match local.of.strip_prefix('[') {
            Some(element) if !types::is_reference(element) => {
                let index = self.with_depth(0, |this| this.index(this.length));
                self.element(local.of, object, index)
            }
            _ if local.of == BASE => {
                let of = self.number_type();
                self.instance_place(object, of, false)
            }
            _ if local.of.starts_with("Ljava")
                && !matches!(local.of, OBJECT | CLASS)
                && !local.of.contains("atomic") =>
            {
                let call = format!("_, invokevirtual {}.hashCode()I", types::class_name(local.of));
                let hash = self.node(Sort::Value(INT), call, vec![object]);
                return self.observe(INT, hash);
            }
            _ => return self.escape(local.of, object, 50),
        };
        let (of, value) = (types::widened(place.of), self.load(place));
        self.observe(of, value)
    }

    /// Stores a reference in a static field. In `rarely` of a hundred cases, it does so only now and then.
    pub(super) fn escape(&mut self, of: Type, value: Node, rarely: u32) -> Node {
        let store = format!("_, putstatic {}", self.static_field(of, true));
        if !self.chance(rarely) {
            return self.statement_of(store, vec![value]);
        }
        let children = vec![self.rare_condition(), value];
        self.statement_of(format!("_ .skip, {store}, .skip:"), children)
    }

    fn observation(&mut self, (): ()) -> Option<Node> {
        let of = self.number_type();
        let value = self.with_depth(3, |this| this.value(of));
        Some(self.observe(of, value))
    }

    pub(super) fn initialized(&mut self, of: Type, value: Node) -> (Local, Node) {
        let local = self.declare(of, false);
        (local, self.statement_of(format!("_, {}", local.store()), vec![value]))
    }

    pub(super) fn declaration(&mut self, (): ()) -> Option<Node> {
        let of = self.some_type();
        let value = self.expression(of);
        Some(self.initialized(of, value).1)
    }

    /// A block across which more values are live than there are registers.
    fn crowd(&mut self, (): ()) -> Option<Node> {
        self.scoped(|this| {
            let (first_local, room) = (this.scope.locals.len(), this.room);
            let declare = |this: &mut Self| {
                let of = if this.chance(75) { this.number_type() } else { BASE };
                let value = this.with_depth(1, |this| this.value(of));
                this.initialized(of, value).1
            };
            let mut statements: Vec<_> = (0..this.rng.u32(10..18)).map(|_| declare(this)).collect();
            (this.room, this.scope.nesting) = (room, this.scope.nesting + 1);
            statements.push(this.statements(3, first_local));
            Some(Node::sequence(statements))
        })
    }

    pub(super) fn bounded_declaration(&mut self, (): ()) -> Option<Node> {
        let (most, value) = (self.pick(&[1, 3, 3, 7]), self.expression(INT));
        let local = self.declare(INT, true);
        self.scope.bounded.push(Bounded { code: local.load(), least: 0, most });
        Some(self.statement_of(format!("_, push {most}, iand, {}", local.store()), vec![value]))
    }

    fn assignment(&mut self, (): ()) -> Option<Node> {
        let local = self.local_that(|local| !local.is_fixed)?;
        let value = self.expression(local.of);
        if types::is_reference(local.of) || self.chance(50) {
            return Some(self.statement_of(format!("_, {}", local.store()), vec![value]));
        }
        let operation = format!("{}{}", types::prefix(local.of), self.pick(&["add", "sub"]));
        Some(self.statement_of(format!("{}, _, {operation}, {}", local.load(), local.store()), vec![value]))
    }

    fn increment(&mut self, (): ()) -> Option<Node> {
        let local = self.local_that(|local| local.of == INT && !local.is_fixed)?;
        let by = self.number() as i16;
        Some(self.statement_of(local.increment(by.into()), Vec::new()))
    }
}

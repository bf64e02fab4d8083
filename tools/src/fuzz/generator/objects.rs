//! The lives of objects: how they escape, go by several names, and come to be held by older ones.

use super::places::Place;
use super::statements::MAX_NESTING;
use super::types::{self, BASE, INT, OBJECT, Type};
use super::{Generator, Local};
use crate::fuzz::tree::{Node, Sort};

const ATOMIC: &str = "java/util/concurrent/atomic/AtomicReference";

impl Generator {
    fn simple_allocation(&mut self, of: Type, percent: u32) -> Option<Node> {
        if !self.chance(percent) {
            return None;
        }
        self.with_depth(0, |this| this.allocation(of))
    }

    /// One or two variables for new objects, and their uses, among which an object may escape, be locked, or be replaced.
    pub(super) fn fresh_object(&mut self, (): ()) -> Option<Node> {
        let of = if self.chance(55) { BASE } else { self.type_that(types::is_reference) };
        let first = self.with_depth(1, |this| this.allocation(of))?;
        let objects = [first].into_iter().chain(self.simple_allocation(of, 35));
        self.scoped(|this| {
            let (locals, mut statements): (Vec<_>, Vec<_>) = objects.map(|object| this.initialized(of, object)).unzip();
            statements.extend((0..this.rng.u32(2..6)).map(|_| this.use_of(&locals)));
            statements.extend(locals.iter().map(|&local| this.observe_part(local)));
            // An object that is dead after its rare escape need be allocated only there.
            if this.chance(40) {
                let object = this.variable(locals[0]);
                statements.push(this.escape(of, object, 100));
            }
            Some(Node::sequence(statements))
        })
    }

    /// A field of type `held`, or an element.
    fn part_of(&mut self, local: Local, held: Type) -> Place {
        let object = self.variable(local);
        if local.of == BASE {
            return self.instance_place(object, held, true);
        }
        let index = self.with_depth(0, |this| this.index(this.length_of(local.of)));
        self.element(local.of, object, index)
    }

    fn use_of(&mut self, locals: &[Local]) -> Node {
        let (local, other) = (self.pick(locals), self.pick(locals));
        match self.rng.u32(..13) {
            0..3 if local.of == BASE || types::is_array(local.of) => {
                let held = self.pick(&[BASE, INT, INT]);
                let held = if self.chance(60) { held } else { self.some_type() };
                let place = self.part_of(local, held);
                let of = types::widened(place.of);
                let value = self.simple_allocation(of, 50).unwrap_or_else(|| self.expression(of));
                self.store(Sort::Statement, place, value, "")
            }
            3 => self.observe_part(local),
            4 | 5 => {
                let object = self.variable(local);
                self.escape(local.of, object, 100)
            }
            6 | 7 if let Some(fresh) = self.with_depth(1, |this| this.allocation(local.of)) => {
                let (load, store) = (other.load(), local.store());
                let (text, mut children) = match self.rng.u32(..4) {
                    0 if local.slot != other.slot => (format!("{load}, {store}"), Vec::new()),
                    1 => (format!("{load}, {store}, _, {}", other.store()), vec![fresh]),
                    _ => (format!("_, {store}"), vec![fresh]),
                };
                if self.chance(30) {
                    return self.statement_of(text, children);
                }
                children.insert(0, self.with_depth(1, Self::condition));
                self.statement_of(format!("_ .skip, {text}, .skip:"), children)
            }
            8..11 if self.scope.nesting < MAX_NESTING && self.allowance() > 100 => self.nested_uses(local, locals),
            _ => self.block(1),
        }
    }

    /// In a loop, while `local` is locked, or under a condition.
    fn nested_uses(&mut self, local: Local, locals: &[Local]) -> Node {
        let (is_loop, trips) = (self.chance(40), self.rng.i32(2..12));
        let body = |this: &mut Self| {
            this.scope.nesting += 1;
            Node::sequence((0..this.rng.u32(2..4)).map(|_| this.use_of(locals)).collect())
        };
        if is_loop && let Some(node) = self.loop_below(trips, body) {
            return node;
        }
        if local.of != OBJECT && !self.scope.is_stacked && self.chance(40) {
            let object = self.variable(local);
            return self.locked(object, body);
        }
        let children = vec![self.with_depth(1, Self::condition), self.scoped(body)];
        self.statement_of("_ .skip, _, .skip:", children)
    }

    /// Writes and reads of one field or element, through two variables that now and then hold the same object.
    pub(super) fn aliased_accesses(&mut self, (): ()) -> Option<Node> {
        let of = if self.chance(60) { BASE } else { self.type_that(types::is_primitive_array) };
        let object = |this: &mut Self| this.simple_allocation(of, 40).unwrap_or_else(|| this.leaf(of));
        self.scoped(|this| {
            let value = object(this);
            let (first, declaration) = this.initialized(of, value);
            let children = vec![this.with_depth(1, Self::condition), object(this)];
            let either = format!("_ .other, {}, goto .end, .other:, _, .end:", first.load());
            let either = this.node(Sort::Value(of), either, children);
            let ((second, alias), number) = (this.initialized(of, either), this.number_type());
            let place = this.part_of(first, number);
            let (mut statements, held) = (vec![declaration, alias], types::widened(place.of));
            for is_write in [this.chance(70), true, this.chance(30), false] {
                let (mut place, local) = (place.clone(), this.pick(&[first, second]));
                place.address[0] = this.variable(local);
                statements.push(if is_write {
                    let value = this.with_depth(1, |this| this.value(held));
                    this.store(Sort::Statement, place, value, "")
                } else {
                    let value = this.load(place);
                    this.observe(held, value)
                });
            }
            Some(Node::sequence(statements))
        })
    }

    /// Code that makes a holder, code that puts `_` in the one on the stack, and code that gets it out.
    fn holder(&mut self) -> (String, String, String) {
        // This element is on another card than the array's header.
        const AT: &str = "push 180";
        if self.chance(25) {
            let get = format!("invokevirtual {ATOMIC}.get(){OBJECT}");
            let put = match self.rng.u32(..3) {
                0 => format!("_, invokevirtual {ATOMIC}.lazySet({OBJECT})V"),
                1 => format!("_, invokevirtual {ATOMIC}.getAndSet({OBJECT}){OBJECT}, pop"),
                _ => format!("dup, {get}, _, invokevirtual {ATOMIC}.compareAndSet({OBJECT}{OBJECT})Z, pop"),
            };
            return (format!("new {ATOMIC}, dup, invokespecial {ATOMIC}.<init>()V"), put, get);
        }
        let handle = |name: &str| format!("invokestatic Handles.{name}([{OBJECT}I{OBJECT}");
        let put = match self.rng.u32(..6) {
            0 => format!("{AT}, _, aastore"),
            1 => format!("{AT}, _, {})V", handle("setVolatile")),
            2 => format!("{AT}, _, {}){OBJECT}, pop", handle("getAndSet")),
            3 => format!("{AT}, dup2, push null, aastore, push null, _, {}{OBJECT})Z, pop", handle("compareAndSet")),
            _ => format!(
                "push 12, anewarray java/lang/Object, dup, push 0, _, aastore, swap, push 0, swap, {AT}, push {},
                 invokestatic java/lang/System.arraycopy({OBJECT}I{OBJECT}II)V",
                self.pick(&[1, 12])
            ),
        };
        ("push 400, anewarray java/lang/Object".into(), put, format!("{AT}, aaload"))
    }

    /// A loop in which a holder grows old, and is all that keeps a young object alive while another is allocated.
    pub(super) fn handover(&mut self, (): ()) -> Option<Node> {
        let (make, put, get) = self.holder();
        self.scoped(|this| {
            let (slot, trips) = (this.reserve(OBJECT), this.rng.i32(4..12));
            let body = |this: &mut Self| {
                let [held, other] = [(); 2].map(|()| this.simple_allocation(BASE, 100).expect("it is always possible"));
                let read = format!("aload {slot}, {get}, checkcast Base, getfield Base.number:I");
                let read = this.node(Sort::Value(INT), read, Vec::new());
                this.charge(100);
                let put = this.statement_of(format!("aload {slot}, {put}"), vec![held]);
                Node::sequence(vec![put, this.escape(BASE, other, 0), this.observe(INT, read)])
            };
            if this.allowance() <= 2000 {
                return None;
            }
            let looping = this.loop_below(trips, body)?;
            Some(this.statement_of(format!("{make}, astore {slot}, _"), vec![looping]))
        })
    }
}

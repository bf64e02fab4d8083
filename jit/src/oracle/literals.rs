//! Finds the `static final` fields whose values follow from class files alone, by reading the class's initialiser.
//!
//! The initialiser is scanned once from top to bottom, with an operand stack that holds an [`Origin`] for each slot.
//! Only straight-line code is followed: where paths meet, and after any instruction that is not modelled, the stack is
//! emptied, and what is popped from an empty stack comes from the run. So `SIZE - 1` is a literal if `SIZE` is, and
//! `debug ? 1 : 2` is not. Nor is a field that is assigned in two places.

use std::cell::RefCell;

use brolga_classfile::{Access, Code, Constant, ConstantPool, Instruction, Kind, Utf8, descriptor};
use brolga_runtime::{Class, Field, linking};
use hashbrown::{HashMap, HashSet};

use super::privacy::{Origin, is_made_by_program};

/// The field is static, and its class is initialised.
pub fn origin_of(field: &'static Field) -> Origin {
    thread_local! {
        static LITERALS: RefCell<Literals> = RefCell::default();
    }
    LITERALS.with_borrow_mut(|literals| literals.origin_of(field))
}

/// What is known of each class that has been asked about: the origins of its fields, in their order.
#[derive(Default)]
struct Literals(HashMap<u64, Vec<Origin>>);

impl Literals {
    fn origin_of(&mut self, field: &'static Field) -> Origin {
        let class = field.class();
        if is_made_by_program(class) {
            return Origin::Run;
        }
        if !self.0.contains_key(&class.fingerprint()) {
            // Initialisers may read each other's fields in a cycle, which this entry ends.
            self.0.insert(class.fingerprint(), Vec::new());
            let origins = self.scan(class);
            self.0.insert(class.fingerprint(), origins);
        }
        self.0[&class.fingerprint()].get(field.index()).copied().unwrap_or(Origin::Run)
    }

    fn scan(&mut self, class: &'static Class) -> Vec<Origin> {
        let with_constant =
            |field: &Field| field.attributes.constant_value(class.pool.symbolic).map(|_| Origin::ClassFiles);
        let mut assigned: Vec<Option<Origin>> = class.fields.iter().map(with_constant).collect();
        let initializer = class.methods.iter().find(|method| method.name == "<clinit>");
        if let Some(body) = initializer.and_then(|method| method.body()) {
            let (pool, code) = (body.pool().symbolic, body.code());
            let (joins, mut stack) = (joins(code), Stack::default());
            for (pc, instruction) in code.instructions() {
                if joins.contains(&pc) {
                    stack.0.clear();
                }
                let (Instruction::GetStatic(index) | Instruction::PutStatic(index)) = instruction else {
                    stack.step(pool, instruction);
                    continue;
                };
                let kind = Kind::of(pool.member(index).descriptor);
                let field = linking::resolved_field_access(body, instruction)
                    .filter(|field| field.access.contains(Access::FINAL));
                let own = field.filter(|field| field.class() == class).map(|field| &mut assigned[field.index()]);
                if let Instruction::PutStatic(_) = instruction {
                    let origin = stack.pop(kind.slots());
                    if let Some(own) = own {
                        *own = Some(if own.is_none() { origin } else { Origin::Run });
                    }
                } else {
                    let origin = match (own, field) {
                        (Some(own), _) => own.unwrap_or(Origin::Run),
                        (None, Some(field)) if field.class().is_initialized() => self.origin_of(field),
                        _ => Origin::Run,
                    };
                    stack.push(origin, kind);
                }
            }
        }
        assigned.into_iter().map(|origin| origin.unwrap_or(Origin::Run)).collect()
    }
}

/// The pcs that are reached in other ways than from the instruction before.
fn joins(code: Code) -> HashSet<u16> {
    let mut joins: HashSet<u16> = code.handlers().map(|handler| handler.handler).collect();
    for (_, instruction) in code.instructions() {
        instruction.for_each_target(|target| _ = joins.insert(target));
    }
    joins
}

/// The top of the operand stack.
#[derive(Default)]
struct Stack(Vec<Origin>);

impl Stack {
    fn push(&mut self, origin: Origin, kind: Kind) {
        self.0.extend(std::iter::repeat_n(origin, kind.slots()));
    }

    /// The origin of what is computed from that many slots.
    fn pop(&mut self, slots: usize) -> Origin {
        (0..slots).map(|_| self.0.pop().unwrap_or(Origin::Run)).min().unwrap_or(Origin::ClassFiles)
    }

    fn step(&mut self, pool: ConstantPool, instruction: Instruction) {
        use Instruction::*;
        let (origin, kind) = match instruction {
            Int(_) | Float(_) => (Origin::ClassFiles, Kind::Int),
            Long(_) | Double(_) => (Origin::ClassFiles, Kind::Long),
            Ldc(index) => match pool.get(index) {
                Constant::Integer(_) | Constant::Float(_) | Constant::String(_) => (Origin::ClassFiles, Kind::Int),
                Constant::Long(_) | Constant::Double(_) => (Origin::ClassFiles, Kind::Long),
                other => (Origin::Run, other.loadable_kind().unwrap_or(Kind::Reference)),
            },
            Null | New(_) => (Origin::Run, Kind::Reference),
            Load(kind, _) => (Origin::Run, kind),
            Binary(kind, op) => (self.pop(kind.slots() + op.right_kind(kind).slots()), kind),
            Negate(kind) => (self.pop(kind.slots()), kind),
            Convert(from, to) => (self.pop(from.slots()), to),
            NewArray(_) | NewReferenceArray(_) => (self.pop(1).min(Origin::Length), Kind::Reference),
            ArrayLength if self.0.last().is_some_and(|&array| array >= Origin::Length) => {
                self.pop(1);
                (Origin::ClassFiles, Kind::Int)
            }
            ArrayStore(kind) => (self.pop(2 + kind.slots()), Kind::Void),
            Shuffle(brolga_classfile::Shuffle::Dup) => {
                let top = self.pop(1);
                return self.0.extend([top, top]);
            }
            Invoke(kind, index) if kind != brolga_classfile::InvokeKind::Dynamic => {
                let member = pool.member(index);
                let slots = descriptor::parameter_slots(member.descriptor) + usize::from(kind.has_receiver());
                let (arguments, result) = (self.pop(slots), Kind::of(descriptor::result(member.descriptor)));
                (origin_of_result(pool.class_name(member.class), member.name, arguments, result), result)
            }
            _ => return self.0.clear(),
        };
        self.push(origin, kind);
    }
}

fn origin_of_result(class: Utf8, name: Utf8, arguments: Origin, result: Kind) -> Origin {
    match (class.0, name.0) {
        _ if result == Kind::Reference => Origin::Run,
        (
            b"jdk/internal/misc/Unsafe" | b"sun/misc/Unsafe",
            b"objectFieldOffset" | b"staticFieldOffset" | b"arrayBaseOffset" | b"arrayIndexScale" | b"addressSize",
        ) => Origin::ClassFiles,
        (b"java/lang/Math" | b"java/lang/StrictMath", b"random") => Origin::Run,
        (b"java/lang/Math" | b"java/lang/StrictMath", _) => arguments,
        (b"java/lang/Integer" | b"java/lang/Long", _) => arguments,
        (b"java/lang/Float" | b"java/lang/Double", _) => arguments,
        _ => Origin::Run,
    }
}

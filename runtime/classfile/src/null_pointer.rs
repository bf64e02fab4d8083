//! The message of a `NullPointerException` that an instruction raised (JEP 358), worded as HotSpot words it.
//!
//! A forward pass records which instruction pushed each operand. The message then rebuilds the source expression
//! that was null from those instructions.
//!
//! ```text
//! 0: aload_0                 the array at 5 was pushed at 1, and that one's object at 0
//! 1: getfield items
//! 4: iconst_2         =>     Cannot load from int array because "this.items" is null
//! 5: iaload
//! ```
//!
//! Where paths that disagree meet, an operand has no origin, and the message leaves its part out. The pass stops as
//! soon as it gets to the instruction, and not at a fixed point.

use crate::{Code, ConstantPool, Instruction, InvokeKind, Kind, Utf8, descriptor};
use hashbrown::HashMap;

/// How many field and array accesses an expression spells out.
const MAX_DETAIL: usize = 5;

/// What is known before an instruction.
#[derive(Clone, Default)]
struct Origins {
    /// The pc that pushed each operand slot, unless it depends on the path taken.
    stack: Vec<Option<u16>>,
    /// Which of the first 64 locals have been assigned on some path, and so may no longer hold a parameter.
    assigned: u64,
}

struct Analysis<'a> {
    pool: ConstantPool<'a>,
    code: Code<'a>,
    descriptor: Utf8<'a>,
    is_static: bool,
    origins: HashMap<u16, Origins>,
}

/// Describes the null dereference at `pc` in a verified method. `None` if that instruction dereferences nothing, as
/// when the program constructed the exception itself.
pub fn null_pointer_message(
    pool: ConstantPool,
    code: Code,
    descriptor: Utf8,
    is_static: bool,
    pc: u16,
) -> Option<String> {
    let instruction = code.decode(pc).ok()?.0;
    let action = failed_action(pool, instruction)?;
    let mut analysis = Analysis { pool, code, descriptor, is_static, origins: HashMap::new() };
    analysis.run_until(pc);
    // The dereferenced operand is always the deepest that the instruction pops.
    let depth = instruction.stack_effect(pool)?.0 - 1;
    let cause = analysis.origin(pc, depth).zip(analysis.expression(pc, depth, MAX_DETAIL));
    Some(match cause {
        Some(((_, Instruction::Invoke(..)), call)) => {
            format!("{action} because the return value of \"{call}\" is null")
        }
        Some((_, expression)) => format!("{action} because \"{expression}\" is null"),
        None => action,
    })
}

fn failed_action(pool: ConstantPool, instruction: Instruction) -> Option<String> {
    let element = |kind| if kind == Kind::Byte { "byte/boolean" } else { Kind::name(kind) };
    Some(match instruction {
        Instruction::ArrayLoad(kind) => format!("Cannot load from {} array", element(kind)),
        Instruction::ArrayStore(kind) => format!("Cannot store to {} array", element(kind)),
        Instruction::ArrayLength => "Cannot read the array length".into(),
        Instruction::Throw => "Cannot throw exception".into(),
        Instruction::MonitorEnter => "Cannot enter synchronized block".into(),
        Instruction::MonitorExit => "Cannot exit synchronized block".into(),
        Instruction::GetField(index) => format!("Cannot read field \"{}\"", pool.member(index).name),
        Instruction::PutField(index) => format!("Cannot assign field \"{}\"", pool.member(index).name),
        Instruction::Invoke(kind, index) if kind.has_receiver() && pool.member(index).name != "<init>" => {
            format!("Cannot invoke \"{}\"", method_name(pool, index))
        }
        _ => return None,
    })
}

/// `Class.member`, with the package of `Object` and `String` left out.
fn member_name(pool: ConstantPool, index: u16) -> String {
    let member = pool.member(index);
    match pool.class_name(member.class) {
        Utf8(b"java/lang/Object") => format!("Object.{}", member.name),
        Utf8(b"java/lang/String") => format!("String.{}", member.name),
        class => format!("{}.{}", class.dotted(), member.name),
    }
}

fn method_name(pool: ConstantPool, index: u16) -> String {
    let parameters = descriptor::parameters(pool.member(index).descriptor).map(descriptor::java_name).map(|name| {
        // HotSpot matches a prefix here, so `StringBuilder` loses its package too.
        match name.strip_prefix("java.lang.") {
            Some(simple) if simple.starts_with("Object") || simple.starts_with("String") => simple.to_owned(),
            _ => name,
        }
    });
    format!("{}({})", member_name(pool, index), parameters.collect::<Vec<_>>().join(", "))
}

impl<'a> Analysis<'a> {
    /// Sweeps the code in order until the state before `goal` is known.
    fn run_until(&mut self, goal: u16) {
        self.origins.insert(0, Origins::default());
        self.origins.extend(self.code.handlers().map(|row| (row.handler, Origins { stack: vec![None], assigned: 0 })));
        let mut known = 0;
        while known < self.origins.len() {
            known = self.origins.len();
            for (pc, instruction) in self.code.instructions() {
                match self.origins.get(&pc) {
                    Some(_) if pc == goal => return,
                    Some(before) => self.step(pc, instruction, before.clone()),
                    None => {}
                }
            }
        }
    }

    fn step(&mut self, pc: u16, instruction: Instruction, mut state: Origins) {
        let next = self.code.instruction(pc).1;
        match instruction {
            Instruction::Shuffle(shuffle) if shuffle.effect().0 <= state.stack.len() => shuffle.apply(&mut state.stack),
            Instruction::CheckCast(_) => {}
            // HotSpot does not follow a subroutine back, and so knows nothing of what comes after one.
            Instruction::Jsr(_) => state.stack.push(None),
            _ => {
                let (popped, pushed) = instruction.stack_effect(self.pool).unwrap_or((0, Kind::Void));
                state.stack.truncate(state.stack.len().saturating_sub(popped));
                state.stack.extend(std::iter::repeat_n(Some(pc), pushed.slots()));
            }
        }
        if let Instruction::Store(_, local @ ..64) = instruction {
            state.assigned |= 1 << local;
        }
        instruction.for_each_target(|target| self.flow_into(target, state.clone()));
        if instruction.falls_through() {
            self.flow_into(next, state);
        }
    }

    fn flow_into(&mut self, pc: u16, mut state: Origins) {
        if let Some(earlier) = self.origins.get(&pc) {
            for (origin, other) in state.stack.iter_mut().zip(&earlier.stack) {
                if *origin != *other {
                    *origin = None;
                }
            }
            state.assigned |= earlier.assigned;
        }
        self.origins.insert(pc, state);
    }

    /// The instruction that pushed the operand `depth` slots below the top, as the stack is before `pc`.
    fn origin(&self, pc: u16, depth: usize) -> Option<(u16, Instruction<'a>)> {
        let origin = (*self.origins.get(&pc)?.stack.iter().nth_back(depth)?)?;
        Some((origin, self.code.instruction(origin).0))
    }

    /// That operand as source text.
    fn expression(&self, pc: u16, depth: usize, detail: usize) -> Option<String> {
        let outer = detail.checked_sub(1)?;
        let (origin, instruction) = self.origin(pc, depth)?;
        Some(match instruction {
            Instruction::Null => "null".into(),
            Instruction::Int(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Reference, local) => {
                self.local(local, origin, self.origins[&pc].assigned)
            }
            Instruction::ArrayLoad(Kind::Int | Kind::Reference) => {
                let array = self.expression(origin, 1, outer).unwrap_or_else(|| "<array>".into());
                // An index costs no detail in HotSpot. Charging the deep ones bounds the recursion.
                let is_deep = self.index_depth(origin) > 4 * MAX_DETAIL;
                let index = self.expression(origin, 0, if is_deep { 0 } else { detail });
                format!("{array}[{}]", index.as_deref().unwrap_or("..."))
            }
            Instruction::GetStatic(index) => member_name(self.pool, index),
            Instruction::GetField(index) => match self.expression(origin, 0, outer) {
                Some(object) => format!("{object}.{}", self.pool.member(index).name),
                None => self.pool.member(index).name.to_string(),
            },
            Instruction::Invoke(kind, index) if kind != InvokeKind::Dynamic => method_name(self.pool, index),
            _ => return None,
        })
    }

    /// How many array loads are nested in the index of the one at `pc`, counted a little beyond what is printed.
    fn index_depth(&self, pc: u16) -> usize {
        let inner = |&pc: &u16| self.origin(pc, 0).filter(|(_, i)| matches!(i, Instruction::ArrayLoad(_))).map(|o| o.0);
        std::iter::successors(Some(pc), inner).take(4 * MAX_DETAIL + 1).count()
    }

    fn local(&self, local: u16, pc: u16, assigned: u64) -> String {
        if let Some(name) = self.code.local_name(self.pool, local, pc) {
            return name.to_string();
        }
        if local < 64 && assigned & (1 << local) == 0 {
            let mut end = usize::from(!self.is_static);
            if usize::from(local) < end {
                return "this".into();
            }
            for (number, parameter) in (1..).zip(descriptor::parameters(self.descriptor)) {
                end += Kind::of(parameter).slots();
                if usize::from(local) < end {
                    return format!("<parameter{number}>");
                }
            }
        }
        format!("<local{local}>")
    }
}

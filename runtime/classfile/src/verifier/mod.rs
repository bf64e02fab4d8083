//! Bytecode verification (JVMS §4.10): by stack maps from version 50, and by inference before it.
//!
//! Both methods step a [`frame::Frame`] through the same [`rules`]. They differ only in where the types at a branch
//! target come from. A version 50 class whose stack maps are wrong gets a second chance by inference, as in HotSpot.
//!
//! Code that is accepted has a [`Flow`](crate::Flow), and uses every value as its type allows. The exception is the
//! one that the specification makes: any object may pass for an interface, so `invokeinterface` checks at run time.
//!
//! | Module | Job |
//! |---|---|
//! | `type_checking`, `stack_map` | one pass, against the frames that the class file declares |
//! | `inference` | iteration to a fixed point, for a class file that declares none |
//! | `rules`, `members` | what each instruction pops and pushes |
//! | `frame`, `types` | the abstract state, and which type is assignable to which |
//! | `error` | HotSpot's messages |

mod error;
mod frame;
mod inference;
mod members;
mod rules;
mod stack_map;
mod type_checking;
mod types;

pub use error::VerifyError;

use crate::{Access, ClassFile, Code, ConstantPool, Member, Utf8, release};
use error::{Failure, Verdict};
use fixedbitset::FixedBitSet;
use types::Types;

/// A class that the verifier asked about could not be loaded. The [`Hierarchy`] knows why.
#[derive(Clone, Copy, Debug)]
pub struct Unloadable;

/// What the verifier asks about other classes. Names are those of classes and interfaces, never of arrays, as the
/// verified class's loader sees them.
pub trait Hierarchy {
    fn is_interface(&mut self, class: Utf8) -> Result<bool, Unloadable>;

    /// Whether `ancestor` is on the chain of superclasses that starts at `class`.
    fn is_subclass(&mut self, class: Utf8, ancestor: Utf8) -> Result<bool, Unloadable>;

    /// Whether `class` names a superclass of the verified class, in which the member resolves to a protected one
    /// of another run-time package (JVMS §4.10.1.8).
    fn is_protected_elsewhere(&mut self, class: Utf8, name: Utf8, descriptor: Utf8) -> bool;
}

/// Bounds the types kept for one method: its branch targets times its frame's size. The JDK's largest needs about 2¹⁵.
const MAX_SLOTS: usize = 1 << 25;

/// Verifies a class that has passed the format checks.
///
/// `name` is what the class is called at run time. For a hidden class it must differ from the name in the file, so
/// that its instances cannot pass for those of an ordinary class.
pub fn verify(file: &ClassFile, name: Utf8, hierarchy: &mut dyn Hierarchy) -> Result<(), VerifyError> {
    let mut types = Types::new(file, name, hierarchy);
    if file.major >= release::JAVA_6 {
        match verify_methods(file, &mut types, false) {
            Err(VerifyError::Invalid(_) | VerifyError::Format(_)) if file.major == release::JAVA_6 => {}
            verdict => return verdict,
        }
    }
    verify_methods(file, &mut types, true)
}

fn verify_methods<'a>(file: &'a ClassFile, types: &mut Types<'a>, infer: bool) -> Result<(), VerifyError> {
    let pool = file.pool();
    for member in &file.methods {
        let Some(code) = member.attributes.code(pool) else { continue };
        let mut method = Method { file, pool, member, code, types, infer, pc: 0, starts: FixedBitSet::new() };
        if let Err(failure) = method.verify() {
            return Err(failure.report(&method));
        }
    }
    Ok(())
}

/// The verification of one method.
struct Method<'a, 't> {
    file: &'a ClassFile<'a>,
    pool: ConstantPool<'a>,
    member: &'a Member<'a>,
    code: Code<'a>,
    types: &'t mut Types<'a>,
    /// Whether the types come from inference and not from stack maps.
    infer: bool,
    /// The instruction being checked.
    pc: u16,
    /// The pcs at which an instruction starts.
    starts: FixedBitSet,
}

impl Method<'_, '_> {
    fn verify(&mut self) -> Verdict {
        self.find_instructions()?;
        if self.infer { self.infer() } else { self.type_check() }
    }

    fn is_static(&self) -> bool {
        self.member.access.contains(Access::STATIC)
    }

    /// Decodes all the code, and checks the exception table against it.
    fn find_instructions(&mut self) -> Verdict {
        let length = self.code.bytecode.len();
        self.starts.grow(length);
        // An upper bound, subroutines aside: the entry, three for each row of the exception table, and those that jumps
        // start.
        let mut blocks = 1 + 3 * self.code.handlers().count();
        let mut targets = FixedBitSet::with_capacity(length + 1);
        while usize::from(self.pc) < length {
            self.starts.insert(self.pc.into());
            let (instruction, next) = self.code.decode(self.pc).map_err(Failure::new)?;
            instruction.for_each_target(|target| targets.extend([target.into(), next.into()]));
            self.pc = next;
        }
        self.pc = 0;
        blocks += targets.count_ones(..);
        if blocks * (usize::from(self.code.max_locals) + usize::from(self.code.max_stack)) > MAX_SLOTS {
            return Err(Failure::too_complex());
        }
        for row in self.code.handlers() {
            let is_start = |pc: u16| self.starts.contains(pc.into());
            if !is_start(row.start) || !(is_start(row.end) || usize::from(row.end) == length) {
                return Err(Failure::format("Illegal exception table range"));
            }
            if !is_start(row.handler) {
                return Err(Failure::format("Illegal exception table handler"));
            }
            let (caught, throwable) =
                (self.caught_type(row.catch_type), self.types.class("java/lang/Throwable".into()));
            if !self.types.is_assignable(caught, throwable)? {
                self.pc = row.handler;
                let message = format!("Catch type is not a subclass of Throwable in exception handler {}", row.handler);
                return Err(self.types.mismatch(&message, caught, throwable));
            }
        }
        Ok(())
    }

    fn caught_type(&mut self, catch_type: u16) -> types::Type {
        if catch_type == 0 { self.types.class("java/lang/Throwable".into()) } else { self.types.constant(catch_type) }
    }
}

//! Why verification failed, laid out as HotSpot's two verifiers lay it out.

use super::{Method, Unloadable};
use crate::mnemonic;
use std::fmt::Display;

/// The error that linking must raise.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum VerifyError {
    /// A `VerifyError` with this message.
    Invalid(String),
    /// A `ClassFormatError` with this message.
    Format(String),
    /// Whatever kept the [`Hierarchy`](super::Hierarchy) from loading a class.
    Unloadable,
}

/// An error that does not yet say where it is. It is boxed to keep the results of the rules small.
pub(super) struct Failure(Box<(VerifyError, Option<String>)>);

pub(super) type Verdict<T = ()> = Result<T, Failure>;

/// Fails with `message` unless `condition` holds.
pub(super) fn require(condition: bool, message: &str) -> Verdict {
    if condition { Ok(()) } else { Err(Failure::new(message)) }
}

impl Failure {
    #[cold]
    pub fn new(message: impl Display) -> Failure {
        Failure(Box::new((VerifyError::Invalid(message.to_string()), None)))
    }

    #[cold]
    pub fn format(message: impl Display) -> Failure {
        Failure(Box::new((VerifyError::Format(message.to_string()), None)))
    }

    pub fn too_complex() -> Failure {
        Failure::new("Method is too complex to verify")
    }

    pub fn because(mut self, reason: impl Display) -> Failure {
        self.0.1 = Some(reason.to_string());
        self
    }

    /// Adds the place at which `method` stopped.
    pub fn report(self, method: &Method) -> VerifyError {
        let class = method.pool.class_name(method.file.this_class);
        let (name, descriptor, pc) = (method.member.name, method.member.descriptor, method.pc);
        match *self.0 {
            (VerifyError::Invalid(message), _) if method.infer => {
                VerifyError::Invalid(format!("(class: {class}, method: {name} signature: {descriptor}) {message}"))
            }
            (VerifyError::Invalid(message), reason) => {
                let opcode = method.code.bytecode.get(usize::from(pc)).and_then(|&opcode| mnemonic(opcode));
                let location = format!("{class}.{name}{descriptor} @{pc}: {}", opcode.unwrap_or("<illegal>"));
                let reason = reason.as_deref().unwrap_or("Error exists in the bytecode");
                VerifyError::Invalid(format!(
                    "{message}\nException Details:\n  Location:\n    {location}\n  Reason:\n    {reason}\n"
                ))
            }
            (VerifyError::Format(message), _) => {
                VerifyError::Format(format!("{message} in method {class}.{name}{descriptor}"))
            }
            (VerifyError::Unloadable, _) => VerifyError::Unloadable,
        }
    }
}

impl From<Unloadable> for Failure {
    fn from(_: Unloadable) -> Failure {
        Failure(Box::new((VerifyError::Unloadable, None)))
    }
}

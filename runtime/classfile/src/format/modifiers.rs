//! The legal combinations of access flags (JVMS §4.1, §4.5 and §4.6).

use super::{Checked, Checker};
use crate::release::{JAVA_5, JAVA_6, JAVA_8, JAVA_17};
use crate::{Access as A, FormatError, Member};

const VISIBILITY: A = A::PUBLIC.union(A::PRIVATE).union(A::PROTECTED);

fn has_one_visibility(access: A) -> bool {
    (access & VISIBILITY).bits().count_ones() <= 1
}

impl Checker<'_> {
    /// `flags`, in the versions that give them a meaning.
    fn when_since(&self, major: u16, flags: A) -> A {
        if self.since(major) { flags } else { A::empty() }
    }

    pub(super) fn class_modifiers(&self, access: A) -> Checked {
        let is_legal = if access.contains(A::INTERFACE) {
            (access.contains(A::ABSTRACT) || !self.since(JAVA_6))
                && !access.intersects(A::FINAL | self.when_since(JAVA_5, A::SUPER | A::ENUM))
        } else {
            !access.contains(A::ABSTRACT | A::FINAL) && !access.intersects(self.when_since(JAVA_5, A::ANNOTATION))
        };
        judge(is_legal, "Illegal class modifiers", "", access)
    }

    pub(super) fn field_modifiers(&self, access: A) -> Checked {
        let is_legal = if self.is_interface() {
            access.contains(A::PUBLIC | A::STATIC | A::FINAL)
                && !access.intersects(A::VOLATILE | A::TRANSIENT | self.when_since(JAVA_5, A::ENUM))
        } else {
            !access.contains(A::FINAL | A::VOLATILE)
        };
        judge(is_legal && has_one_visibility(access), "Illegal field modifiers", "", access)
    }

    pub(super) fn method_modifiers(&self, &Member { access, name, .. }: &Member) -> Checked {
        let (mut required, mut forbidden) = (A::empty(), A::empty());
        if self.is_interface() && self.since(JAVA_8) {
            required = if access.contains(A::PRIVATE) { A::PRIVATE } else { A::PUBLIC };
            forbidden = A::FINAL | A::NATIVE | A::SYNCHRONIZED;
        } else if self.is_interface() {
            required = A::PUBLIC | A::ABSTRACT;
        } else if name == "<init>" {
            forbidden = A::STATIC | A::FINAL | A::SYNCHRONIZED | A::NATIVE | A::ABSTRACT;
            forbidden |= self.when_since(JAVA_5, A::BRIDGE);
        }
        if access.contains(A::ABSTRACT) {
            forbidden |= A::FINAL | A::NATIVE | A::PRIVATE | A::STATIC;
            forbidden |= self.when_since(JAVA_5, A::SYNCHRONIZED | A::STRICT) - self.when_since(JAVA_17, A::STRICT);
        }
        let is_legal = has_one_visibility(access) && access.contains(required) && !access.intersects(forbidden);
        judge(is_legal, format_args!("Method {name}"), " has illegal modifiers", access)
    }
}

fn judge(is_legal: bool, subject: impl std::fmt::Display, verdict: &str, access: A) -> Checked {
    if is_legal {
        return Ok(());
    }
    Err(FormatError::around(format_args!("{subject} in class "), format_args!("{verdict}: 0x{:X}", access.bits())))
}

//! Finds the final fields that are not constant. Before Java 9, any method of a class could write its final fields, and
//! JNI and reflection still can.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use brolga_classfile::release::JAVA_9;
use brolga_classfile::{Access, Instruction};

use super::{Class, Field, Method};

const UNKNOWN: u8 = 0;
const KEPT: u8 = 1;
const REWRITTEN: u8 = 2;

impl Class {
    /// Whether it writes one of its final fields outside an initialiser.
    pub fn rewrites_finals(&self) -> bool {
        if self.version.0 >= JAVA_9 || self.loader.is_boot() {
            return false;
        }
        if self.finals.load(Relaxed) == UNKNOWN {
            self.finals.store(if self.methods.iter().any(rewrites_a_final) { REWRITTEN } else { KEPT }, Relaxed);
        }
        self.finals.load(Relaxed) == REWRITTEN
    }
}

impl Field {
    pub fn is_rewritten(&self) -> bool {
        self.is_rewritten.load(SeqCst)
    }

    /// Notes that JNI or reflection is about to write it. Returns whether code may have taken it for a constant until now.
    #[inline]
    pub(crate) fn note_write(&self) -> bool {
        if !self.access.contains(Access::FINAL) || self.is_rewritten() {
            return false;
        }
        // Nothing is folded before the initialiser has ended, and it may leave the field to native code.
        if self.is_static() && !self.class().is_initialized() {
            return false;
        }
        self.is_rewritten.store(true, SeqCst);
        true
    }
}

fn rewrites_a_final(method: &Method) -> bool {
    let is_final = |index| {
        let member = method.pool().member(index);
        let field = method.class().declared_field(member.name, member.descriptor);
        field.is_some_and(|field| field.access.contains(Access::FINAL))
    };
    method.code().iter().flat_map(|code| code.instructions()).any(|(_, instruction)| match instruction {
        Instruction::PutStatic(index) => method.name != "<clinit>" && is_final(index),
        Instruction::PutField(index) => method.name != "<init>" && is_final(index),
        _ => false,
    })
}

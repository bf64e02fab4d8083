//! Finds the initialisers that nothing can observe: those that only build constants of their own class, such as an
//! enum's, a table, or whether its assertions are enabled.
//!
//! Such code reads no other class's statics, and calls only its own class's code and its superclasses' constructors.
//! So it can reach no object that it has not made, and does the same whenever it runs.

use brolga_classfile::{Constant, Instruction, InvokeKind};
use brolga_runtime::{Class, Method};

/// Bounds the search, which would not end for a recursive method.
const DEEPEST_CALL: usize = 6;

/// Whether initialising the class now is the same as initialising it at its first use, and the initialiser is wanted.
pub fn can_initialize_early(class: &'static Class, is_wanted: impl Fn(&Method) -> bool) -> bool {
    let initializer = class.declared_method("<clinit>".into(), "()V".into());
    supertypes_are_initialized(class) && initializer.is_none_or(|method| is_wanted(method) && is_pure(method, class, 0))
}

pub fn supertypes_are_initialized(class: &Class) -> bool {
    class.superclass.iter().chain(class.all_interfaces).all(|supertype| supertype.is_initialized())
}

fn is_pure(method: &'static Method, subject: &'static Class, depth: usize) -> bool {
    use Instruction::*;
    let (pool, Some(code)) = (method.pool(), method.code()) else { return false };
    let is_own = |class: u16| pool.class_name(class) == subject.name;
    let is_pure_call = |kind, index| {
        let member = pool.member(index);
        let owner = pool.class_name(member.class);
        if owner == "java/lang/Class" && member.name == "desiredAssertionStatus" {
            // Only the JDK's own classes can be named here, and their status is in the snapshot's key.
            return true;
        }
        let is_exact = matches!(kind, InvokeKind::Static | InvokeKind::Special);
        let class = subject.superclasses().find(|class| class.name == owner);
        let callee = class.and_then(|class| class.declared_method(member.name, member.descriptor));
        is_exact && callee.is_some_and(|callee| !callee.is_synchronized() && is_pure(callee, subject, depth + 1))
    };
    depth < DEEPEST_CALL
        && !subject.has_finalizer
        && code.instructions().all(|(_, instruction)| match instruction {
            GetStatic(index) | PutStatic(index) => {
                let member = pool.member(index);
                let is_declared = || subject.fields.iter().any(|field| field.name == member.name);
                is_own(member.class) && is_declared()
            }
            New(class) => is_own(class),
            Invoke(kind, index) => is_pure_call(kind, index),
            Ldc(index) => !matches!(
                pool.get(index),
                Constant::Dynamic { .. } | Constant::MethodHandle { .. } | Constant::MethodType(_)
            ),
            Throw | MonitorEnter | MonitorExit => false,
            _ => true,
        })
}

//! Puts into words why compiled code has left for the interpreter.

use brolga_classfile::{BinaryOp, Instruction};
use brolga_runtime::MethodBody;
use brolga_runtime::execution::Resume;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::thread::CompiledFrame;

const STALE: &str = "a class, a call site or a final field has changed what the code took to be fixed";

/// The instruction whose assumption has failed, and what that was.
pub fn cause_of(frame: CompiledFrame) -> (&'static MethodBody, u16, &'static str) {
    let plan = frame.code.deoptimization(frame.site).expect("a deoptimisation's site has a plan");
    let scope = frame.code.scopes[frame.site.scope as usize];
    let Reason::Lost { scope: guard, events } = plan.reason else {
        let reason = match plan.how {
            _ if frame.code.is_stale() => STALE,
            Resume::Throw => "an exception came where none had before",
            _ => "it reached code that had never run, or ran out of memory",
        };
        return (scope.body, scope.pc, reason);
    };
    let (guard, event) = (frame.code.scopes[guard as usize], Events::from_bits_retain(events));
    let (body, pc) = (guard.body, guard.pc);
    use Instruction::*;
    let reason = match body.code().instruction(pc).0 {
        _ if frame.code.is_stale() => STALE,
        _ if event.intersects(Events::HOISTING_FAILED_ONCE | Events::HOISTING_FAILED_TWICE) => {
            "a check that had been moved out of this loop failed"
        }
        _ if event.contains(Events::NULL) => "null came where it never had",
        If(..) | IfCompare(..) | IfNull(..) | Switch(_) => "a branch went a way that it had never gone",
        Invoke(kind, _) if kind.has_receiver() => "the receiver was of a new class, or null",
        CheckCast(_) | InstanceOf(_) => "the object was of a new class",
        ArrayLoad(_) => "the index was out of bounds, or the array null",
        ArrayStore(_) => "the index was out of bounds, or the array null or of a new class",
        Binary(_, BinaryOp::Div | BinaryOp::Rem) => "the divisor was zero",
        GetField(_) | PutField(_) | ArrayLength | MonitorEnter | MonitorExit | Throw => "the object was null",
        _ => "the operands were of a kind that the compiler had not seen",
    };
    (body, pc, reason)
}

//! The first tier: an interpreter that profiles.
//!
//! On its first call a method is translated to register form, whose registers are the frame's own slots.
//!
//! | Module | Its job |
//! |---|---|
//! | [`op`] | the format of a translated instruction |
//! | [`translate`] | bytecode to register form, and the reference maps; it needs no running VM |
//! | [`translation`] | a body's translations and side tables, in the method area |
//! | [`machine`] | the handlers that run them, and the loop around those |

mod machine;
mod op;
mod translate;
mod translation;

use brolga_runtime::execution::{FrameState, Resume};
use brolga_runtime::method_area::BytecodePosition;
use brolga_runtime::thread::Frame;
use brolga_runtime::vm::Interpreter;
use brolga_runtime::{Method, Slot, Thread, Throws};

use op::Ip;
use translation::{Translation, body_at};

/// The interpreter, as the runtime sees it.
pub struct RegisterInterpreter;

impl Interpreter for RegisterInterpreter {
    unsafe fn execute(&self, thread: &mut Thread, method: &'static Method, arguments: *mut Slot) -> Slot {
        // SAFETY: the trait's contract.
        unsafe { machine::execute(thread, method, arguments) }
    }

    fn prepare(&self, thread: &mut Thread, method: &'static Method) -> Throws<()> {
        machine::prepare(thread, method)
    }

    unsafe fn resume(&self, thread: &mut Thread, frames: Vec<FrameState>, how: Resume) -> Slot {
        // SAFETY: the trait's contract.
        unsafe { machine::resume(thread, frames, how) }
    }

    unsafe fn thaw(&self, thread: &mut Thread, push_frames: &mut dyn FnMut(&Thread) -> Option<Slot>) -> Slot {
        // SAFETY: the trait's contract.
        unsafe { machine::thaw(thread, push_frames) }
    }

    fn bytecode_position(&self, frame: &Frame) -> BytecodePosition {
        let ip = Ip::saved_in(frame).0;
        BytecodePosition { body: body_at(frame.method(), ip), pc: ip.pc() }
    }

    fn visit_references(&self, frame: &Frame, visit: &mut dyn FnMut(usize)) {
        let (ip, is_calling) = Ip::saved_in(frame);
        let end = if is_calling { usize::from(ip.b()) } else { usize::MAX };
        let body = body_at(frame.method(), ip);
        let references = Translation::containing(body, ip).references(body, ip);
        references.iter().map(|&slot| usize::from(slot)).filter(|&slot| slot < end).for_each(visit);
    }
}

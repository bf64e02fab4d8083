//! Verification by type checking (JVMS §4.10.1): one pass over the code, which must fit the frame that the stack
//! map declares wherever control flow joins.
//!
//! It keeps one frame, and takes the instructions in the order of their pcs:
//!
//! 1. If a frame is declared at the instruction, the current one has to fit it, unless the previous instruction does
//!    not fall through. The declared one then replaces it. An instruction that has neither is an error.
//! 2. The locals, with the exception as the only operand, have to fit the frame of each handler that covers the
//!    instruction.
//! 3. The instruction's rule steps the frame over it.
//! 4. The result has to fit the frame at each of its targets.
//!
//! A frame *fits* another if their stacks have one height, each slot is assignable to the other's, and the other does
//! not take `this` for initialised too early. Nothing is merged, and no instruction is visited twice.

use super::Method;
use super::error::{Failure, Verdict};
use super::frame::Frame;
use super::types::Type;
use crate::{Handler, Instruction, InvokeKind};

impl Method<'_, '_> {
    pub(super) fn type_check(&mut self) -> Verdict {
        let mut frame = self.initial_frame();
        let declared = self.read_stack_map(&frame)?;
        let mut upcoming = declared.iter().peekable();
        let handlers: Vec<Handler> = self.code.handlers().collect();
        let (mut is_reachable, mut locals_changed) = (true, true);
        for (pc, instruction) in self.code.instructions() {
            self.pc = pc;
            if let Some((_, joined)) = upcoming.next_if(|(at, _)| *at == pc) {
                if is_reachable {
                    self.check_fit(&frame, &frame.stack, joined, &|| {
                        "Instruction type does not match stack map".into()
                    })?;
                }
                frame.clone_from(joined);
                locals_changed = true;
            } else if !is_reachable {
                return Err(
                    Failure::new("Expecting a stack map frame").because("Expected stackmap frame at this location.")
                );
            }
            // A handler that has accepted these locals at an earlier instruction need not be asked again.
            for row in handlers.iter().filter(|row| row.covers(pc) && (locals_changed || row.start == pc)) {
                self.check_handler(&frame, row, &declared)?;
            }

            self.execute(&mut frame, instruction)?;
            let is_constructor_call = self.is_constructor_call(instruction);
            if is_constructor_call {
                // A constructor that throws leaves its object half built, so the handler must accept it either way.
                for row in handlers.iter().filter(|row| row.covers(pc)) {
                    self.check_handler(&frame, row, &declared)?;
                }
            }
            let mut verdict = Ok(());
            instruction.for_each_target(|target| {
                if verdict.is_ok() {
                    verdict = self.check_jump(&frame, target, &declared);
                }
            });
            verdict?;
            is_reachable = instruction.falls_through();
            locals_changed = is_constructor_call || matches!(instruction, Instruction::Store(..) | Instruction::New(_));
        }
        if is_reachable { Err(Failure::new("Control flow falls through code end")) } else { Ok(()) }
    }

    pub(super) fn is_constructor_call(&self, instruction: Instruction) -> bool {
        matches!(instruction, Instruction::Invoke(InvokeKind::Special, index) if self.pool.member(index).name == "<init>")
    }

    fn check_jump(&mut self, frame: &Frame, target: u16, declared: &[(u16, Frame)]) -> Verdict {
        let expected = declared_at(declared, target, "branch target")?;
        self.check_fit(frame, &frame.stack, expected, &|| {
            format!("Inconsistent stackmap frames at branch target {target}")
        })
    }

    fn check_handler(&mut self, frame: &Frame, row: &Handler, declared: &[(u16, Frame)]) -> Verdict {
        let expected = declared_at(declared, row.handler, "exception handler")?;
        let caught = self.caught_type(row.catch_type);
        let message = || format!("Stack map does not match the one at exception handler {}", row.handler);
        self.check_fit(frame, &[caught], expected, &message)
    }

    /// Checks that `frame`'s locals and `stack` are assignable to a declared frame.
    fn check_fit(&mut self, frame: &Frame, stack: &[Type], declared: &Frame, message: &dyn Fn() -> String) -> Verdict {
        if stack.len() != declared.stack.len() {
            return Err(Failure::new(message()).because("Current frame's stack size doesn't match stackmap."));
        }
        let locals = (0..).map(|index| frame.local(index)).zip(&declared.locals);
        for (found, &expected) in locals.chain(stack.iter().copied().zip(&declared.stack)) {
            if !self.types.is_assignable(found, expected)? {
                return Err(self.types.mismatch(&message(), found, expected));
            }
        }
        if frame.is_this_uninitialized && !declared.is_this_uninitialized {
            return Err(
                Failure::new(message()).because("Current frame's flags are not assignable to stack map frame's.")
            );
        }
        Ok(())
    }
}

fn declared_at<'f>(declared: &'f [(u16, Frame)], pc: u16, what: &str) -> Verdict<&'f Frame> {
    declared.binary_search_by_key(&pc, |&(at, _)| at).map(|index| &declared[index].1).map_err(|_| {
        Failure::new(format_args!("Expecting a stackmap frame at {what} {pc}"))
            .because("Expected stackmap frame at this location.")
    })
}

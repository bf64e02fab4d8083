//! The handler of a `Link`, which resolves what it refers to and has it quickened.
//!
//! While a class is being initialised, other threads must still wait at each use of it. So until that has finished,
//! the instruction stays a `Link` and is carried out from here.
//!
//! # Quickening
//!
//! Threads share a translation, and read it without a lock. So `Ip::quicken` rewrites an instruction in this order:
//!
//! 1. It takes a lock that only writers take, and stops if the instruction is no longer a `Link`.
//! 2. It writes `x` and `y`, which the handler of a `Link` never reads.
//! 3. It stores the operation with `Release`. Dispatch loads that with `Acquire`, so the new handler sees its operands.
//! 4. It fuses the instruction with its neighbours, into superinstructions that do the same as the separate ones.
//!
//! A thread that has already dispatched on the `Link` resolves it too, and gets the outcome that the constant pool has recorded.

use brolga_classfile::{Instruction, InvokeKind};
use brolga_runtime::execution::instantiate;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, Call};
use brolga_runtime::{MethodBody, Slot, Thread};

use super::quickening::{Quickened, Site, writes};
use super::{Machine, Operation, Step};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn link(&mut self) -> Step {
        self.slowly(|m| m.resolve(Site { body: m.body(), ip: m.ip }))
    }

    /// Quickens the instruction, and has the loop run it again.
    fn quicken(&mut self, (operation, x, y): Quickened) -> Step {
        self.ip.quicken(operation, x, y);
        Ok(self.ip)
    }

    fn resolve(&mut self, site: Site) -> Step {
        let instruction = site.instruction();
        let class = |thread: &mut Thread, index| linking::resolve_class(thread, site.body.pool(), index);
        let class = match instruction {
            Instruction::Ldc(index) => return self.resolve_constant(site, index),
            Instruction::Invoke(kind, index) => return self.resolve_call(site, kind, index),
            Instruction::New(index) => {
                let class = class(self.thread, index)?;
                let object = Slot::from_reference(instantiate(self.thread, class)?);
                if class.is_initialized() {
                    self.quicken(site.with_class(instruction, class))?;
                }
                return self.finish_slowly(object);
            }
            Instruction::NewArray(kind) => known().array(kind),
            Instruction::NewReferenceArray(index) => {
                let component = class(self.thread, index)?;
                linking::array_of(self.thread, component)?
            }
            // Null passes these without resolving the class (JVMS §6.5). As an int, it is the answer of `instanceof`.
            Instruction::CheckCast(_) | Instruction::InstanceOf(_) if self.reference(self.ip.b()).is_none() => {
                self.record_null();
                return self.finish_slowly(Slot(0));
            }
            Instruction::NewMultiArray(index, _) | Instruction::CheckCast(index) | Instruction::InstanceOf(index) => {
                class(self.thread, index)?
            }
            _ => return self.resolve_field(site.body, instruction),
        };
        self.quicken(site.with_class(instruction, class))
    }

    fn resolve_constant(&mut self, site: Site, index: u16) -> Step {
        let pool = site.body.pool();
        let value = self.thread.scope(|thread| linking::resolve_constant(thread, pool, index).map(|v| v.to_slot()))?;
        self.quicken(site.with_object(index).unwrap_or((Operation::Constant, value.0 as u32, (value.0 >> 32) as u32)))
    }

    fn resolve_field(&mut self, body: &MethodBody, instruction: Instruction) -> Step {
        let field = linking::resolve_field_access(self.thread, body, instruction)?;
        if field.is_static() {
            linking::initialize(self.thread, field.class())?;
            if !field.class().is_initialized() {
                let _has_holder = if writes(instruction) { self.write_field(field) } else { self.read_field(field) };
                return Ok(self.ip.skip(1));
            }
        }
        self.quicken(Site::with_field(instruction, field))
    }

    fn resolve_call(&mut self, site: Site, kind: InvokeKind, index: u16) -> Step {
        let call = linking::resolve_call(self.thread, site.body.pool(), site.body.method(), self.ip.pc(), kind, index)?;
        if let Call::Static(method) = call {
            linking::initialize(self.thread, method.class())?;
            if !method.class().is_initialized() {
                return self.call_slowly(method);
            }
        }
        self.quicken(site.with_call(kind, index, call))
    }
}

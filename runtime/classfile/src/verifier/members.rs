//! The rules for field accesses and invocations (JVMS §4.10.1.8 and §4.10.1.9).

use super::Method;
use super::error::{Failure, Verdict, require};
use super::frame::Frame;
use super::types::Type;
use crate::constant_pool::tag;
use crate::{Instruction, InvokeKind, Kind, MemberRef, descriptor, mnemonic, release};
use smallvec::SmallVec;

impl Method<'_, '_> {
    pub(super) fn get_field(&mut self, frame: &mut Frame, index: u16) -> Verdict<Type> {
        let field = self.pool.member(index);
        self.pop_receiver(frame, field)?;
        Ok(self.types.of_descriptor(field.descriptor))
    }

    pub(super) fn put_field(&mut self, frame: &mut Frame, index: u16, is_static: bool) -> Verdict {
        let field = self.pool.member(index);
        let value = self.types.of_descriptor(field.descriptor);
        self.pop(frame, value)?;
        if is_static {
            return Ok(());
        }
        // A constructor may set its class's own fields before it calls `super`.
        if frame.stack.last() == Some(&Type::UninitializedThis)
            && self.types.constant(field.class) == self.types.this
            && self.file.fields.iter().any(|own| (own.name, own.descriptor) == (field.name, field.descriptor))
        {
            return frame.pop_slot().map(drop);
        }
        self.pop_receiver(frame, field)
    }

    fn is_protected_elsewhere(&mut self, class: Type, member: MemberRef) -> bool {
        let name = self.pool.class_name(member.class);
        class != self.types.this
            && !name.starts_with(b"[")
            && self.types.hierarchy.is_protected_elsewhere(name, member.name, member.descriptor)
    }

    /// Pops the object whose field or virtual method is used.
    fn pop_receiver(&mut self, frame: &mut Frame, member: MemberRef) -> Verdict {
        let class = self.types.constant(member.class);
        let receiver = self.pop(frame, class)?;
        // An array's `clone` is public, though old compilers name it as `Object`'s.
        let is_array_clone = member.name == "clone" && self.types.dimensions(receiver) > 0;
        if receiver == self.types.this
            || is_array_clone
            || !self.is_protected_elsewhere(class, member)
            || self.types.may_access_protected(receiver)?
        {
            return Ok(());
        }
        let message = format!("Bad access to protected data in {}", mnemonic(self.byte(0)).unwrap_or_default());
        Err(self.types.mismatch(&message, receiver, self.types.this))
    }

    pub(super) fn check_invoke_operands(&self, kind: InvokeKind, index: u16) -> Verdict {
        let found = self.pool.tag(index);
        let is_legal = match kind {
            InvokeKind::Virtual => found == tag::METHOD,
            InvokeKind::Interface => found == tag::INTERFACE_METHOD,
            InvokeKind::Dynamic => found == tag::INVOKE_DYNAMIC,
            InvokeKind::Special | InvokeKind::Static => {
                found == tag::METHOD || (found == tag::INTERFACE_METHOD && self.file.major >= release::JAVA_8)
            }
        };
        self.check_constant(index, is_legal)?;
        let method = self.pool.member(index);
        let is_constructor_call = kind == InvokeKind::Special && method.name == "<init>";
        require(is_constructor_call || !method.name.starts_with(b"<"), "Illegal call to internal method")?;
        let slots = descriptor::parameter_slots(method.descriptor) + usize::from(kind.has_receiver());
        match kind {
            InvokeKind::Interface => {
                require(usize::from(self.byte(3)) == slots, "Inconsistent args count operand in invokeinterface")?;
                require(self.byte(4) == 0, "Fourth operand byte of invokeinterface must be zero")
            }
            InvokeKind::Dynamic => require(
                (self.byte(3), self.byte(4)) == (0, 0),
                "Third and fourth operand bytes of invokedynamic must be zero",
            ),
            _ => Ok(()),
        }
    }

    /// Pops a call's arguments, and returns its result.
    pub(super) fn invoke(&mut self, frame: &mut Frame, kind: InvokeKind, index: u16) -> Verdict<Option<Type>> {
        let method = self.pool.member(index);
        let parameters: SmallVec<[_; 8]> = descriptor::parameters(method.descriptor).collect();
        for &parameter in parameters.iter().rev() {
            let expected = self.types.of_descriptor(parameter);
            self.pop(frame, expected)?;
        }
        match kind {
            InvokeKind::Static | InvokeKind::Dynamic => {}
            InvokeKind::Virtual => self.pop_receiver(frame, method)?,
            InvokeKind::Interface => {
                let interface = self.types.constant(method.class);
                self.pop(frame, interface)?;
            }
            InvokeKind::Special if method.name == "<init>" => self.initialize(frame, method)?,
            InvokeKind::Special => {
                self.check_special_class(method)?;
                self.pop(frame, self.types.this)?;
            }
        }
        let result = descriptor::result(method.descriptor);
        if Kind::of(result) == Kind::Void {
            return Ok(None);
        }
        Ok(Some(self.types.of_descriptor(result)))
    }

    /// `invokespecial` may name this class, a superclass or a direct superinterface.
    fn check_special_class(&mut self, method: MemberRef) -> Verdict {
        let class = self.types.constant(method.class);
        let mut direct = self.file.interfaces.iter().chain([&self.file.this_class, &self.file.super_class]);
        if direct.any(|&index| self.types.constant(index) == class) {
            return Ok(());
        }
        require(
            self.types.is_assignable(self.types.this, class)?,
            "Bad invokespecial instruction: current class isn't assignable to reference class.",
        )?;
        require(
            !method.is_interface,
            "Bad invokespecial instruction: interface method reference is in an indirect superinterface.",
        )
    }

    /// A constructor call initialises every copy of its receiver.
    fn initialize(&mut self, frame: &mut Frame, constructor: MemberRef) -> Verdict {
        let (class, receiver) = (self.types.constant(constructor.class), frame.pop_reference()?);
        let initialized = match receiver {
            Type::UninitializedThis => {
                if class != self.types.this && class != self.types.constant(self.file.super_class) {
                    return Err(self.types.mismatch("Bad <init> method call", self.types.this, class));
                }
                frame.is_this_uninitialized = false;
                self.types.this
            }
            Type::Uninitialized(pc) => {
                let Instruction::New(index) = self.code.instruction(pc).0 else {
                    return Err(Failure::new("Expecting new instruction"));
                };
                self.check_constant(index, self.pool.tag(index) == tag::CLASS)?;
                let created = self.types.constant(index);
                if created != class {
                    return Err(self.types.mismatch("Call to wrong <init> method", class, created));
                }
                require(!self.is_protected_elsewhere(class, constructor), "Bad access to protected <init> method")?;
                created
            }
            _ => {
                let reason = format!("Invalid type: {}", self.types.describe(receiver));
                return Err(Failure::new("Bad operand type when invoking <init>").because(reason));
            }
        };
        frame.replace(receiver, initialized);
        Ok(())
    }
}

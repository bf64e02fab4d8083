//! What each instruction requires of a frame, and what it leaves there (JVMS §4.9 and §4.10.1.9).
//!
//! Branch targets and exception handlers are the caller's business. Fields and calls are in [`super::members`].

use super::Method;
use super::error::{Failure, Verdict, require};
use super::frame::{BAD_OPERAND, Frame, append};
use super::types::Type;
use crate::constant_pool::tag;
use crate::{Constant, Instruction, Kind, Shuffle, descriptor, mnemonic, release};

impl Method<'_, '_> {
    /// Steps `frame` over the instruction at `self.pc`.
    pub(super) fn execute(&mut self, frame: &mut Frame, instruction: Instruction) -> Verdict {
        self.check_operands(instruction)?;
        if let Some(result) = self.apply(frame, instruction)? {
            append(&mut frame.stack, result);
        }
        require(frame.stack.len() <= self.code.max_stack.into(), "Operand stack overflow")
            .map_err(|failure| failure.because("Exceeded max stack size."))
    }

    /// The byte at `offset` in the current instruction.
    pub(super) fn byte(&self, offset: usize) -> u8 {
        self.code.bytecode[usize::from(self.pc) + offset]
    }

    pub(super) fn check_constant(&self, index: u16, is_legal: bool) -> Verdict {
        if is_legal {
            return Ok(());
        }
        let class = self.pool.class_name(self.file.this_class).dotted();
        Err(Failure::new(format_args!("Illegal type at constant pool entry {index} in class {class}"))
            .because(format_args!("Constant pool index {index} is invalid")))
    }

    /// The static constraints (JVMS §4.9.1), which hold for unreachable code too.
    pub(super) fn check_operands(&mut self, instruction: Instruction) -> Verdict {
        use Instruction::*;
        let has_local = |local: u16, kind: Kind| {
            require(usize::from(local) + kind.slots() <= self.code.max_locals.into(), "Illegal local variable number")
                .map_err(|failure| failure.because(format_args!("Local index {local} is invalid")))
        };
        match instruction {
            Load(kind, local) | Store(kind, local) => has_local(local, kind),
            Increment(local, _) | Ret(local) => has_local(local, Kind::Int),
            Ldc(index) => {
                let constant = self.pool.get(index);
                let slots = if mnemonic(self.byte(0)) == Some("ldc2_w") { 2 } else { 1 };
                let is_too_new = matches!(constant, Constant::Class(_)) && self.file.major < release::JAVA_5;
                self.check_constant(index, constant.loadable_kind().map(Kind::slots) == Some(slots) && !is_too_new)
            }
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                self.check_constant(index, self.pool.tag(index) == tag::FIELD)?;
                let class = self.pool.class_name(self.pool.member(index).class);
                require(!class.starts_with(b"["), "Expecting reference to class")
            }
            Invoke(kind, index) => self.check_invoke_operands(kind, index),
            New(index) | NewReferenceArray(index) | NewMultiArray(index, _) | CheckCast(index) | InstanceOf(index) => {
                self.check_constant(index, self.pool.tag(index) == tag::CLASS)?;
                let class = self.types.constant(index);
                let dimensions = self.types.dimensions(class);
                match instruction {
                    New(_) => require(dimensions == 0, "Illegal new instruction"),
                    NewMultiArray(_, created) => {
                        require((1..=dimensions).contains(&created), "Illegal dimension in multianewarray instruction")
                    }
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    /// Pops the instruction's operands, and returns what it pushes.
    fn apply(&mut self, frame: &mut Frame, instruction: Instruction) -> Verdict<Option<Type>> {
        use Instruction::*;
        let mut primitives = |operands: &[Kind], result: Kind| {
            for &kind in operands.iter().rev() {
                self.pop(frame, Type::of(kind))?;
            }
            Ok(if result == Kind::Void { None } else { Some(Type::of(result)) })
        };
        let result = match instruction {
            Nop | Goto(_) => return Ok(None),
            Int(_) => Type::Int,
            Long(_) => Type::Long,
            Float(_) => Type::Float,
            Double(_) => Type::Double,
            Null => Type::Null,
            Binary(kind, op) => return primitives(&[kind, op.right_kind(kind)], kind),
            Negate(kind) => return primitives(&[kind], kind),
            Convert(from, to) => return primitives(&[from], to),
            Compare(kind, _) => return primitives(&[kind, kind], Kind::Int),
            If(..) | Switch(_) => return primitives(&[Kind::Int], Kind::Void),
            IfCompare(Kind::Int, ..) => return primitives(&[Kind::Int; 2], Kind::Void),
            IfCompare(..) => {
                frame.pop_reference()?;
                frame.pop_reference()?;
                return Ok(None);
            }
            IfNull(..) | MonitorEnter | MonitorExit => return frame.pop_reference().map(|_| None),
            Jsr(_) | Ret(_) if !self.infer => {
                return Err(Failure::new(format_args!("Bad instruction: {:x}", self.byte(0))));
            }
            Jsr(_) => Type::ReturnAddress,
            // The flow analysis has followed the return address.
            Ret(_) => return Ok(None),
            Ldc(index) => self.loaded_type(index),
            Load(kind, local) => self.load(frame, kind, local)?,
            Increment(local, _) => return self.load(frame, Kind::Int, local).map(|_| None),
            Store(kind, local) => return self.store(frame, kind, local).map(|()| None),
            Shuffle(shuffle) => return shuffle_slots(frame, shuffle).map(|()| None),
            ArrayLoad(kind) => {
                let array = self.pop_element(frame, kind)?;
                if kind == Kind::Reference { self.types.component(array) } else { Type::of(kind) }
            }
            ArrayStore(kind) => {
                // `aastore` checks the value's class at run time.
                let value = if kind == Kind::Reference { self.object() } else { Type::of(kind) };
                self.pop(frame, value)?;
                return self.pop_element(frame, kind).map(|_| None);
            }
            ArrayLength => {
                self.pop_array(frame, |_| true)?;
                Type::Int
            }
            Return(kind) => return self.leave(frame, kind).map(|()| None),
            Throw => {
                let throwable = self.caught_type(0);
                return self.pop(frame, throwable).map(|_| None);
            }
            GetStatic(index) => self.types.of_descriptor(self.pool.member(index).descriptor),
            GetField(index) => self.get_field(frame, index)?,
            PutStatic(index) | PutField(index) => {
                return self.put_field(frame, index, matches!(instruction, PutStatic(_))).map(|()| None);
            }
            Invoke(kind, index) => return self.invoke(frame, kind, index),
            New(_) => {
                // An object from an earlier pass through this instruction must not be initialised with the new one.
                let object = Type::Uninitialized(self.pc);
                require(!frame.stack.contains(&object), "Uninitialized object exists on backward branch")?;
                frame.replace(object, Type::Top);
                object
            }
            NewArray(kind) => {
                self.pop(frame, Type::Int)?;
                self.types.primitive_array(kind)
            }
            NewReferenceArray(index) => {
                self.pop(frame, Type::Int)?;
                let component = self.types.constant(index);
                let array = self.types.array_of(component);
                array
                    .ok_or_else(|| Failure::new("Illegal anewarray instruction, array has more than 255 dimensions"))?
            }
            NewMultiArray(index, dimensions) => {
                for _ in 0..dimensions {
                    self.pop(frame, Type::Int)?;
                }
                self.types.constant(index)
            }
            CheckCast(index) | InstanceOf(index) => {
                let object = self.object();
                self.pop(frame, object)?;
                if matches!(instruction, CheckCast(_)) { self.types.constant(index) } else { Type::Int }
            }
        };
        Ok(Some(result))
    }

    fn object(&mut self) -> Type {
        self.types.class("java/lang/Object".into())
    }

    fn loaded_type(&mut self, index: u16) -> Type {
        let class = match self.pool.get(index) {
            Constant::String(_) => "java/lang/String",
            Constant::Class(_) => "java/lang/Class",
            Constant::MethodType(_) => "java/lang/invoke/MethodType",
            Constant::MethodHandle { .. } => "java/lang/invoke/MethodHandle",
            Constant::Dynamic { descriptor, .. } => return self.types.of_descriptor(descriptor),
            number => return number.loadable_kind().map_or(Type::Top, Type::of),
        };
        self.types.class(class.into())
    }

    fn load(&mut self, frame: &Frame, kind: Kind, local: u16) -> Verdict<Type> {
        let found = frame.local(local.into());
        let fits = if kind == Kind::Reference { found.is_reference() } else { found == Type::of(kind) };
        if fits {
            return Ok(found);
        }
        let expected = if kind == Kind::Reference { self.object() } else { Type::of(kind) };
        Err(self.types.mismatch("Bad local variable type", found, expected))
    }

    fn store(&mut self, frame: &mut Frame, kind: Kind, local: u16) -> Verdict {
        let value = match kind {
            Kind::Reference if frame.stack.last() == Some(&Type::ReturnAddress) => frame.pop_slot()?,
            Kind::Reference => frame.pop_reference()?,
            _ => self.pop(frame, Type::of(kind))?,
        };
        frame.set_local(local.into(), value);
        Ok(())
    }

    /// Pops an index and an array that holds `kind`, and returns the array's type.
    fn pop_element(&mut self, frame: &mut Frame, kind: Kind) -> Verdict<Type> {
        self.pop(frame, Type::Int)?;
        self.pop_array(frame, |held| held == kind || (held, kind) == (Kind::Boolean, Kind::Byte))
    }

    fn pop_array(&mut self, frame: &mut Frame, accepted: impl Fn(Kind) -> bool) -> Verdict<Type> {
        let array = frame.pop_reference()?;
        if self.types.is_array_of(array, accepted) {
            return Ok(array);
        }
        Err(Failure::new(format_args!("{BAD_OPERAND} in {}", mnemonic(self.byte(0)).unwrap_or_default()))
            .because(format_args!("Invalid type: {}", self.types.describe(array))))
    }

    fn leave(&mut self, frame: &mut Frame, kind: Kind) -> Verdict {
        let result = descriptor::result(self.member.descriptor);
        if kind == Kind::Void {
            require(result == "V", "Method expects a return value")?;
            return require(!frame.is_this_uninitialized, "Constructor must call super() or this() before return");
        }
        let found = if kind == Kind::Reference { frame.pop_reference()? } else { self.pop(frame, Type::of(kind))? };
        require(result != "V", "Method does not expect a return value")?;
        let expected = self.types.of_descriptor(result);
        if self.types.is_assignable(found, expected)? {
            Ok(())
        } else {
            Err(self.types.mismatch("Bad return type", found, expected))
        }
    }
}

/// A shuffle must move whole values: it may not cut a long or a double in two.
fn shuffle_slots(frame: &mut Frame, shuffle: Shuffle) -> Verdict {
    let (popped, pushed) = shuffle.effect();
    let base = frame.stack.len().checked_sub(popped).ok_or_else(|| Failure::new("Operand stack underflow"))?;
    let moved = &frame.stack[base..];
    // A value has to start at the deepest slot that is popped, and at the first that is pushed.
    let cuts = [0, pushed.first().copied().unwrap_or(0)];
    require(!moved.contains(&Type::Top) && cuts.iter().all(|&cut| moved[cut] != Type::SecondHalf), BAD_OPERAND)?;
    shuffle.apply(&mut frame.stack);
    Ok(())
}

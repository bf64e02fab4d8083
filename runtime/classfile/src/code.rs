//! The `Code` attribute (JVMS §4.7.3).

use crate::reader::{Reader, Truncated, rows};
use crate::{Attributes, ConstantPool, DecodeError, Instruction, Selection, Utf8, opcode};

/// A method's bytecode, with its limits and tables.
#[derive(Clone, Copy, Default)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    exception_table: &'a [u8],
    pub attributes: Attributes<'a>,
}

/// One row of the exception table. It covers `start..end`, and a `catch_type` of 0 catches everything.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    pub catch_type: u16,
}

impl Handler {
    pub fn covers(&self, pc: u16) -> bool {
        (self.start..self.end).contains(&pc)
    }
}

impl<'a> Code<'a> {
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Truncated> {
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        let (bytecode, exception_table) = (reader.bytes(length as usize)?, reader.table(4)?);
        Ok(Code { max_stack, max_locals, bytecode, exception_table, attributes: Attributes::read(reader)? })
    }

    /// Decodes the contents of a `Code` attribute.
    #[inline]
    pub fn parse(contents: &'a [u8]) -> Option<Self> {
        Code::read(&mut Reader(contents)).ok()
    }

    /// The exception table, in the order in which it is searched.
    #[inline]
    pub fn handlers(&self) -> impl Iterator<Item = Handler> + Clone + use<'a> {
        rows(self.exception_table).map(|[start, end, handler, catch_type]| Handler { start, end, handler, catch_type })
    }

    /// The source line of the instruction at `pc`.
    pub fn line_number(&self, pool: ConstantPool, pc: u16) -> Option<u16> {
        let mut best: Option<[u16; 2]> = None;
        for [start, line] in self.table_rows(pool, "LineNumberTable") {
            // With several rows for one pc, HotSpot takes the first on an exact match and the last otherwise.
            if start == pc {
                return Some(line);
            }
            if start < pc && best.is_none_or(|[closest, _]| start >= closest) {
                best = Some([start, line]);
            }
        }
        best.map(|[_, line]| line)
    }

    /// The source name of a local at `pc`, if the class was compiled with `-g`.
    pub fn local_name<'p>(&self, pool: ConstantPool<'p>, slot: u16, pc: u16) -> Option<Utf8<'p>> {
        self.table_rows(pool, "LocalVariableTable")
            .find(|&[start, length, _, _, index]| index == slot && pc.checked_sub(start).is_some_and(|at| at <= length))
            .map(|[_, _, name, _, _]| pool.utf8(name))
    }

    /// The source name and the descriptor of the variable that is in a local at `pc`, if the class has them.
    pub fn local_variable<'p>(&self, pool: ConstantPool<'p>, slot: u16, pc: u16) -> Option<(Utf8<'p>, Utf8<'p>)> {
        self.table_rows(pool, "LocalVariableTable")
            .find(|&[start, length, _, _, index]| index == slot && pc.checked_sub(start).is_some_and(|at| at < length))
            .map(|[_, _, name, descriptor, _]| (pool.utf8(name), pool.utf8(descriptor)))
    }

    /// The rows of every attribute called `name`: a debug table may be split over several.
    pub(crate) fn table_rows<const N: usize>(&self, pool: ConstantPool, name: &str) -> impl Iterator<Item = [u16; N]> {
        self.attributes.all(pool, name).filter_map(|contents| Reader(contents).rows().ok()).flatten()
    }

    /// The instruction at `pc` and the pc after it, in code that may be malformed.
    #[inline]
    pub fn decode(&self, pc: u16) -> Result<(Instruction<'a>, u16), DecodeError> {
        let mut instruction = Instruction::Nop;
        let next = opcode::decode(self.bytecode, pc, &mut instruction)?;
        Ok((instruction, next))
    }

    /// The instruction at `pc` and the pc after it.
    ///
    /// # Panics
    /// If no valid instruction starts there, which the verifier rules out.
    #[inline(always)]
    pub fn instruction(&self, pc: u16) -> (Instruction<'a>, u16) {
        let mut instruction = Instruction::Nop;
        let next = self.read_instruction(pc, &mut instruction);
        (instruction, next)
    }

    /// [`Self::instruction`] for a hot loop, which must not copy the result.
    #[inline(always)]
    pub fn read_instruction(&self, pc: u16, instruction: &mut Instruction<'a>) -> u16 {
        opcode::decode(self.bytecode, pc, instruction).expect("verified code decodes")
    }

    /// Calls `visit` with the pc of every instruction, and with the instruction itself if it is selected.
    #[inline(always)]
    pub fn scan(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(u16, Option<(&Instruction<'a>, u16)>),
    ) -> Result<(), DecodeError> {
        let (mut pc, mut instruction) = (0, Instruction::Nop);
        while let Some(&opcode) = self.bytecode.get(pc) {
            if let Some(length) = selection.skips(opcode) {
                visit(pc as u16, None);
                pc += length;
            } else {
                let next = opcode::decode(self.bytecode, pc as u16, &mut instruction)?;
                visit(pc as u16, Some((&instruction, next)));
                pc = next.into();
            }
        }
        if pc == self.bytecode.len() { Ok(()) } else { Err(DecodeError::Truncated) }
    }

    /// Every instruction with its pc, in valid code.
    #[inline]
    pub fn instructions(&self) -> impl Iterator<Item = (u16, Instruction<'a>)> + use<'a> {
        self.instructions_in(0, self.bytecode.len() as u16)
    }

    /// The instructions from `start` up to `end`, in valid code.
    #[inline]
    pub fn instructions_in(&self, start: u16, end: u16) -> impl Iterator<Item = (u16, Instruction<'a>)> + use<'a> {
        let (code, mut pc) = (*self, start);
        std::iter::from_fn(move || {
            if pc >= end {
                return None;
            }
            let (instruction, next) = code.instruction(pc);
            Some((std::mem::replace(&mut pc, next), instruction))
        })
    }
}

//! Reads the `StackMapTable` attribute (JVMS §4.7.4).
//!
//! Each entry gives its frame as a change to the previous one's locals, and its pc as a distance. The first byte says
//! how:
//!
//! | Kind | Name | Locals | Stack |
//! |---|---|---|---|
//! | 0 to 63, and 251 | `same` | as before | empty |
//! | 64 to 127, and 247 | `same_locals_1_stack_item` | as before | one value |
//! | 248 to 250 | `chop` | without the last `251 - kind` values | empty |
//! | 252 to 254 | `append` | with `kind - 251` more values | empty |
//! | 255 | `full_frame` | listed | listed |
//!
//! A long or a double is one value in the attribute, and two slots in a [`Frame`].

use super::error::{Failure, Verdict, require};
use super::frame::{Frame, append};
use super::types::Type;
use super::{MAX_SLOTS, Method};
use crate::Instruction;
use crate::constant_pool::tag;
use crate::reader::{Reader, Truncated};

fn malformed(what: &str) -> Failure {
    Failure::format(format_args!("StackMapTable format error: {what}"))
}

impl From<Truncated> for Failure {
    fn from(_: Truncated) -> Failure {
        malformed("access beyond the end of attribute")
    }
}

impl Method<'_, '_> {
    /// The declared frames, by ascending pc. Each is at the start of an instruction, and fits the method's limits.
    pub(super) fn read_stack_map(&mut self, initial: &Frame) -> Verdict<Vec<(u16, Frame)>> {
        let Some(table) = self.code.attributes.find(self.pool, "StackMapTable") else { return Ok(Vec::new()) };
        let mut reader = Reader(table);
        let mut frames: Vec<(u16, Frame)> = Vec::new();
        let mut slots = 0;
        for _ in 0..reader.u16()? {
            let (earliest, previous) = frames.last().map_or((0, initial), |(pc, frame)| (usize::from(*pc) + 1, frame));
            let mut frame = Frame { locals: previous.locals.clone(), ..Frame::default() };
            let pc = earliest + usize::from(self.read_frame(&mut reader, &mut frame)?);
            if frame.locals.len() > self.code.max_locals.into() || frame.stack.len() > self.code.max_stack.into() {
                return Err(malformed("bad type array size"));
            }
            require(self.starts.contains(pc), "StackMapTable error: bad offset")?;
            slots += frame.locals.len();
            if slots > MAX_SLOTS {
                return Err(Failure::too_complex());
            }
            let is_uninitialized = |slots: &[Type]| slots.contains(&Type::UninitializedThis);
            frame.is_this_uninitialized = is_uninitialized(&frame.locals) || is_uninitialized(&frame.stack);
            frames.push((pc as u16, frame));
        }
        if reader.0.is_empty() { Ok(frames) } else { Err(malformed("wrong attribute size")) }
    }

    /// Turns the previous frame's locals into the next frame, and returns the offset delta.
    fn read_frame(&mut self, reader: &mut Reader, frame: &mut Frame) -> Verdict<u16> {
        let kind = reader.u8()?;
        let delta = match kind {
            0..=127 => u16::from(kind % 64),
            128..=246 => return Err(malformed("reserved frame type")),
            247.. => reader.u16()?,
        };
        match kind {
            64..=127 | 247 => self.read_types(reader, 1, &mut frame.stack)?,
            248..=250 => {
                for _ in kind..251 {
                    let Some(chopped) = frame.locals.pop() else { return Err(malformed("bad chop")) };
                    if chopped == Type::SecondHalf {
                        frame.locals.pop();
                    }
                }
            }
            252..=254 => self.read_types(reader, u16::from(kind - 251), &mut frame.locals)?,
            255 => {
                frame.locals.clear();
                for slots in [&mut frame.locals, &mut frame.stack] {
                    let count = reader.u16()?;
                    self.read_types(reader, count, slots)?;
                }
            }
            _ => {}
        }
        Ok(delta)
    }

    fn read_types(&mut self, reader: &mut Reader, count: u16, slots: &mut Vec<Type>) -> Verdict {
        for _ in 0..count {
            append(slots, self.read_type(reader)?);
        }
        Ok(())
    }

    fn read_type(&mut self, reader: &mut Reader) -> Verdict<Type> {
        Ok(match reader.u8()? {
            0 => Type::Top,
            1 => Type::Int,
            2 => Type::Float,
            3 => Type::Double,
            4 => Type::Long,
            5 => Type::Null,
            6 => Type::UninitializedThis,
            7 => match reader.u16()? {
                index if self.pool.tag(index) == tag::CLASS => self.types.constant(index),
                _ => return Err(malformed("bad class index")),
            },
            8 => match reader.u16()? {
                pc if self.starts.contains(pc.into()) && matches!(self.code.instruction(pc).0, Instruction::New(_)) => {
                    Type::Uninitialized(pc)
                }
                _ => return Err(malformed("bad offset for Uninitialized")),
            },
            _ => return Err(malformed("bad verification type")),
        })
    }
}

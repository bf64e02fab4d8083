//! The `Code` attribute of a method that is being assembled (JVMS §4.7.3).

use std::collections::HashMap;
use std::sync::LazyLock;

use brolga_classfile::{Code, ConstantPool, Instruction, Kind, descriptor, mnemonic};

use super::pool::Pool;
use super::{Parsed, Table, name_and_type, number, put};

static OPCODES: LazyLock<HashMap<&str, u8>> =
    LazyLock::new(|| (0..=u8::MAX).filter_map(|opcode| Some((mnemonic(opcode)?, opcode))).collect());

/// The constants that have an opcode of their own, in the order of those.
const IMPLICIT: [&str; 15] = ["null", "-1", "0", "1", "2", "3", "4", "5", "0L", "1L", "0F", "1F", "2F", "0D", "1D"];
/// The operands of `newarray`, from 4 on.
const ARRAY_TYPES: [&str; 8] = ["Z", "C", "F", "D", "B", "S", "I", "J"];

/// An offset that waits for its label.
struct Jump<'a> {
    label: &'a str,
    from: usize,
    bytes: std::ops::Range<usize>,
}

#[derive(Default)]
pub struct Body<'a> {
    bytecode: Vec<u8>,
    max_locals: usize,
    labels: HashMap<&'a str, usize>,
    jumps: Vec<Jump<'a>>,
    /// The start, the end and the handler, and the class that is caught.
    handlers: Vec<([&'a str; 3], u16)>,
    lines: Table,
}

impl<'a> Body<'a> {
    pub fn new(descriptor: &str, is_static: bool) -> Self {
        Body { max_locals: descriptor::parameter_slots(descriptor.into()) + usize::from(!is_static), ..Body::default() }
    }

    fn opcode(&mut self, name: &str) -> Parsed<()> {
        self.bytecode.push(*OPCODES.get(name).ok_or_else(|| format!("there is no instruction {name}"))?);
        Ok(())
    }

    fn indexed(&mut self, name: &str, index: u16) -> Parsed<()> {
        self.opcode(name)?;
        put(&mut self.bytecode, &[index]);
        Ok(())
    }

    fn offset(&mut self, label: &'a str, from: usize, size: usize) {
        let at = self.bytecode.len();
        self.jumps.push(Jump { label, from, bytes: at..at + size });
        self.bytecode.resize(at + size, 0);
    }

    /// Reads a label, a row of the exception table or an instruction.
    pub fn read(&mut self, words: &[&'a str], line: u16, pool: &mut Pool<'a>) -> Parsed<()> {
        match *words {
            [word] if let Some(label) = word.strip_suffix(':') => {
                let earlier = self.labels.insert(label, self.bytecode.len());
                if earlier.is_some() {
                    return Err(format!("there is already a label {label}"));
                }
                Ok(())
            }
            ["catch", start, end, handler, class] => {
                self.handlers.push(([start, end, handler], if class == "any" { 0 } else { pool.class(class) }));
                Ok(())
            }
            _ => {
                let pc = u16::try_from(self.bytecode.len()).map_err(|_| "the method is too long")?;
                self.lines.push(&[pc, line]);
                self.instruction(words[0], &words[1..], pool)?;
                // An instruction whose operands are missing or unasked for has another length than it was given.
                let length = self.code().decode(pc).map(|(_, next)| usize::from(next));
                if length != Ok(self.bytecode.len()) {
                    return Err(wrong_operands(words[0]));
                }
                Ok(())
            }
        }
    }

    fn instruction(&mut self, name: &str, operands: &[&'a str], pool: &mut Pool<'a>) -> Parsed<()> {
        let pc = self.bytecode.len();
        match (name, operands) {
            (_, []) => self.opcode(name)?,
            ("push", &[constant]) => self.push(constant, pool)?,
            ("ldc_w", &[constant]) => self.indexed(name, pool.loadable(constant)?)?,
            ("iinc", &[local, by]) => self.local(name, number(local)?, Some(number(by)?))?,
            ("new" | "anewarray" | "checkcast" | "instanceof", &[class]) => self.indexed(name, pool.class(class))?,
            ("newarray", [element]) => {
                let position = ARRAY_TYPES.iter().position(|other| other == element);
                self.opcode(name)?;
                self.bytecode.push(4 + position.ok_or_else(|| wrong_operands(name))? as u8);
            }
            ("multianewarray", &[class, dimensions]) => {
                self.indexed(name, pool.class(class))?;
                self.bytecode.push(number(dimensions)?);
            }
            ("invokeinterface", &[member]) => {
                self.indexed(name, pool.member(name, member)?)?;
                let slots = 1 + descriptor::parameter_slots(name_and_type(member)?.1.into());
                self.bytecode.extend([slots as u8, 0]);
            }
            ("invokedynamic", &[member, _, ..]) => {
                self.indexed(name, pool.call_site(member, &operands[1..])?)?;
                self.bytecode.extend([0, 0]);
            }
            ("tableswitch", &[low, default, ref cases @ ..]) => {
                let low: i32 = number(low)?;
                self.switch(name, default, &[low, low.wrapping_add(cases.len() as i32 - 1)])?;
                for label in cases {
                    self.offset(label, pc, 4);
                }
            }
            ("lookupswitch", &[default, ref cases @ ..]) => {
                self.switch(name, default, &[cases.len().div_ceil(2) as i32])?;
                for &[key, label] in cases.as_chunks().0 {
                    self.bytecode.extend(number::<i32>(key)?.to_be_bytes());
                    self.offset(label, pc, 4);
                }
            }
            (_, &[label]) if ["if", "goto", "jsr"].iter().any(|prefix| name.starts_with(prefix)) => {
                self.opcode(name)?;
                self.offset(label, pc, if name.ends_with("_w") { 4 } else { 2 });
            }
            (_, &[member]) if member.contains('.') => self.indexed(name, pool.member(name, member)?)?,
            (_, &[local]) if name == "ret" || matches!(name.get(1..), Some("load" | "store")) => {
                self.local(name, number(local)?, None)?;
            }
            _ => return Err(wrong_operands(name)),
        }
        Ok(())
    }

    fn push(&mut self, constant: &'a str, pool: &mut Pool<'a>) -> Parsed<()> {
        if let Some(position) = IMPLICIT.iter().position(|&other| other == constant) {
            self.bytecode.push(OPCODES["aconst_null"] + position as u8);
        } else if let Ok(byte) = constant.parse::<i8>() {
            self.bytecode.extend([OPCODES["bipush"], byte as u8]);
        } else if let Ok(short) = constant.parse::<i16>() {
            self.indexed("sipush", short as u16)?;
        } else {
            let index = pool.loadable(constant)?;
            match (pool.view().get(index).loadable_kind(), u8::try_from(index)) {
                (Some(Kind::Long | Kind::Double), _) => self.indexed("ldc2_w", index)?,
                (_, Ok(byte)) => self.bytecode.extend([OPCODES["ldc"], byte]),
                _ => self.indexed("ldc_w", index)?,
            }
        }
        Ok(())
    }

    fn local(&mut self, name: &str, local: u16, increment: Option<i16>) -> Parsed<()> {
        let slots = if name.starts_with(['l', 'd']) { 2 } else { 1 };
        self.max_locals = self.max_locals.max(usize::from(local) + slots);
        if local < 4 && increment.is_none() && name != "ret" {
            return self.opcode(&format!("{name}_{local}"));
        }
        if let (Ok(local), Ok(increment)) = (u8::try_from(local), increment.map(i8::try_from).transpose()) {
            self.opcode(name)?;
            self.bytecode.push(local);
            self.bytecode.extend(increment.map(|by| by as u8));
        } else {
            self.opcode("wide")?;
            self.indexed(name, local)?;
            self.bytecode.extend(increment.into_iter().flat_map(i16::to_be_bytes));
        }
        Ok(())
    }

    /// Everything before the cases.
    fn switch(&mut self, name: &str, default: &'a str, header: &[i32]) -> Parsed<()> {
        let pc = self.bytecode.len();
        self.opcode(name)?;
        self.bytecode.resize((pc + 1).next_multiple_of(4), 0);
        self.offset(default, pc, 4);
        self.bytecode.extend(header.iter().flat_map(|word| word.to_be_bytes()));
        Ok(())
    }

    fn code(&self) -> Code<'_> {
        let mut code = Code::default();
        code.bytecode = &self.bytecode;
        code
    }

    /// `entries` has the pcs at which the code can start, with the stack's depth there.
    fn max_stack(&self, mut entries: Vec<(u16, usize)>, pool: ConstantPool) -> usize {
        let (mut is_seen, mut most) = (vec![false; self.bytecode.len() + 1], 0);
        while let Some((pc, before)) = entries.pop() {
            most = most.max(before);
            let (Ok((instruction, next)), false) = (self.code().decode(pc), is_seen[usize::from(pc)]) else { continue };
            is_seen[usize::from(pc)] = true;
            let (popped, pushed) = match instruction {
                Instruction::Shuffle(shuffle) => (shuffle.effect().0, shuffle.effect().1.len()),
                _ => instruction.stack_effect(pool).map_or((0, 0), |(popped, kind)| (popped, kind.slots())),
            };
            let after = before.saturating_sub(popped) + pushed;
            instruction.for_each_target(|target| entries.push((target, after)));
            match instruction {
                Instruction::Jsr(_) => entries.push((next, before)),
                _ if instruction.falls_through() => entries.push((next, after)),
                _ => {}
            }
        }
        most
    }

    pub fn finish(mut self, pool: &mut Pool) -> Parsed<Vec<u8>> {
        let missing = |label| format!("there is no label {label} in the method that ends here");
        let at = |label| self.labels.get(label).copied().ok_or_else(|| missing(label));
        for Jump { label, from, bytes } in self.jumps.drain(..) {
            let offset = at(label)? as i32 - from as i32;
            if bytes.len() == 2 && i16::try_from(offset).is_err() {
                return Err(format!("{label} is too far from a branch to it"));
            }
            self.bytecode[bytes.clone()].copy_from_slice(&offset.to_be_bytes()[4 - bytes.len()..]);
        }
        let (mut handlers, mut entries) = (Table::default(), vec![(0, 0)]);
        for &([start, end, handler], class) in &self.handlers {
            let row = [at(start)? as u16, at(end)? as u16, at(handler)? as u16, class];
            if row[0] < row[1] {
                handlers.push(&row);
                entries.push((row[2], 1));
            }
        }
        let (mut bytes, mut attributes) = (Vec::new(), Table::default());
        attributes.push_attribute(pool.utf8("LineNumberTable"), &self.lines.to_bytes());
        put(&mut bytes, &[self.max_stack(entries, pool.view()) as u16, self.max_locals as u16]);
        bytes.extend((self.bytecode.len() as u32).to_be_bytes());
        bytes.extend(&self.bytecode);
        handlers.write(&mut bytes);
        attributes.write(&mut bytes);
        Ok(bytes)
    }
}

fn wrong_operands(instruction: &str) -> String {
    format!("{instruction} has the wrong operands")
}

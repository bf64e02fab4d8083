//! A method as a reader wants it: its bytecode with `javap`'s mnemonics, and its source if that can be found.

use brolga_classfile::{Code, Constant, ConstantPool, Instruction, mnemonic};
use brolga_runtime::Method;
use serde::Serialize;

use crate::classes::without_package;
use crate::sources::Sources;

#[derive(Serialize)]
pub struct Disassembly {
    pub name: String,
    pub signature: String,
    pub max_stack: u16,
    pub max_locals: u16,
    pub instructions: Vec<Bytecode>,
    pub exception_table: Vec<Handler>,
    /// Numbered lines.
    pub source: Vec<(usize, String)>,
}

#[derive(Clone, Serialize)]
pub struct Bytecode {
    pub pc: u16,
    pub mnemonic: String,
    pub operands: String,
    pub line: Option<u16>,
}

#[derive(Clone, Serialize)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    pub catches: String,
}

impl Disassembly {
    pub fn new(method: &Method, sources: &Sources) -> Disassembly {
        let (code, pool) = (method.code().unwrap_or_default(), method.pool());
        let instructions: Vec<_> = code.instructions().map(|(pc, it)| Bytecode::new(code, pool, pc, it)).collect();
        let handler = |row: brolga_classfile::Handler| Handler {
            start: row.start,
            end: row.end,
            handler: row.handler,
            catches: if row.catch_type == 0 { "any".into() } else { pool.class_name(row.catch_type).dotted() },
        };
        let lines = || instructions.iter().filter_map(|instruction| instruction.line).map(usize::from);
        // The declaration and the closing brace have no instructions of their own.
        let shown = lines().min().unwrap_or(0).saturating_sub(1)..=lines().max().map_or(0, |last| last + 1);
        let text = sources.text_of(method).unwrap_or_default();
        let source = (1..).zip(text.lines()).filter(|(number, _)| shown.contains(number));
        let source: Vec<_> = source.map(|(number, line)| (number, line.replace('\t', "    "))).collect();
        let indent = source.iter().filter_map(|(_, line)| line.find(|letter| letter != ' ')).min().unwrap_or(0);
        Disassembly {
            name: method.to_string(),
            signature: method.signature(),
            max_stack: code.max_stack,
            max_locals: code.max_locals,
            exception_table: code.handlers().map(handler).collect(),
            source: source.iter().map(|(number, line)| (*number, line.get(indent..).unwrap_or("").into())).collect(),
            instructions,
        }
    }

    /// `pc` is that of an instruction.
    pub fn at(&self, pc: u16) -> &Bytecode {
        &self.instructions[self.instructions.partition_point(|instruction| instruction.pc < pc)]
    }
}

impl Bytecode {
    fn new(code: Code, pool: ConstantPool, pc: u16, instruction: Instruction) -> Bytecode {
        use Instruction::*;
        let name = |offset| mnemonic(code.bytecode[usize::from(pc) + offset]).unwrap_or_default();
        let mnemonic = if name(0) == "wide" { format!("{}_w", name(1)) } else { name(0).to_owned() };
        let operands = match instruction {
            _ if code.instruction(pc).1 == pc + 1 => String::new(),
            Int(value) => value.to_string(),
            Increment(local, amount) => format!("{local}, {amount}"),
            Load(_, number) | Store(_, number) | Ret(number) | Goto(number) | Jsr(number) => number.to_string(),
            If(_, target) | IfCompare(_, _, target) | IfNull(_, target) => target.to_string(),
            Switch(switch) => {
                let cases: String = switch.cases().map(|(key, target)| format!("{key}: {target}, ")).collect();
                format!("{{ {cases}default: {} }}", switch.default)
            }
            NewArray(kind) => kind.name().to_owned(),
            NewMultiArray(index, dimensions) => format!("{}, {dimensions}", constant(pool, index)),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => constant(pool, index),
            Ldc(index) | Invoke(_, index) | New(index) | NewReferenceArray(index) => constant(pool, index),
            CheckCast(index) | InstanceOf(index) => constant(pool, index),
            _ => String::new(),
        };
        Bytecode { pc, mnemonic, operands, line: code.line_number(pool, pc) }
    }

    pub fn text(&self) -> String {
        format!("{} {}", self.mnemonic, self.operands).trim_end().to_owned()
    }
}

fn constant(pool: ConstantPool, index: u16) -> String {
    match pool.get(index) {
        Constant::Integer(value) => value.to_string(),
        Constant::Long(value) => format!("{value}l"),
        Constant::Float(value) => format!("{value:?}f"),
        Constant::Double(value) => format!("{value:?}d"),
        Constant::String(text) => format!("{:?}", text.to_string()),
        Constant::Class(name) => without_package(&name.dotted()).to_owned(),
        Constant::MethodType(descriptor) => descriptor.to_string(),
        Constant::Field(member) | Constant::Method(member) => {
            format!("{}.{}", constant(pool, member.class), member.name)
        }
        Constant::MethodHandle { member, .. } => format!("handle of {}", constant(pool, member)),
        Constant::Dynamic { name, .. } | Constant::InvokeDynamic { name, .. } => name.to_string(),
        _ => format!("#{index}"),
    }
}

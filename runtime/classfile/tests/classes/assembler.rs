//! Builds class files from text, checking nothing, so that tests can make bad ones.
//!
//! Code is a list of statements separated by commas. A statement is one of:
//!
//! - `name:`, a label;
//! - a mnemonic and its operands, where `7` is a byte, `s7` two bytes, `@name` a branch offset, and `C:class`,
//!   `F:class.name:descriptor`, `M:…` and `I:…` are pool indices;
//! - `frame locals… / stack…`, a stack map frame, with types as `I`, `J`, `F`, `top`, `this?`, `@label` or a class;
//! - `catch start end handler class`, a row of the exception table.

use brolga_classfile::{Access, mnemonic};
use std::collections::HashMap;

pub struct Class {
    pub major: u16,
    pub access: Access,
    pub superclass: &'static str,
    pub max_stack: u16,
    pub max_locals: u16,
    pool: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
    attributes: Vec<Vec<u8>>,
}

pub fn shorts(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [shorts(&[items.len() as u16]), items.concat()].concat()
}

impl Class {
    /// An empty class called `T`.
    pub fn new(major: u16) -> Class {
        let (pool, fields, methods, attributes) = Default::default();
        let (access, superclass) = (Access::PUBLIC, "java/lang/Object");
        Class { major, access, superclass, max_stack: 6, max_locals: 4, pool, fields, methods, attributes }
    }

    pub fn constant(&mut self, tag: u8, contents: &[u8]) -> u16 {
        let entry = [&[tag], contents].concat();
        if !self.pool.contains(&entry) {
            self.pool.push(entry.clone());
        }
        1 + self.pool.iter().position(|known| *known == entry).unwrap() as u16
    }

    pub fn utf8(&mut self, text: &str) -> u16 {
        self.constant(1, &[&shorts(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.constant(7, &shorts(&[name]))
    }

    /// A reference to `class.name:descriptor`.
    pub fn reference(&mut self, tag: u8, member: &str) -> u16 {
        let (class, rest) = member.split_once('.').unwrap();
        let (name, descriptor) = rest.split_once(':').unwrap();
        let (class, name, descriptor) = (self.class(class), self.utf8(name), self.utf8(descriptor));
        let name_and_type = self.constant(12, &shorts(&[name, descriptor]));
        self.constant(tag, &shorts(&[class, name_and_type]))
    }

    fn encode_attribute(&mut self, name: &str, contents: &[u8]) -> Vec<u8> {
        [&shorts(&[self.utf8(name)])[..], &(contents.len() as u32).to_be_bytes(), contents].concat()
    }

    pub fn attribute(&mut self, name: &str, contents: &[u8]) {
        let attribute = self.encode_attribute(name, contents);
        self.attributes.push(attribute);
    }

    fn member(&mut self, access: Access, name: &str, descriptor: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
        [shorts(&[access.bits(), self.utf8(name), self.utf8(descriptor)]), counted(attributes)].concat()
    }

    pub fn field(&mut self, access: Access, name: &str, descriptor: &str) {
        let field = self.member(access, name, descriptor, &[]);
        self.fields.push(field);
    }

    /// Adds a method. It has no `Code` attribute if `code` is empty.
    pub fn method(&mut self, access: Access, name: &str, descriptor: &str, code: &str) {
        let mut attributes = Vec::new();
        if !code.is_empty() {
            let mut labels = HashMap::new();
            // The first pass only places the labels.
            self.code(code, &mut labels);
            let code = self.code(code, &mut labels);
            attributes.push(self.encode_attribute("Code", &code));
        }
        let method = self.member(access, name, descriptor, &attributes);
        self.methods.push(method);
    }

    fn code<'a>(&mut self, text: &'a str, labels: &mut HashMap<&'a str, u16>) -> Vec<u8> {
        let (mut bytecode, mut handlers, mut frames, mut earliest_frame) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for statement in text.split(',') {
            let (pc, mut words) = (bytecode.len() as u16, statement.split_whitespace().peekable());
            while let Some(label) = words.next_if(|word| word.ends_with(':')) {
                labels.insert(label.trim_end_matches(':'), pc);
            }
            let at = |label: &str| labels.get(label).copied().unwrap_or(0);
            match words.collect::<Vec<_>>()[..] {
                ["catch", start, end, handler, class] => {
                    let class = if class == "any" { 0 } else { self.class(class) };
                    handlers.push(shorts(&[at(start), at(end), at(handler), class]));
                }
                ["frame", ref types @ ..] => {
                    let mut frame = [vec![255], shorts(&[pc - earliest_frame])].concat();
                    for part in types.split(|&word| word == "/") {
                        frame.extend(counted(&part.iter().map(|word| self.frame_type(word, at)).collect::<Vec<_>>()));
                    }
                    frames.push(frame);
                    earliest_frame = pc + 1;
                }
                ref words => {
                    bytecode.extend(words.iter().flat_map(|word| self.word(word, |to| at(to).wrapping_sub(pc))))
                }
            }
        }
        let map =
            if frames.is_empty() { vec![] } else { vec![self.encode_attribute("StackMapTable", &counted(&frames))] };
        let header = shorts(&[self.max_stack, self.max_locals, 0, bytecode.len() as u16]);
        [header, bytecode, counted(&handlers), counted(&map)].concat()
    }

    fn word(&mut self, word: &str, offset_to: impl Fn(&str) -> u16) -> Vec<u8> {
        if let Some(byte) = (0..=255).find(|&opcode| mnemonic(opcode) == Some(word)).or(word.parse().ok()) {
            return vec![byte];
        }
        shorts(&[match word.split_at(1) {
            ("s", number) => number.parse().unwrap(),
            ("@", label) => offset_to(label),
            ("C", class) => self.class(&class[1..]),
            ("F", field) => self.reference(9, &field[1..]),
            ("M", method) => self.reference(10, &method[1..]),
            ("I", method) => self.reference(11, &method[1..]),
            _ => panic!("cannot assemble {word}"),
        }])
    }

    fn frame_type(&mut self, word: &str, at: impl Fn(&str) -> u16) -> Vec<u8> {
        let simple = ["top", "I", "F", "D", "J", "null", "this?"].iter().position(|&name| name == word);
        match (simple, word.strip_prefix('@')) {
            (Some(tag), _) => vec![tag as u8],
            (_, Some(label)) => [vec![8], shorts(&[at(label)])].concat(),
            _ => [vec![7], shorts(&[self.class(word)])].concat(),
        }
    }

    pub fn bytes(mut self) -> Vec<u8> {
        let identity = shorts(&[self.access.bits(), self.class("T"), self.class(self.superclass), 0]);
        let header = shorts(&[0xcafe, 0xbabe, 0, self.major, 1 + self.pool.len() as u16]);
        let tables = [&self.fields, &self.methods, &self.attributes].map(|table| counted(table));
        [header, self.pool.concat(), identity, tables.concat()].concat()
    }
}

/// A class with one method, which is static unless it is a constructor.
pub fn with_method(major: u16, signature: &str, code: &str) -> Class {
    let (name, descriptor) = signature.split_at(signature.find('(').unwrap());
    let mut class = Class::new(major);
    class.method(if name == "<init>" { Access::PUBLIC } else { Access::STATIC }, name, descriptor, code);
    class
}

//! The constant pool of a class that is being assembled (JVMS §4.4), and the spelling of constants.

use std::collections::HashMap;

use brolga_classfile::{ConstantPool, encode_utf8};

use super::{Parsed, Table, name_and_type, number, put};

/// The instructions that a method handle can stand for, in the order of their reference kinds (JVMS §5.4.3.5).
const HANDLE_KINDS: [&str; 9] = [
    "getfield",
    "getstatic",
    "putfield",
    "putstatic",
    "invokevirtual",
    "invokestatic",
    "invokespecial",
    "new",
    "invokeinterface",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tag {
    Utf8 = 1,
    Integer = 3,
    Float = 4,
    Long = 5,
    Double = 6,
    Class = 7,
    String = 8,
    Fieldref = 9,
    Methodref = 10,
    InterfaceMethodref = 11,
    NameAndType = 12,
    MethodHandle = 15,
    MethodType = 16,
    InvokeDynamic = 18,
}

pub struct Pool<'a> {
    /// The entries, after one byte that gives none of them the offset 0.
    bytes: Vec<u8>,
    offsets: Vec<u32>,
    /// By tag and spelling.
    indices: HashMap<(Tag, &'a str), u16>,
    pub bootstrap_methods: Table,
}

impl Default for Pool<'_> {
    fn default() -> Self {
        Pool { bytes: vec![0], offsets: vec![0], indices: HashMap::new(), bootstrap_methods: Table::default() }
    }
}

impl<'a> Pool<'a> {
    pub fn view(&self) -> ConstantPool<'_> {
        ConstantPool { bytes: &self.bytes, offsets: &self.offsets }
    }

    pub fn write(&self, bytes: &mut Vec<u8>) -> Parsed<()> {
        put(bytes, &[self.offsets.len().try_into().map_err(|_| "the class that ends here has too many constants")?]);
        bytes.extend(&self.bytes[1..]);
        Ok(())
    }

    fn append(&mut self, tag: Tag, contents: &[u8]) -> u16 {
        let index = self.offsets.len() as u16;
        self.offsets.push(self.bytes.len() as u32);
        // A long or a double takes two entries.
        if matches!(tag, Tag::Long | Tag::Double) {
            self.offsets.push(0);
        }
        self.bytes.push(tag as u8);
        self.bytes.extend(contents);
        index
    }

    fn append_pair(&mut self, tag: Tag, pair: [u16; 2]) -> u16 {
        self.append(tag, pair.map(u16::to_be_bytes).as_flattened())
    }

    fn append_text(&mut self, units: impl IntoIterator<Item = u16>) -> u16 {
        let text = encode_utf8(units);
        self.append(Tag::Utf8, &[&(text.len() as u16).to_be_bytes(), &text[..]].concat())
    }

    fn intern(&mut self, tag: Tag, spelling: &'a str, append: impl FnOnce(&mut Self) -> u16) -> u16 {
        if let Some(&index) = self.indices.get(&(tag, spelling)) {
            return index;
        }
        let index = append(self);
        self.indices.insert((tag, spelling), index);
        index
    }

    pub fn utf8(&mut self, text: &'a str) -> u16 {
        self.intern(Tag::Utf8, text, |pool| pool.append_text(text.encode_utf16()))
    }

    /// An entry that has nothing but a name.
    fn named(&mut self, tag: Tag, name: &'a str) -> u16 {
        let text = self.utf8(name);
        self.intern(tag, name, |pool| pool.append(tag, &text.to_be_bytes()))
    }

    pub fn class(&mut self, name: &'a str) -> u16 {
        self.named(Tag::Class, name)
    }

    fn name_and_type(&mut self, member: &'a str) -> Parsed<u16> {
        let (name, descriptor) = name_and_type(member)?;
        let pair = [self.utf8(name), self.utf8(descriptor)];
        Ok(self.intern(Tag::NameAndType, member, |pool| pool.append_pair(Tag::NameAndType, pair)))
    }

    /// `Class.name:descriptor` or `Class.name(descriptor)`, as the operand of that instruction.
    pub fn member(&mut self, instruction: &str, word: &'a str) -> Parsed<u16> {
        let tag = match instruction {
            "invokeinterface" => Tag::InterfaceMethodref,
            _ if word.contains('(') => Tag::Methodref,
            _ => Tag::Fieldref,
        };
        if let Some(&index) = self.indices.get(&(tag, word)) {
            return Ok(index);
        }
        let (class, member) = word.split_once('.').ok_or_else(|| format!("{word} names no class"))?;
        let pair = [self.class(class), self.name_and_type(member)?];
        Ok(self.intern(tag, word, |pool| pool.append_pair(tag, pair)))
    }

    /// `bootstrap` is a method handle, followed by its static arguments.
    pub fn call_site(&mut self, member: &'a str, bootstrap: &[&'a str]) -> Parsed<u16> {
        let mut row = bootstrap.iter().map(|word| self.loadable(word)).collect::<Parsed<Vec<_>>>()?;
        row.insert(1, bootstrap.len() as u16 - 1);
        let pair = [self.bootstrap_methods.count, self.name_and_type(member)?];
        self.bootstrap_methods.push(&row);
        Ok(self.append_pair(Tag::InvokeDynamic, pair))
    }

    /// What `ldc` can push.
    pub fn loadable(&mut self, word: &'a str) -> Parsed<u16> {
        let (tag, contents) = if let Some(text) = word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            let units = unescape(text)?;
            (Tag::String, self.intern(Tag::Utf8, word, |pool| pool.append_text(units)).to_be_bytes().to_vec())
        } else if let Some(name) = word.strip_suffix(".class") {
            return Ok(self.class(name));
        } else if word.starts_with('(') {
            return Ok(self.named(Tag::MethodType, word));
        } else if let Some((instruction, member)) = word.split_once(':') {
            let kind = HANDLE_KINDS.iter().position(|&kind| kind == instruction);
            let kind = kind.ok_or_else(|| format!("a method handle cannot do {instruction}"))?;
            (Tag::MethodHandle, [&[kind as u8 + 1], &self.member(instruction, member)?.to_be_bytes()[..]].concat())
        } else if let Some(digits) = word.strip_suffix('F') {
            (Tag::Float, number::<f32>(digits)?.to_be_bytes().to_vec())
        } else if let Some(digits) = word.strip_suffix('L') {
            (Tag::Long, number::<i64>(digits)?.to_be_bytes().to_vec())
        } else if let Some(digits) = word.strip_suffix('D') {
            (Tag::Double, number::<f64>(digits)?.to_be_bytes().to_vec())
        } else {
            (Tag::Integer, number::<i32>(word)?.to_be_bytes().to_vec())
        };
        Ok(self.intern(tag, word, |pool| pool.append(tag, &contents)))
    }
}

/// Reads the escapes of the form `\u0020`.
fn unescape(text: &str) -> Parsed<Vec<u16>> {
    let mut parts = text.split("\\u");
    let mut units: Vec<u16> = parts.next().unwrap_or_default().encode_utf16().collect();
    for part in parts {
        let escape = part.split_at_checked(4).and_then(|(hex, rest)| Some((u16::from_str_radix(hex, 16).ok()?, rest)));
        let (unit, rest) = escape.ok_or("\\u needs four hexadecimal digits")?;
        units.push(unit);
        units.extend(rest.encode_utf16());
    }
    Ok(units)
}

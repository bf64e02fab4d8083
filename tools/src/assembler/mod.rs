//! Turns a *listing*, the text form of some classes, into class files. docs/fuzz.md describes the syntax.
//!
//! It writes no stack maps, so classes are of version 49, whose types the verifier infers, unless they say otherwise.
//! A class of a later version can have only methods without branches.

mod code;
mod pool;

use brolga_classfile::Access;

use self::code::Body;
use self::pool::Pool;

const DEFAULT_VERSION: u16 = 49;

pub struct Assembled {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// The cause of an error.
type Parsed<T> = Result<T, String>;

fn put(bytes: &mut Vec<u8>, numbers: &[u16]) {
    for number in numbers {
        bytes.extend(number.to_be_bytes());
    }
}

fn number<T: std::str::FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| format!("{word} is not a number that fits here"))
}

/// Splits `name(descriptor)` or `name:descriptor`.
fn name_and_type(word: &str) -> Parsed<(&str, &str)> {
    word.find('(').map(|at| word.split_at(at)).or(word.split_once(':')).ok_or(format!("{word} has no descriptor"))
}

/// Takes the modifiers off the front of a declaration. Whatever is not private is public.
fn modifiers<'a, 'w>(words: &'a [&'w str]) -> (Access, &'a [&'w str]) {
    let flag = |word: &&str| Access::from_name(&word.to_ascii_uppercase());
    let count = words.iter().take_while(|word| word.starts_with(char::is_lowercase) && flag(word).is_some()).count();
    let access: Access = words[..count].iter().filter_map(flag).collect();
    (if access.contains(Access::PRIVATE) { access } else { access | Access::PUBLIC }, &words[count..])
}

/// Fields, methods or attributes, which a class file has after their count.
#[derive(Default)]
struct Table {
    count: u16,
    bytes: Vec<u8>,
}

impl Table {
    fn push(&mut self, numbers: &[u16]) {
        self.count += 1;
        put(&mut self.bytes, numbers);
    }

    fn push_attribute(&mut self, name: u16, contents: &[u8]) {
        self.push(&[name]);
        self.bytes.extend((contents.len() as u32).to_be_bytes());
        self.bytes.extend(contents);
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        put(bytes, &[self.count]);
        bytes.extend(&self.bytes);
    }

    fn to_bytes(&self) -> Vec<u8> {
        [&self.count.to_be_bytes(), &self.bytes[..]].concat()
    }
}

struct Class<'a> {
    name: &'a str,
    version: u16,
    access: Access,
    superclass: &'a str,
    pool: Pool<'a>,
    interfaces: Table,
    fields: Table,
    methods: Table,
    /// The code of the last method.
    body: Option<Body<'a>>,
}

impl<'a> Class<'a> {
    fn new(words: &[&'a str]) -> Parsed<Self> {
        let (access, &[name, ref clauses @ ..]) = modifiers(words) else { return Err("a class needs a name".into()) };
        let mut class = Class {
            name,
            version: DEFAULT_VERSION,
            access: access | if access.contains(Access::INTERFACE) { Access::ABSTRACT } else { Access::SUPER },
            superclass: "java/lang/Object",
            pool: Pool::default(),
            interfaces: Table::default(),
            fields: Table::default(),
            methods: Table::default(),
            body: None,
        };
        for clause in clauses.chunks(2) {
            match *clause {
                ["extends", name] => class.superclass = name,
                ["implements", name] => class.interfaces.push(&[class.pool.class(name)]),
                ["version", major] => class.version = number(major)?,
                _ => return Err(format!("a class has no clause {}", clause.join(" "))),
            }
        }
        Ok(class)
    }

    fn read(&mut self, words: &[&'a str], line: u16) -> Parsed<()> {
        let [sort @ ("field" | "method"), declaration @ ..] = words else {
            return self.body.as_mut().ok_or("code outside a method")?.read(words, line, &mut self.pool);
        };
        self.end_method()?;
        let (access, &[member]) = modifiers(declaration) else { return Err(format!("a {sort} needs one name")) };
        let (name, descriptor) = name_and_type(member)?;
        let head = [access.bits(), self.pool.utf8(name), self.pool.utf8(descriptor)];
        let table = if *sort == "field" { &mut self.fields } else { &mut self.methods };
        table.push(&head);
        if *sort == "field" || access.intersects(Access::ABSTRACT | Access::NATIVE) {
            Table::default().write(&mut table.bytes);
        } else {
            self.body = Some(Body::new(descriptor, access.contains(Access::STATIC)));
        }
        Ok(())
    }

    fn end_method(&mut self) -> Parsed<()> {
        if let Some(body) = self.body.take() {
            let (code, mut attributes) = (body.finish(&mut self.pool)?, Table::default());
            attributes.push_attribute(self.pool.utf8("Code"), &code);
            attributes.write(&mut self.methods.bytes);
        }
        Ok(())
    }

    fn finish(mut self) -> Parsed<Assembled> {
        self.end_method()?;
        let identity = [self.access.bits(), self.pool.class(self.name), self.pool.class(self.superclass)];
        let mut attributes = Table::default();
        if self.pool.bootstrap_methods.count > 0 {
            attributes.push_attribute(self.pool.utf8("BootstrapMethods"), &self.pool.bootstrap_methods.to_bytes());
        }
        let mut bytes = Vec::new();
        put(&mut bytes, &[0xcafe, 0xbabe, 0, self.version]);
        self.pool.write(&mut bytes)?;
        put(&mut bytes, &identity);
        for table in [self.interfaces, self.fields, self.methods, attributes] {
            table.write(&mut bytes);
        }
        Ok(Assembled { name: self.name.into(), bytes })
    }
}

/// Each instruction's line number is its line in the listing. The code is not verified.
pub fn assemble(listing: &str) -> Result<Vec<Assembled>, String> {
    let (mut classes, mut open, mut words) = (Vec::new(), None::<Class>, Vec::new());
    let mut line_number = 0;
    let mut read_all = || {
        for line in listing.lines() {
            line_number += 1;
            for item in line.split_once('#').map_or(line, |(code, _)| code).split(',') {
                words.clear();
                words.extend(item.split_ascii_whitespace());
                match &words[..] {
                    [] => {}
                    ["class", rest @ ..] => {
                        if let Some(previous) = open.replace(Class::new(rest)?) {
                            classes.push(previous.finish()?);
                        }
                    }
                    _ => open.as_mut().ok_or("code outside a class")?.read(&words, line_number as u16)?,
                }
            }
        }
        if let Some(last) = open.take() {
            classes.push(last.finish()?);
        }
        Parsed::Ok(())
    };
    read_all().map_err(|cause| format!("line {line_number}: {cause}"))?;
    Ok(classes)
}

#[cfg(test)]
mod tests {
    use brolga_classfile::{Checks, ClassFile, mnemonic};

    use super::assemble;

    /// The mnemonics of a method's code, then its `max_stack` and `max_locals`.
    fn disassembled(code: &str) -> String {
        let classes = assemble(&format!("class T\r\nmethod static m(J)V # a comment\r\n{code}")).unwrap();
        let file = ClassFile::parse(&classes[0].bytes, Checks::All).unwrap();
        let code = file.methods[0].attributes.code(file.pool()).unwrap();
        let names: Vec<_> = code.instructions().flat_map(|(pc, _)| mnemonic(code.bytecode[usize::from(pc)])).collect();
        format!("{} {} {}", names.join(" "), code.max_stack, code.max_locals)
    }

    #[test]
    fn takes_the_shortest_encoding() {
        assert_eq!(
            disassembled("push -1, push 6, push 200, push 70000, push 1L, push -0F, push 2F, push 2D, return"),
            "iconst_m1 bipush sipush ldc lconst_1 ldc fconst_2 ldc2_w return 10 2"
        );
        assert_eq!(
            disassembled("lload 0, lstore 4, iinc 2 1, iinc 2 300, lload 4, lstore 300, return"),
            "lload_0 lstore iinc wide lload wide return 2 302"
        );
    }

    #[test]
    fn follows_branches_and_handlers_to_size_the_stack() {
        let code = "push 1, goto test, body:, dup, dup, pop2, test:, dup, tableswitch 0 body end, end:, return";
        assert!(disassembled(code).ends_with(" 3 2"));
        assert!(disassembled("a:, return, b:, dup, athrow, catch a b b any").ends_with(" 2 2"));
    }

    #[test]
    fn names_the_line_of_an_error() {
        let error = |listing| assemble(listing).err().unwrap();
        assert_eq!(error("class T\nmethod m()V\n  iaddd"), "line 3: there is no instruction iaddd");
        assert_eq!(error("class T\nmethod m()V\n  goto x"), "line 3: there is no label x in the method that ends here");
        assert_eq!(error("class T\nmethod m()V\n  iload"), "line 3: iload has the wrong operands");
        assert_eq!(error("return"), "line 1: code outside a class");
    }
}

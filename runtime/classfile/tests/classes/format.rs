use crate::assembler::{Class, shorts, with_method};
use brolga_classfile::{Access, Checks, ClassFile};

fn error(bytes: &[u8]) -> String {
    ClassFile::parse(bytes, Checks::All).err().expect("the class is refused").named("T").to_string()
}

#[track_caller]
fn refuses(message: &str, spoil: impl FnOnce(&mut Class)) {
    let mut class = Class::new(61);
    spoil(&mut class);
    assert_eq!(error(&class.bytes()), message);
}

#[test]
fn the_file_has_exactly_its_length() {
    let bytes = with_method(61, "m()V", "return").bytes();
    assert!(ClassFile::parse(&bytes, Checks::All).is_ok());
    for length in 0..bytes.len() {
        assert_eq!(error(&bytes[..length]), "Truncated class file");
    }
    assert_eq!(error(&[&bytes[..], &[0]].concat()), "Extra bytes at the end of class file T");
}

#[test]
fn an_unnamed_class_is_unknown() {
    let error = ClassFile::parse(b"not a class", Checks::All).err().unwrap();
    assert_eq!(error.to_string(), "Incompatible magic value 1852797984 in class file <Unknown>");
}

#[test]
fn constants() {
    refuses("Unknown constant tag 2 in class file T", |c| _ = c.constant(2, &[]));
    refuses("Invalid constant pool index 99 in class file T", |c| _ = c.constant(7, &shorts(&[99])));
    refuses("Illegal UTF8 string in constant pool in class file T", |c| _ = c.utf8("\0"));
    refuses("Illegal UTF8 string in constant pool in class file T", |c| _ = c.utf8("😀"));
    refuses("Illegal class name \"a.b\" in class file T", |c| _ = c.class("a.b"));
    refuses("Illegal class name \"[V\" in class file T", |c| _ = c.class("[V"));
    refuses("Array type descriptor has more than 255 dimensions in class file T", |c| {
        _ = c.class(&("[".repeat(256) + "I"))
    });
    refuses("Field \"f\" in class T has illegal signature \"()V\"", |c| _ = c.reference(9, "A.f:()V"));
    refuses("Method \"<init>\" in class T has illegal signature \"()I\"", |c| _ = c.reference(10, "A.<init>:()I"));
    refuses("Bad method name at constant pool index 6 in class file T", |c| _ = c.reference(10, "A.<clinit>:()V"));
    refuses("Invalid constant pool index 6 in class file T (not a field)", |c| {
        let method = c.reference(10, "A.m:()V");
        c.constant(15, &[1, 0, method as u8]);
    });
    refuses("Missing BootstrapMethods attribute in class file T", |c| {
        let name_and_type = c.reference(10, "A.m:()V") - 1;
        c.constant(18, &shorts(&[0, name_and_type]));
    });
    refuses("Class file version does not support constant tag 16 in class file T", |c| {
        let descriptor = c.utf8("()V");
        c.constant(16, &shorts(&[descriptor]));
        c.major = 50;
    });
}

#[test]
fn members() {
    refuses("Illegal class modifiers in class T: 0x410", |c| c.access = Access::FINAL | Access::ABSTRACT);
    refuses("Bad superclass name in class file T", |c| c.superclass = "[I");
    refuses("Illegal field modifiers in class T: 0x50", |c| c.field(Access::FINAL | Access::VOLATILE, "f", "I"));
    refuses("Illegal field name \"a/b\" in class T", |c| c.field(Access::PUBLIC, "a/b", "I"));
    refuses("Duplicate field name \"f\" with signature \"I\" in class file T", |c| {
        c.field(Access::PUBLIC, "f", "I");
        c.field(Access::PRIVATE, "f", "I");
    });
    refuses("Method <init> in class T has illegal modifiers: 0x8", |c| {
        c.method(Access::STATIC, "<init>", "()V", "return")
    });
    refuses("Method <clinit> is not static in class file T", |c| c.method(Access::PUBLIC, "<clinit>", "()V", "return"));
    refuses("Code attribute in native or abstract methods in class file T", |c| {
        c.method(Access::NATIVE, "m", "()V", "return")
    });
    refuses("Absent Code attribute in method that is not native or abstract in class file T", |c| {
        c.method(Access::PUBLIC, "m", "()V", "");
    });
    refuses("Too many arguments in method signature in class file T", |c| {
        c.method(Access::NATIVE, "m", &format!("({})V", "I".repeat(255)), "");
    });
    refuses("Arguments can't fit into locals in class file T", |c| c.method(Access::PUBLIC, "m", "(JJ)V", "return"));
    refuses("Illegal exception table range in class file T", |c| {
        c.method(Access::PUBLIC, "m", "()V", "a: return, catch a a a any");
    });
}

#[test]
fn attributes() {
    refuses("Wrong NestHost attribute length 1 in class file T", |c| c.attribute("NestHost", &[0]));
    refuses("Nest member index 1 has bad constant type in class file T", |c| {
        c.attribute("NestMembers", &shorts(&[1, 1]))
    });
    refuses("Multiple 'SourceFile' attributes in class file T", |c| {
        (0..2).for_each(|_| c.attribute("SourceFile", &[0, 1]))
    });
}

#[test]
fn old_classes_are_forgiven() {
    let mut class = Class::new(45);
    class.access = Access::INTERFACE | Access::SUPER;
    class.method(Access::empty(), "<clinit>", "()V", "return");
    class.attribute("NestHost", &[0]);
    let bytes = class.bytes();
    let file = ClassFile::parse(&bytes, Checks::All).unwrap();
    assert!(file.access.contains(Access::ABSTRACT));
    assert_eq!(file.methods[0].access, Access::STATIC);
}

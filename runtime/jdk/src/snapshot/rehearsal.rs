//! Links one call site of each sort that javac generates, so that a program finds `java.lang.invoke` initialised, and
//! the lambda forms of the usual shapes already made.

use brolga_runtime::heap::allocation::{array_from, new_primitive_array};
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::method_area::Root;
use brolga_runtime::{Class, Handle, Loader, Thread, Throws, Value, execution, linking};

use brolga_classfile::Kind;

/// A loadable constant. In a descriptor, `O` stands for `Object` and `T` for `String`.
#[derive(Clone, Copy)]
enum Constant<'a> {
    Text(&'a str),
    Class(&'a str),
    MethodType(&'a str),
    /// A kind of JVMS table 5.4.3.5-A, and the class, name and descriptor of a member.
    Handle(i32, &'a str, &'a str, &'a str),
}

const GET_FIELD: i32 = 1;
const VIRTUAL: i32 = 5;
const STATIC: i32 = 6;
const CONSTRUCTOR: i32 = 8;
const INTERFACE: i32 = 9;

/// Stands in for the program's class, and for its record: it has private fields of the usual sorts.
const CALLER: &str = "java/lang/StackTraceElement";
const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";
const OBJECTS: &str = "java/util/Objects";

/// What is captured, the interface in `java.util.function`, its method and descriptor, and the lambda's body.
const LAMBDAS: [(&str, &str, &str, &str, Constant); 8] = [
    ("", "Function", "apply", "(O)O", Constant::Handle(STATIC, OBJECTS, "requireNonNull", "(O)O")),
    ("", "Function", "apply", "(O)O", Constant::Handle(VIRTUAL, "java/lang/Object", "toString", "()T")),
    ("", "Supplier", "get", "()O", Constant::Handle(CONSTRUCTOR, "java/lang/Object", "<init>", "()V")),
    ("", "Predicate", "test", "(O)Z", Constant::Handle(STATIC, OBJECTS, "isNull", "(O)Z")),
    ("O", "Predicate", "test", "(O)Z", Constant::Handle(STATIC, OBJECTS, "equals", "(OO)Z")),
    ("OO", "BooleanSupplier", "getAsBoolean", "()Z", Constant::Handle(STATIC, OBJECTS, "equals", "(OO)Z")),
    ("I", "IntUnaryOperator", "applyAsInt", "(I)I", Constant::Handle(STATIC, OBJECTS, "checkIndex", "(II)I")),
    ("Ljava/util/Set;", "Consumer", "accept", "(O)V", Constant::Handle(INTERFACE, "java/util/Set", "add", "(O)Z")),
];

/// The operands of each concatenation.
const CONCATENATIONS: [&str; 7] = ["T", "I", "J", "TT", "TI", "II", "TTT"];

pub fn perform(thread: &Thread) -> Throws<()> {
    let caller = linking::boot_class(thread, CALLER)?;
    let link = |bootstrap, name, descriptor: &str, arguments: &[Constant]| {
        thread.scope(|| link(thread, caller, bootstrap, name, descriptor, arguments))
    };
    let common = "Ljava/lang/invoke/MethodHandles$Lookup;T";
    let (method_type, handle) = ("Ljava/lang/invoke/MethodType;", "Ljava/lang/invoke/MethodHandle;");

    let descriptor = format!("({common}{method_type}{method_type}{handle}{method_type})Ljava/lang/invoke/CallSite;");
    let bootstrap = Constant::Handle(STATIC, "java/lang/invoke/LambdaMetafactory", "metafactory", &descriptor);
    for (captured, interface, name, erased, body) in LAMBDAS {
        let erased = Constant::MethodType(erased);
        link(bootstrap, name, &format!("({captured})Ljava/util/function/{interface};"), &[erased, body, erased])?;
    }

    let descriptor = format!("({common}{method_type}T[O)Ljava/lang/invoke/CallSite;");
    let name = "makeConcatWithConstants";
    let bootstrap = Constant::Handle(STATIC, "java/lang/invoke/StringConcatFactory", name, &descriptor);
    for operands in CONCATENATIONS {
        link(bootstrap, name, &format!("({operands})T"), &[Constant::Text(&" \u{1}".repeat(operands.len()))])?;
    }

    let descriptor = format!("({common}Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;T[{handle})O");
    let bootstrap = Constant::Handle(STATIC, "java/lang/runtime/ObjectMethods", "bootstrap", &descriptor);
    let [text, number] =
        [("methodName", "T"), ("lineNumber", "I")].map(|(name, kind)| Constant::Handle(GET_FIELD, CALLER, name, kind));
    for (name, rest) in [("toString", ")T"), ("hashCode", ")I"), ("equals", "O)Z")] {
        let arguments = [Constant::Class(CALLER), Constant::Text("a;b"), text, number];
        link(bootstrap, name, &format!("(L{CALLER};{rest}"), &arguments)?;
    }
    Ok(())
}

fn link(
    thread: &Thread,
    caller: &'static Class,
    bootstrap: Constant,
    name: &str,
    descriptor: &str,
    arguments: &[Constant],
) -> Throws<()> {
    let load = |constant| load(thread, caller, constant);
    let appendix = thread.handle(new_primitive_array(thread, Kind::Reference, 1)?);
    let arguments = [
        thread.handle(caller.mirror()),
        load(bootstrap)?,
        load(Constant::Text(name))?,
        load(Constant::MethodType(descriptor))?,
        array_from(thread, known().object, arguments, |&argument| load(argument))?,
        appendix,
    ];
    let signature = spell(
        "(Ljava/lang/Class;Ljava/lang/invoke/MethodHandle;TLjava/lang/invoke/MethodType;O[O)Ljava/lang/invoke/MemberName;",
    );
    execution::call_static(thread, NATIVES, "linkCallSiteImpl", &signature, &arguments.map(Value::from))?;
    // The library's caches hold their forms only while a call site does.
    Root::new(Loader::boot(), appendix);
    Ok(())
}

fn load(thread: &Thread, caller: &'static Class, constant: Constant) -> Throws<Handle> {
    let mirror = |class: &Class| thread.handle(class.mirror());
    match constant {
        Constant::Text(text) => string::new(thread, text),
        Constant::Class(name) => linking::boot_class(thread, name).map(mirror),
        Constant::MethodType(descriptor) => linking::method_type(thread, caller, spell(descriptor).as_str().into()),
        Constant::Handle(kind, owner, name, descriptor) => {
            let (owner, descriptor) = (linking::boot_class(thread, owner)?, spell(descriptor));
            let handle = linking::member_handle(thread, caller, kind, owner, name.into(), descriptor.as_str().into())?;
            Ok(handle.reference().expect("a method handle"))
        }
    }
}

/// Writes out the abbreviations in a descriptor.
fn spell(descriptor: &str) -> String {
    let mut is_in_name = false;
    let expand = |letter: char| {
        is_in_name = letter != ';' && (is_in_name || letter == 'L');
        match letter {
            'O' if !is_in_name => "Ljava/lang/Object;".to_owned(),
            'T' if !is_in_name => "Ljava/lang/String;".to_owned(),
            _ => letter.to_string(),
        }
    };
    descriptor.chars().map(expand).collect()
}

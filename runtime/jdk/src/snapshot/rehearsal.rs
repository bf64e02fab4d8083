//! Links call sites of the sorts that javac generates, so that a program finds `java.lang.invoke` initialised, and the
//! lambda forms of its [`Shape`]s already made.

use brolga_classfile::Kind;
use brolga_classfile::reference_kind::{
    INVOKE_INTERFACE as INTERFACE, INVOKE_STATIC as STATIC, INVOKE_VIRTUAL as VIRTUAL,
    NEW_INVOKE_SPECIAL as CONSTRUCTOR,
};
use brolga_runtime::execution::{self, array_from};
use brolga_runtime::heap::allocation::new_primitive_array;
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::method_area::Root;
use brolga_runtime::{Handle, Loader, Thread, Throws, Value, linking};

use super::shapes::Shape;

/// A loadable constant. In a descriptor, `O` stands for `Object` and `T` for `String`.
#[derive(Clone, Copy)]
enum Constant<'a> {
    Text(&'a str),
    Class(&'a str),
    MethodType(&'a str),
    /// A kind of JVMS table 5.4.3.5-A, and the class, name and descriptor of a member.
    Handle(u8, &'a str, &'a str, &'a str),
    /// Has the type of a getter of the caller's, for a field of this type.
    Getter(char),
}

/// Stands in for the program's class, and for its record.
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

/// The operands of the commonest concatenations.
const CONCATENATIONS: [&str; 4] = ["T", "I", "TT", "TI"];

/// How every bootstrap method's descriptor starts.
const LOOKUP_AND_NAME: &str = "(Ljava/lang/invoke/MethodHandles$Lookup;T";
const TYPE: &str = "Ljava/lang/invoke/MethodType;";
const HANDLE: &str = "Ljava/lang/invoke/MethodHandle;";

/// Links a call site of each sort.
pub fn perform_basics(thread: &mut Thread) -> Throws<()> {
    let descriptor = format!("{LOOKUP_AND_NAME}{TYPE}{TYPE}{HANDLE}{TYPE})Ljava/lang/invoke/CallSite;");
    let bootstrap = Constant::Handle(STATIC, "java/lang/invoke/LambdaMetafactory", "metafactory", &descriptor);
    for (captured, interface, name, erased, body) in LAMBDAS {
        let (erased, site) = (Constant::MethodType(erased), format!("({captured})Ljava/util/function/{interface};"));
        link(thread, bootstrap, name, &site, &[erased, body, erased])?;
    }
    for operands in CONCATENATIONS {
        perform(thread, &Shape::Concatenation { operands: operands.into(), recipe: " \u{1}".repeat(operands.len()) })?;
    }
    for name in ["toString", "hashCode", "equals"] {
        perform(thread, &Shape::RecordMethod { name: name.into(), components: "TI".into() })?;
    }
    Ok(())
}

pub fn perform(thread: &mut Thread, shape: &Shape) -> Throws<()> {
    if !shape.mark_rehearsed() {
        return Ok(());
    }
    let make_form = |thread: &mut Thread, class, name, descriptor: &str, parameters, result, last: Value| {
        let method_type = load(thread, Constant::MethodType(&format!("({parameters}){result}")))?;
        let descriptor = format!("({TYPE}{descriptor})Ljava/lang/invoke/LambdaForm;");
        let form = execution::call_static(thread, class, name, &descriptor, &[method_type.into(), last])?;
        keep([Some(method_type), form.reference()]);
        Ok(())
    };
    thread.scope(|thread| match shape {
        Shape::Concatenation { operands, recipe } => {
            let descriptor = format!("{LOOKUP_AND_NAME}{TYPE}T[O)Ljava/lang/invoke/CallSite;");
            let name = "makeConcatWithConstants";
            let bootstrap = Constant::Handle(STATIC, "java/lang/invoke/StringConcatFactory", name, &descriptor);
            link(thread, bootstrap, name, &format!("({operands})T"), &[Constant::Text(recipe)])
        }
        Shape::RecordMethod { name, components } => {
            let descriptor = format!("{LOOKUP_AND_NAME}Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;T[{HANDLE})O");
            let bootstrap = Constant::Handle(STATIC, "java/lang/runtime/ObjectMethods", "bootstrap", &descriptor);
            let names = vec!["a"; components.len()].join(";");
            let mut arguments = vec![Constant::Class(CALLER), Constant::Text(&names)];
            arguments.extend(components.chars().map(Constant::Getter));
            let rest = match name.as_str() {
                "toString" => ")T",
                "hashCode" => ")I",
                _ => "O)Z",
            };
            link(thread, bootstrap, name, &format!("(L{CALLER};{rest}"), &arguments)
        }
        Shape::DirectForm { number, parameters, result } => {
            let class = "java/lang/invoke/DirectMethodHandle";
            make_form(thread, class, "preparedLambdaForm", "I", parameters, result, i32::from(*number).into())
        }
        Shape::Linker { parameters, result } => {
            make_form(thread, "java/lang/invoke/Invokers", "callSiteForm", "Z", parameters, result, true.into())
        }
        Shape::Accessor { is_constructor, is_static, parameters, result } => {
            adapt_as_accessor(thread, *is_constructor, *is_static, parameters, result)
        }
    })
}

fn adapt_as_accessor(
    thread: &mut Thread,
    is_constructor: bool,
    is_static: bool,
    parameters: &[String],
    result: &str,
) -> Throws<()> {
    /// Reflection passes more arguments than this in an array.
    const MOST_SEPARATE: usize = 3;
    let call = |thread: &mut Thread, handle: Value, name, rest: &str, arguments: &[Value]| {
        let handle = handle.reference().expect("a method handle");
        execution::call_virtual(thread, handle, name, &format!("({rest}){HANDLE}"), arguments)
    };
    // The library adapts a direct handle by wrapping it in this way first.
    let target = [empty_handle(thread, &format!("({}){result}", parameters.concat()))?.into()];
    let (class, descriptor) =
        ("java/lang/invoke/BoundMethodHandle", format!("({HANDLE})Ljava/lang/invoke/BoundMethodHandle;"));
    let mut handle = execution::call_static(thread, class, "makeReinvoker", &descriptor, &target)?;
    keep([handle.reference()]);
    if is_constructor {
        let mut generic = "O".repeat(parameters.len());
        if parameters.len() > MOST_SEPARATE {
            let array = load(thread, Constant::Class("[Ljava/lang/Object;"))?.into();
            handle = call(
                thread,
                handle,
                "asSpreader",
                "Ljava/lang/Class;I",
                &[array, Value::Int(parameters.len() as i32)],
            )?;
            generic = "[O".into();
        }
        let generic = load(thread, Constant::MethodType(&format!("({generic})O")))?;
        handle = call(thread, handle, "asType", TYPE, &[generic.into()])?;
    } else {
        let (class, descriptor) = ("jdk/internal/reflect/MethodHandleAccessorFactory", format!("({HANDLE}ZZ){HANDLE}"));
        let arguments = [handle, is_static.into(), false.into()];
        handle = execution::call_static(thread, class, "makeSpecializedTarget", &descriptor, &arguments)?;
    }
    keep([handle.reference()]);
    Ok(())
}

fn empty_handle(thread: &mut Thread, descriptor: &str) -> Throws<Handle> {
    let (method_type, descriptor) = (load(thread, Constant::MethodType(descriptor))?, format!("({TYPE}){HANDLE}"));
    let handle =
        execution::call_static(thread, "java/lang/invoke/MethodHandles", "empty", &descriptor, &[method_type.into()])?;
    Ok(handle.reference().expect("a method handle"))
}

/// The library's caches hold a form only while something else holds its type.
fn keep(objects: impl IntoIterator<Item = Option<Handle>>) {
    for object in objects {
        Root::new(Loader::boot(), object);
    }
}

fn link(thread: &mut Thread, bootstrap: Constant, name: &str, descriptor: &str, arguments: &[Constant]) -> Throws<()> {
    let appendix = new_primitive_array(thread, Kind::Reference, 1)?.handle();
    let arguments = [
        load(thread, Constant::Class(CALLER))?,
        load(thread, bootstrap)?,
        load(thread, Constant::Text(name))?,
        load(thread, Constant::MethodType(descriptor))?,
        array_from(thread, known().object, arguments, |thread, &argument| load(thread, argument))?,
        appendix,
    ];
    let signature = spell(
        "(Ljava/lang/Class;Ljava/lang/invoke/MethodHandle;TLjava/lang/invoke/MethodType;O[O)Ljava/lang/invoke/MemberName;",
    );
    execution::call_static(thread, NATIVES, "linkCallSiteImpl", &signature, &arguments.map(Value::from))?;
    keep([Some(appendix)]);
    Ok(())
}

fn load(thread: &mut Thread, constant: Constant) -> Throws<Handle> {
    let caller = linking::boot_class(thread, CALLER)?;
    match constant {
        Constant::Text(text) => string::new(thread, text),
        Constant::Class(name) => linking::boot_class(thread, name).map(|class| thread.handle(class.mirror(thread))),
        Constant::MethodType(descriptor) => linking::method_type(thread, caller, spell(descriptor).as_str().into()),
        Constant::Getter(field) => empty_handle(thread, &format!("(L{CALLER};){field}")),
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
    let mut spelled = String::new();
    for letter in descriptor.chars() {
        is_in_name = letter != ';' && (is_in_name || letter == 'L');
        match letter {
            'O' if !is_in_name => spelled += "Ljava/lang/Object;",
            'T' if !is_in_name => spelled += "Ljava/lang/String;",
            _ => spelled.push(letter),
        }
    }
    spelled
}

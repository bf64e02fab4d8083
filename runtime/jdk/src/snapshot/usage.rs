//! Which of the boot loader's classes a run loaded, which of their methods it called, and which of their symbolic
//! references it resolved.
//!
//! The builder does all that ahead of the next run. It runs no initialiser of those classes, so they still see the
//! properties and the files that the program gives them.

use brolga_classfile::{Constant, Instruction, InvokeKind, Utf8, descriptor};
use brolga_runtime::method_area::Entry;
use brolga_runtime::vm::vm;
use brolga_runtime::{Class, Loader, Method, Thread, Throws, linking};

/// Bootstrap methods that run no code of the class that names them.
const PLAIN_BOOTSTRAPS: [&str; 2] = ["java/lang/invoke/LambdaMetafactory", "java/lang/invoke/StringConcatFactory"];

/// Whether one of the boot loader's classes is from the JDK's image.
pub fn covers(class: &Class) -> bool {
    class.digest == Default::default() && !class.is_array() && !class.is_primitive()
}

/// For each class: its name, a bit for each method, and a bit for each constant. Each of the three follows its length.
pub fn record() -> Vec<u8> {
    let mut record = Vec::new();
    for class in Loader::boot().classes().filter(|class| covers(class)) {
        let is_resolved = |index| class.pool.resolved(index).is_some_and(|entry| !matches!(entry, Entry::Failed(_)));
        let mut constants = bits((0..class.pool.symbolic.len() as u16).map(is_resolved));
        for index in class.pool.linked_call_sites(class.methods) {
            constants[usize::from(index / 8)] |= 1 << (index % 8);
        }
        for part in [class.name.0, &bits(class.methods.iter().map(Method::has_run)), &constants] {
            record.extend((part.len() as u16).to_ne_bytes());
            record.extend(part);
        }
    }
    record
}

fn bits(values: impl ExactSizeIterator<Item = bool>) -> Vec<u8> {
    let mut bits = vec![0; values.len().div_ceil(8)];
    values.enumerate().for_each(|(index, value)| bits[index / 8] |= u8::from(value) << (index % 8));
    bits
}

fn is_set(bits: &[u8], index: usize) -> bool {
    bits[index / 8] >> (index % 8) & 1 != 0
}

/// Gets ready all that [`record`] has noted.
pub fn prepare(thread: &Thread, mut record: &[u8]) -> Throws<()> {
    let parts = std::iter::from_fn(|| {
        let length = u16::from_ne_bytes(record.split_off(..2)?.try_into().ok()?);
        record.split_off(..usize::from(length))
    });
    let parts: Vec<&[u8]> = parts.collect();
    let mut methods = Vec::new();
    // The oldest first, so that what is used together lies together.
    for &[name, called, constants] in parts.as_chunks().0.iter().rev() {
        let class = linking::load_class(thread, Loader::boot(), Utf8(name))?;
        linking::link(thread, class)?;
        if class.declared_method("<clinit>".into(), "()V".into()).is_none() && supertypes_are_initialized(class) {
            linking::initialize(thread, class)?;
        }
        methods.extend(class.methods.iter().filter(|method| is_set(called, method.index())).map(|it| (it, constants)));
    }
    for &(method, constants) in &methods {
        for (pc, instruction) in method.code().iter().flat_map(|code| code.instructions()) {
            thread.scope(|| resolve(thread, method, pc, instruction, |index| is_set(constants, index.into())))?;
        }
    }
    let generated = Loader::all().flat_map(Loader::classes).filter(|class| class.is_hidden);
    let generated: Vec<_> =
        generated.flat_map(|class| class.methods).filter(|method| method.code().is_some()).collect();
    methods.iter().map(|used| used.0).chain(generated).try_for_each(|method| vm().interpreter.prepare(thread, method))
}

fn supertypes_are_initialized(class: &Class) -> bool {
    class.superclass.iter().chain(class.all_interfaces).all(|supertype| supertype.is_initialized())
}

/// Resolves what an instruction refers to, if that `was_used`.
fn resolve(
    thread: &Thread,
    method: &'static Method,
    pc: u16,
    instruction: Instruction,
    was_used: impl Fn(u16) -> bool,
) -> Throws<()> {
    use Instruction::*;
    let class = method.class();
    match instruction {
        GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index) if was_used(index) => {
            linking::resolve_field(thread, class, index).map(drop)
        }
        New(index) | NewReferenceArray(index) | NewMultiArray(index, _) | CheckCast(index) | InstanceOf(index)
            if was_used(index) =>
        {
            linking::resolve_class(thread, class, index).map(drop)
        }
        Ldc(index) if was_used(index) && !matches!(class.pool.symbolic.get(index), Constant::Dynamic { .. }) => {
            linking::resolve_constant(thread, class, index).map(drop)
        }
        Invoke(kind, index) if was_used(index) && (kind != InvokeKind::Dynamic || is_plain(class, index)) => {
            linking::resolve_call(thread, method, pc, kind, index).map(drop)
        }
        _ => Ok(()),
    }
}

/// Whether linking a call site initialises nothing outside `java.lang.invoke`. A lambda's class would initialise its
/// interfaces.
fn is_plain(class: &Class, index: u16) -> bool {
    let pool = class.pool.symbolic;
    let Constant::InvokeDynamic { bootstrap, descriptor, .. } = pool.get(index) else { return false };
    let Constant::MethodHandle { member, .. } = pool.get(class.attributes.bootstrap_method(pool, bootstrap).0) else {
        return false;
    };
    let result = || Loader::boot().dictionary.get(descriptor::class_name(descriptor::result(descriptor)));
    PLAIN_BOOTSTRAPS.iter().any(|&name| pool.class_name(pool.member(member).class) == name)
        && result().is_some_and(|result| result.is_initialized() && supertypes_are_initialized(result))
}

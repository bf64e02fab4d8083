//! Keeps the classes that `LambdaMetafactory` generates, for an application's later runs.
//!
//! Once it has checked a lambda's types, the library asks the VM for an archived class. If there is none, it generates
//! one and defines it on the same thread. The bytes depend only on what it passes in that question, so the key is made
//! of those names, and of the class files of all the types among them.
//!
//! The library never hands the generated class back, so the VM pairs the two events itself:
//!
//! 1. `find` misses, and pushes the caller, the interface and the key onto a stack of the thread's.
//! 2. The library defines a hidden class. If it is for the caller on top of that stack, [`note_defined`] pops the
//!    entry. If its name and interface are those of the awaited lambda too, its bytes go into the archive under the
//!    key.
//! 3. At exit, [`save`] writes the archive, if enough classes are new.

use std::cell::RefCell;
use std::sync::LazyLock;

use brolga_cache::{Key, Ledger};
use brolga_runtime::execution::method_handle::member_method;
use brolga_runtime::heap::string;
use brolga_runtime::linking::{self, Definition, Hidden};
use brolga_runtime::vm::vm;
use brolga_runtime::{Class, Handle, Object, Reference, Thread, Throws, snapshot};

use super::{Natives, natives};
use crate::fields::field;
use crate::library::library;
use crate::mirrors::protection_domain;
use crate::release::protection_domain_field;

const METHOD_TYPE: &str = "java/lang/invoke/MethodType";

/// Generating fewer classes than this takes less time than saving them.
const LEAST_NEW_CLASSES: usize = 2;

pub const NATIVES: &[Natives] = natives! {
    "java/lang/invoke/LambdaProxyClassArchive" {
        "findFromArchive" => find,
    }
};

static ARCHIVE: LazyLock<Option<Ledger>> = LazyLock::new(|| {
    let settings = &library().settings;
    // Such a property may ask to see the classes, and a patch may change how they are made.
    let concerns_lambdas = |(name, _): &(String, String)| name.to_ascii_lowercase().contains(".lambda");
    let is_usual = settings.patches.is_empty() && !settings.properties.iter().any(concerns_lambdas);
    let store = vm().cache.as_ref().filter(|_| is_usual && !snapshot::is_building())?;
    Some(Ledger::open(store, store.for_application("lambdas")))
});

thread_local! {
    /// The classes that this thread is generating: for whom, of which interface, and their keys. It is gone if
    /// C code calls Java from a destructor as the thread ends.
    static AWAITED: RefCell<Vec<(&'static Class, &'static Class, Key)>> = const { RefCell::new(Vec::new()) };
}

fn find(
    thread: &mut Thread,
    caller: &'static Class,
    name: Handle,
    factory: Handle,
    erased: Handle,
    body: Handle,
    instantiated: Handle,
) -> Option<&'static Class> {
    let (archive, interface) = (ARCHIVE.as_ref()?, types_in(factory.object(thread))[0]);
    let method_types = [factory, erased, instantiated].map(|it| it.object(thread));
    let key = key(caller, name.object(thread), method_types, body.object(thread))?;
    // An initialiser could see who calls it, and its failure would be reported in another way.
    let may_initialize =
        |class: &Class| !class.is_initialized() && class.declared_method("<clinit>".into(), "()V".into()).is_some();
    if may_initialize(interface) || interface.all_interfaces.iter().any(|class| may_initialize(class)) {
        return None;
    }
    let Some(bytes) = archive.get(key) else {
        let _ = AWAITED.try_with(|awaited| awaited.borrow_mut().push((caller, interface, key)));
        return None;
    };
    let Ok(class) = define(thread, caller, bytes) else {
        // The library then generates the class, and meets the failure itself.
        thread.clear_exception();
        return None;
    };
    Some(class)
}

/// The result of a `MethodType`, then its parameters.
fn types_in(method_type: Object) -> Vec<&'static Class> {
    let [result, parameters] = [field!(METHOD_TYPE, "rtype"), field!(METHOD_TYPE, "ptypes")]
        .map(|field| method_type.get_reference(field).expect("a method type is complete"));
    let parameters = (0..parameters.length()).filter_map(|index| parameters.element(index));
    [result].into_iter().chain(parameters).map(Reference::mirrored).collect()
}

/// `None` if it could give away a value of this run: if a generated class is involved, or a name that the program has
/// made up for a method that the interface lacks.
fn key(caller: &'static Class, name: Object, method_types: [Object; 3], member: Object) -> Option<Key> {
    let (body, types) = (member_method(member), method_types.map(types_in));
    let kind: i32 = member.get(field!("java/lang/invoke/MemberName", "flags"));
    let classes = [caller, body.class()].into_iter().chain(types.iter().flatten().copied());
    let describe = |class: &'static Class| {
        let element = class.element_type();
        let supertypes = element.superclasses().chain(element.all_interfaces.iter().copied());
        let supertypes = supertypes.map(|it| (!it.is_generated).then_some((it.name, it.digest)));
        Some((class.name, supertypes.collect::<Option<Vec<_>>>()?))
    };
    let (name, interface) = (string::to_utf8(name), types[0][0]);
    let mut methods = [interface].into_iter().chain(interface.all_interfaces.iter().copied()).flat_map(|it| it.methods);
    if !methods.any(|method| method.name.0 == name) {
        return None;
    }
    let classes = classes.map(describe).collect::<Option<Vec<_>>>()?;
    let lengths = types.each_ref().map(Vec::len);
    Some(Key::default().with((name, kind, body.name, body.descriptor, lengths, classes)))
}

fn define(thread: &mut Thread, caller: &'static Class, bytes: &[u8]) -> Throws<&'static Class> {
    let nest_host = linking::access::nest_host(thread, caller)?;
    let domain = thread.handle_of(protection_domain(thread, caller));
    let definition = Definition {
        source: "archive",
        hidden: Some(Hidden { nest_host: Some(nest_host), is_strong: true }),
        prepare_mirror: &|mirror| mirror.set_reference(protection_domain_field(), domain),
        ..Definition::new(caller.loader, bytes)
    };
    let class = linking::define_class(thread, &definition)?;
    linking::initialize(thread, class)?;
    Ok(class)
}

/// The library has defined a hidden class for `caller`, without class data.
pub fn note_defined(caller: &'static Class, class: &'static Class) {
    let awaited =
        AWAITED.try_with(|awaited| awaited.borrow_mut().pop_if(|&mut (other, ..)| other == caller)).ok().flatten();
    let is_lambda = class.name.strip_prefix(caller.name.0).is_some_and(|rest| rest.starts_with(b"$$Lambda"));
    if let Some((_, interface, key)) = awaited
        && is_lambda
        && class.interfaces == [interface]
        && let Some(archive) = &*ARCHIVE
    {
        archive.insert(key, class.pool.symbolic.bytes, 1);
    }
}

pub fn save() {
    if let (Some(Some(archive)), Some(store)) = (LazyLock::get(&ARCHIVE), &vm().cache) {
        archive.save(store, LEAST_NEW_CLASSES);
    }
}

//! Which of the boot loader's classes and packages a program is told have been loaded.
//!
//! What the method area holds depends on the cache. A snapshot has classes that only other programs have used, and a cold
//! run loads classes to generate lambdas that a warm run finds ready. So the answers rest on what the run itself has done:
//!
//! - A class is *evident* if booting loads it, if it is not from the JDK's image, or if the run has asked for it or for
//!   a subtype by name.
//! - A package is in use if one of its classes is evident, or if the run has called into one of them or of their
//!   subtypes. Calls into the packages that generate classes do not count.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use brolga_classfile::Utf8;
use brolga_runtime::method_area::Link;
use brolga_runtime::{Class, Loader, Method, Thread, saved};
use hashbrown::HashSet;
use parking_lot::Mutex;

use crate::library::library;
use crate::modules;

/// How the names start of the classes that link call sites and generate classes.
const GENERATORS: [&str; 9] = [
    "java/lang/classfile/",
    "java/lang/constant/",
    "java/lang/invoke/",
    "java/lang/runtime/",
    "jdk/internal/classfile/",
    "jdk/internal/constant/",
    "jdk/internal/org/objectweb/",
    "sun/invoke/",
    "java/util/function/",
];

/// The same for those that the library's own threads load, at a time of their choosing, while a cold run boots.
const BACKGROUND: [&str; 7] = [
    "java/lang/ref/",
    "jdk/internal/ref/",
    "java/lang/VirtualThread",
    "java/lang/BaseVirtualThread",
    "java/util/concurrent/locks/",
    "java/util/concurrent/ForkJoin",
    "java/util/concurrent/TimeUnit",
];

/// And for those that a reference queue calls to pin a continuation, which it first does after some collection.
const PINNING: [&str; 2] = ["jdk/internal/vm/Continuation", "jdk/internal/vm/StackChunk"];

saved! {
    /// The last class that booting has loaded.
    static BOOTED: Link<Class> = Link::null();
}

/// The boot loader's classes that this run has asked for by name.
static NAMED: LazyLock<Mutex<HashSet<&'static Class>>> = LazyLock::new(Mutex::default);

/// The part of booting that a snapshot holds has ended.
pub fn note_booted() {
    BOOTED.set(Loader::boot().classes().next());
    NAMED.lock().clear();
}

pub fn note_named(class: &'static Class) {
    let class = class.element_type();
    if class.loader.is_boot() {
        NAMED.lock().insert(class);
    }
}

fn is_plain(class: &Class) -> bool {
    !class.is_array() && !class.is_primitive() && !class.is_hidden
}

fn is_among(class: &Class, starts: &[&str]) -> bool {
    starts.iter().any(|start| class.name.starts_with(start.as_bytes()))
}

fn is_generator(class: &Class) -> bool {
    is_among(class, &GENERATORS)
}

fn with_supertypes(class: &'static Class) -> impl Iterator<Item = &'static Class> {
    class.superclasses().chain(class.all_interfaces.iter().copied())
}

fn evident_classes(named: impl Iterator<Item = &'static Class>) -> HashSet<&'static Class> {
    let booted = Loader::boot().classes().skip_while(|&class| Some(class) != BOOTED.get());
    let booted = booted.filter(|class| !is_among(class, &BACKGROUND) && !is_among(class, &PINNING));
    let foreign = Loader::boot().classes().filter(|class| class.has_digest() && !is_generator(class));
    booted.chain(foreign).chain(named).filter(|class| is_plain(class)).flat_map(with_supertypes).collect()
}

/// A snapshot's counters start at zero. It may have run a class's initialiser, so what that can call does not count.
fn was_called(class: &'static Class) -> bool {
    let has_initializer = class.declared_method("<clinit>".into(), "()V".into()).is_some();
    let may_initialize = |method: &Method| method.is_constructor() || (has_initializer && method.is_static());
    class.methods.iter().any(|method| method.was_called() && !may_initialize(method))
}

/// For `ClassLoadingMXBean`: the evident classes, those outside `java.base` that were called, and those of the other
/// loaders. Which of `java.base`'s were called depends on how much the generators had to do.
pub fn class_count() -> usize {
    let others = Loader::all().flat_map(Loader::classes).filter(|class| !class.loader.is_boot() && !class.is_array());
    // The library's own requests by name depend on the cache, but not what the other loaders have been asked for.
    let initiated = Loader::all().skip(1).flat_map(|loader| loader.dictionary.entries()).map(|(_, class)| class);
    let is_in_base = |class| modules::named_module_of(class).is_some_and(|module| module.name == "java.base");
    let called = Loader::boot().classes().filter(|&class| !is_in_base(class) && was_called(class));
    evident_classes(initiated.filter(|class| class.loader.is_boot()).chain(called)).len() + others.count()
}

/// The packages in use, with their locations. One whose classes were all generated, such as a proxy's, has none.
pub fn in_use() -> BTreeMap<&'static [u8], String> {
    let called = Loader::boot().classes().filter(|&class| is_plain(class) && !is_generator(class) && was_called(class));
    let called = called.flat_map(with_supertypes).filter(|class| !is_generator(class) && !is_among(class, &PINNING));
    let mut packages = BTreeMap::new();
    let named = NAMED.lock().clone();
    for class in evident_classes(named.into_iter()).into_iter().chain(called) {
        let package = class.package().0;
        if !package.is_empty() && !packages.contains_key(package) {
            packages.extend(location_of(class).map(|location| (package, location)));
        }
    }
    packages
}

/// `BootLoader.getSystemPackageLocation`, which the library calls once for each `Package` that it makes.
pub fn location(thread: &Thread, package: Utf8) -> Option<String> {
    let mut members = Loader::boot().classes().filter(|&class| is_plain(class) && class.package() == package);
    let location = members.find_map(location_of)?;
    // Below this native and `getDefinedPackage`, it has a class of the package in hand, or a name from `in_use`, unless
    // it was called for `getPackage(String)`.
    let is_query = thread.java_frames().nth(2).is_some_and(|frame| frame.method.name == "getPackage");
    (!is_query || in_use().contains_key(package.0)).then_some(location)
}

fn location_of(class: &'static Class) -> Option<String> {
    match modules::named_module_of(class) {
        Some(module) => module.location.map(|location| location.to_string()),
        None => library().appended.class_file(&class.name.to_string()).map(|(_, entry)| entry.to_owned()),
    }
}

//! The VM's side of the module system: which module each package of a loader is in.
//!
//! Who reads whom, and what is exported to whom, is kept once, by the library's `Module` objects. The VM notes only
//! the packages that are exported to everyone, which settles nearly every access, and asks the library about the rest.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use brolga_classfile::Utf8;
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::method_area::{self, Link, Root, Table};
use brolga_runtime::{Class, Handle, Loader, Nullable, Object, Reference, Thread, Throws, Value, errors, execution};
use parking_lot::Mutex;

use crate::fields::field;

const MODULE: &str = "java/lang/Module";
const JAVA_BASE: Utf8 = Utf8(b"java.base");

/// A named module. It lives in its loader's arena.
pub struct Module {
    object: &'static Root,
    pub name: Utf8<'static>,
    pub version: Option<Utf8<'static>>,
    pub location: Option<Utf8<'static>>,
}

struct Package {
    module: &'static Module,
    is_exported_to_all: AtomicBool,
}

/// A loader's named modules, and their packages by internal name.
#[derive(Default)]
struct Modules {
    by_name: Table<&'static Module>,
    packages: Table<&'static Package>,
}

brolga_runtime::saved! { static BASE: Link<Module> = Link::null(); }
brolga_runtime::saved! { static BOOT_UNNAMED: Link<Root> = Link::null(); }

fn modules_of(loader: &Loader) -> Option<&'static Modules> {
    let address = loader.library_data.load(Ordering::Acquire);
    // SAFETY: only `define` sets the address, in the loader's own arena.
    (address != 0).then(|| unsafe { method_area::at(address) })
}

fn package_in(loader: &Loader, package: Utf8) -> Option<&'static Package> {
    modules_of(loader)?.packages.get(package)
}

/// The named module that a class is in.
pub fn named_module_of(class: &'static Class) -> Option<&'static Module> {
    match class.element_type() {
        element if element.is_primitive() => BASE.get(),
        element => package_in(element.loader, element.package()).map(|package| package.module),
    }
}

/// The `java.lang.Module` of a new class. The first classes have none until `java.base` is defined.
pub fn module_of<'t>(thread: &'t Thread, class: &'static Class) -> Option<Object<'t>> {
    let element = class.element_type();
    if element.is_primitive() {
        BASE.get()?.object.get(thread)
    } else {
        module_of_package(thread, element.loader, element.package())
    }
}

/// The `java.lang.Module` that a loader's classes in a package belong to.
pub fn module_of_package<'t>(thread: &'t Thread, loader: &Loader, package: Utf8) -> Option<Object<'t>> {
    match (package_in(loader, package), loader.object(thread)) {
        (Some(package), _) => package.module.object.get(thread),
        (None, Some(loader)) => loader.get_reference(field!("java/lang/ClassLoader", "unnamedModule")),
        (None, None) => BASE.get().and(BOOT_UNNAMED.get())?.get(thread),
    }
}

/// The name of the module in which the boot loader looks for a class. Until that is defined, it is `java.base`.
pub fn boot_module_of(class: Utf8) -> Option<Utf8<'static>> {
    match BASE.get() {
        Some(_) => package_in(Loader::boot(), class.package()).map(|package| package.module.name),
        None => Some(JAVA_BASE),
    }
}

pub fn set_boot_unnamed(module: Object) {
    BOOT_UNNAMED.set(Some(Root::new(Loader::boot(), module)));
}

fn loader_of(module: Object) -> &'static Loader {
    Loader::of(module.get_reference(field!(MODULE, "loader")))
}

/// `Module.defineModule0`. `packages` is an array of strings.
pub fn define(
    thread: &mut Thread,
    object: Handle,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Handle,
) -> Throws<()> {
    static DEFINING: Mutex<()> = Mutex::new(());
    let loader = loader_of(object.object(thread));
    let store = |text: Object| loader.arena.store_text(Utf8(&string::to_utf8(text)));
    let Some(name) = object.object(thread).get_reference(field!(MODULE, "name")).map(store) else {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Module name cannot be null"));
    };
    let packages = (0..packages.length()).filter_map(|index| packages.object(thread).element(index));
    let packages: Vec<_> = packages.map(|package| loader.arena.store_text(Utf8(&internal_name(package)))).collect();

    let guard = DEFINING.lock();
    if let Some(conflict) = conflict(loader, name, &packages) {
        drop(guard);
        return Err(thread.throw("java/lang/IllegalStateException", conflict));
    }
    let modules = modules_of(loader).unwrap_or_else(|| loader.arena.store(Modules::default()));
    loader.library_data.store(method_area::address_of(modules), Ordering::Release);
    let root = Root::new(loader, object);
    let [version, location] = [version, location].map(|text| text.nullable(thread).map(store));
    let module = Module { object: root, name, version, location };
    let module = &*loader.arena.store(module);
    let _ = modules.by_name.insert(&loader.arena, name, module);
    for package in packages {
        let entry = loader.arena.store(Package { module, is_exported_to_all: false.into() });
        let _ = modules.packages.insert(&loader.arena, package, entry);
    }
    if loader.is_boot() && name == JAVA_BASE {
        BASE.set(Some(module));
        let classes = Loader::all().flat_map(Loader::classes);
        // Every class so far is from `java.base`, and its mirror was made before there was a module to give it.
        for class in classes {
            class.mirror(thread).set_reference(known().class_module, object);
        }
    }
    Ok(())
}

fn conflict(loader: &'static Loader, name: Utf8, packages: &[Utf8]) -> Option<String> {
    if modules_of(loader).is_some_and(|modules| modules.by_name.get(name).is_some()) {
        return Some(format!("Module {name} is already defined"));
    }
    // The boot loader defines its modules before it can load a class outside them.
    let unnamed: HashSet<_> = match loader.is_boot() {
        true => HashSet::new(),
        false => loader.classes().filter(|class| named_module_of(class).is_none()).map(Class::package).collect(),
    };
    packages.iter().find_map(|&package| {
        let place = match package_in(loader, package) {
            Some(other) => format!("another module, {},", other.module.name),
            None if unnamed.contains(&package) => "the unnamed module".to_owned(),
            None => return None,
        };
        Some(format!(
            "Package {} for module {name} is already in {place} defined to the class loader",
            package.dotted()
        ))
    })
}

/// The internal form of a binary name.
pub fn internal_name(name: impl Reference) -> Vec<u8> {
    string::to_utf8(name).into_iter().map(|byte| if byte == b'.' { b'/' } else { byte }).collect()
}

pub fn export_to_all(module: Object, package: Object) {
    if let Some(package) = package_in(loader_of(module), Utf8(&internal_name(package))) {
        package.is_exported_to_all.store(true, Ordering::Relaxed);
    }
}

/// Why the class `from`, in the module `reader`, may not use the public class `to`, if it may not (JVMS §5.4.4).
pub fn denial(thread: &mut Thread, from: &dyn Display, reader: Handle, to: &'static Class) -> Throws<Option<String>> {
    let Some(owner) = to.module(thread) else { return Ok(None) };
    let reads_everything = reader.object(thread).get_reference(field!(MODULE, "name")).is_none();
    let is_open_to_all =
        package_in(to.loader, to.package()).is_none_or(|p| p.is_exported_to_all.load(Ordering::Relaxed));
    if reader.object(thread) == owner || (reads_everything && is_open_to_all) {
        return Ok(None);
    }
    thread.scope(|thread| {
        let owner = thread.handle(to.module(thread).expect("it has just been found"));
        let ask = |thread: &mut Thread, module, name, descriptor, arguments: &[Value]| {
            execution::call_virtual(thread, module, name, descriptor, arguments)
                .map(|answer| matches!(answer, Value::Int(1)))
        };
        let package = to.package().dotted();
        let is_exported = |thread: &mut Thread| {
            let arguments = [string::new(thread, &package)?.into(), reader.into()];
            ask(thread, owner, "isExported", "(Ljava/lang/String;Ljava/lang/Module;)Z", &arguments)
        };
        let describe =
            |thread: &Thread, module: Handle| match module.object(thread).get_reference(field!(MODULE, "name")) {
                Some(name) => format!("module {}", string::text(name)),
                None => format!("unnamed module @{:#010x}", thread.identity_hash(module)),
            };
        let cause = if !reads_everything && !ask(thread, reader, "canRead", "(Ljava/lang/Module;)Z", &[owner.into()])? {
            format!("{} does not read {}", describe(thread, reader), describe(thread, owner))
        } else if !is_open_to_all && !is_exported(thread)? {
            format!("{} does not export {package} to {}", describe(thread, owner), describe(thread, reader))
        } else {
            return Ok(None);
        };
        let (reader, owner) = (describe(thread, reader), describe(thread, owner));
        Ok(Some(format!("class {from} (in {reader}) cannot access class {to} (in {owner}) because {cause}")))
    })
}

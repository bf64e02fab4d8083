//! Finding a class by name, through its loader (JVMS §5.3.1 to §5.3.3).

use brolga_classfile::{Kind, Utf8, descriptor};

use super::{Definition, array_of, constraints, define_class};
use crate::engine::vm::vm;
use crate::engine::{errors, execution};
use crate::heap::string;
use crate::layout::known::known;
use crate::thread::monitor;
use crate::{Class, Loader, Reference, Thread, Throws};

/// Loads a class or an array class by its internal name. `None` if the boot loader does not have it, or if another
/// loader answers with null or with a class of another name. A loader's `ClassNotFoundException` is passed on.
pub fn find_class(thread: &mut Thread, loader: &'static Loader, name: Utf8) -> Throws<Option<&'static Class>> {
    if let Some(class) = loader.dictionary.get(name) {
        return Ok(Some(class));
    }
    let dimensions = name.dimensions();
    if dimensions > 0 {
        let element = match &name.0[dimensions..] {
            _ if dimensions > 255 => None,
            [b'L', element @ .., b';'] if element.first() != Some(&b'[') => find_class(thread, loader, Utf8(element))?,
            [letter] if b"ZBCSIJFD".contains(letter) => Some(known().primitive(Kind::of(Utf8(&[*letter])))),
            _ => None,
        };
        return element
            .map(|element| (0..dimensions).try_fold(element, |class, _| array_of(thread, class)))
            .transpose();
    }
    thread.check_native_stack()?;
    thread.scope(|thread| if loader.is_boot() { find_in_image(thread, name) } else { initiate(thread, loader, name) })
}

fn find_in_image(thread: &mut Thread, name: Utf8) -> Throws<Option<&'static Class>> {
    let Some((bytes, source)) = vm().library.boot_class(name) else { return Ok(None) };
    let definition = Definition { name: Some(name), source: &source, ..Definition::new(Loader::boot(), &bytes) };
    define_class(thread, &definition).map(Some)
}

/// Finds a class for a user-defined loader, and records that loader as an initiating one.
fn initiate(thread: &mut Thread, loader: &'static Loader, name: Utf8) -> Throws<Option<&'static Class>> {
    // A generated accessor must see the classes that its target sees. Calling `loadClass` would ask the target's
    // loader again for classes that it has defined, which the VM never does.
    let found = match loader.is_for_reflection() {
        true => find_class(thread, loader.parent(), name)?,
        false => ask_loader(thread, loader, name)?,
    };
    let Some(class) = found else { return Ok(None) };
    let earlier = constraints::record(loader, class).map_err(|failure| thread.throw_failure(failure))?;
    if earlier.is_some() {
        return Ok(earlier);
    }
    loader.depend_on(class);
    Ok(Some(class))
}

fn ask_loader(thread: &mut Thread, loader: &'static Loader, name: Utf8) -> Throws<Option<&'static Class>> {
    let object = thread.handle(loader.object(thread).expect("a user-defined loader"));
    let dotted: Vec<u16> = name.utf16().map(|unit| if unit == u16::from(b'/') { b'.'.into() } else { unit }).collect();
    let dotted = string::from_units(thread, &dotted)?;
    let ask = |thread: &mut Thread| {
        execution::call_virtual(thread, object, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", &[dotted.into()])
    };
    let mirror = if loader.is_parallel_capable() { ask(thread) } else { monitor::synchronized(thread, object, ask) }?;
    Ok(mirror.reference().map(Reference::mirrored).filter(|class| class.name == name))
}

/// Like [`find_class`], but a missing class is a `NoClassDefFoundError`.
pub fn load_class(thread: &mut Thread, loader: &'static Loader, name: Utf8) -> Throws<&'static Class> {
    let missing =
        |thread: &mut Thread, cause| thread.throw_new(errors::NO_CLASS_DEF_FOUND, Some(&name.to_string()), cause);
    match find_class(thread, loader, name) {
        Ok(class) => class.ok_or_else(|| missing(thread, None)),
        Err(thrown) => thread.scope(|thread| {
            let cause = thread.catch(thrown, errors::CLASS_NOT_FOUND)?;
            Err(missing(thread, Some(cause)))
        }),
    }
}

pub fn boot_class(thread: &mut Thread, name: &str) -> Throws<&'static Class> {
    load_class(thread, Loader::boot(), name.into())
}

/// The class that a field descriptor, or `V`, names.
pub fn class_of_descriptor(
    thread: &mut Thread,
    loader: &'static Loader,
    field_descriptor: Utf8,
) -> Throws<&'static Class> {
    match Kind::of(field_descriptor) {
        Kind::Reference => load_class(thread, loader, descriptor::class_name(field_descriptor)),
        primitive => Ok(known().primitive(primitive)),
    }
}

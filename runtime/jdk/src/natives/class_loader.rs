//! Finding and defining classes, and the modules and packages that they are in.

use std::path::Path;

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::execution::{array_from, instantiate};
use brolga_runtime::heap::allocation::primitive_array_of;
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, Definition, Hidden};
use brolga_runtime::{Class, Handle, Loader, Object, Reference, Thread, Throws, errors};

use super::system::string_array;
use super::{Natives, natives};
use crate::fields::field;
use crate::jni::new_direct_buffer;
use crate::library::library;
use crate::modules::{self, internal_name};
use crate::packages;
use crate::release::protection_domain_field;

/// The flags of `Lookup.defineHiddenClass`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const PRIVILEGED: i32 = 8;

pub const NATIVES: &[Natives] = natives! {
    "java/lang/Class" {
        "forName0" => for_name,
    }
    "java/lang/ClassLoader" {
        "registerNatives" => || (),
        "defineClass0" => define_for_lookup,
        "defineClass1" => define_from_array,
        "defineClass2" => define_from_buffer,
        "findBootstrapClass" => |thread: &mut Thread, name: Option<Handle>| {
            name.and_then(class_name).map_or(Ok(None), |name| find_by_name(thread, Loader::boot(), Utf8(&name)))
        },
        "findLoadedClass0" => |this: &'static Loader, name: Option<Object>| this.dictionary.get(Utf8(&internal_name(name?))),
        "retrieveDirectives" => assertion_directives,
    }
    "jdk/internal/misc/Unsafe" {
        "defineClass0" => |thread: &mut Thread, _: Handle, name: Option<Handle>, array: Handle, offset: i32, length: i32,
                           loader: &'static Loader, domain: Option<Handle>| {
            define_from_array(thread, loader, name, array, offset, length, domain, None)
        },
    }
    "jdk/internal/jimage/NativeImageBuffer" {
        "getNativeMap" => mapped_image,
    }
    "jdk/internal/loader/BootLoader" {
        "setBootLoaderUnnamedModule0" => modules::set_boot_unnamed,
        "getSystemPackageNames" => system_package_names,
        "getSystemPackageLocation" => |thread: &Thread, name: Object| packages::location(thread, Utf8(&string::to_utf8(name))),
    }
    "java/lang/Module" {
        "defineModule0" => |thread: &mut Thread, module: Handle, _: bool, version: Option<Handle>,
                            location: Option<Handle>, packages: Handle| {
            modules::define(thread, module, version, location, packages)
        },
        "addExportsToAll0" => modules::export_to_all,
        // The VM asks the `Module` objects for these when it needs them.
        "addReads0" | "addExports0" | "addExportsToAllUnnamed0" => || (),
    }
};

/// The internal form of a binary name, unless it is not one.
fn class_name(name: Handle) -> Option<Vec<u8>> {
    let name = string::to_utf8(name);
    let element = match &name[Utf8(&name).dimensions()..] {
        [b'L', element @ .., b';'] if name[0] == b'[' => element,
        element => element,
    };
    let is_identifier = |part: &[u8]| !part.is_empty() && !part.iter().any(|byte| b"/;[".contains(byte));
    let is_valid = element.split(|&byte| byte == b'.').all(is_identifier);
    is_valid.then(|| name.into_iter().map(|byte| if byte == b'.' { b'/' } else { byte }).collect())
}

fn find_by_name(thread: &mut Thread, loader: &'static Loader, name: Utf8) -> Throws<Option<&'static Class>> {
    let found = linking::find_class(thread, loader, name)?;
    if let Some(class) = found {
        packages::note_named(class);
    }
    Ok(found)
}

fn for_name(thread: &mut Thread, name: Handle, initialize: bool, loader: &'static Loader) -> Throws<&'static Class> {
    let Some(name) = class_name(name) else {
        return Err(thread.throw(errors::CLASS_NOT_FOUND, Utf8(&internal_name(name))));
    };
    let name = Utf8(&name);
    let class = find_by_name(thread, loader, name)?.ok_or_else(|| thread.throw(errors::CLASS_NOT_FOUND, name))?;
    if initialize {
        linking::initialize(thread, class)?;
    }
    Ok(class)
}

/// Copies a class file out of an array.
fn class_file(thread: &mut Thread, array: Handle, offset: i32, length: i32) -> Throws<Vec<u8>> {
    let range =
        errors::check_region(offset, length, array.length()).map_err(|failure| thread.throw_failure(failure))?;
    // SAFETY: the slice is dropped at once.
    Ok(unsafe { array.elements() }[range].to_vec())
}

fn define(
    thread: &mut Thread,
    loader: &'static Loader,
    name: Option<Handle>,
    bytes: &[u8],
    domain: Option<Handle>,
    source: Option<String>,
) -> Throws<&'static Class> {
    let name = name.map(internal_name);
    let definition = Definition {
        name: name.as_deref().map(Utf8),
        source: &source.unwrap_or_default(),
        prepare_mirror: &|mirror| mirror.set_reference(protection_domain_field(), domain),
        ..Definition::new(loader, bytes)
    };
    linking::define_class(thread, &definition)
}

#[expect(clippy::too_many_arguments, reason = "the parameters of the Java method")]
fn define_from_array(
    thread: &mut Thread,
    loader: &'static Loader,
    name: Option<Handle>,
    array: Handle,
    offset: i32,
    length: i32,
    domain: Option<Handle>,
    source: Option<String>,
) -> Throws<&'static Class> {
    let bytes = class_file(thread, array, offset, length)?;
    define(thread, loader, name, &bytes, domain, source)
}

#[expect(clippy::too_many_arguments, reason = "the parameters of the Java method")]
fn define_from_buffer(
    thread: &mut Thread,
    loader: &'static Loader,
    name: Option<Handle>,
    buffer: Handle,
    offset: i32,
    length: i32,
    domain: Option<Handle>,
    source: Option<String>,
) -> Throws<&'static Class> {
    let start = buffer.get::<i64>(field!("java/nio/Buffer", "address")) + i64::from(offset);
    // SAFETY: `ClassLoader` passes the position and the remaining bytes of a direct buffer.
    let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, length as usize) }.to_vec();
    // It is a copy, since Java code runs between checking the bytes and storing them.
    define(thread, loader, name, &bytes, domain, source)
}

#[expect(clippy::too_many_arguments, reason = "the parameters of the Java method")]
fn define_for_lookup(
    thread: &mut Thread,
    _: Option<Handle>,
    lookup: &'static Class,
    name: Option<Handle>,
    array: Handle,
    offset: i32,
    length: i32,
    domain: Option<Handle>,
    initialize: bool,
    flags: i32,
    class_data: Option<Handle>,
) -> Throws<&'static Class> {
    let (name, bytes) = (name.map(internal_name), class_file(thread, array, offset, length)?);
    let nest_host = if flags & NESTMATE != 0 { Some(linking::access::nest_host(thread, lookup)?) } else { None };
    let definition = Definition {
        name: name.as_deref().map(Utf8),
        source: if flags & HIDDEN != 0 { &lookup.to_string() } else { "" },
        hidden: (flags & HIDDEN != 0).then_some(Hidden { nest_host, is_strong: flags & STRONG != 0 }),
        is_privileged: flags & PRIVILEGED != 0,
        prepare_mirror: &|mirror| {
            mirror.set_reference(protection_domain_field(), domain);
            mirror.set_reference(field!("java/lang/Class", "classData"), class_data);
        },
        ..Definition::new(lookup.loader, &bytes)
    };
    let class = linking::define_class(thread, &definition)?;
    if flags & HIDDEN != 0 && class_data.is_none() {
        super::lambda_archive::note_defined(lookup, class);
    }
    if initialize {
        linking::initialize(thread, class)?;
    } else {
        linking::link(thread, class)?;
    }
    Ok(class)
}

fn assertion_directives(thread: &mut Thread) -> Throws<Handle> {
    const CLASS: &str = "java/lang/AssertionStatusDirectives";
    let assertions = &library().settings.assertions;
    let class = linking::boot_class(thread, CLASS)?;
    let directives = instantiate(thread, class)?.handle();
    let sorts = [
        (&assertions.classes, field!(CLASS, "classes"), field!(CLASS, "classEnabled")),
        (&assertions.packages, field!(CLASS, "packages"), field!(CLASS, "packageEnabled")),
    ];
    for (rules, names, enabled) in sorts {
        directives.set_reference(names, string_array(thread, rules.iter().map(|rule| &rule.0))?);
        let flags: Vec<u8> = rules.iter().map(|rule| rule.1.into()).collect();
        directives.set_reference(enabled, primitive_array_of(thread, Kind::Boolean, &flags)?);
    }
    directives.set(field!(CLASS, "deflt"), u8::from(assertions.user));
    Ok(directives)
}

fn system_package_names(thread: &mut Thread) -> Throws<Handle> {
    let names = packages::in_use().into_keys();
    array_from(thread, known().string, names, |thread, package| string::from_utf8(thread, Utf8(package)))
}

/// The VM's own mapping of the run-time image at `path`, if it has one.
fn mapped_image(thread: &mut Thread, path: Handle) -> Throws<Option<Handle>> {
    let is_own = || Path::new(&string::text(path)) == library().jdk.libraries().join("modules");
    let Some(image) = library().image.whole().filter(|_| is_own()) else { return Ok(None) };
    new_direct_buffer(thread, image.as_ptr() as i64, image.len() as i64).map(Some)
}

//! Finds members in a class hierarchy (JVMS §5.4.3.2 to §5.4.3.4, and §5.4.6). Nothing here reaches a safepoint.

use std::iter::once;

use brolga_classfile::{Access, Utf8};
use hashbrown::HashSet;

use crate::engine::errors::{self, Failure};
use crate::layout::method_area::{MethodFlags, dispatch};
use crate::{Class, Field, Method};

pub fn field(class: &'static Class, name: Utf8, descriptor: Utf8) -> Option<&'static Field> {
    first_field(class, name, descriptor, |_| true)
}

/// The first field that is wanted, in the order of field resolution.
pub fn first_field(
    class: &'static Class,
    name: Utf8,
    descriptor: Utf8,
    is_wanted: impl Fn(&Field) -> bool,
) -> Option<&'static Field> {
    // An interface lists its superinterfaces depth first, so there is no need to follow every path to them.
    let with_interfaces = |class: &'static Class| {
        let interfaces = class.interfaces.iter().flat_map(|direct| once(direct).chain(direct.all_interfaces));
        once(class).chain(interfaces.copied())
    };
    let supertypes = class.superclasses().flat_map(with_interfaces);
    supertypes.filter_map(|supertype| supertype.declared_field(name, descriptor)).find(|field| is_wanted(field))
}

pub fn required_field(class: &'static Class, name: Utf8, descriptor: Utf8) -> Result<&'static Field, Failure> {
    field(class, name, descriptor).ok_or_else(|| {
        let sort = brolga_classfile::descriptor::java_name(descriptor);
        let message = match crate::engine::vm::vm().library.version() {
            ..21 => name.to_string(),
            _ => format!("Class {class} does not have member field '{sort} {name}'"),
        };
        Failure::new(errors::NO_SUCH_FIELD, message)
    })
}

/// Checks that a method is static exactly if its call is.
pub fn check_static(method: &Method, is_static: bool) -> Result<(), Failure> {
    if method.is_static() == is_static {
        return Ok(());
    }
    let expectation = if is_static { "Expected static" } else { "Expecting non-static" };
    Err(Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, format_args!("{expectation} method '{}'", method.signature())))
}

/// Method lookup in a class or an interface. A signature-polymorphic method matches any descriptor.
pub fn method(class: &'static Class, name: Utf8, descriptor: Utf8) -> Result<&'static Method, Failure> {
    let is_polymorphic = |method: &&Method| method.flags.contains(MethodFlags::SIGNATURE_POLYMORPHIC);
    let declared = |class: &Class| {
        let candidates = if class.has_polymorphic_methods() { class.methods } else { &[] };
        let polymorphic = || candidates.iter().filter(is_polymorphic).find(|method| method.name == name);
        class.declared_method(name, descriptor).or_else(polymorphic)
    };
    // An interface sees only the public instance methods of `Object`, and constructors are not inherited.
    let is_inherited = |method: &&Method| {
        method.class() == class
            || !method.is_constructor()
                && (!class.is_interface() || method.access.contains(Access::PUBLIC) && !method.is_static())
    };
    let in_classes = class.superclasses().find_map(declared).filter(is_inherited);
    let in_interfaces = || {
        let candidates = maximally_specific(class, name, descriptor);
        candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
    };
    in_classes.or_else(in_interfaces).ok_or_else(|| {
        Failure::new(
            errors::NO_SUCH_METHOD,
            format_args!("'{}'", Method::spell(format_args!("{class}.{name}"), descriptor)),
        )
    })
}

fn maximally_specific(class: &'static Class, name: Utf8, descriptor: Utf8) -> Vec<&'static Method> {
    let declared = class.all_interfaces.iter().filter_map(|interface| interface.declared_method(name, descriptor));
    let mut all: Vec<_> = declared.filter(|method| !method.is_static() && !method.is_private()).collect();
    if all.len() > 1 {
        let mut hidden = HashSet::<&Class>::new();
        for method in &all {
            // Whatever hides an interface hides its superinterfaces too.
            if !hidden.contains(method.class()) {
                hidden.extend(method.class().all_interfaces);
            }
        }
        all.retain(|method| !hidden.contains(method.class()));
    }
    all
}

/// The one default method that a class inherits for `resolved`.
fn default_method(class: &'static Class, resolved: &'static Method) -> Result<&'static Method, Failure> {
    let mut defaults = maximally_specific(class, resolved.name, resolved.descriptor);
    defaults.retain(|method| !method.is_abstract());
    match defaults[..] {
        [method] => Ok(method),
        [] => Err(missing_implementation(class, resolved)),
        _ => {
            let names: Vec<_> =
                defaults.iter().map(|method| format!("{}.{}", method.class().name, method.name)).collect();
            Err(Failure::new(
                errors::INCOMPATIBLE_CLASS_CHANGE,
                format_args!("Conflicting default methods: {}", names.join(" ")),
            ))
        }
    }
}

pub fn missing_implementation(class: &Class, resolved: &Method) -> Failure {
    let sort = if resolved.class().is_interface() { "interface" } else { "abstract class" };
    let modifier = if resolved.is_abstract() { "abstract " } else { "" };
    let message = format_args!(
        "Receiver class {class} does not define or inherit an implementation of the resolved method '{modifier}{}' of {sort} {}.",
        Method::spell(resolved.name, resolved.descriptor),
        resolved.class()
    );
    Failure::new(errors::ABSTRACT_METHOD, message)
}

pub fn not_implemented(class: &Class, interface: &Class) -> Failure {
    let message = format_args!("Class {class} does not implement the requested interface {interface}");
    Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, message)
}

/// The method that a virtual or interface call of `resolved` runs on an instance of `class` (JVMS §5.4.6). If
/// `resolved` is not an interface's, `class` must be a subclass of its class. Reaches no safepoint.
///
/// An abstract method of a class is returned as it is: calling it throws.
#[inline]
pub fn select(class: &'static Class, resolved: &'static Method) -> Result<&'static Method, Failure> {
    if let Some(index) = resolved.vtable_index {
        return Ok(class.vtable()[index as usize].get().expect("a vtable is full"));
    }
    dispatch::cached_selection(class, resolved).map_or_else(|| select_and_record(class, resolved), Ok)
}

#[cold]
fn select_and_record(class: &'static Class, resolved: &'static Method) -> Result<&'static Method, Failure> {
    if resolved.selector == 0 {
        return Ok(resolved);
    }
    let selected = select_interface_method(class, resolved)?;
    dispatch::record_selection(class, resolved, selected);
    Ok(selected)
}

pub fn select_interface_method(class: &'static Class, resolved: &'static Method) -> Result<&'static Method, Failure> {
    if !class.inherits_from(resolved.class()) {
        return Err(not_implemented(class, resolved.class()));
    }
    let mut declared =
        class.superclasses().filter_map(|ancestor| ancestor.declared_method(resolved.name, resolved.descriptor));
    match declared.find(|method| !method.is_static() && !method.is_private()) {
        None => default_method(class, resolved),
        Some(method) if method.is_abstract() => Err(missing_implementation(class, resolved)),
        Some(method) if method.access.contains(Access::PUBLIC) => Ok(method),
        Some(method) => Err(Failure::new(errors::ILLEGAL_ACCESS, format_args!("'{}'", method.signature()))),
    }
}

/// The method that `invokespecial` runs, when `current` names `resolved` through `referenced`.
pub fn select_special(
    current: &'static Class,
    referenced: &'static Class,
    resolved: &'static Method,
) -> Result<&'static Method, Failure> {
    let is_super_call = !resolved.is_constructor()
        && !referenced.is_interface()
        && referenced != current
        && current.is_subtype_of(referenced);
    let start = current.superclass.filter(|_| is_super_call).unwrap_or(referenced);
    let selected = if start == referenced { resolved } else { method(start, resolved.name, resolved.descriptor)? };
    match selected.class().is_interface() && selected.class() != start {
        true => default_method(start, selected),
        false if selected.is_static() => Ok(resolved),
        false => Ok(selected),
    }
}

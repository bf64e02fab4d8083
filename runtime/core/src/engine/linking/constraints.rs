//! Loading constraints (JVMS §5.3.4): where the code of two loaders meets, both must mean the same class by each name
//! in the descriptor. The verifier compares names, so type safety rests on this.
//!
//! Imposing a constraint loads nothing, and nothing here reaches a safepoint.
//!
//! For each name, the loaders that must agree form disjoint sets, as in union-find. A set remembers its class once any of its
//! loaders has one. Two things can violate a constraint, and both are checked under one lock:
//!
//! - Resolving a member, or overriding a method, across two loaders unites their sets for each name in the descriptor. That
//!   fails if the two already have different classes.
//! - Entering a class in a loader's dictionary gives it to that loader's set. That fails if the set has another.

use std::collections::BTreeMap;

use brolga_classfile::{Access, Utf8, descriptor};
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::lookup;
use crate::engine::errors::{self, Failure, places};
use crate::{Class, Field, Loader, Method};

/// Loaders that must agree on a name, and the class that they must agree on, once one of them has loaded it.
#[derive(Default)]
struct Agreement {
    loaders: Vec<&'static Loader>,
    class: Option<&'static Class>,
}

/// The agreements on one name. A loader is party to at most one, so they are disjoint sets, which are united by size.
#[derive(Default)]
struct Partition {
    /// One that has been merged into another is empty.
    agreements: Vec<Agreement>,
    indices: HashMap<&'static Loader, usize>,
}

impl Partition {
    fn agreement_of(&mut self, loader: &Loader) -> Option<&mut Agreement> {
        Some(&mut self.agreements[*self.indices.get(loader)?])
    }

    fn unite(&mut self, loaders: [&'static Loader; 2], class: Option<&'static Class>) {
        let size = |loader| self.indices.get(loader).map_or(0, |&index| self.agreements[index].loaders.len());
        let [larger, smaller] = if size(loaders[0]) >= size(loaders[1]) { loaders } else { [loaders[1], loaders[0]] };
        let index = *self.indices.entry(larger).or_insert_with(|| {
            self.agreements.push(Agreement { loaders: vec![larger], class });
            self.agreements.len() - 1
        });
        let joining = match self.indices.get(smaller) {
            Some(&other) if other == index => Vec::new(),
            Some(&other) => std::mem::take(&mut self.agreements[other]).loaders,
            None => vec![smaller],
        };
        self.indices.extend(joining.iter().map(|&loader| (loader, index)));
        self.agreements[index].loaders.extend(joining);
        self.agreements[index].class = class;
    }
}

/// By name.
type Agreements = BTreeMap<Vec<u8>, Partition>;

/// The lock also makes checking a class and entering it in a dictionary one step.
static AGREEMENTS: Mutex<Agreements> = Mutex::new(BTreeMap::new());

/// The classes in a field or method descriptor on which two loaders could disagree. Only the JDK defines `java/`.
fn contestable_names(member: Utf8) -> impl Iterator<Item = Utf8> {
    let is_method = member.starts_with(b"(");
    let last = if is_method { descriptor::result(member) } else { member };
    let types = is_method.then(|| descriptor::parameters(member)).into_iter().flatten().chain([last]);
    let elements = types.map(|field| &field.0[field.dimensions()..]);
    elements
        .filter(|name| name.len() > 1 && !name.starts_with(b"Ljava/"))
        .map(|name| descriptor::class_name(Utf8(name)))
}

/// Makes two loaders agree on a name, unless they already disagree.
fn impose(name: Utf8, loaders: [&'static Loader; 2]) -> bool {
    let mut all = AGREEMENTS.lock();
    let mut classes = loaders.map(|loader| loader.dictionary.get(name));
    if let [Some(one), Some(other)] = classes {
        return one == other;
    }
    let partition = all.entry(name.to_vec()).or_default();
    for (class, loader) in classes.iter_mut().zip(&loaders) {
        *class = class.or_else(|| partition.agreement_of(loader)?.class);
    }
    if matches!(classes, [Some(one), Some(other)] if one != other) {
        return false;
    }
    partition.unite(loaders, classes[0].or(classes[1]));
    true
}

/// Constrains the loaders of two classes on a descriptor. Returns a name on which they disagree, if there is one.
fn disagreement<'a>(member: Utf8<'a>, one: &Class, other: &Class) -> Option<Utf8<'a>> {
    if one.loader == other.loader {
        return None;
    }
    let mut names = contestable_names(member);
    loop {
        let name = names.next()?;
        if !impose(name, [one.loader, other.loader]) {
            return Some(name);
        }
    }
}

fn violation(message: impl std::fmt::Display) -> Failure {
    Failure::new(errors::LINKAGE, format_args!("loader constraint violation: {message}"))
}

fn agreement_of<'a>(all: &'a mut Agreements, loader: &'static Loader, name: Utf8) -> Option<&'a mut Agreement> {
    all.get_mut(name.0)?.agreement_of(loader)
}

/// What a message calls a class with these flags.
pub(super) fn sort(access: Access) -> &'static str {
    match () {
        _ if access.contains(Access::INTERFACE) => "interface",
        _ if access.contains(Access::ABSTRACT) => "abstract class",
        _ => "class",
    }
}

/// Says which module and loader a class is in, and names that loader's parent unless it is one of the JDK's own.
pub(super) fn lineage(class: &'static Class) -> String {
    let place = errors::place(class);
    if class.loader.is_built_in() { place } else { format!("{place}, parent loader {}", class.loader.parent()) }
}

fn other_class(loader: &Loader, access: Access, agreed: &'static Class) -> Failure {
    violation(format_args!(
        "loader {loader} wants to load {} {agreed}. A different {} with the same name was previously loaded by {}. \
         ({agreed} is in {})",
        sort(access),
        sort(agreed.access),
        agreed.loader,
        lineage(agreed)
    ))
}

/// What [`record`] would answer for a new class with this name and these flags.
pub(super) fn admit(loader: &'static Loader, name: Utf8, access: Access) -> Result<Option<&'static Class>, Failure> {
    let mut all = AGREEMENTS.lock();
    match (loader.dictionary.get(name), agreement_of(&mut all, loader, name).and_then(|agreement| agreement.class)) {
        (None, Some(agreed)) => Err(other_class(loader, access, agreed)),
        (earlier, _) => Ok(earlier),
    }
}

/// Records `loader` as an initiating loader of `class`, unless it already has a class of that name, which is returned.
pub(super) fn record(loader: &'static Loader, class: &'static Class) -> Result<Option<&'static Class>, Failure> {
    let mut all = AGREEMENTS.lock();
    if let Some(earlier) = loader.dictionary.get(class.name) {
        return Ok(Some(earlier));
    }
    if let Some(agreement) = agreement_of(&mut all, loader, class.name) {
        let agreed = *agreement.class.get_or_insert(class);
        if agreed != class {
            return Err(other_class(loader, class.access, agreed));
        }
    }
    Ok(loader.dictionary.insert(&loader.arena, class.name, class).err())
}

pub(super) fn check_field(current: &'static Class, field: &Field) -> Result<(), Failure> {
    let owner = field.class();
    let Some(name) = disagreement(field.descriptor, current, owner) else { return Ok(()) };
    let name = name.dotted();
    Err(violation(format_args!(
        "when resolving field \"{}\" of type {name}, the class loader {} of the current class, {current}, and the \
         class loader {} for the field's defining class, {owner}, have different Class objects for type {name} ({})",
        field.name,
        current.loader,
        owner.loader,
        places(current, owner)
    )))
}

pub(super) fn check_method(current: &'static Class, method: &Method) -> Result<(), Failure> {
    let owner = method.class();
    let Some(name) = disagreement(method.descriptor, current, owner) else { return Ok(()) };
    Err(violation(format_args!(
        "when resolving method '{}' the class loader {} of the current class, {}, and the class loader {} for the \
         method's defining class, {}, have different Class objects for the type {name} used in the signature ({})",
        method.signature(),
        current.loader,
        current.name,
        owner.loader,
        owner.name,
        places(current, owner)
    )))
}

/// Constrains each method that the class selects against the inherited one that it stands in for (JVMS §5.4.2).
pub(super) fn check_overriding(class: &'static Class) -> Result<(), Failure> {
    let supertypes = class.superclasses().chain(class.all_interfaces.iter().copied());
    if supertypes.filter(|supertype| supertype.superclass.is_some()).all(|supertype| supertype.loader == class.loader) {
        return Ok(());
    }
    let inherited = class.superclass.map_or(&[][..], Class::vtable);
    let overridden = inherited.iter().zip(class.vtable()).filter_map(|(old, new)| old.get().zip(new.get()));
    let declared = class.all_interfaces.iter().flat_map(|interface| interface.methods);
    let implemented = declared
        .filter(|method| {
            method.selector != 0 && !class.is_interface() && contestable_names(method.descriptor).next().is_some()
        })
        .filter_map(|method| Some((method, lookup::select_interface_method(class, method).ok()?)));
    for (inherited, selected) in overridden.chain(implemented) {
        let (old, new) = (inherited.class(), selected.class());
        if let Some(name) = disagreement(selected.descriptor, old, new) {
            return Err(violation(format_args!(
                "when selecting overriding method '{}' for class {class}, the class loader {} of the selected method's \
                 type {new} and the class loader {} for its super type {old} have different Class objects for the \
                 type {} used in the signature ({})",
                selected.signature(),
                new.loader,
                old.loader,
                name.dotted(),
                places(new, old)
            )));
        }
    }
    Ok(())
}

pub(crate) fn is_empty() -> bool {
    AGREEMENTS.lock().is_empty()
}

/// Forgets the loaders that are being unloaded. No object of their classes is left to be mistaken for another's.
pub(crate) fn forget(is_dead: impl Fn(&Loader) -> bool) {
    AGREEMENTS.lock().retain(|_, Partition { agreements, indices }| {
        agreements.retain_mut(|agreement| {
            agreement.loaders.retain(|loader| !is_dead(loader));
            agreement.class.take_if(|class| is_dead(class.owner));
            agreement.loaders.len() > 1 || (agreement.loaders.len() == 1 && agreement.class.is_some())
        });
        let parties = agreements.iter().zip(0..).flat_map(|(it, index)| it.loaders.iter().map(move |&it| (it, index)));
        *indices = parties.collect();
        !agreements.is_empty()
    });
}

//! Loads the supertypes of a class that is being defined, and checks that it may have them (JVMS §5.3.5).
//!
//! This needs only the class file. An arena gives nothing back, so a class is refused before any of it is stored.

use std::fmt;

use brolga_classfile::{Access, ClassFile, Utf8};

use super::{load_class, vtable};
use crate::engine::errors::{self, join_places, place, place_in};
use crate::engine::vm::vm;
use crate::layout::method_area::ClassList;
use crate::layout::string::module_name;
use crate::{Class, Loader, Object, Thread, Throws};

/// A class that is being defined.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub loader: &'static Loader,
    pub name: Utf8<'a>,
    pub file: &'a ClassFile<'a>,
    /// No name leads to a hidden class, so no attribute lists it, and it cannot be its own supertype.
    pub is_hidden: bool,
}

pub(super) struct Supertypes {
    pub superclass: Option<&'static Class>,
    pub interfaces: Vec<&'static Class>,
}

impl Candidate<'_> {
    pub fn load_supertypes(self, thread: &mut Thread) -> Throws<Supertypes> {
        let key = (self.loader, if self.is_hidden { Vec::new() } else { self.name.to_vec() });
        if !self.is_hidden && thread.defining.borrow().contains(&key) {
            return Err(thread.throw(errors::CLASS_CIRCULARITY, self.name));
        }
        thread.defining.borrow_mut().push(key);
        let supertypes = self.load_each(thread);
        thread.defining.borrow_mut().pop();
        supertypes
    }

    fn load_each(self, thread: &mut Thread) -> Throws<Supertypes> {
        let mut load = |&index: &u16| load_class(thread, self.loader, self.file.pool().class_name(index));
        let interfaces = self.file.interfaces.iter().map(&mut load).collect::<Throws<_>>()?;
        let superclass = if self.file.super_class == 0 { None } else { Some(load(&self.file.super_class)?) };
        Ok(Supertypes { superclass, interfaces })
    }

    pub fn check_supertypes(self, thread: &mut Thread, supertypes: &Supertypes) -> Throws<()> {
        if let Some(problem) = self.wrong_sort(supertypes).or_else(|| self.overridden_final(supertypes.superclass?)) {
            return Err(thread.throw(errors::INCOMPATIBLE_CLASS_CHANGE, problem));
        }
        // Reflection generates classes that extend its own private ones.
        if self.loader.is_boot() || self.loader.is_for_reflection() {
            return Ok(());
        }
        for &supertype in supertypes.superclass.iter().chain(&supertypes.interfaces) {
            self.check_permission(thread, supertype)?;
            self.check_access(thread, supertype)?;
        }
        Ok(())
    }

    fn module(self, thread: &Thread) -> Option<Object<'_>> {
        vm().library.module_of(thread, self.loader, self.name.package())
    }

    fn is_in_package_of(self, other: &'static Class) -> bool {
        self.loader == other.loader && self.name.package() == other.package()
    }

    fn wrong_sort(self, supertypes: &Supertypes) -> Option<String> {
        Some(match supertypes.superclass {
            Some(parent) if parent.is_interface() => format!("class {self} has interface {parent} as super class"),
            Some(parent) if parent.access.contains(Access::FINAL) => {
                format!("class {self} cannot inherit from final class {parent}")
            }
            _ => {
                let class = supertypes.interfaces.iter().find(|interface| !interface.is_interface())?;
                let place = place(class);
                format!(
                    "class {self} can not implement {class}, because it is not an interface ({class} is in {place})"
                )
            }
        })
    }

    fn overridden_final(self, superclass: &'static Class) -> Option<String> {
        if self.file.access.contains(Access::INTERFACE) {
            return None;
        }
        let inherited = superclass.vtable().iter().filter_map(|entry| entry.get());
        let finals: Vec<_> = inherited.filter(|method| method.access.contains(Access::FINAL)).collect();
        let overridings = vtable::overridings(&self.file.methods, self.loader, self.name, &finals);
        let inherited = finals[overridings.into_iter().map(|(_, index)| index).min()?];
        Some(format!("class {self} overrides final method {inherited}{}", inherited.descriptor))
    }

    fn check_permission(self, thread: &mut Thread, supertype: &'static Class) -> Throws<()> {
        if !supertype.has_list(ClassList::PermittedSubclasses) {
            return Ok(());
        }
        let is_listed = supertype.find_listed(ClassList::PermittedSubclasses, self.name).is_some();
        let is_visible = self.file.access.contains(Access::PUBLIC) || self.is_in_package_of(supertype);
        if is_listed && !self.is_hidden && is_visible && self.module(thread) == supertype.module(thread) {
            return Ok(());
        }
        let relation = match (supertype.is_interface(), self.file.access.contains(Access::INTERFACE)) {
            (false, _) => "inherit from sealed class",
            (true, false) => "implement sealed interface",
            (true, true) => "extend sealed interface",
        };
        Err(thread.throw(errors::INCOMPATIBLE_CLASS_CHANGE, format_args!("class {self} cannot {relation} {supertype}")))
    }

    fn check_access(self, thread: &mut Thread, supertype: &'static Class) -> Throws<()> {
        if self.is_in_package_of(supertype) {
            return Ok(());
        }
        let sort = if supertype.is_interface() { "superinterface" } else { "superclass" };
        let message = if supertype.access.contains(Access::PUBLIC) {
            let Some(module) = self.module(thread) else { return Ok(()) };
            let Some(why) = vm().library.module_denial(thread, &self, thread.handle(module), supertype)? else {
                return Ok(());
            };
            format!("{sort} access check failed: {why}")
        } else {
            let places = join_places(
                (self, place_in(self.module(thread).and_then(module_name), self.loader)),
                (supertype, place(supertype)),
            );
            format!("class {self} cannot access its {sort} {supertype} ({places})")
        };
        Err(thread.throw(errors::ILLEGAL_ACCESS, message))
    }
}

impl fmt::Display for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name.dotted())
    }
}

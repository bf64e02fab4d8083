//! Finds a class's methods, fields, supertypes, and the classes that its attributes list.
//!
//! A short list is searched from end to end. Generated classes have long ones, whose every element is looked up in
//! turn. Such a class gets an index, at the first search: each list in sorted order.

use std::iter::successors;

use brolga_classfile::{InnerClass, Utf8};

use super::{Class, Field, Method, address_of};

/// No class that booting loads has a longer list of members.
const MOST_UNINDEXED_MEMBERS: usize = 512;
const MOST_UNINDEXED_SUPERTYPES: usize = 32;
/// Of an attribute that lists classes.
const MOST_UNINDEXED_BYTES: usize = 2048;

pub(super) struct Index {
    /// Positions in the class's lists, by name and descriptor.
    methods: &'static [u32],
    fields: &'static [u32],
    /// Addresses.
    supertypes: &'static [u32],
    /// Constants, by the name of their class, for each sort of list.
    lists: [&'static [u16]; 3],
}

/// The classes that a class file names as its relatives.
#[derive(Clone, Copy)]
pub enum ClassList {
    NestMembers,
    PermittedSubclasses,
    /// Those of its inner classes that it declares.
    Members,
}

impl ClassList {
    const ALL: [ClassList; 3] = [ClassList::NestMembers, ClassList::PermittedSubclasses, ClassList::Members];

    fn attribute(self) -> &'static str {
        ["NestMembers", "PermittedSubclasses", "InnerClasses"][self as usize]
    }
}

type Signature<'a> = (&'a [u8], &'a [u8]);

fn method_signature(method: &Method) -> Signature<'static> {
    (method.name.0, method.descriptor.0)
}

fn field_signature(field: &Field) -> Signature<'static> {
    (field.name.0, field.descriptor.0)
}

fn sorted<T>(class: &Class, members: &[T], signature: fn(&T) -> Signature<'static>) -> &'static [u32] {
    let positions = class.owner.arena.store_all(0..members.len() as u32);
    positions.sort_unstable_by_key(|&position| signature(&members[position as usize]));
    positions
}

#[inline]
fn find<T>(
    members: &'static [T],
    positions: impl FnOnce() -> &'static [u32],
    signature: impl Fn(&T) -> Signature<'static>,
    wanted: Signature,
) -> Option<&'static T> {
    if members.len() <= MOST_UNINDEXED_MEMBERS {
        return members.iter().find(|member| signature(member) == wanted);
    }
    let positions = positions();
    let place = positions.binary_search_by(|&position| signature(&members[position as usize]).cmp(&wanted)).ok()?;
    Some(&members[positions[place] as usize])
}

impl Class {
    #[cold]
    fn index(&self) -> &'static Index {
        self.index.get().unwrap_or_else(|| {
            let arena = &self.owner.arena;
            let superclasses = successors(self.superclass, |class| class.superclass);
            let supertypes: Vec<_> = superclasses.chain(self.all_interfaces.iter().copied()).map(address_of).collect();
            let supertypes = arena.store_all(supertypes);
            supertypes.sort_unstable();
            let lists = ClassList::ALL.map(|list| {
                let constants = arena.store_all(self.list(list).unwrap_or_default());
                constants.sort_by_key(|&constant| self.pool.symbolic.class_name(constant).0);
                &*constants
            });
            let methods = sorted(self, self.methods, method_signature);
            let fields = sorted(self, self.fields, field_signature);
            self.index.set_once(arena.store(Index { methods, fields, supertypes, lists }))
        })
    }

    pub fn declared_method(&self, name: Utf8, descriptor: Utf8) -> Option<&'static Method> {
        find(self.methods, || self.index().methods, method_signature, (name.0, descriptor.0))
    }

    /// Never an injected field.
    pub fn declared_field(&self, name: Utf8, descriptor: Utf8) -> Option<&'static Field> {
        let field = find(self.fields, || self.index().fields, field_signature, (name.0, descriptor.0));
        field.filter(|field| !field.is_injected)
    }

    /// Whether `other` is one of its superclasses or superinterfaces.
    pub fn inherits_from(&self, other: &'static Class) -> bool {
        if other.is_interface() {
            if self.all_interfaces.len() <= MOST_UNINDEXED_SUPERTYPES {
                return self.all_interfaces.contains(&other);
            }
        } else if self.superclasses().nth(MOST_UNINDEXED_SUPERTYPES).is_none() {
            return self.superclasses().skip(1).any(|ancestor| ancestor == other);
        }
        self.index().supertypes.binary_search(&address_of(other)).is_ok()
    }

    /// The constants of a list, in the file's order. `None` if the file lacks the attribute, unless that is for members.
    pub fn list(&self, list: ClassList) -> Option<Vec<u16>> {
        let pool = self.pool.symbolic;
        let ClassList::Members = list else { return self.pool.attributes.class_list(pool, list.attribute()) };
        // A hidden class has another name in its own file.
        let is_member = |entry: &InnerClass| {
            entry.outer != 0 && pool.class_name(entry.outer) == pool.class_name(self.pool.this_class)
        };
        Some(self.pool.attributes.inner_classes(pool).into_iter().filter(is_member).map(|entry| entry.inner).collect())
    }

    pub fn has_list(&self, list: ClassList) -> bool {
        self.pool.attributes.find(self.pool.symbolic, list.attribute()).is_some()
    }

    /// The constant by which a list names a class.
    pub fn find_listed(&self, list: ClassList, name: Utf8) -> Option<u16> {
        let pool = self.pool.symbolic;
        if self.pool.attributes.find(pool, list.attribute())?.len() <= MOST_UNINDEXED_BYTES {
            return self.list(list)?.into_iter().find(|&constant| pool.class_name(constant) == name);
        }
        let constants = self.index().lists[list as usize];
        Some(constants[constants.binary_search_by(|&constant| pool.class_name(constant).0.cmp(name.0)).ok()?])
    }
}

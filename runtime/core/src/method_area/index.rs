//! Finds a class's methods, fields and superinterfaces.
//!
//! A short list is searched from end to end. Generated classes have long ones, whose every element is looked up in
//! turn. Such a class gets an index, at the first search: each list in sorted order.

use brolga_classfile::Utf8;

use super::{Class, Field, Method, address_of};

/// No class that booting loads has a longer list of members.
const MOST_UNINDEXED_MEMBERS: usize = 512;
const MOST_UNINDEXED_INTERFACES: usize = 64;

pub(super) struct Index {
    /// Positions in the class's lists, by name and descriptor.
    methods: &'static [u32],
    fields: &'static [u32],
    /// Addresses.
    interfaces: &'static [u32],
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
            let interfaces = arena.store_all(self.all_interfaces.iter().map(|&interface| address_of(interface)));
            interfaces.sort_unstable();
            let methods = sorted(self, self.methods, method_signature);
            let fields = sorted(self, self.fields, field_signature);
            self.index.set_once(arena.store(Index { methods, fields, interfaces }))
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

    /// Whether `interface` is one of its superinterfaces.
    pub fn implements(&self, interface: &'static Class) -> bool {
        if self.all_interfaces.len() <= MOST_UNINDEXED_INTERFACES {
            return self.all_interfaces.contains(&interface);
        }
        self.index().interfaces.binary_search(&address_of(interface)).is_ok()
    }
}

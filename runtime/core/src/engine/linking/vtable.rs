//! Builds a class's vtable: its superclass's, with the methods that override (JVMS §5.4.5) and then the new ones.

use brolga_classfile::{Access, Member, Utf8};
use hashbrown::HashMap;

use crate::layout::method_area::Link;
use crate::{Class, Loader, Method};

/// Whether a call can select the method by its receiver.
pub(super) fn is_selectable(method: &Member) -> bool {
    !method.access.intersects(Access::STATIC | Access::PRIVATE) && method.name.first() != Some(&b'<')
}

/// Whether a method of the class `name` in `loader` overrides one in its superclass's vtable.
#[inline]
fn overrides(method: &Member, loader: &Loader, name: Utf8, inherited: &Method) -> bool {
    let is_near = || inherited.class().loader == loader && inherited.class().package() == name.package();
    method.name == inherited.name
        && method.descriptor == inherited.descriptor
        && is_selectable(method)
        && (inherited.access.intersects(Access::PUBLIC | Access::PROTECTED) || is_near())
}

/// Each method of that class which overrides one of `inherited`, paired with that one, as positions and in order.
pub(super) fn overridings(
    methods: &[Member],
    loader: &Loader,
    name: Utf8,
    inherited: &[&Method],
) -> Vec<(usize, usize)> {
    /// Comparing this many pairs takes about as long as hashing the names.
    const MOST_PAIRS: usize = 1 << 14;
    let mut pairs = Vec::new();
    let mut compare = |position: usize, index: usize| {
        if overrides(&methods[position], loader, name, inherited[index]) {
            pairs.push((position, index));
        }
    };
    if methods.len() * inherited.len() <= MOST_PAIRS {
        for position in (0..methods.len()).filter(|&position| is_selectable(&methods[position])) {
            (0..inherited.len()).for_each(|index| compare(position, index));
        }
        return pairs;
    }
    let positions: HashMap<_, _> = methods.iter().map(|method| (method.name, method.descriptor)).zip(0..).collect();
    for (index, method) in inherited.iter().enumerate() {
        if let Some(&position) = positions.get(&(method.name, method.descriptor)) {
            compare(position, index);
        }
    }
    pairs.sort_unstable();
    pairs
}

pub(super) fn inherited(superclass: Option<&'static Class>) -> Vec<&'static Method> {
    superclass.map_or(&[][..], Class::vtable).iter().filter_map(Link::get).collect()
}

pub(super) struct Vtable {
    pub entries: Vec<&'static Method>,
    /// The inherited methods that have lost their entries.
    pub overridden: Vec<&'static Method>,
}

/// Gives the class its methods, which were made from `members`, and each of those its index.
pub(super) fn build(class: &mut Class, methods: &'static mut [Method], members: &[Member]) -> Vtable {
    let mut entries = inherited(class.superclass);
    // Each entry that one of the class's own methods takes, with that method's position.
    let (mut taken, mut overridden, mut length) = (Vec::new(), Vec::new(), entries.len());
    let members = if class.is_interface() { &[] } else { members };
    for (position, index) in overridings(members, class.loader, class.name, &entries) {
        methods[position].vtable_index.get_or_insert(index as u32);
        taken.push((index, position));
        overridden.push(entries[index]);
    }
    for (position, (method, member)) in methods.iter_mut().zip(members).enumerate() {
        if is_selectable(member) && method.vtable_index.is_none() {
            method.vtable_index = Some(length as u32);
            taken.push((length, position));
            length += 1;
        }
    }
    class.methods = methods;
    for (index, position) in taken {
        match entries.get_mut(index) {
            Some(entry) => *entry = &class.methods[position],
            None => entries.push(&class.methods[position]),
        }
    }
    Vtable { entries, overridden }
}

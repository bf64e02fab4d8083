//! The collector's view of what the VM holds weakly: the weak roots, and the [`interned`] strings.

use super::interned;
use crate::heap::collector::Object;
use crate::layout::weak_root;
pub(super) use crate::layout::weak_root::has_roots;

/// Updates or clears what may refer to a young object. `survivor` gives its new place, if it has one.
pub(super) fn sweep_young(survivor: impl Fn(Object) -> Option<Object>, is_young: impl Fn(Object) -> bool) {
    weak_root::sweep_young(&survivor, &is_young);
    interned::sweep_young(survivor, is_young);
}

/// Updates or clears everything, after which no object is young.
pub(super) fn sweep_all(survivor: impl Fn(Object) -> Option<Object>) {
    weak_root::sweep_all(&survivor);
    interned::sweep_all(survivor);
}

/// For the checker: every object that is weakly held.
pub(super) fn objects() -> Vec<Object> {
    [weak_root::objects(), interned::all()].concat()
}

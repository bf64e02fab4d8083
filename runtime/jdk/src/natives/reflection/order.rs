//! The order in which reflection lists a class's methods and constructors.
//!
//! No specification fixes it, but libraries take the first constructor or overload that fits, so it is HotSpot's as
//! far as that is the same in every run. HotSpot sorts all of a class's methods, constructors and initialiser included,
//! by the address of their names:
//!
//! 1. Names in the JDK's class-data archive come first, in [the archive's order](archived_names).
//! 2. Any other name is allocated when a constant pool first has it. Here those follow in the order of the class's own
//!    pool. HotSpot's differs where `malloc` reuses memory, or where another class had the name earlier.
//!
//! Overloads share a name, and the sort is not stable. So their order depends on every swap, and [`quicksort`] must be
//! just the variant that it is. For example, three constructors come out as declared if the class has nothing else,
//! and reversed if one method follows them.

use std::collections::HashMap;

use brolga_classfile::{Constant, Utf8};
use brolga_runtime::method_area::Link;
use brolga_runtime::{Class, Loader, Method, saved};

use crate::installation::archived_names::{self, ArchivedName};
use crate::library::library;

saved! { static ARCHIVED_NAMES: Link<&'static [ArchivedName]> = Link::null(); }

/// Reading them takes a millisecond or two, so a snapshot has them.
pub fn archived_names() -> &'static [ArchivedName] {
    ARCHIVED_NAMES.get().unwrap_or_else(|| {
        let (names, arena) = (archived_names::read(&library().jdk.home).unwrap_or_default(), &Loader::boot().arena);
        ARCHIVED_NAMES.set_once(arena.store(&*arena.store_all(names)))
    })
}

/// Stands for the address of a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Archived(u16),
    /// Without an archive, `<init>` and `<clinit>` are still among the first names that HotSpot makes.
    Constructor,
    Initializer,
    InPool(u16),
}

/// The methods of a class that are wanted, in order.
pub fn methods(class: &'static Class, is_wanted: impl Fn(&Method) -> bool) -> Vec<&'static Method> {
    let wanted: Vec<_> = class.methods.iter().filter(|method| is_wanted(method)).collect();
    if wanted.len() < 2 {
        return wanted;
    }
    let (pool, archived) = (class.pool.symbolic, archived_names());
    let mut pool_indices: HashMap<Utf8, u16> = class.methods.iter().map(|method| (method.name, 0)).collect();
    for index in (1..pool.len() as u16).rev() {
        if let Constant::Utf8(text) = pool.get(index)
            && let Some(first) = pool_indices.get_mut(&text)
        {
            *first = index;
        }
    }
    let rank = |name: Utf8| match (archived_names::position(archived, name.0), name.0) {
        (Some(position), _) => Rank::Archived(position),
        (None, b"<init>") => Rank::Constructor,
        (None, b"<clinit>") => Rank::Initializer,
        (None, _) => Rank::InPool(pool_indices[&name]),
    };
    let mut ranked: Vec<_> = class.methods.iter().map(|method| (rank(method.name), method)).collect();
    quicksort(&mut ranked);
    ranked.into_iter().map(|(_, method)| method).filter(|method| is_wanted(method)).collect()
}

/// Hoare's quicksort, by the first of each pair. The pivot is the median of three, which are put in order in place.
fn quicksort<T>(items: &mut [(Rank, T)]) {
    let mut unsorted = vec![items];
    while let Some(part) = unsorted.pop() {
        if part.len() < 2 {
            continue;
        }
        let (middle, last) = (part.len() / 2, part.len() - 1);
        for (lower, upper) in [(0, middle), (0, last), (middle, last)] {
            if part[lower].0 > part[upper].0 {
                part.swap(lower, upper);
            }
        }
        if part.len() > 3 {
            let boundary = partition(part, part[middle].0);
            unsorted.extend(<[_; 2]>::from(part.split_at_mut(boundary)));
        }
    }
}

/// Returns an index before which nothing is above the pivot, and from which nothing is below it.
fn partition<T>(items: &mut [(Rank, T)], pivot: Rank) -> usize {
    let (mut left, mut right) = (0, items.len() - 1);
    loop {
        while items[left].0 < pivot {
            left += 1;
        }
        while items[right].0 > pivot {
            right -= 1;
        }
        if left >= right {
            return right + 1;
        }
        items.swap(left, right);
        (left, right) = (left + 1, right - 1);
    }
}

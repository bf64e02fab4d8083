//! `-XX:+VerifyHeap`: traces the heap before and after each collection, and ends the process if it is damaged.
//!
//! It shares no tracing with the collectors. It finds references from the classes' field declarations, and not from
//! the offsets that the collectors use.

use std::ops::Range;

use brolga_classfile::{Access, Kind};
use hashbrown::{HashMap, HashSet};

use super::spaces::Spaces;
use super::{cards, weak};
use crate::heap::collector::{COLLECTING, Object};
use crate::layout::method_area::{self, Shape};
use crate::layout::object::{ALIGNMENT, ELEMENTS_OFFSET};
use crate::platform::console::fatal;
use crate::platform::memory::{CLASS_DATA, heap_start, widen};
use crate::thread::pinning;
use crate::thread::safepoint::World;
use crate::{Class, Loader, Reference};

pub fn verify(world: &World, spaces: &Spaces, when: &str) {
    let mut checker = Checker {
        when,
        moving: [spaces.old.used(), spaces.survivors.clone(), spaces.eden_used()],
        large: spaces.large.blocks().map(|(object, block)| (object, block.is_young())).collect(),
        islands: spaces.islands.all().iter().map(|island| (island.array, island.is_young)).collect(),
        words: vec![Word::Unseen as u8; (spaces.young.end - heap_start()) / ALIGNMENT],
        unscanned: Vec::new(),
    };
    world.update_roots(&mut |object| {
        checker.reach(object, &|| "a thread".into());
        object
    });
    // No collector updates a pin, so one whose array has moved is found here.
    pinning::pinned(world).into_iter().for_each(|array| checker.reach(array, &|| "a pin".into()));
    check_large_space(spaces, when);
    let mut recent = HashSet::new();
    method_area::visit_recent_roots(|root| recent.insert(method_area::address_of(root)));
    for root in Loader::all().flat_map(Loader::roots) {
        let Some(object) = root.get(COLLECTING) else { continue };
        checker.reach(object, &|| "the method area".into());
        if checker.is_young(object) && !recent.contains(&method_area::address_of(root)) {
            checker.fail(object, "the method area", "is young, and the root is not recent");
        }
    }
    weak::objects().into_iter().for_each(|object| checker.reach(object, &|| "a weak table".into()));

    let mut layouts: HashMap<&Class, Vec<usize>> = HashMap::new();
    while let Some(object) = checker.unscanned.pop() {
        let class = object.class();
        let offsets = layouts
            .entry(class)
            .or_insert_with(|| class.superclasses().flat_map(|class| references(class, false)).collect());
        offsets.iter().for_each(|&offset| checker.follow(object, offset));
        match class.shape {
            Shape::Mirror => references(object.mirrored(), true).for_each(|offset| checker.follow(object, offset)),
            Shape::Array(Kind::Reference) => {
                (0..object.length()).for_each(|i| checker.follow(object, ELEMENTS_OFFSET + 4 * i))
            }
            _ => {}
        }
    }
}

/// The blocks do not overlap, lie in the used part of their space, and add up to its size.
fn check_large_space(spaces: &Spaces, when: &str) {
    let mut blocks: Vec<_> = spaces.large.blocks().map(|(object, block)| (object, block.extent())).collect();
    blocks.sort_by_key(|(object, _)| object.address());
    let (mut end, mut bytes) = (spaces.large.used().start, 0);
    for (object, block) in blocks {
        if block.start < end || object.address() + object.size() > block.end {
            fatal(format_args!("{when} a collection, the large object at {:#x} overlaps another", object.address()));
        }
        (end, bytes) = (block.end, bytes + block.len());
    }
    if end > spaces.large.used().end || bytes != spaces.large.bytes {
        fatal(format_args!("{when} a collection, the large objects do not add up to their space"));
    }
}

/// Overwrites what a collection has left behind, so that a stale address fails at once.
///
/// # Safety
/// The range is free.
pub unsafe fn poison(range: Range<usize>) {
    // SAFETY: the caller's contract.
    unsafe { (range.start as *mut u8).write_bytes(0xbd, range.len()) }
}

fn references(class: &Class, statics: bool) -> impl Iterator<Item = usize> + use<> {
    let fields = class.fields.iter().filter(move |field| field.access.contains(Access::STATIC) == statics);
    fields.filter(|field| field.kind == Kind::Reference).map(|field| field.offset as usize)
}

enum Word {
    Unseen,
    Header,
    Interior,
}

struct Checker<'a> {
    when: &'a str,
    /// The used parts of the old space, the survivor space and eden.
    moving: [Range<usize>; 3],
    /// Whether each large object is young, and each island.
    large: HashMap<Object, bool>,
    islands: HashMap<Object, bool>,
    /// A [`Word`] for each word of the heap. It costs memory only where it is touched.
    words: Vec<u8>,
    unscanned: Vec<Object>,
}

impl Checker<'_> {
    fn fail(&self, object: Object, holder: &str, problem: &str) -> ! {
        fatal(format_args!("{} a collection, {holder} refers to {:#x}, which {problem}", self.when, object.address()))
    }

    fn is_young(&self, object: Object) -> bool {
        !self.moving[0].contains(&object.address())
            && self.large.get(&object).or(self.islands.get(&object)) != Some(&false)
    }

    fn follow(&mut self, holder: Object, offset: usize) {
        // SAFETY: the holder has been checked, and its class declares a reference there.
        let Some(object) = (unsafe { holder.read_reference(offset) }) else { return };
        let describe = || format!("offset {offset} of the {} at {:#x}", holder.class(), holder.address());
        self.reach(object, &describe);
        if self.is_young(object) && !self.is_young(holder) && !cards::is_dirty(holder.address() + offset) {
            self.fail(object, &describe(), "is young, and the card is clean");
        }
    }

    fn reach(&mut self, object: Object, holder: &dyn Fn() -> String) {
        if let Err(problem) = self.check(object) {
            self.fail(object, &holder(), problem);
        }
    }

    fn check(&mut self, object: Object) -> Result<(), &'static str> {
        let address = object.address();
        let space = self.moving.iter().find(|space| space.contains(&address) && address.is_multiple_of(ALIGNMENT));
        if space.is_none() && !self.large.contains_key(&object) && !self.islands.contains_key(&object) {
            return Err("is not in use");
        }
        let first = (address - heap_start()) / ALIGNMENT;
        if self.words[first] == Word::Header as u8 {
            return Ok(());
        }
        // SAFETY: the address is aligned, and in the heap.
        let class = widen(unsafe { object.read(0) });
        if !CLASS_DATA.contains(&class) || !class.is_multiple_of(align_of::<Class>()) || object.class().name.is_empty()
        {
            return Err("has no class");
        }
        let bytes = if self.large.contains_key(&object) { ALIGNMENT } else { object.size() };
        if space.is_some_and(|space| address + bytes > space.end) {
            return Err("runs past the end of its space");
        }
        let words = &mut self.words[first..first + bytes / ALIGNMENT];
        if words.iter().any(|&word| word != Word::Unseen as u8) {
            return Err("overlaps another object");
        }
        words.fill(Word::Interior as u8);
        words[0] = Word::Header as u8;
        self.unscanned.push(object);
        Ok(())
    }
}

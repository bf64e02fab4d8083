//! Chooses identity hashes, so that one command sees the same ones whether it starts cold or from a snapshot.
//!
//! A warm run skips much of the library's work, such as booting and generating the classes of lambdas, and with it the
//! hashes which that work draws. One random sequence for each thread would therefore give the program other hashes in a
//! cold run than in a warm one. Two rules prevent that:
//!
//! - An object that both the library and the program may be the first to hash has a name, and its hash is *derived*
//!   from that: a `Class`, an enum constant, a `Module` and the built-in class loaders.
//! - Any other hash is *drawn* from a sequence of the thread's. Each of the boot loader's classes has a sequence to
//!   itself, so the library's private objects take nothing from that of `Object`. All other classes share one.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;

use super::Thread;
use crate::layout::known::known;
use crate::layout::method_area::Shape;
use crate::layout::object::HASH_SHIFT;
use crate::layout::string;
use crate::platform::options::options;
use crate::{Class, Object, Reference};

/// The `n`th hash of a sequence is a mixture of `n`, the sequence's key and the seed.
#[derive(Default)]
pub(super) struct Sequences {
    seed: Cell<u64>,
    /// How many hashes have been drawn from the busiest sequences: the shared one, and that of `Object`.
    busiest: [Cell<u64>; 2],
    /// The same for the others, by key.
    others: RefCell<HashMap<u64, u64>>,
}

impl Sequences {
    fn draw(&self, class: &'static Class) -> u64 {
        let is_own = class.loader.is_boot();
        if !is_own || class.superclass.is_none() {
            let count = &self.busiest[usize::from(is_own)];
            count.update(|count| count + 1);
            return mix(self.seed.get(), 2 * count.get() + u64::from(is_own));
        }
        let key = class.element_type().fingerprint() ^ u64::from(class.is_array());
        let mut others = self.others.borrow_mut();
        let count = others.entry(key).or_default();
        *count += 1;
        mix(mix(self.seed.get(), key), *count)
    }
}

/// The `n`th output of SplitMix64.
fn mix(seed: u64, n: u64) -> u64 {
    let mut bits = seed.wrapping_add(n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

fn hash_of(value: impl std::hash::Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(value)
}

impl Thread {
    /// Starts the thread's sequences afresh.
    pub fn seed_hashes(&self, seed: u64) {
        self.hashes.seed.set(mix(0, seed));
        self.hashes.busiest.iter().for_each(|count| count.set(0));
        self.hashes.others.borrow_mut().clear();
    }

    #[inline]
    pub fn identity_hash(&self, object: impl Reference) -> u32 {
        let mark = object.object(self).mark();
        if mark.load(Relaxed) >> HASH_SHIFT == 0 {
            let hash = self.new_hash(object.object(self));
            let assign = |mark: u32| (mark >> HASH_SHIFT == 0).then_some(mark | hash << HASH_SHIFT);
            let _ = mark.fetch_update(Relaxed, Relaxed, assign);
        }
        mark.load(Relaxed) >> HASH_SHIFT
    }

    /// An identity hash for an object that has none: not zero, and small enough for the mark word.
    fn new_hash(&self, object: Object) -> u32 {
        debug_assert!(!self.is_bystander);
        if options().variant.has_equal_hashes {
            return 1;
        }
        let bits = self.derive_hash(object).unwrap_or_else(|| self.hashes.draw(object.class()));
        (bits as u32 >> HASH_SHIFT).max(1)
    }

    fn derive_hash(&self, object: Object) -> Option<u64> {
        let (class, known) = (object.class(), known());
        let within =
            |loader: Option<Object>, name: u64| mix(name, loader.map_or(0, |it| self.identity_hash(it).into()));
        if class.shape == Shape::Mirror {
            let class = object.mirrored();
            Some(within(class.loader.object(self), hash_of(lasting_name(class))))
        } else if class.is_subtype_of(known.enum_ordinal.class()) {
            Some(mix(self.identity_hash(class.mirror(self)).into(), object.get::<u32>(known.enum_ordinal).into()))
        } else if class == known.module_name.class() {
            let name = object.get_reference(known.module_name).map(string::units);
            Some(within(object.get_reference(known.module_loader), hash_of(name)))
        } else if class.is_built_in_loader() {
            Some(class.fingerprint())
        } else {
            None
        }
    }
}

/// Of a hidden class's name, only the suffix: before that, JDK 17 numbers the lambdas that it has generated.
fn lasting_name(class: &'static Class) -> (usize, &'static [u8]) {
    let element = class.element_type();
    let suffix = if element.is_hidden { element.name.0.rsplit(|&byte| byte == b'+').next() } else { None };
    (class.name.dimensions(), suffix.unwrap_or(element.name.0))
}

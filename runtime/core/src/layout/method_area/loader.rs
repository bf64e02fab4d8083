//! The unit of unloading: a class loader's share of the method area, or that of one hidden class.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::Mutex;

use super::{Arena, Class, Link, Root, Table, address_of, at, fingerprints, identity};
use crate::layout::known::known;
use crate::layout::object::BRIEFLY;
use crate::{NoSafepoint, Nullable, Object, Reference};

#[derive(Default)]
pub struct Loader {
    pub arena: Arena,
    /// The classes of which this is an initiating loader (JVMS §5.3), array classes aside.
    pub dictionary: Table<&'static Class>,
    /// What the JDK interface keeps about the loader, such as its packages: an address in `arena`.
    pub library_data: AtomicU32,
    /// For the collector.
    pub is_marked: AtomicBool,
    /// A hidden class is being defined here, and no object keeps it alive yet.
    pub(crate) is_pinned: AtomicBool,
    object: Link<Root>,
    pub(super) roots: Link<Root>,
    pub(super) free_roots: Link<Root>,
    classes: Link<Class>,
    next: Link<Loader>,
}

identity!(Loader);

crate::saved! { static BOOT: Link<Loader> = Link::null(); }
crate::saved! { static BOOT_LANES: [Link<Arena>; 3] = [const { Link::null() }; 3]; }
/// Guards the list of loaders, which starts at the boot loader, and each loader's list of classes.
static LISTS: Mutex<()> = Mutex::new(());

/// Data that the boot loader keeps apart from the rest, so that a run touches fewer of a snapshot's pages.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    /// Seldom read once a method has been translated, such as its class file.
    Cold,
    /// Written all the time.
    Counters,
    /// The names and descriptors of members, in a snapshot.
    Names,
}

impl Loader {
    fn allocate(object: impl Nullable) -> &'static Loader {
        let arena = Arena::default();
        let loader = arena.store(Loader::default());
        loader.arena = arena;
        loader.object.set(Some(Root::new(loader, object)));
        loader
    }

    pub(super) fn create_boot() {
        BOOT.set(Some(Self::allocate(None::<Object>)));
        BOOT_LANES.iter().for_each(|lane| lane.set(Some(Self::boot().arena.store(Arena::apart()))));
    }

    pub(crate) fn arena_for(&'static self, lane: Lane) -> &'static Arena {
        BOOT_LANES[lane as usize].get().filter(|_| self.is_boot()).unwrap_or(&self.arena)
    }

    /// Called under `LISTS`.
    fn create(object: impl Nullable) -> &'static Loader {
        let loader = Self::allocate(object);
        loader.next.set(Self::boot().next.get());
        Self::boot().next.set(Some(loader));
        loader
    }

    #[inline]
    pub fn boot() -> &'static Loader {
        BOOT.get().expect("the method area is initialised")
    }

    /// The data of a `java.lang.ClassLoader`; null stands for the boot loader.
    pub fn of(object: impl Nullable) -> &'static Loader {
        let Some(object) = object.nullable(BRIEFLY) else { return Self::boot() };
        let _guard = LISTS.lock();
        Self::existing(object).unwrap_or_else(|| {
            let loader = Self::create(object);
            object.set(known().loader_data, address_of(loader));
            loader
        })
    }

    /// The data of a `java.lang.ClassLoader`, if it has any yet.
    pub fn existing(object: Object) -> Option<&'static Loader> {
        let address: u32 = object.get(known().loader_data);
        // SAFETY: only `of` sets the field, and the data lives as long as the object.
        (address != 0).then(|| unsafe { at(address) })
    }

    /// A home for one hidden class of this loader, so that it can be unloaded by itself.
    pub(crate) fn for_hidden_class(&self) -> &'static Loader {
        let _guard = LISTS.lock();
        let owner = Self::create(self.object(BRIEFLY));
        owner.is_pinned.store(true, Ordering::Relaxed);
        owner
    }

    pub fn is_boot(&self) -> bool {
        self == Self::boot()
    }

    /// Whether it is the boot loader or the platform loader, which define the JDK's classes.
    pub fn is_privileged(&self) -> bool {
        self.object(BRIEFLY)
            .is_none_or(|object| object.class().is("jdk/internal/loader/ClassLoaders$PlatformClassLoader"))
    }

    /// Whether it is the boot loader, the platform loader or the application loader.
    pub fn is_built_in(&self) -> bool {
        self.object(BRIEFLY).is_none_or(|object| object.class().is_built_in_loader())
    }

    /// Whether it is a user-defined loader that locks each name, and not itself.
    pub fn is_parallel_capable(&self) -> bool {
        self.object(BRIEFLY).is_some_and(|object| object.get_reference(known().loader_lock_map).is_some())
    }

    /// Whether reflection has made it, to hold a class that it generates for one method or constructor.
    pub fn is_for_reflection(&self) -> bool {
        self.object(BRIEFLY).is_some_and(|object| object.class().is("jdk/internal/reflect/DelegatingClassLoader"))
    }

    /// The boot loader is its own.
    pub fn parent(&self) -> &'static Loader {
        Loader::of(self.object(BRIEFLY).and_then(|object| object.get_reference(known().loader_parent)))
    }

    /// The `java.lang.ClassLoader`.
    pub fn object<'t>(&self, now: &'t impl NoSafepoint) -> Option<Object<'t>> {
        self.object.get()?.get(now)
    }

    /// Every loader, the boot loader first.
    pub fn all() -> impl Iterator<Item = &'static Loader> {
        std::iter::successors(BOOT.get(), |loader| loader.next.get())
    }

    /// Takes the loaders for which `keep` returns false off the list. The boot loader stays.
    pub(crate) fn retain(mut keep: impl FnMut(&'static Loader) -> bool) {
        let _guard = LISTS.lock();
        let mut previous = Self::boot();
        while let Some(loader) = previous.next.get() {
            if keep(loader) {
                previous = loader
            } else {
                previous.next.set(loader.next.get());
                fingerprints::forget_all();
            }
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = &'static Root> + use<> {
        std::iter::successors(self.roots.get(), |root| root.next.get())
    }

    /// The classes that live in this arena, newest first.
    pub fn classes(&self) -> impl Iterator<Item = &'static Class> + use<> {
        std::iter::successors(self.classes.get(), |class| class.next.get())
    }

    pub(crate) fn add_class(&self, class: &'static Class) {
        let _guard = LISTS.lock();
        class.next.set(self.classes.get());
        self.classes.set(Some(class));
        fingerprints::add(class);
    }

    /// Keeps `class` loaded for as long as this loader is.
    pub fn depend_on(&self, class: &Class) {
        if class.owner != self && !class.owner.is_boot() {
            Root::new(self, class.mirror(BRIEFLY));
        }
    }
}

/// As HotSpot's messages name a loader.
impl fmt::Display for Loader {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(object) = self.object(BRIEFLY) else { return f.write_str("'bootstrap'") };
        match object.get_reference(known().loader_name) {
            Some(name) => f.write_str(&crate::layout::string::text(name)),
            None => object.class().fmt(f),
        }
    }
}

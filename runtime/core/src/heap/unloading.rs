//! Unloads the loaders that a full collection has left unmarked (JLS §12.7), with their classes and compiled code.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hashbrown::HashSet;

use super::Client;
use crate::Loader;
use crate::layout::method_area::{self, context_profile};
use crate::thread::safepoint::World;

static UNLOADED: AtomicUsize = AtomicUsize::new(0);

/// How many classes have been unloaded, array classes and the boot loader's aside.
pub fn unloaded_classes() -> usize {
    UNLOADED.load(Relaxed)
}

/// Also clears the marks. No object of an unmarked loader's classes is left in the heap.
pub fn unload_unmarked(world: &World, client: &dyn Client) {
    let is_dead = |loader: &Loader| !loader.is_marked.load(Relaxed);
    let dead: Vec<_> = Loader::all().filter(|loader| is_dead(loader)).collect();
    if !dead.is_empty() {
        client.forget_loaders(world, &is_dead);
        context_profile::unload(is_dead);
        Loader::retain(|loader| !is_dead(loader));
        let selectors: HashSet<_> =
            dead.iter().flat_map(|loader| loader.classes()).map(|class| class.selector).collect();
        Loader::all()
            .flat_map(Loader::classes)
            .for_each(|class| class.cache.forget(|selector| selectors.contains(&selector)));
        // Profiles are the only links between loaders that keep nothing alive.
        let methods = Loader::all().flat_map(Loader::classes).flat_map(|class| class.methods);
        for receivers in
            methods.flat_map(|method| method.existing_profiles()).flat_map(|profile| profile.all_receivers())
        {
            receivers.forget(|class| is_dead(class.owner));
        }
    }
    for loader in dead {
        UNLOADED
            .fetch_add(loader.classes().filter(|class| !class.is_array() && !class.loader.is_boot()).count(), Relaxed);
        // SAFETY: no object, frame, loader, profile or code refers to the loader any more.
        unsafe { loader.arena.free() };
    }
    method_area::merge_free_chunks();
    Loader::all().for_each(|loader| loader.is_marked.store(false, Relaxed));
}

//! The life of a compiled method in the code cache.
//!
//! ```text
//!           install          retired, withdrawn or replaced             no frame is in it
//! compiled ─────────> live ─────────────────────────────────> retired ───────────────────> freed
//! ```
//!
//! Code is *live* while calls can enter it. A method's body has at most one live code for its entry, and one for each loop that is
//! entered by on-stack replacement. Once code is *retired*, the frames that are already in it run on. If they must not, the
//! code is also made *stale*: it has a flag that its frames test, and they deoptimise when they find it set.
//!
//! # Installing
//!
//! The compiler works while the program runs, so an [`Assumption`](code_cache::Assumption) may stop holding at any time.
//! `install` does all of this inside the VM, with the registry locked:
//!
//! 1. Marks the subject of each assumption (a method or a call site) as having dependents.
//! 2. Checks the assumptions, and discards the code if one has failed.
//! 3. Records the code as the owner of its addresses, so that a stack walk can find it from a return address.
//! 4. Stores its address in the method's entry cell, unless it is for a loop. This comes after step 3, and both are `Release`
//!    stores, because another thread may call the code at once.
//! 5. Lists the code among its subjects' dependents, and retires the code that it replaces.
//!
//! # Invalidating
//!
//! A thread that breaks an assumption, such as by defining a class that overrides a method:
//!
//! 1. Records the change.
//! 2. Looks for the subject's mark, and is done if there is none. Against steps 1 and 2 above, this is a Dekker-style
//!    handshake, and so is sequentially consistent: either the installer sees the change, or this thread sees the mark. A
//!    final field has no mark, and its writer always looks in the registry.
//! 3. Stops the world if there may be code to invalidate, and makes each dependent whose assumption has failed stale and
//!    retired. Every frame is then at a site after which it tests the flag before it relies on an assumption. The stop also
//!    orders the flag's store before those tests.
//!
//! # Freeing
//!
//! A sweep stops the world, walks every stack, and frees the retired code that no frame is in. So a thread that has read the
//! address of some code must enter it before its next safepoint. Sweeps come when `SWEEP_BYTES` of code is retired, when
//! the cache is full, and at the start of each full collection. A frame that is frozen in the heap holds the code's
//! [token](CompiledMethod::token) instead.

mod dependents;

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use dependents::{Dependents, Subject};
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use super::tiering;
use crate::engine::observer::{self, Event};
use crate::layout::method_area::code_cache::{self, CompiledMethod, INTERPRETER_ENTRY};
use crate::thread::safepoint::{World, stop_the_world};
use crate::{Field, Handle, Loader, Method, MethodBody, Reference, Thread};

/// Retired code is swept when there is this much of it, or when the cache is full.
const SWEEP_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Registry {
    live: HashMap<(&'static MethodBody, Option<u16>), Arc<CompiledMethod>>,
    retired: Vec<Arc<CompiledMethod>>,
    dependents: Dependents,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

/// Makes code live, unless one of its assumptions no longer holds.
pub(crate) fn install(thread: &Thread, mut code: CompiledMethod) -> Option<Arc<CompiledMethod>> {
    code.pins.clear();
    let mut registry = REGISTRY.lock();
    let mut subjects = Vec::new();
    for assumption in &code.assumptions {
        subjects.extend(registry.dependents.mark(thread, assumption));
    }
    if !code.assumptions.iter().all(|assumption| assumption.holds(thread)) {
        return None;
    }
    let notes = code.notes.take();
    observer::notify(Event::Installed(&code, notes.as_deref()));
    let code = Arc::new(code);
    code_cache::record_owner(&code);
    if code.osr_pc.is_none() {
        code.method.entry.store(code.entry() as u32, Ordering::Release);
    }
    for subject in subjects {
        registry.dependents.add(subject, &code);
    }
    let replaced = registry.live.insert((code.body, code.osr_pc), code.clone());
    registry.retired.extend(replaced);
    Some(code)
}

/// The entry of live code for on-stack replacement. It must be entered before the next safepoint.
pub(crate) fn osr_entry(body: &'static MethodBody, pc: u16) -> Option<usize> {
    REGISTRY.lock().live.get(&(body, Some(pc))).map(|code| code.entry())
}

/// The size of a method's live code.
pub fn code_size(method: &'static Method) -> Option<usize> {
    let body = method.body()?;
    REGISTRY.lock().live.get(&(body, None)).map(|code| code.code.range().len())
}

pub(crate) fn is_live(code: &CompiledMethod) -> bool {
    REGISTRY.lock().is_live(code)
}

impl Registry {
    fn is_live(&self, code: &CompiledMethod) -> bool {
        self.live.get(&(code.body, code.osr_pc)).is_some_and(|live| std::ptr::eq(&**live, code))
    }

    /// The code is live.
    fn remove(&mut self, code: &CompiledMethod, why: &str) {
        if code.osr_pc.is_none() {
            code.method.entry.store(INTERPRETER_ENTRY, Ordering::Release);
        }
        observer::notify(Event::Retired(code, why));
        self.retired.extend(self.live.remove(&(code.body, code.osr_pc)));
    }

    /// Returns whether it was live.
    fn retire(&mut self, code: &CompiledMethod, why: &str) -> bool {
        let is_live = self.is_live(code);
        if is_live {
            tiering::on_retired(code, why);
            self.remove(code, why);
        }
        is_live
    }
}

/// Sends methods back to the interpreter to be profiled, and holds nothing against their code.
pub(crate) fn withdraw(is_chosen: impl Fn(&CompiledMethod) -> bool) {
    let mut registry = REGISTRY.lock();
    let chosen: Vec<_> = registry.live.values().filter(|code| is_chosen(code)).cloned().collect();
    for code in chosen {
        registry.remove(&code, "it is profiled again");
        if code.osr_pc.is_some() {
            code.evict_frames();
        }
    }
}

/// Sends new calls back to the interpreter, because a speculation in the code has failed.
pub(crate) fn retire(code: &CompiledMethod, why: &str) {
    if REGISTRY.lock().retire(code, why) {
        tiering::on_failed_speculation(code.body);
    }
}

/// Records that a class which is being defined overrides these methods, and invalidates the code that assumed
/// otherwise.
pub(crate) fn note_overriding(thread: &mut Thread, overridden: &[&'static Method]) {
    for method in overridden {
        method.is_overridden.store(true, Ordering::SeqCst);
    }
    // `install` sets `has_dependents` before it reads `is_overridden`, so one of the two sees the other.
    if !overridden.iter().any(|method| method.has_dependents.load(Ordering::SeqCst)) {
        return;
    }
    stop_the_world(thread, |world| {
        for &method in overridden {
            if method.has_dependents.swap(false, Ordering::SeqCst) {
                invalidate(world, Subject::Method(method), "a new class overrides a method", |_| ());
            }
        }
    });
}

/// Invalidates the code that assumed the former target of a call site which has just been given another.
pub fn note_new_target(thread: &mut Thread, site: Handle) {
    if let Some(subject) = Subject::of_call_site(site.object(thread)) {
        // This counts as a failed speculation, so the compiler soon stops assuming the target of a site that keeps changing.
        note_change(thread, subject, "a call site has a new target", tiering::on_failed_speculation);
    }
}

/// Comes before JNI or reflection writes a field. If it is final, no code takes it for a constant any more. A safepoint.
#[inline]
pub fn prepare_to_write(thread: &mut Thread, field: &'static Field) {
    if field.note_write() {
        note_change(thread, Subject::Field(field), "a final field is written", |_| ());
    }
}

fn note_change(thread: &mut Thread, subject: Subject, why: &str, on_retired: fn(&MethodBody)) {
    let is_broken = !REGISTRY.lock().dependents.broken(thread, subject).is_empty();
    if is_broken {
        stop_the_world(thread, |world| invalidate(world, subject, why, on_retired));
    }
}

/// Each running frame is stopped at a site after which it tests its code's flag before relying on an assumption.
fn invalidate(world: &World, subject: Subject, why: &str, on_retired: fn(&MethodBody)) {
    let mut registry = REGISTRY.lock();
    for code in registry.dependents.broken(world.thread, subject) {
        code.evict_frames();
        if registry.retire(&code, why) {
            on_retired(code.body);
        }
    }
}

/// Frees retired code that no frame is in: always if `is_urgent`, otherwise when enough has piled up.
/// Returns whether it freed any.
pub(crate) fn sweep(thread: &mut Thread, is_urgent: bool) -> bool {
    // Only a collection can show that frozen frames have let go of their code.
    let bytes = |code: &Arc<CompiledMethod>| if !code.token.is_set() { code.code.range().len() } else { 0 };
    let retired_bytes = || REGISTRY.lock().retired.iter().map(bytes).sum::<usize>();
    let before = retired_bytes();
    let tolerated = if is_urgent { 0 } else { SWEEP_BYTES };
    if before <= tolerated {
        return false;
    }
    stop_the_world(thread, |world| {
        free_retired(world);
        retired_bytes() < before
    })
}

/// Frees the retired code that no frame is in. A full collection starts with this, since code keeps its constants alive.
pub(crate) fn free_retired(world: &World) {
    let frames = world.threads.iter().flat_map(|thread| thread.compiled_frames());
    let running: HashSet<usize> = frames.map(|frame| frame.code.entry()).collect();
    let mut registry = REGISTRY.lock();
    registry.retired.retain(|code| running.contains(&code.entry()) || code.token.is_set());
    registry.dependents.prune();
}

/// For the collector: frees the code of methods that are about to be unloaded.
pub(crate) fn unload(_world: &World, is_dead: impl Fn(&Loader) -> bool) {
    let mut registry = REGISTRY.lock();
    let is_doomed = |code: &CompiledMethod| code.needed_classes().any(|class| is_dead(class.owner));
    let doomed: Vec<_> = registry.live.values().filter(|code| is_doomed(code)).cloned().collect();
    for code in &doomed {
        registry.retire(code, "a class is unloaded");
    }
    registry.retired.retain(|code| !is_doomed(code));
}

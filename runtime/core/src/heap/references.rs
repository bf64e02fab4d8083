//! Soft, weak, final and phantom references, for both collectors.
//!
//! A collector *discovers* a reference when it reaches one whose referent it may give up (`is_discoverable`). It lists the
//! reference, and does not follow the referent. Any other referent counts as strong. That goes for a soft reference that was
//! used recently, and in a young collection for every soft reference and every old one.
//!
//! Once the collector has traced all that is strongly reachable, `process` decides on the list, in the order of
//! `java.lang.ref`'s strengths:
//!
//! 1. A soft or weak reference whose referent was not reached is cleared, and becomes pending. This comes before step 3, so an
//!    object that is kept only for its finalizer has lost its weak references.
//! 2. The final references whose referents were not reached are gathered. All are found before any is traced, so objects that
//!    are reachable only from each other become finalizable together.
//! 3. Each of those referents is traced as if it were a root, and its reference becomes pending without being cleared. The
//!    tracing may discover more references, so the steps repeat from 1.
//! 4. A phantom reference whose referent has still not been reached is cleared, and becomes pending. This comes last, because
//!    a finalizer could make the object reachable again.
//!
//! A reference whose referent was reached is pointed at where that is now.
//!
//! The pending references are linked into one list, from which the JDK's reference handler thread enqueues them. It waits for
//! the list outside the VM, and takes it inside, so never during a collection.

use std::sync::LazyLock;

use parking_lot::{Condvar, Mutex};

use super::slots::HeapSlot;
use crate::heap::collector::{COLLECTING, Object};
use crate::layout::known::known;
use crate::layout::method_area::{Root, Shape, Strength};
use crate::platform::options::options;
use crate::{Loader, Reference, Thread};

/// A collection in progress.
pub(super) trait Tracer {
    /// Where the object is now, or `None` if it has not been reached.
    fn survivor(&self, object: Object) -> Option<Object>;

    /// Treats the slot as a strong reference, and traces all that it leads to.
    fn keep_alive(&mut self, slot: HeapSlot);

    /// Takes the references that have been discovered since the last call.
    fn take_discovered(&mut self) -> ReferenceList;
}

/// References that a collection has yet to decide on, in order. They are linked through `Reference.discovered`, so
/// the list takes no memory. That field is null in a reference that can be discovered, and has been scanned already.
#[derive(Default)]
pub(super) struct ReferenceList {
    /// The first and the last.
    ends: Option<(Object, Object)>,
}

fn link(reference: Object) -> HeapSlot {
    // SAFETY: every subclass of `Reference` has the field.
    unsafe { HeapSlot::at(reference, known().reference_discovered.offset) }
}

impl ReferenceList {
    pub fn push(&mut self, reference: Object) {
        self.append(ReferenceList { ends: Some((reference, reference)) });
    }

    pub fn append(&mut self, other: ReferenceList) {
        let Some((mut first, last)) = other.ends else { return };
        if let Some((own_first, own_last)) = self.ends {
            link(own_last).set(first);
            first = own_first;
        }
        self.ends = Some((first, last));
    }
}

/// Each reference is unlinked as it is taken.
impl Iterator for ReferenceList {
    type Item = Object;

    fn next(&mut self) -> Option<Object> {
        let (first, last) = self.ends?;
        self.ends = link(first).get().map(|next| (next, last));
        link(first).set(None::<Object>);
        Some(first)
    }
}

pub(super) fn referent(reference: Object) -> HeapSlot {
    debug_assert!(matches!(reference.class().shape, Shape::Reference(_)));
    // SAFETY: every subclass of `Reference` has the field.
    unsafe { HeapSlot::at(reference, known().reference_referent.offset) }
}

/// Which soft references a collection may clear: those that were last used before this time.
///
/// The time is `SoftReference.clock`, in milliseconds, which the JDK copies into a reference at each use.
#[derive(Clone, Copy)]
pub(super) struct SoftCutoff(i64);

impl SoftCutoff {
    pub const NONE: SoftCutoff = SoftCutoff(i64::MIN);
    pub const ALL: SoftCutoff = SoftCutoff(i64::MAX);

    /// The less room the heap has left, the sooner an unused reference goes.
    pub fn for_room(bytes: usize) -> SoftCutoff {
        let lifetime = (bytes >> 20) as i64 * i64::from(options().soft_reference_lifetime);
        soft_clock_holder().map_or(Self::NONE, |holder| SoftCutoff(holder.get::<i64>(known().soft_clock) - lifetime))
    }
}

fn soft_clock_holder() -> Option<Object> {
    Some(known().soft_clock.class()).filter(|class| class.is_initialized()).map(|class| class.mirror(COLLECTING))
}

/// Ends each collection. The clock only ever moves by a difference, so it goes on from where a snapshot left it.
pub(super) fn advance_soft_clock(milliseconds: i64) {
    let clock = known().soft_clock;
    if let Some(holder) = soft_clock_holder() {
        holder.set(clock, holder.get::<i64>(clock) + milliseconds);
    }
}

/// Whether a collector should discover a reference, and not treat its referent as strong.
pub(super) fn is_discoverable(reference: Object, strength: Strength, cutoff: SoftCutoff) -> bool {
    // One that has been cleared may be on the pending list.
    if referent(reference).get().is_none() {
        return false;
    }
    match strength {
        Strength::Soft => reference.get::<i64>(known().soft_timestamp) < cutoff.0,
        // It keeps its referent until the finalizer has run, so the JDK marks it as notified by setting `next`.
        Strength::Final => reference.get_reference(known().reference_next).is_none(),
        Strength::Weak | Strength::Phantom => true,
    }
}

/// Decides on every discovered reference, strongest first. The pending list has been traced as a root.
pub(super) fn process(tracer: &mut impl Tracer) {
    let mut phantoms = ReferenceList::default();
    // Keeping an object for its finalizer can uncover more references.
    loop {
        let mut finals = ReferenceList::default();
        for reference in tracer.take_discovered() {
            match reference.class().shape {
                Shape::Reference(Strength::Phantom) => phantoms.push(reference),
                Shape::Reference(Strength::Final) => {
                    let is_reached = update(reference, tracer);
                    if !is_reached {
                        finals.push(reference);
                    }
                }
                _ => update_or_clear(reference, tracer),
            }
        }
        if finals.ends.is_none() {
            break;
        }
        for reference in finals {
            tracer.keep_alive(referent(reference));
            reference.set_reference(known().reference_next, reference);
            add_pending(reference);
        }
    }
    for reference in phantoms {
        update_or_clear(reference, tracer);
    }
}

/// Points a reference at where its referent has moved to. False if the referent has not been reached.
fn update(reference: Object, tracer: &impl Tracer) -> bool {
    let Some(referent) = referent(reference).get() else { return true };
    let Some(moved) = tracer.survivor(referent) else { return false };
    reference.set_reference(known().reference_referent, moved);
    true
}

fn update_or_clear(reference: Object, tracer: &impl Tracer) {
    if !update(reference, tracer) {
        referent(reference).set(None::<Object>);
        add_pending(reference);
    }
}

/// The head of the pending list, which is linked through `Reference.discovered`.
static PENDING: LazyLock<&Root> = LazyLock::new(|| Root::new(Loader::boot(), None::<Object>));
/// Guards changes to the list.
static LOCK: Mutex<()> = Mutex::new(());
static FILLED: Condvar = Condvar::new();

fn add_pending(reference: Object) {
    let _guard = LOCK.lock();
    reference.set_reference(known().reference_discovered, PENDING.get(COLLECTING));
    PENDING.set(reference);
    FILLED.notify_all();
}

pub fn has_pending() -> bool {
    !PENDING.is_null()
}

/// Empties the pending list, and returns its head.
pub fn take_pending(thread: &Thread) -> Option<crate::Object<'_>> {
    let _guard = LOCK.lock();
    let head = PENDING.get(thread);
    PENDING.set(None::<Object>);
    head
}

/// Blocks until the pending list has something on it.
pub fn wait_for_pending(thread: &mut Thread) {
    LazyLock::force(&PENDING);
    thread.outside(|| FILLED.wait_while(&mut LOCK.lock(), |_| !has_pending()));
}

//! Local, global and weak global references.
//!
//! Each is the address of a cell that the collector updates, with its sort in the low bits. A local one is a handle.

use std::sync::OnceLock;

use brolga_runtime::heap::WeakRoot;
use brolga_runtime::heap::allocation::new_instance;
use brolga_runtime::known::known;
use brolga_runtime::method_area::{OwnedRoot, Root};
use brolga_runtime::{Handle, Loader, Nullable, Object, Thread, Throws};
use jni_sys::jobjectRefType;

use super::entry::{Outcome, Status, inside, run};

const TAG: u64 = 7;
const GLOBAL: u64 = 1;
const WEAK: u64 = 2;

/// The most local references that may be asked for in advance, as on HotSpot.
const MAX_CAPACITY: i32 = 1 << 16;

/// A `jobject`. It is valid, as JNI's contract with the C code has it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Jobject(pub(super) u64);

impl Jobject {
    pub const NULL: Jobject = Jobject(0);

    #[inline]
    pub fn local(thread: &Thread, object: Object) -> Jobject {
        Jobject(thread.local_reference(object).cell() as u64)
    }

    fn cell<T>(self) -> *const T {
        (self.0 & !TAG) as *const T
    }

    #[inline(always)]
    fn handle(self) -> Option<Handle> {
        // SAFETY: the type's invariant.
        unsafe { Handle::of_cell(self.cell()) }
    }

    /// The thread is inside the VM.
    #[inline(always)]
    pub fn get(self) -> Option<Object> {
        self.handle().nullable()
    }
}

pub fn new_global(_: &Thread, object: Option<Object>) -> Option<Jobject> {
    object.map(|object| Jobject(&raw const *Root::new(Loader::boot(), object) as u64 | GLOBAL))
}

pub fn new_weak(_: &Thread, object: Option<Object>) -> Option<Jobject> {
    object.map(|object| Jobject(&raw const *WeakRoot::new(object) as u64 | WEAK))
}

pub extern "C" fn delete(thread: &Thread, reference: Jobject) {
    inside(thread, || match reference.0 & TAG {
        // SAFETY: `new_global` made it.
        GLOBAL => unsafe { &*reference.cell::<Root>() }.release(Loader::boot()),
        // SAFETY: `new_weak` made it.
        WEAK => unsafe { &*reference.cell::<WeakRoot>() }.release(),
        _ => reference.handle().into_iter().for_each(|handle| thread.delete_handle(handle)),
    });
}

/// Some C code passes any reference to `DeleteLocalRef`, and expects a global one to survive.
pub extern "C" fn delete_local(thread: &Thread, reference: Jobject) {
    if reference.0 & TAG == 0 {
        delete(thread, reference);
    }
}

pub extern "C" fn sort(_: &Thread, reference: Jobject) -> jobjectRefType {
    match reference.0 & TAG {
        GLOBAL => jobjectRefType::JNIGlobalRefType,
        WEAK => jobjectRefType::JNIWeakGlobalRefType,
        _ if reference.0 == 0 => jobjectRefType::JNIInvalidRefType,
        _ => jobjectRefType::JNILocalRefType,
    }
}

/// A local frame starts with a handle on this object, which no program can reach. So a frame that C code leaves open
/// goes away with the other handles of its native method.
static FRAME_MARKER: OnceLock<OwnedRoot> = OnceLock::new();

fn frame_marker() -> Option<Object> {
    FRAME_MARKER.get()?.get()
}

fn make_frame_marker(thread: &Thread) -> Throws<Status> {
    let marker = new_instance(thread, known().object)?;
    FRAME_MARKER.get_or_init(|| OwnedRoot::global(marker));
    Ok(Status)
}

pub extern "C" fn ensure_capacity(_: &Thread, capacity: i32) -> i32 {
    if (0..=MAX_CAPACITY).contains(&capacity) { jni_sys::JNI_OK } else { jni_sys::JNI_ERR }
}

pub extern "C" fn push_frame(thread: &Thread, capacity: i32) -> i32 {
    let has_marker = || FRAME_MARKER.get().is_some() || run(thread, || make_frame_marker(thread)) == jni_sys::JNI_OK;
    if ensure_capacity(thread, capacity) != jni_sys::JNI_OK || !has_marker() {
        return jni_sys::JNI_ERR;
    }
    inside(thread, || thread.handle_of(frame_marker()));
    jni_sys::JNI_OK
}

pub extern "C" fn pop_frame(thread: &Thread, result: Jobject) -> Jobject {
    inside(thread, || {
        let result = result.get();
        frame_marker().inspect(|&marker| thread.release_handles_from(marker));
        result.into_c(thread)
    })
}

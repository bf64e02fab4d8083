//! Local, global and weak global references.
//!
//! Each is the address of a cell that the collector updates, with its sort in the low bits. A local one is a handle.

use brolga_runtime::heap::WeakRoot;
use brolga_runtime::method_area::Root;
use brolga_runtime::{Carrier, Handle, Loader, Nullable, Object, Thread};
use jni_sys::jobjectRefType;

use super::entry::{Outcome, inside};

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

    #[inline(always)]
    pub fn get(self, thread: &Thread) -> Option<Object<'_>> {
        self.handle().nullable(thread)
    }
}

pub fn new_local<'t>(_: &'t Thread, object: Option<Object<'t>>) -> Option<Object<'t>> {
    object
}

pub fn new_global(_: &Thread, object: Option<Object>) -> Option<Jobject> {
    object.map(|object| Jobject(&raw const *Root::new(Loader::boot(), object) as u64 | GLOBAL))
}

pub fn new_weak(_: &Thread, object: Option<Object>) -> Option<Jobject> {
    object.map(|object| Jobject(&raw const *WeakRoot::new(object) as u64 | WEAK))
}

pub extern "C" fn delete(carrier: &Carrier, reference: Jobject) {
    inside(carrier, |thread| match reference.0 & TAG {
        // SAFETY: `new_global` made it.
        GLOBAL => unsafe { &*reference.cell::<Root>() }.release(Loader::boot()),
        // SAFETY: `new_weak` made it.
        WEAK => unsafe { &*reference.cell::<WeakRoot>() }.release(),
        _ => {
            if let Some(handle) = reference.handle() {
                thread.delete_local_reference(handle);
            }
        }
    });
}

/// Some C code passes any reference to `DeleteLocalRef`, and expects a global one to survive.
pub extern "C" fn delete_local(carrier: &Carrier, reference: Jobject) {
    if reference.0 & TAG == 0 {
        delete(carrier, reference);
    }
}

pub extern "C" fn sort(_: &Carrier, reference: Jobject) -> jobjectRefType {
    match reference.0 & TAG {
        GLOBAL => jobjectRefType::JNIGlobalRefType,
        WEAK => jobjectRefType::JNIWeakGlobalRefType,
        _ if reference.0 == 0 => jobjectRefType::JNIInvalidRefType,
        _ => jobjectRefType::JNILocalRefType,
    }
}

pub extern "C" fn ensure_capacity(_: &Carrier, capacity: i32) -> i32 {
    if (0..=MAX_CAPACITY).contains(&capacity) { jni_sys::JNI_OK } else { jni_sys::JNI_ERR }
}

pub extern "C" fn push_frame(carrier: &Carrier, capacity: i32) -> i32 {
    let status = ensure_capacity(carrier, capacity);
    if status == jni_sys::JNI_OK {
        inside(carrier, |thread| thread.push_local_frame());
    }
    status
}

pub extern "C" fn pop_frame(carrier: &Carrier, result: Jobject) -> Jobject {
    inside(carrier, |thread| {
        let result = result.get(thread);
        thread.pop_local_frame();
        result.into_c(thread)
    })
}

//! Calls the C function of a native method.
//!
//! A `jobject` is the address of a cell that the collector updates. So an argument is passed as the address of its
//! slot, and a static method's class as that of the root which holds its mirror.

use brolga_classfile::Kind;

use crate::arch::{Outgoing, RegisterPlan};
use crate::method_area::{address_of, slot_indices};
use crate::{Handle, Method, Slot, Thread, Throws};

/// Stands for a static method's class in a plan, in which four integers and three floats take 14 slots at the most.
const CLASS_SLOT: usize = 14;

#[derive(Clone, Copy)]
pub(super) struct JniFunction {
    pub address: usize,
    pub plan: Option<JniPlan>,
}

/// Spares a call the reading of its method's descriptor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JniPlan {
    registers: RegisterPlan,
    /// A bit for each slot that holds a reference.
    references: u16,
}

impl JniPlan {
    /// `None` if the method has too many arguments.
    pub fn new(method: &Method) -> Option<JniPlan> {
        let arguments = slot_indices(method.argument_kinds());
        let class = method.is_static().then_some((CLASS_SLOT, Kind::Reference));
        let registers = RegisterPlan::new(class.into_iter().chain(slot_indices(method.argument_kinds())))?;
        let references = arguments.filter(|&(_, kind)| kind == Kind::Reference).map(|(slot, _)| 1 << slot).sum();
        Some(JniPlan { registers, references })
    }
}

impl JniFunction {
    /// # Safety
    /// The function implements `method`, and `slots` are those of its frame, which is the thread's top one.
    #[inline(always)]
    pub unsafe fn call(&self, thread: &Thread, method: &'static Method, slots: *mut Slot) -> Throws<Slot> {
        // SAFETY: the caller's contract. The stack's reserve covers the slots that a plan names beyond the frame.
        let result = thread.in_local_frame(|| unsafe {
            match self.plan {
                Some(JniPlan { registers, references }) => {
                    if method.is_static() {
                        slots.add(CLASS_SLOT).write(class_argument(method));
                    }
                    let loaded = match references {
                        0 => registers.load(|slot| slots.add(slot).read()),
                        _ => registers.load(|slot| argument(slots.add(slot), references >> slot & 1 != 0)),
                    };
                    thread.outside(|| {
                        thread.count_jni_call();
                        loaded.call(thread, self.address, thread.address(), method.result)
                    })
                }
                None => self.call_unplanned(thread, method, slots),
            }
        });
        thread.check()?;
        Ok(match method.result {
            // SAFETY: every kind of `jobject` points at a root, give or take a tag in its low bits.
            Kind::Reference => Slot::from_reference(unsafe { Handle::of_cell((result.0 & !7) as *const _) }),
            kind => result.narrowed(kind),
        })
    }

    /// # Safety
    /// As for [`Self::call`].
    #[inline(never)]
    unsafe fn call_unplanned(&self, thread: &Thread, method: &'static Method, slots: *mut Slot) -> Slot {
        let mut call = Outgoing::default();
        call.push(Kind::Long, Slot(thread.address() as u64));
        if method.is_static() {
            call.push(Kind::Reference, class_argument(method));
        }
        for (index, kind) in slot_indices(method.argument_kinds()) {
            // SAFETY: the caller's contract.
            call.push(kind, unsafe { argument(slots.add(index), kind == Kind::Reference) });
        }
        // SAFETY: the caller's contract.
        thread.outside(|| unsafe { call.call(thread, self.address, method.result) })
    }
}

/// What C code is given for the contents of a slot.
///
/// # Safety
/// The slot can be read.
#[inline(always)]
unsafe fn argument(slot: *mut Slot, is_reference: bool) -> Slot {
    // SAFETY: the caller's contract.
    let value = unsafe { slot.read() };
    if is_reference && value.0 != 0 { Slot(slot as u64) } else { value }
}

#[inline(always)]
fn class_argument(method: &Method) -> Slot {
    Slot(address_of(method.class().mirror_root).into())
}

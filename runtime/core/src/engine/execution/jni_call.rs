//! Calls the C function of a native method.
//!
//! A `jobject` is the address of a cell that the collector updates. So an argument is passed as the address of its
//! slot, and a static method's class as that of the root which holds its mirror.

use brolga_classfile::Kind;

use super::native::in_frame;
use crate::layout::method_area::slot_indices;
use crate::platform::arch::{Loaded, Outgoing, RegisterPlan, Registers};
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
    /// A bit for each of the plan's registers that holds one of the method's references.
    references: u8,
}

impl JniPlan {
    /// `None` if the method has too many arguments.
    pub fn new(method: &Method) -> Option<JniPlan> {
        let class = method.is_static().then_some((CLASS_SLOT, Kind::Int));
        let arguments = class.into_iter().chain(slot_indices(method.argument_kinds()));
        let registers = RegisterPlan::new(arguments.clone())?;
        let integers = arguments.map(|(_, kind)| kind).filter(|kind| !kind.is_float());
        let references = integers.enumerate().map(|(register, kind)| u8::from(kind == Kind::Reference) << register);
        Some(JniPlan { registers, references: references.sum() })
    }

    /// Puts the references among the integer registers into their slots, and the slots' addresses in their place.
    ///
    /// # Safety
    /// `slots` are those of the method's frame.
    #[inline(always)]
    unsafe fn pass_references(self, integers: &mut [u64], slots: *mut Slot) {
        let mut remaining = self.references;
        while remaining != 0 {
            let register = remaining.trailing_zeros() as usize;
            // SAFETY: the caller's contract.
            integers[register] = unsafe {
                let slot = slots.add(self.registers.slot(register));
                slot.write(Slot(integers[register]));
                argument(slot, true)
            };
            remaining &= remaining - 1;
        }
    }

    /// A call from compiled code, whose arguments are already in nearly the right registers. The result is as for
    /// [`super::invoke`].
    ///
    /// # Safety
    /// `function` implements `method`, `registers` are those of a call of it, and the VM stack is free from `slots` on.
    #[inline(always)]
    pub unsafe fn call_from_compiled_code(
        self,
        thread: &mut Thread,
        method: &'static Method,
        function: usize,
        registers: &mut Registers,
        slots: *mut Slot,
    ) -> Slot {
        // The first register has the method, and a static method's class takes its place.
        registers.integers[0] = class_argument(method);
        let integers = &mut registers.integers[usize::from(!method.is_static())..];
        // SAFETY: the caller's contract.
        unsafe {
            self.pass_references(integers, slots);
            let loaded = Loaded::of(integers, &registers.floats);
            let environment = thread.address();
            let call = || loaded.call(environment, function, environment, method.result);
            in_frame(
                thread,
                method,
                slots,
                #[inline(always)]
                |thread| complete(thread, method, call),
            )
            .unwrap_or_default()
        }
    }
}

/// Makes the call with the thread outside the VM, and turns what it returns into the method's result.
///
/// # Safety
/// The call is of the method's function.
#[inline(always)]
unsafe fn complete(thread: &mut Thread, method: &Method, call: impl FnOnce() -> u64) -> Throws<Slot> {
    let result = Slot(thread.call_outside(call));
    thread.check()?;
    Ok(match method.result {
        Kind::Int | Kind::Long | Kind::Void => result,
        // SAFETY: every kind of `jobject` points at a root, give or take a tag in its low bits.
        Kind::Reference => Slot::from_reference(unsafe { Handle::of_cell((result.0 & !7) as *const _) }),
        kind => result.narrowed(kind),
    })
}

impl JniFunction {
    /// # Safety
    /// The function implements `method`, and `slots` are those of its frame, which is the thread's top one.
    #[inline(always)]
    pub unsafe fn call(&self, thread: &mut Thread, method: &'static Method, slots: *mut Slot) -> Throws<Slot> {
        let environment = thread.address();
        // SAFETY: the caller's contract. The stack's reserve covers the slots that a plan names beyond the frame.
        unsafe {
            let Some(plan) = self.plan else { return self.call_unplanned(thread, method, slots) };
            slots.add(CLASS_SLOT).write(Slot(class_argument(method)));
            let mut loaded = plan.registers.load(|slot| slots.add(slot).read().0);
            plan.pass_references(&mut loaded.integers, slots);
            complete(thread, method, || loaded.call(environment, self.address, environment, method.result))
        }
    }

    /// # Safety
    /// As for [`Self::call`].
    #[inline(never)]
    unsafe fn call_unplanned(&self, thread: &mut Thread, method: &'static Method, slots: *mut Slot) -> Throws<Slot> {
        let (mut call, environment) = (Outgoing::default(), thread.address());
        call.push(Kind::Long, environment as u64);
        if method.is_static() {
            call.push(Kind::Reference, class_argument(method));
        }
        for (index, kind) in slot_indices(method.argument_kinds()) {
            // SAFETY: the caller's contract.
            call.push(kind, unsafe { argument(slots.add(index), kind == Kind::Reference) });
        }
        // SAFETY: the caller's contract.
        unsafe { complete(thread, method, || call.call(environment, self.address, method.result)) }
    }
}

/// What C code is given for the contents of a slot.
///
/// # Safety
/// The slot can be read.
#[inline(always)]
unsafe fn argument(slot: *mut Slot, is_reference: bool) -> u64 {
    // SAFETY: the caller's contract.
    let value = unsafe { slot.read() };
    if is_reference && value.0 != 0 { slot as u64 } else { value.0 }
}

#[inline(always)]
fn class_argument(method: &Method) -> u64 {
    std::ptr::from_ref(method.class().mirror_root) as u64
}

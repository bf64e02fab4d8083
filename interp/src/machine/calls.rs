//! The handlers that call and return (JVMS §2.6.4).
//!
//! An interpreted callee gets a frame whose locals start at the caller's arguments, and its handlers follow on
//! directly. Any other callee is the runtime's to call. A result goes to the `a` of the caller's instruction.

use brolga_classfile::Kind;
use brolga_runtime::execution::intrinsics::{self, lengthy};
use brolga_runtime::execution::{self, foreign, method_handle, tiering};
use brolga_runtime::heap::object::freeze;
use brolga_runtime::linking::lookup;
use brolga_runtime::method_area::profile::Profile;
use brolga_runtime::method_area::{self, Linkage, address_of, dispatch};
use brolga_runtime::thread::{Frame, FrameKind};
use brolga_runtime::{Class, Method, Object, Reference, Slot, Thread, errors, observer};

use super::{Machine, Step, driver};
use crate::op::Ip;
use crate::translation::{self, Translation};

/// The frame of a translated method. Its pc is saved before anything looks at it.
#[inline(always)]
fn new_frame(method: &'static Method, entry: Ip, arguments: *mut Slot) -> Frame {
    Frame::new(FrameKind::Interpreted, Some(method), arguments, entry.a(), 0)
}

/// Pushes the frame of a method that has bytecode, and returns its first instruction.
///
/// # Safety
/// `arguments` holds the method's arguments, and the VM stack is free from there on.
#[inline]
pub(super) unsafe fn push(thread: &mut Thread, method: &'static Method, arguments: *mut Slot) -> Step {
    let entry = translation::entry(thread, method)?;
    // SAFETY: the caller's contract.
    unsafe { thread.push_frame(new_frame(method, entry, arguments)) }?;
    Ok(entry)
}

/// The rest of a call to a method that is compiled, or that has no translation. It is a function of its own, so that
/// the handlers save no registers.
#[inline(never)]
fn call_machine_code<const IS_COMPILED: bool>(
    ip: Ip,
    slots: *mut Slot,
    thread: &mut Thread,
    method: &'static Method,
) -> Step {
    let mut machine = Machine::new(ip, slots, thread);
    if !IS_COMPILED && !method.runs_natively() {
        return machine.slowly(move |m| m.call_slowly(method));
    }
    ip.save_as_caller(machine.thread.top_frame());
    let invoke = if IS_COMPILED { execution::invoke_compiled } else { execution::invoke_native };
    // SAFETY: the arguments are the top of the operand stack.
    let result = unsafe { invoke(machine.thread, method, slots.wrapping_add(ip.b().into())) };
    machine.thread.check()?;
    if IS_COMPILED && machine.thread.has_requests() {
        return machine.accept(method, result);
    }
    if method.result == Kind::Void { machine.next() } else { machine.finish(result) }
}

impl Machine<'_> {
    #[inline(always)]
    fn method(&self) -> &'static Method {
        // SAFETY: the operations that ask have their method.
        unsafe { self.ip.x_as() }
    }

    #[inline(always)]
    fn call(&mut self, method: &'static Method) -> Step {
        let slots = self.slot(self.ip.b());
        if method.is_compiled() {
            return call_machine_code::<true>(self.ip, self.slots, self.thread, method);
        }
        let Some(entry) = translation::existing_entry(method) else {
            return call_machine_code::<false>(self.ip, self.slots, self.thread, method);
        };
        self.ip.save_as_caller(self.thread.top_frame());
        // SAFETY: the arguments are the top of the operand stack.
        if unsafe { self.thread.try_push_frame(new_frame(method, entry, slots)) } {
            return Machine::new(entry, slots, self.thread).enter();
        }
        self.slowly(move |m| m.call_slowly(method))
    }

    /// Makes any call, as an action of [`Self::slowly`].
    #[inline]
    pub(super) fn call_slowly(&mut self, method: &'static Method) -> Step {
        self.ip.save_as_caller(self.thread.top_frame());
        let arguments = self.slot(self.ip.b());
        if !(method.is_compiled() || method.runs_natively() || method.is_abstract()) {
            // SAFETY: the arguments are the top of the operand stack.
            return unsafe { push(self.thread, method, arguments) };
        }
        // SAFETY: as above.
        let result = unsafe { execution::invoke(self.thread, method, arguments) };
        self.accept(method, result)
    }

    /// Completes this call with what a callee outside the interpreter has returned or thrown.
    #[inline(never)]
    fn accept(&mut self, callee: &Method, result: Slot) -> Step {
        self.thread.check()?;
        self.thread.report_fault()?;
        if callee.result == Kind::Void { Ok(self.ip.skip(1)) } else { self.finish_slowly(result) }
    }

    #[inline(always)]
    pub(super) fn enter(&mut self) -> Step {
        // SAFETY: an `Enter` has the profile.
        if unsafe { self.ip.y_as::<Profile>() }.count_invocation() {
            return self.slowly(|m| m.tick(None, m.ip.skip(1)));
        }
        self.next()
    }

    /// Lets the runtime poll, compile and take the frame over. If it does not, the frame goes on at `next`.
    pub(super) fn tick(&mut self, osr_pc: Option<u16>, next: Ip) -> Step {
        driver::check_native_stack_is_flat();
        let body = self.body();
        match tiering::tick(self.thread, body, osr_pc) {
            Some(result) => self.pop().accept(body.method(), result),
            None if osr_pc.is_none() && observer::tracer().is_some_and(|tracer| tracer.traces(self.thread)) => {
                Ok(Translation::traced(body).op(1))
            }
            None => Ok(next),
        }
    }

    /// Pops the frame, and returns the machine at the call that made it.
    #[inline(always)]
    fn pop(&mut self) -> Machine<'_> {
        // SAFETY: the frame is the interpreter's own.
        unsafe { self.thread.pop_frame() };
        let caller = self.thread.top_frame();
        Machine::new(Ip::of_caller(caller), caller.slots, self.thread)
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, result: Option<Slot>) -> Step {
        let mut caller = self.pop();
        if let Some(result) = result {
            caller.set(caller.ip.a(), result);
        }
        caller.next()
    }

    /// Other threads must see an object's final fields, however they come by the object (JLS §17.5).
    #[inline(always)]
    pub(super) fn leave_constructor(&mut self) -> Step {
        freeze();
        self.leave(None)
    }

    #[inline(always)]
    fn receiver(&self) -> Option<Object<'_>> {
        self.reference(self.ip.b())
    }

    #[inline(always)]
    pub(super) fn call_static(&mut self) -> Step {
        self.call(self.method())
    }

    #[inline(always)]
    pub(super) fn call_direct(&mut self) -> Step {
        if self.receiver().is_none() { self.null_pointer() } else { self.call(self.method()) }
    }

    /// `Object`'s constructor has something to do only for an object with a finalizer.
    #[inline(always)]
    pub(super) fn construct(&mut self) -> Step {
        if self.receiver().is_some_and(|receiver| receiver.class().has_finalizer) {
            return self.slowly(|m| m.call_slowly(m.method()));
        }
        self.next()
    }

    #[inline(always)]
    pub(super) fn call_virtual(&mut self) -> Step {
        let Some(receiver) = self.receiver() else { return self.null_pointer() };
        let entry = address_of(receiver.class()).wrapping_add(self.ip.x());
        self.record_receiver(receiver.class());
        // SAFETY: the receiver's class has the resolved method's vtable entry, which is the address of a method.
        self.call(unsafe { method_area::at(*method_area::at::<u32>(entry)) })
    }

    #[inline(always)]
    pub(super) fn call_interface(&mut self) -> Step {
        let Some(receiver) = self.receiver() else { return self.null_pointer() };
        let class = receiver.class();
        self.record_receiver(class);
        match dispatch::cached_selection(class, self.method()) {
            Some(method) => self.call(method),
            None => self.slowly(move |m| m.select_slowly(class, m.method())),
        }
    }

    fn select_slowly(&mut self, class: &'static Class, resolved: &'static Method) -> Step {
        let method = lookup::select(class, resolved).map_err(|failure| self.thread.throw_failure(failure))?;
        self.call_slowly(method)
    }

    #[inline(always)]
    pub(super) fn call_checked(&mut self) -> Step {
        self.slowly(|m| {
            let receiver = m.handle(m.ip.b())?;
            // SAFETY: the operation has its interface.
            let interface: &Class = unsafe { m.ip.y_as() };
            if !receiver.is_instance_of(interface) {
                return Err(m.thread.throw_failure(lookup::not_implemented(receiver.class(), interface)));
            }
            if let Some(receivers) = m.body().profile().receivers(m.ip.pc()) {
                receivers.record(receiver.class());
            }
            m.select_slowly(receiver.class(), m.method())
        })
    }

    #[inline(always)]
    pub(super) fn call_linked(&mut self) -> Step {
        if self.ip.y() != 0 && self.receiver().is_none() {
            return self.null_pointer();
        }
        // SAFETY: the operation has its linkage.
        let &Linkage { adapter, appendix } = unsafe { self.ip.x_as() };
        if let Some(appendix) = appendix {
            // This may be the slot just beyond the frame, which the stack's reserve covers.
            self.set(
                u32::from(self.ip.b()) + u32::from(adapter.argument_slots) - 1,
                Slot::from_reference(appendix.get(self.thread)),
            );
        }
        self.call(adapter)
    }

    #[inline(always)]
    pub(super) fn invoke_basic(&mut self) -> Step {
        #[inline(never)]
        fn target(handle: Object) -> &'static Method {
            method_handle::basic_target(handle)
        }
        let Some(handle) = self.receiver() else { return self.null_pointer() };
        self.call(target(handle))
    }

    #[inline(always)]
    pub(super) fn link_to(&mut self, has_receiver: bool, selects: bool) -> Step {
        #[inline(never)]
        fn target(member: Object) -> &'static Method {
            method_handle::member_method(member)
        }
        let Some(member) = self.reference(self.ip.x()) else { return self.null_pointer() };
        let method = target(member);
        match if has_receiver { Some(self.receiver().map(Object::class)) } else { None } {
            Some(None) => self.null_pointer(),
            Some(Some(class)) if selects => self.slowly(move |m| m.select_slowly(class, method)),
            _ => self.call(method),
        }
    }

    #[inline(always)]
    pub(super) fn link_to_native(&mut self) -> Step {
        self.slowly(|m| {
            let entry_point = m.handle(m.ip.x())?;
            // SAFETY: the operands are the top of the operand stack, and the pc has been saved.
            let result = unsafe { foreign::call_from_interpreter(m.thread, entry_point, m.slot(m.ip.b())) }?;
            if m.ip.y() != 0 { m.finish_slowly(result) } else { Ok(m.ip.skip(1)) }
        })
    }

    #[inline(always)]
    pub(super) fn call_intrinsic(&mut self, has_result: bool) -> Step {
        // A loop of these could otherwise work through hundreds of large arrays between two ticks.
        if self.thread.has_requests() {
            return self.slowly(|m| m.thread.serve_requests().map(|()| m.ip));
        }
        let arguments = self.slot(self.ip.b());
        // SAFETY: the arguments are the top of the operand stack.
        match intrinsics::of(self.method()).and_then(|intrinsic| unsafe { intrinsic.call(arguments) }) {
            Some(result) if has_result => self.finish(result),
            Some(_) => self.next(),
            None => self.slowly(move |m| m.call_after_shortcut(has_result)),
        }
    }

    /// Lets a shortcut that has much to do take its time, and otherwise calls its method.
    fn call_after_shortcut(&mut self, has_result: bool) -> Step {
        let method = self.method();
        if let Some(intrinsic) = intrinsics::of(method)
            && lengthy::take_refusal()
        {
            let arguments = self.slot(self.ip.b());
            // SAFETY: the arguments are the top of the operand stack, where the collector finds them.
            if let Some(result) = lengthy::patiently(self.thread, || unsafe { intrinsic.call(arguments) }) {
                return if has_result { self.finish_slowly(result) } else { Ok(self.ip.skip(1)) };
            }
        }
        if !method.is_static() && self.receiver().is_none() {
            return Err(errors::null_pointer(self.thread));
        }
        self.call_slowly(method)
    }
}

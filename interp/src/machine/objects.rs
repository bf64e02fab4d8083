//! The handlers that create, test, lock and throw objects.

use brolga_runtime::execution::continuation::enter_monitor;
use brolga_runtime::heap::allocation;
use brolga_runtime::method_area::Root;
use brolga_runtime::method_area::profile::{Events, Receivers};
use brolga_runtime::thread::monitor;
use brolga_runtime::{Class, Handle, Object, Reference, Slot, Thread, Throws, errors};
use smallvec::SmallVec;

use super::{Machine, Step};
use crate::op::Ip;
use crate::translation::body_at;

impl Machine<'_> {
    #[inline(always)]
    fn class(&self) -> &'static Class {
        // SAFETY: the operations here that ask have their class.
        unsafe { self.ip.x_as() }
    }

    #[inline(always)]
    pub(super) fn record_receiver(&self, class: &'static Class) {
        // SAFETY: the operations that record have their receivers.
        unsafe { self.ip.y_as::<Receivers>() }.record(class);
    }

    #[inline(always)]
    pub(super) fn record_null(&self) {
        #[inline(never)]
        fn record(thread: &Thread, ip: Ip) {
            body_at(thread.top_frame().method(), ip).profile().record(ip.pc(), Events::NULL);
        }
        record(self.thread, self.ip);
    }

    #[inline(always)]
    pub(super) fn load_root(&mut self) -> Step {
        // SAFETY: the operation has its root.
        self.finish(Slot::from_reference(unsafe { self.ip.x_as::<Root>() }.get(self.thread)))
    }

    #[inline(always)]
    pub(super) fn new_instance(&mut self) -> Step {
        let object = self.apart(|m| allocation::new_instance(m.thread, m.class()).map(Slot::from_reference))?;
        self.finish(object)
    }

    #[inline(always)]
    pub(super) fn new_array(&mut self) -> Step {
        let array =
            self.apart(|m| allocation::new_array(m.thread, m.class(), m.get(m.ip.b())).map(Slot::from_reference))?;
        self.finish(array)
    }

    #[inline(always)]
    pub(super) fn new_multi_array(&mut self) -> Step {
        self.slowly(|m| {
            let lengths: SmallVec<[i32; 4]> = (0..m.ip.y()).map(|index| m.get(u32::from(m.ip.b()) + index)).collect();
            let array = Slot::from_reference(allocation::new_multi_array(m.thread, m.class(), &lengths)?);
            m.finish_slowly(array)
        })
    }

    /// Profiles the operand of a type test, and returns its class and whether it passes, unless it is null.
    fn test_type(&self) -> Option<(&'static Class, bool)> {
        let class = self.reference(self.ip.b()).map(Object::class);
        match class {
            Some(class) => self.record_receiver(class),
            None => self.record_null(),
        }
        class.map(|class| (class, class.is_subtype_of(self.class())))
    }

    /// [`Self::test_type`]'s answer, if it can be had without a call. If not, or if it is not `is_usable`, nothing
    /// has been counted.
    #[inline(always)]
    fn test_type_quickly(&self, is_usable: impl FnOnce(bool) -> bool) -> Option<bool> {
        let class = self.reference(self.ip.b())?.class();
        let passes = class.is_known_subtype_of(self.class()).filter(|&passes| is_usable(passes))?;
        self.record_receiver(class);
        Some(passes)
    }

    #[inline(always)]
    pub(super) fn check_cast(&mut self) -> Step {
        if self.test_type_quickly(|passes| passes).is_some() {
            return self.finish(self.get::<Slot>(self.ip.b()));
        }
        self.slowly(|m| match m.test_type() {
            Some((actual, false)) => Err(errors::class_cast(m.thread, actual, m.class())),
            _ => m.finish_slowly(m.get(m.ip.b())),
        })
    }

    #[inline(always)]
    pub(super) fn instance_of(&mut self) -> Step {
        match self.test_type_quickly(|_| true) {
            Some(passes) => self.finish(i32::from(passes)),
            None => self.slowly(|m| m.finish_slowly(Slot(m.test_type().is_some_and(|(_, passes)| passes).into()))),
        }
    }

    #[inline(always)]
    pub(super) fn lock(&mut self) -> Step {
        self.apart(|m| {
            let object = m.handle(m.ip.b())?;
            // SAFETY: the top frame is this one, and no handler owns anything.
            unsafe { enter_monitor(m.thread, object) }.map(drop)
        })?;
        self.next()
    }

    #[inline(always)]
    pub(super) fn unlock(&mut self) -> Step {
        self.apart(|m| {
            let object = m.handle(m.ip.b())?;
            monitor::exit(m.thread, object)
        })?;
        self.next()
    }

    #[inline(always)]
    pub(super) fn throw(&mut self) -> Step {
        self.slowly(|m| {
            let exception = m.handle(m.ip.b())?;
            Err(m.thread.throw_object(exception))
        })
    }

    #[inline(always)]
    pub(super) fn lock_method(&mut self) -> Step {
        self.apart(|m| {
            let (frame, method) = (m.thread.carrier().top_frame(), m.thread.top_frame().method());
            let subject = if method.is_static() { Handle::of_mirror(method.class()) } else { m.handle(0u16)? };
            // SAFETY: as for `lock`.
            frame.monitor.set(Some(unsafe { enter_monitor(m.thread, subject) }?));
            Ok(())
        })?;
        self.next()
    }

    #[inline(always)]
    pub(super) fn unlock_method(&mut self) -> Step {
        self.apart(|m| release_method_lock(m.thread))?;
        self.next()
    }
}

/// Releases the lock of the top frame's method, if it holds one.
pub(super) fn release_method_lock(thread: &mut Thread) -> Throws<()> {
    let Some(subject) = thread.top_frame().monitor.take(thread) else { return Ok(()) };
    if monitor::try_exit(thread, subject) { Ok(()) } else { Err(monitor::unbalanced(thread)) }
}

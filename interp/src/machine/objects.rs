//! The handlers that create, test, lock and throw objects.

use brolga_runtime::heap::allocation;
use brolga_runtime::method_area::Root;
use brolga_runtime::method_area::profile::{Events, Receivers};
use brolga_runtime::thread::monitor;
use brolga_runtime::{Class, Object, Reference, Slot, Thread, Throws, errors};
use smallvec::SmallVec;

use super::{Machine, Step};

impl Machine<'_> {
    #[inline(always)]
    fn class(self) -> &'static Class {
        // SAFETY: the operations here that ask have their class.
        unsafe { self.ip.x_as() }
    }

    #[inline(always)]
    pub(super) fn record_receiver(self, class: &'static Class) {
        // SAFETY: the operations that record have their receivers.
        unsafe { self.ip.y_as::<Receivers>() }.record(class);
    }

    #[inline(always)]
    pub(super) fn record_null(self) {
        #[inline(never)]
        fn record(thread: &Thread, pc: u16) {
            thread.top_frame().method().profile().record(pc, Events::NULL);
        }
        record(self.thread, self.ip.pc());
    }

    #[inline(always)]
    pub(super) fn load_root(self) -> Step {
        // SAFETY: the operation has its root.
        self.finish(Slot::from_reference(unsafe { self.ip.x_as::<Root>() }.get()))
    }

    /// Allocates in a function of its own, but without going back to the loop.
    #[inline(always)]
    fn allocate(self, make: impl FnOnce(&Thread) -> Throws<Object>) -> Step {
        #[inline(never)]
        fn outlined(thread: &Thread, make: impl FnOnce(&Thread) -> Throws<Object>) -> Throws<Object> {
            make(thread)
        }
        self.ip.save(self.thread.top_frame());
        self.finish(Slot::from_reference(outlined(self.thread, make)?))
    }

    #[inline(always)]
    pub(super) fn new_instance(self) -> Step {
        let class = self.class();
        self.allocate(move |thread| allocation::new_instance(thread, class))
    }

    #[inline(always)]
    pub(super) fn new_array(self) -> Step {
        let (class, length) = (self.class(), self.get(self.ip.b()));
        self.allocate(move |thread| allocation::new_array(thread, class, length))
    }

    #[inline(always)]
    pub(super) fn new_multi_array(self) -> Step {
        self.slowly(|m| {
            let lengths: SmallVec<[i32; 4]> = (0..m.ip.y()).map(|index| m.get(u32::from(m.ip.b()) + index)).collect();
            m.finish_slowly(Slot::from_reference(allocation::new_multi_array(m.thread, m.class(), &lengths)?))
        })
    }

    /// Profiles the operand of a type test, and returns its class unless it is null.
    #[inline(always)]
    fn tested_class(self) -> Option<&'static Class> {
        let class = self.reference(self.ip.b()).map(Object::class);
        match class {
            Some(class) => self.record_receiver(class),
            None => self.record_null(),
        }
        class
    }

    #[inline(always)]
    pub(super) fn check_cast(self) -> Step {
        match self.tested_class() {
            Some(actual) if !actual.is_subtype_of(self.class()) => {
                self.slowly(move |m| Err(errors::class_cast(m.thread, actual, m.class())))
            }
            _ => self.finish(self.get::<Slot>(self.ip.b())),
        }
    }

    #[inline(always)]
    pub(super) fn instance_of(self) -> Step {
        let Some(actual) = self.tested_class() else { return self.finish(0) };
        self.finish(i32::from(actual.is_subtype_of(self.class())))
    }

    /// Runs `action` on the object in `b`, out of line.
    #[inline(always)]
    fn with_object(self, action: impl FnOnce(&Thread, Object) -> Throws<()>) -> Step {
        self.slowly(|m| {
            action(m.thread, m.reference(m.ip.b()).ok_or_else(|| errors::null_pointer(m.thread))?)?;
            Ok(m.ip.skip(1))
        })
    }

    #[inline(always)]
    pub(super) fn lock(self) -> Step {
        self.with_object(|thread, object| monitor::enter(thread, object).map(drop))
    }

    #[inline(always)]
    pub(super) fn unlock(self) -> Step {
        self.with_object(monitor::exit)
    }

    #[inline(always)]
    pub(super) fn throw(self) -> Step {
        self.with_object(|thread, exception| Err(thread.throw_object(exception)))
    }

    #[inline(always)]
    pub(super) fn lock_method(self) -> Step {
        self.slowly(|m| {
            let (frame, method) = (m.thread.top_frame(), m.thread.top_frame().method());
            let subject =
                if method.is_static() { method.class().mirror() } else { m.reference(0u16).expect("a receiver") };
            frame.monitor.set(Some(monitor::enter(m.thread, subject)?));
            Ok(m.ip.skip(1))
        })
    }

    #[inline(always)]
    pub(super) fn unlock_method(self) -> Step {
        self.slowly(|m| release_method_lock(m.thread).map(|()| m.ip.skip(1)))
    }
}

/// Releases the lock of the top frame's method, if it holds one.
pub(super) fn release_method_lock(thread: &Thread) -> Throws<()> {
    thread.top_frame().monitor.take().map_or(Ok(()), |subject| monitor::exit(thread, subject))
}

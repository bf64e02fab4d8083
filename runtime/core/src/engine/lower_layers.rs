//! The engine's answers to the layers below it.

use std::time::Duration;

use crate::engine::errors;
use crate::engine::execution::installed_code;
use crate::engine::linking::constraints;
use crate::engine::observer::{self, Event};
use crate::engine::vm::vm;
use crate::heap::{self, Contents};
use crate::layout::method_area::BytecodePosition;
use crate::thread::safepoint::World;
use crate::thread::{self, Frame, Status, Unmounted};
use crate::{Carrier, Handle, Loader, Object, Thread, Thrown};

pub(super) struct Engine;

impl thread::Runtime for Engine {
    fn throw_new(&self, thread: &mut Thread, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        errors::throw_new(thread, class, message, cause)
    }

    fn stack_overflow(&self, thread: &mut Thread) -> Thrown {
        errors::stack_overflow(thread)
    }

    fn out_of_memory(&self, thread: &mut Thread, what: &str) -> Thrown {
        errors::out_of_memory(thread, what)
    }

    fn bytecode_position(&self, frame: &Frame) -> BytecodePosition {
        vm().interpreter.bytecode_position(frame)
    }

    fn visit_references(&self, frame: &Frame, visit: &mut dyn FnMut(usize)) {
        vm().interpreter.visit_references(frame, visit);
    }

    fn set_status(&self, thread: &Thread, subject: &Carrier, status: Status) {
        vm().library.set_status(thread, subject, status);
    }

    fn set_unmounted_status(&self, virtual_thread: Object, status: Unmounted) {
        vm().library.set_unmounted_status(virtual_thread, status);
    }
}

impl heap::Client for Engine {
    fn before_collecting(&self, contents: Contents) {
        observer::notify(Event::Collecting(contents));
    }

    fn release_roots(&self, world: &World) {
        installed_code::free_retired(world);
    }

    fn forget_loaders(&self, world: &World, is_dead: &dyn Fn(&Loader) -> bool) {
        observer::notify(Event::Unloading);
        installed_code::unload(world, is_dead);
        constraints::forget(is_dead);
    }

    fn after_collecting(&self, contents: Contents, is_full: bool, pause: Duration) {
        observer::notify(Event::Collected { contents, is_full, pause });
    }
}

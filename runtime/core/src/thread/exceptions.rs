//! A thrown exception is *pending* in its thread, and Rust code passes the fact on as a [`Result`].

use std::fmt::Display;

use super::{Carrier, Handle, Thread, runtime};
use crate::layout::errors::Failure;
use crate::{Object, Reference};

/// Proof that an exception is pending on the thread.
#[derive(Debug)]
pub struct Thrown(pub(crate) ());

pub type Throws<T> = Result<T, Thrown>;

impl Carrier {
    /// The thread may be outside the VM: the collector moves the exception, but never clears it.
    #[inline(always)]
    pub fn has_exception(&self) -> bool {
        !self.exception.is_null()
    }
}

impl Thread {
    #[inline(always)]
    pub fn pending_exception(&self) -> Option<Object<'_>> {
        self.exception.get(self)
    }

    /// `Err` if an exception is pending.
    #[inline(always)]
    pub fn check(&self) -> Throws<()> {
        if self.exception.is_null() { Ok(()) } else { Err(Thrown(())) }
    }

    #[inline]
    pub fn throw_object(&self, exception: impl Reference) -> Thrown {
        self.exception.set(exception);
        Thrown(())
    }

    #[inline]
    pub fn clear_exception(&self) -> Option<Object<'_>> {
        self.exception.take(self)
    }

    pub fn take_exception(&self, _proof: Thrown) -> Handle {
        self.handle(self.clear_exception().expect("an exception is pending"))
    }

    /// Throws a new instance of one of the boot loader's classes. If that fails, the failure is thrown instead.
    #[cold]
    pub fn throw(&mut self, class: &str, message: impl Display) -> Thrown {
        self.throw_new(class, Some(&message.to_string()), None)
    }

    #[cold]
    pub fn throw_new(&mut self, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        runtime().throw_new(self, class, message, cause)
    }

    #[cold]
    pub fn throw_failure(&mut self, failure: Failure) -> Thrown {
        self.throw(failure.class, failure.message)
    }

    /// Throws what `make` returns, or what it throws.
    pub fn raise(&mut self, make: impl FnOnce(&mut Thread) -> Throws<Handle>) -> Thrown {
        self.scope(|thread| make(thread).map_or_else(|thrown| thrown, |exception| thread.throw_object(exception)))
    }

    /// Takes the pending exception if it is an instance of the boot loader's class of that name.
    pub fn catch(&self, thrown: Thrown, class: &str) -> Throws<Handle> {
        match self.pending_exception() {
            Some(exception) if exception.class().extends(class) => Ok(self.take_exception(thrown)),
            _ => Err(thrown),
        }
    }
}

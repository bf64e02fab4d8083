//! Guards, and the run-time checks of the instructions.
//!
//! A check that has never failed is a guard: if it does fail, the interpreter throws, and records that it did.
//! From then on the compiled code throws by itself.

use brolga_classfile::Kind;
use brolga_runtime::Class;
use brolga_runtime::execution::services::Service;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::method_area::profile::Events;

use super::Builder;
use crate::ir::{Comparison, Constant, Exit, Node, Op, Test, Value};

/// How often a check that has failed before is expected to pass.
pub const USUALLY: f32 = 0.99;

impl Builder<'_> {
    /// The reason for an exit whose cause the interpreter would not record. Taking it sets `event` at the current instruction.
    pub(super) fn reason_recording(&mut self, event: Events) -> Reason {
        Reason::Lost { scope: self.scope(), events: event.bits() }
    }

    pub(super) fn leave<T>(&mut self, exit: Exit) -> Option<T> {
        self.emit_node(Node { exit: Some(exit), ..Node::new(Op::Deoptimize, &[], Kind::Void) });
        None
    }

    pub(super) fn deoptimize<T>(&mut self, reason: Reason) -> Option<T> {
        let exit = self.exit(reason);
        self.leave(exit)
    }

    /// Deoptimises where something has not been resolved, which the interpreter then does.
    pub(super) fn resolved<T>(&mut self, answer: Option<T>) -> Option<T> {
        if answer.is_some() {
            return answer;
        }
        fired!("builder/unresolved name");
        self.checkpoint = None;
        self.deoptimize(Reason::Unexpected)
    }

    /// An exit's state may be from some way back, so for an observer the reason names the current instruction.
    pub(super) fn located(&mut self, reason: Reason) -> Reason {
        if self.graph().is_observed && reason == Reason::Unexpected {
            self.reason_recording(Events::empty())
        } else {
            reason
        }
    }

    pub(super) fn guard(&mut self, test: Test, reason: Reason) -> Option<()> {
        let reason = self.located(reason);
        match self.emitter.outcome(test) {
            Some(true) => {}
            Some(false) => {
                fired!("builder/guard that always fails");
                return self.deoptimize(reason);
            }
            None => {
                let exit = Some(self.exit(reason));
                self.emit_node(Node { exit, ..Node::new(Op::Guard(test.expected), &[test.condition], Kind::Void) });
                self.emitter.assume(test);
            }
        }
        Some(())
    }

    /// Whether to speculate on the current instruction's operands: no such speculation has failed here.
    pub(super) fn may_speculate(&self) -> bool {
        self.trusts_profile() && !self.events().contains(Events::MISPREDICTED)
    }

    /// A guard whose failure [`Self::may_speculate`] remembers.
    pub(super) fn speculate(&mut self, test: Test) -> Option<()> {
        let reason = self.reason_recording(Events::MISPREDICTED);
        self.guard(test, reason)
    }

    /// Goes on if the test holds, and otherwise has the service throw.
    pub(super) fn check(&mut self, test: Test, service: Service, operands: &[Value]) -> Option<()> {
        if !self.events().contains(Events::THREW) {
            // After a few recompilations the guard names its site, whichever way the interpreter gets there.
            let reason =
                if self.invalidations == 0 { Reason::Unexpected } else { self.reason_recording(Events::THREW) };
            return self.guard(test, reason);
        }
        fired!("builder/check that has failed before");
        self.when(!test, 1.0 - USUALLY, |this| {
            this.emit(Op::Service(service), operands, Kind::Void);
            this.throw_pending()
        })
    }

    pub(super) fn check_not_null(&mut self, object: Value) -> Option<()> {
        let is_null = self.emitter.is_zero(object);
        self.check(!is_null, Service::ThrowNullPointer, &[])
    }

    pub(super) fn check_index(&mut self, array: Value, index: Value) -> Option<()> {
        self.check_not_null(array)?;
        let length = self.emit(Op::Length, &[array], Kind::Int);
        let is_within = self.emitter.compare(Comparison::Below, index, length);
        self.check(is_within, Service::ThrowIndexOutOfBounds, &[index, length])
    }

    pub(super) fn class(&mut self, class: &'static Class) -> Value {
        self.emitter.constant(Constant::Class(class))
    }

    pub(super) fn class_of(&mut self, object: Value) -> Value {
        self.emit(Op::ClassOf, &[object], Kind::Int)
    }

    /// The object is not null.
    pub(super) fn has_class(&mut self, object: Value, class: &'static Class) -> Test {
        let (actual, expected) = (self.class_of(object), self.class(class));
        self.emitter.compare(Comparison::Eq, actual, expected)
    }

    /// The object is not null.
    pub(super) fn is_instance(&mut self, object: Value, class: Value) -> Test {
        let actual = self.class_of(object);
        Test::is(self.emit(Op::IsSubtype, &[actual, class], Kind::Int))
    }

    /// Calls a service that may throw.
    pub(super) fn call_service(&mut self, service: Service, operands: &[Value], kind: Kind) -> Option<Value> {
        let result = self.emit(Op::Service(service), operands, kind);
        self.check_exception()?;
        Some(result)
    }

    pub(super) fn initialize(&mut self, class: &'static Class) -> Option<()> {
        if self.oracle.is_initialized(class) {
            return Some(());
        }
        fired!("builder/class not yet initialised");
        let is_initialized = Test::is(self.emit(Op::IsInitialized(class), &[], Kind::Int));
        self.when(!is_initialized, 1.0 - USUALLY, |this| {
            let class = this.class(class);
            this.call_service(Service::Initialize, &[class], Kind::Void).map(drop)
        })
    }
}

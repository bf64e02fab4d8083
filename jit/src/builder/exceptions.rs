//! Abrupt completion (JVMS §2.6.5): from a throwing instruction to the handlers of its method and of those that it is
//! inlined into.

use brolga_classfile::Kind;
use brolga_runtime::execution::Resume;
use brolga_runtime::known::known;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::method_area::profile::Events;
use fixedbitset::FixedBitSet;

use super::{Activation, Builder};
use crate::ir::{Control, Exit, Node, Op, Stamp, Test, Value};

/// How often a call that has thrown before is expected to.
const THROW_PROBABILITY: f32 = 0.05;

impl Activation {
    fn handlers(&self) -> &[(u16, usize)] {
        &self.analysis.flow.blocks[self.block].handlers
    }

    fn has_work_on_throw(&self) -> bool {
        !self.handlers().is_empty() || self.monitor != Value::DEAD
    }
}

impl Builder<'_> {
    /// Leaves it to the interpreter to find the pending exception's handler.
    fn throwing_exit(&mut self) -> Exit {
        let activation = self.top();
        let mut live = FixedBitSet::new();
        for &(_, handler) in activation.handlers() {
            live.union_with(&activation.analysis.flow.blocks[handler].live_in);
        }
        Exit {
            state: self.state_with(Resume::Throw, activation.code.max_locals.into(), &live),
            reason: Reason::Unexpected,
        }
    }

    /// Comes after anything that may have left an exception pending.
    pub(super) fn check_exception(&mut self) -> Option<()> {
        let has_thrown = self.emit_stamped(Op::HasException, &[], Kind::Int, Stamp::BOOLEAN);
        let is_handled_here = self.activations.iter().any(Activation::has_work_on_throw);
        if is_handled_here && (self.events().contains(Events::THREW) || !self.trusts_profile()) {
            fired!("exception/call that has thrown");
            return self.when(Test::is(has_thrown), THROW_PROBABILITY, Self::throw_pending);
        }
        let exit = if is_handled_here { Some(self.throwing_exit()) } else { None };
        self.emit_node(Node { exit, ..Node::new(Op::Guard(false), &[has_thrown], Kind::Void) });
        Some(())
    }

    pub(super) fn throw_pending(&mut self) -> Option<()> {
        if !self.activations.iter().any(Activation::has_work_on_throw) {
            fired!("exception/nothing to do on the way out");
            return self.unwind();
        }
        let stamp = Stamp::declared(Some(known().throwable)).and(Stamp::NOT_NULL);
        let exception = self.emit_stamped(Op::TakeException, &[], Kind::Reference, stamp);
        self.throw(exception)
    }

    fn unwind(&mut self) -> Option<()> {
        self.emitter.graph[self.emitter.block].control = Control::Unwind;
        None
    }

    /// The exception is not null.
    pub(super) fn throw(&mut self, exception: Value) -> Option<()> {
        let (analysis, frame) = (self.top().analysis.clone(), self.top().frame.clone());
        self.checkpoint = None;
        for &(catch_type, handler) in &analysis.flow.blocks[self.top().block].handlers {
            let test = match (catch_type, self.oracle.class_at(analysis.body, catch_type)) {
                (0, _) => Test::is(self.graph().int(1)),
                (_, Some(class)) => {
                    let class = self.class(class);
                    self.is_instance(exception, class)
                }
                (_, None) => {
                    fired!("exception/unresolved catch type");
                    return self.throw_in_interpreter(exception);
                }
            };
            let [caught, passed] = self.fork(test, 0.5);
            self.along(caught, |this| this.catch(exception, handler));
            self.resume(passed?);
        }
        if self.top().monitor != Value::DEAD {
            fired!("exception/unlocks a method");
            self.emit(Op::SetException, &[exception], Kind::Void);
            let exit = Some(self.throwing_exit());
            self.emit_node(Node { exit, ..Node::new(Op::Unlock, &[self.top().monitor], Kind::Void) });
            self.emit(Op::TakeException, &[], Kind::Reference);
        }
        if self.activations.len() == 1 {
            self.emit(Op::SetException, &[exception], Kind::Void);
            return self.unwind();
        }
        fired!("exception/leaves an inlined method");
        // The caller's frame is as it was at the call, and must stay so for the paths that return.
        let callee = self.activations.pop()?;
        let at_call = self.top().frame.clone();
        self.throw(exception);
        self.top_mut().frame = at_call;
        self.activations.push(Activation { frame, ..callee });
        None
    }

    fn throw_in_interpreter(&mut self, exception: Value) -> Option<()> {
        self.emit(Op::SetException, &[exception], Kind::Void);
        let exit = self.throwing_exit();
        self.leave(exit)
    }

    fn catch(&mut self, exception: Value, handler: usize) -> Option<()> {
        let start = self.top().analysis.flow.blocks[handler].start;
        if self.trusts_profile() && !self.oracle.events(self.body(), start).contains(Events::CAUGHT) {
            fired!("exception/handler never reached");
            return self.throw_in_interpreter(exception);
        }
        fired!("exception/caught");
        let activation = self.top_mut();
        activation.frame.top = activation.code.max_locals.into();
        self.push(exception);
        self.go_to(handler);
        None
    }
}

//! The invoke instructions: finding the method that a call runs, by types, by the class hierarchy or by the profile.
//!
//! A call may end in several paths, each with the result pushed.

use brolga_classfile::{Constant as Symbolic, InvokeKind, Kind, descriptor};
use brolga_runtime::execution::schedule::{self, Event};
use brolga_runtime::execution::services::Service;
use brolga_runtime::known::known;
use brolga_runtime::linking::Call;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::{Class, Method};

use super::Builder;
use super::paths::Path;
use crate::ir::{Comparison, Constant, Op, Stamp, Value, Values};

/// A site that has seen no more classes than this tests for each, even if it then inlines nothing.
const ALWAYS_TESTED: usize = 2;

/// A class that a site has seen, the method that it selects, and how often.
type Candidate = (&'static Class, &'static Method, f32);

/// The commonest method that several of the classes select, with their count.
fn most_inherited(candidates: &[Candidate]) -> Option<(&'static Method, f32)> {
    let selecting = |method| candidates.iter().filter(move |&&(_, other, _)| other == method);
    let shared = candidates.iter().map(|&(_, method, _)| method).filter(|&method| selecting(method).count() > 1);
    let counted = shared.map(|method| (method, selecting(method).map(|&(.., count)| count).sum::<f32>()));
    counted.max_by(|a, b| a.1.total_cmp(&b.1))
}

impl Builder<'_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Option<Vec<Path>> {
        let (caller, pc) = (self.body(), self.top().pc);
        let call = self.resolved(self.oracle.call_at(caller, pc))?;
        let signature = match caller.pool().symbolic.get(index) {
            Symbolic::InvokeDynamic { descriptor, .. } => descriptor,
            _ => caller.pool().symbolic.member(index).descriptor,
        };
        let receiver = kind.has_receiver().then_some(Kind::Reference);
        let kinds: Vec<_> = receiver.into_iter().chain(descriptor::parameters(signature).map(Kind::of)).collect();
        let mut args: Values = kinds.iter().rev().map(|&kind| self.pop(kind)).collect();
        args.reverse();
        let result = Kind::of(descriptor::result(signature)).widened();
        if kind.has_receiver() {
            self.check_not_null(args[0])?;
        }
        match call {
            Call::Static(method) => {
                self.initialize(method.class())?;
                self.call_method(method, &args, result)
            }
            Call::Direct(method) => {
                self.presize(method, &mut args);
                self.call_method(method, &args, result)
            }
            Call::Virtual(method) | Call::Interface(method) => self.call_selected(method, &args, result),
            Call::Checked { interface, method } => {
                fired!("call/checked interface");
                let interface = self.class(interface);
                let implements = self.is_instance(args[0], interface);
                self.guard(implements, Reason::Unexpected)?;
                self.call_selected(method, &args, result)
            }
            Call::Linked(linkage) => {
                fired!("call/linked site");
                if let Some(appendix) = self.oracle.appendix_at(caller, pc) {
                    args.push(self.emitter.constant(appendix));
                }
                self.call_method(linkage.adapter, &args, result)
            }
            Call::InvokeBasic => {
                fired!("call/invokeBasic");
                let form = self.load_field(args[0], known().handle_form);
                let member = self.load_field(form, known().form_entry);
                self.call_member(member, &args, result)
            }
            Call::LinkToNative(linker) => {
                let entry_point = args.pop()?;
                self.downcall(linker, entry_point, &args, result)
            }
            Call::LinkTo { has_receiver, selects } => {
                let member = args.pop()?;
                if has_receiver {
                    self.check_not_null(args[0])?;
                }
                match (selects, self.member_method(member)) {
                    (false, _) => {
                        fired!("call/linkTo without selection");
                        self.call_member(member, &args, result)
                    }
                    (true, Some(method)) => {
                        fired!("call/linkTo a constant member");
                        self.call_selected(method, &args, result)
                    }
                    (true, None) => {
                        fired!("call/linkTo a variable member");
                        let operands = [self.class_of(args[0]), self.load_field(member, known().member_target)];
                        let selected = self.call_service(Service::SelectOrThrow, &operands, Kind::Int)?;
                        self.call_through_entry(selected, &args, result, Stamp::of(result))
                    }
                }
            }
        }
    }

    fn member_method(&self, member: Value) -> Option<&'static Method> {
        self.oracle.member_method(self.emitter.graph.as_object(member)?)
    }

    fn call_member(&mut self, member: Value, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        match self.member_method(member) {
            Some(method) => self.call_method(method, args, result),
            None => {
                fired!("call/variable member");
                let method = self.load_field(member, known().member_target);
                self.call_through_entry(method, args, result, Stamp::of(result))
            }
        }
    }

    /// Calls the method that the receiver, which is not null, selects.
    fn call_selected(&mut self, resolved: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        if resolved.is_final() {
            fired!("call/final method");
            return self.call_method(resolved, args, result);
        }
        let stamp = self.emitter.stamp(args[0]);
        let bound = stamp.class.filter(|class| class.is_subtype_of(resolved.class())).unwrap_or(resolved.class());
        let inherited = if bound.is_interface() { None } else { self.oracle.select(bound, resolved) };
        let is_sole =
            |method: &Method| stamp.exact_class() == Some(bound) || method.is_final() && !method.class().is_interface();
        if let Some(method) = inherited.filter(|method| is_sole(method)) {
            fired!("call/by the receiver's type");
            return self.call_method(method, args, result);
        }
        let may_assume = |method: &Method| !method.class().is_interface() && self.is_enabled("class-hierarchy");
        if let Some(method) = inherited
            && may_assume(method)
            && self.oracle.assume_not_overridden(method)
        {
            schedule::note(Event::Optimized("class-hierarchy"));
            fired!("call/by the class hierarchy");
            self.with_exit(Op::CheckAssumptions, &[], Kind::Void);
            return self.call_method(method, args, result);
        }
        if let Some(class) = self.emitter.stamp(self.likely_origin(args[0])).exact_class()
            && self.may_speculate()
            && let Some(method) = self.oracle.select(class, resolved)
        {
            fired!("call/by what was stored");
            let test = self.has_class(args[0], class);
            self.speculate(test)?;
            return self.call_method(method, args, result);
        }
        self.call_by_profile(resolved, bound, args, result)
    }

    fn call_by_profile(
        &mut self,
        resolved: &'static Method,
        bound: &'static Class,
        args: &[Value],
        result: Kind,
    ) -> Option<Vec<Path>> {
        let profile = self.types(args[0]);
        let possible = profile.classes.iter().filter(|(class, _)| class.is_subtype_of(bound));
        let mut candidates: Vec<_> = possible
            .filter_map(|&(class, count)| Some((class, self.oracle.select(class, resolved)?, count as f32 + 1.0)))
            .collect();
        let mut remaining = candidates.iter().map(|&(.., count)| count).sum::<f32>() + profile.others as f32;
        let seen = candidates.len();
        let mut inherited = None;
        if profile.others > 0 || seen > ALWAYS_TESTED || !self.may_speculate() {
            inherited = most_inherited(&candidates)
                .filter(|&(method, count)| self.is_worth_testing_for_share(method, count / remaining));
            candidates.retain(|&(_, method, _)| inherited.is_none_or(|(shared, _)| method != shared));
            candidates.retain(|&(_, method, count)| self.is_worth_testing_for_share(method, count / remaining));
        }
        let is_complete = profile.others == 0 && candidates.len() == seen && self.may_speculate();
        let mut paths = Vec::new();
        for (index, &(class, method, count)) in candidates.iter().enumerate() {
            let test = self.has_class(args[0], class);
            if is_complete && index + 1 == candidates.len() {
                fired!("call/last profiled class");
                // The interpreter records the new class, unless a lambda form's site stands for the call.
                let reason = if self.invalidations < 4 {
                    Reason::Unexpected
                } else {
                    self.reason_recording(brolga_runtime::method_area::profile::Events::MISPREDICTED)
                };
                if self.guard(test, reason).is_none() {
                    return Some(paths);
                }
            }
            fired!("call/profiled class");
            let [matches, differs] = self.fork(test, count / remaining);
            remaining -= count;
            if let Some(path) = matches {
                self.resume(path);
                paths.extend(self.call_method(method, args, result).into_iter().flatten());
            }
            let Some(path) = differs else { return Some(paths) };
            self.resume(path);
        }
        if let Some((method, count)) = inherited {
            fired!("call/method that several classes inherit");
            let (selected, expected) =
                (self.select(resolved, args[0]), self.emitter.constant(Constant::Method(method)));
            let test = self.emitter.compare(Comparison::Eq, selected, expected);
            let [matches, differs] = self.fork(test, count / remaining);
            if let Some(path) = matches {
                self.resume(path);
                paths.extend(self.call_method(method, args, result).into_iter().flatten());
            }
            let Some(path) = differs else { return Some(paths) };
            self.resume(path);
        }
        paths.extend(self.dispatch(resolved, args, result).into_iter().flatten());
        Some(paths)
    }

    fn select(&mut self, resolved: &'static Method, receiver: Value) -> Value {
        let class = self.class_of(receiver);
        self.emit(Op::Dispatch(resolved), &[class], Kind::Int)
    }

    fn dispatch(&mut self, resolved: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        fired!("call/megamorphic");
        self.decide(resolved, Some("the call is megamorphic: its receivers are of many classes"));
        let (class, selected) = (self.class_of(args[0]), self.select(resolved, args[0]));
        let (has_failed, symbol) = (self.emitter.is_zero(selected), self.emitter.constant(Constant::Method(resolved)));
        self.check(!has_failed, Service::SelectOrThrow, &[class, symbol])?;
        self.call_through_entry(selected, args, result, self.result_stamp(resolved, result))
    }

    /// Calls exactly this method. `result` is what the call site expects, which for a method handle may be nothing.
    fn call_method(&mut self, method: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        let kinds = args.iter().map(|&arg| self.emitter.graph[arg].kind);
        if kinds.eq(method.argument_kinds().map(Kind::widened))
            && (result == Kind::Void || result == method.result.widened())
        {
            if let Some(paths) = self.intrinsic(method, args, result) {
                schedule::note(Event::Optimized("intrinsics"));
                return Some(paths);
            }
            if self.should_inline(method, args) {
                fired!("call/inlined");
                return Some(self.inline(method, args, result));
            }
        }
        self.call_out_of_line(method, args, result)
    }

    pub(super) fn call_out_of_line(
        &mut self,
        method: &'static Method,
        args: &[Value],
        result: Kind,
    ) -> Option<Vec<Path>> {
        fired!("call/out of line");
        let symbol = self.emitter.constant(Constant::Method(method));
        self.call_through_entry(symbol, args, result, self.result_stamp(method, result))
    }

    pub(super) fn result_stamp(&self, method: &'static Method, result: Kind) -> Stamp {
        match method.result {
            Kind::Reference => self.declared_stamp(method.class(), descriptor::result(method.descriptor)),
            kind if kind.widened() == result => Stamp::of(kind),
            _ => Stamp::of(result),
        }
    }

    pub(super) fn call_through_entry(
        &mut self,
        method: Value,
        args: &[Value],
        result: Kind,
        stamp: Stamp,
    ) -> Option<Vec<Path>> {
        let value = self.emit_stamped(Op::Call, &[&[method], args].concat(), result, stamp);
        self.check_exception()?;
        Some(self.returning(value, result))
    }

    /// The current path, after a call that gave `value`.
    pub(super) fn returning(&mut self, value: Value, result: Kind) -> Vec<Path> {
        if result != Kind::Void {
            self.push(value);
        }
        vec![self.path()]
    }
}

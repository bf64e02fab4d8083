//! The observer that chooses the frames to trace, and keeps a shadow of each.
//!
//! The collector updates only the locals that are live. So the shadow has a root of its own for each reference in a
//! local, which also keeps the object until the slot is overwritten, as under a debugger.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use brolga_classfile::{Code, Instruction, Kind, Slot as SlotKind, Slots};
use brolga_runtime::method_area::{OwnedRoot, address_of};
use brolga_runtime::observer::{self, Observer};
use brolga_runtime::thread::FrameKind;
use brolga_runtime::thread::safepoint::stop_the_world;
use brolga_runtime::{Carrier, Method, Object, Slot, Thread};
use parking_lot::Mutex;

use super::Options;
use super::events::{Action, Event, Local, Trace, heading};
use super::values::{Objects, Value};
use crate::classes::{is_adapter, is_jdk_class};
use crate::disassembly::{Disassembly, Handler};
use crate::report::{Output, text};
use crate::sources::Sources;

pub struct Tracer {
    options: Options,
    sources: Sources,
    output: Output,
    is_finished: AtomicBool,
    /// Never held across a safepoint.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    trace: Trace,
    /// Indices into the trace's methods, by address.
    methods: HashMap<u32, usize>,
    objects: Objects,
    failure: Option<String>,
}

struct Shadow {
    /// Which of the thread's frame records this is.
    height: usize,
    method: usize,
    code: Code<'static>,
    kinds: Slots,
    roots: Vec<Option<OwnedRoot>>,
    names: Vec<Option<String>>,
    /// The instruction that is being executed, which `kinds` does not reflect yet.
    current: Option<(u16, Instruction<'static>)>,
}

thread_local! {
    /// Innermost last.
    static SHADOWS: RefCell<Vec<Shadow>> = const { RefCell::new(Vec::new()) };
}

/// `None` on a thread of C code's that runs Java as it ends, by when its shadows have been dropped.
fn with_shadows<R>(action: impl FnOnce(&mut Vec<Shadow>) -> R) -> Option<R> {
    SHADOWS.try_with(|shadows| action(&mut shadows.borrow_mut())).ok()
}

impl Shadow {
    fn slot(&self, thread: &Thread, index: usize) -> Slot {
        assert!(index < self.kinds.0.len() && self.is_on_top(thread));
        // SAFETY: the top frame has a slot for each kind.
        unsafe { thread.top_frame().slots.add(index).read() }
    }

    /// An operand, or an argument before the first step.
    fn live_reference<'t>(&self, thread: &'t Thread, index: usize) -> Option<Object<'t>> {
        // SAFETY: those are live.
        (self.kinds.0[index] == SlotKind::Reference).then(|| unsafe { self.slot(thread, index).reference() })?
    }

    fn is_on_top(&self, thread: &Thread) -> bool {
        self.height == thread.frame_records().len()
    }

    fn locals(&mut self, thread: &Thread, pc: u16, objects: &mut Objects) -> Vec<Local> {
        let (pool, mut locals, mut slot) = (thread.top_frame().constant_pool().symbolic, Vec::new(), 0);
        while slot < self.roots.len() {
            let variable = self.code.local_variable(pool, slot as u16, pc);
            let value = match self.kinds.0[slot] {
                SlotKind::Reference => {
                    Some(objects.describe(self.roots[slot].as_ref().and_then(|root| root.get(thread))))
                }
                kind => Value::primitive(kind, self.slot(thread, slot), variable.map(|(_, descriptor)| descriptor)),
            };
            if let Some((name, _)) = variable {
                self.names[slot] = Some(name.to_string());
            }
            let (name, width) = (self.names[slot].clone(), value.as_ref().map_or(1, |value| value.slots));
            let is_in_scope = variable.is_some() || name.as_deref() == Some("this");
            locals.push(Local { slot, name, is_in_scope, value });
            slot += width;
        }
        locals
    }

    fn stack(&self, thread: &Thread, objects: &mut Objects) -> Vec<Value> {
        let read = |index| match self.kinds.0[index] {
            SlotKind::Reference => Some(objects.describe(self.live_reference(thread, index))),
            kind => Value::primitive(kind, self.slot(thread, index), None),
        };
        (self.roots.len()..self.kinds.0.len()).filter_map(read).collect()
    }

    /// Comes just before the store, since the value may be dead after it.
    fn store(&mut self, thread: &Thread, kind: Kind, local: usize) {
        let object = self.live_reference(thread, self.kinds.0.len() - kind.slots());
        for slot in local..local + kind.slots() {
            (self.roots[slot], self.names[slot]) = (object.map(OwnedRoot::global), None);
        }
    }
}

impl Tracer {
    pub(super) fn new(options: Options, command: String, sources: Sources, output: Output) -> Tracer {
        let state = Mutex::new(State { trace: Trace { command, ..Trace::default() }, ..State::default() });
        Tracer { options, sources, output, is_finished: false.into(), state }
    }

    fn wants(&self, thread: &Thread, method: &Method, caller: Option<&Shadow>) -> bool {
        let is_own = |method: &Method| !is_adapter(method) && !is_jdk_class(method.class());
        // The JDK also runs for the launcher, and for the VM when that loads a class or links a call site. Such a run
        // of frames starts at a record that is not an interpreted one.
        let mut run = thread.frame_records().iter().take_while(|frame| frame.kind.get() == FrameKind::Interpreted);
        let is_called_directly = |caller: &Shadow| caller.height + 1 == thread.frame_records().len();
        self.options.method.matches(method) && run.any(|frame| is_own(frame.method()))
            || caller.is_some_and(|caller| is_own(method) || self.options.jdk && is_called_directly(caller))
    }

    fn push(&self, thread: &Thread, method: &'static Method, shadows: &mut Vec<Shadow>) {
        let state = &mut *self.state.lock();
        if state.trace.methods.is_empty() {
            self.output.print(&heading());
        }
        let index = *state.methods.entry(address_of(method)).or_insert_with(|| {
            state.trace.methods.push(Disassembly::new(method, &self.sources));
            state.trace.methods.len() - 1
        });
        let code = thread.top_frame().position().body.code();
        let kinds = Slots::on_entry(code, method.descriptor, method.is_static()).expect("it has been translated");
        let name = |slot| (slot == 0 && !method.is_static()).then(|| "this".to_owned());
        let (height, names) = (thread.frame_records().len(), (0..code.max_locals).map(name).collect());
        let mut shadow = Shadow { height, method: index, code, kinds, roots: Vec::new(), names, current: None };
        let root = |slot| shadow.live_reference(thread, slot).map(OwnedRoot::global);
        shadow.roots = (0..code.max_locals.into()).map(root).collect();
        shadows.push(shadow);
        let thread_name = thread.object.get(thread).map(brolga_jdk::thread_name).unwrap_or_default();
        self.emit(state, thread, shadows, Action::Push { thread_name });
    }

    fn step(&self, state: &mut State, thread: &Thread, shadows: &mut Vec<Shadow>, pc: u16) {
        if state.trace.steps == self.options.steps {
            state.trace.reached_limit = true;
            return self.finish(state);
        }
        let shadow = shadows.last_mut().expect("checked by the caller");
        let instruction = shadow.code.instruction(pc).0;
        if let Some((_, done)) = shadow.current.replace((pc, instruction)) {
            let pool = thread.top_frame().constant_pool().symbolic;
            shadow.kinds.advance(pool, &shadow.code, &done).expect("it has been translated");
        }
        state.trace.steps += 1;
        let (locals, stack) = (shadow.locals(thread, pc, &mut state.objects), shadow.stack(thread, &mut state.objects));
        if let Instruction::Store(kind, local) = instruction {
            shadow.store(thread, kind, local.into());
        }
        let (top, text) = (stack.last().cloned(), state.trace.methods[shadow.method].at(pc).clone());
        self.emit(state, thread, shadows, Action::Step { step: state.trace.steps, instruction: text, locals, stack });
        if let Instruction::Return(kind) = instruction {
            self.emit(state, thread, shadows, Action::Return { result: top.filter(|_| kind != Kind::Void) });
            shadows.pop();
        }
    }

    fn unwind(&self, state: &mut State, thread: &Thread, shadows: &mut Vec<Shadow>, handler: Option<u16>) {
        let exception = state.objects.describe(thread.pending_exception());
        let Some(handler) = handler else {
            self.emit(state, thread, shadows, Action::Unwind { exception });
            return drop(shadows.pop());
        };
        let shadow = shadows.last_mut().expect("checked by the caller");
        let pc = shadow.current.take().map_or(0, |(pc, _)| pc);
        shadow.kinds.0.truncate(shadow.roots.len());
        shadow.kinds.0.push(SlotKind::Reference);
        let rows = state.trace.methods[shadow.method].exception_table.iter();
        let mut rows = rows.filter(|row| row.handler == handler && (row.start..row.end).contains(&pc));
        // The rows of a `catch (A | B e)` differ only in their classes.
        let row = rows
            .next()
            .cloned()
            .map(|first| rows.fold(first, |all, row| Handler { catches: all.catches + " | " + &row.catches, ..all }));
        self.emit(state, thread, shadows, Action::Catch { exception, row });
    }

    fn emit(&self, state: &mut State, thread: &Carrier, shadows: &[Shadow], action: Action) {
        let Some(top) = shadows.last() else { return };
        let event = Event { thread: thread.os_id, depth: shadows.len() - 1, method: top.method, action };
        self.output.print(&event.text(&state.trace.methods[top.method]));
        if self.output.needs_data() {
            state.trace.events.push(event);
        }
    }

    fn finish(&self, state: &mut State) {
        if self.is_finished.swap(true, Relaxed) {
            return;
        }
        let (pattern, steps) = (&self.options.method, text::count(state.trace.steps as usize, "step"));
        if state.trace.methods.is_empty() {
            let never_called = || format!("the program never ran any bytecode of {pattern}.");
            state.failure = Some(pattern.complaint().unwrap_or_else(never_called));
            return;
        }
        self.output.print(&match state.trace.reached_limit {
            true => format!("The trace stops after {steps}, and the program runs on. Raise the limit with --steps.\n"),
            false => format!("{steps}\n"),
        });
        state.failure = self.output.publish("trace", include_str!("page.js"), &state.trace).err();
    }

    /// Runs `action` if the thread's top frame is a traced one.
    fn in_traced_frame(&self, thread: &Thread, action: impl FnOnce(&mut State, &mut Vec<Shadow>)) {
        with_shadows(|shadows| {
            if shadows.last().is_some_and(|top| top.is_on_top(thread)) {
                let state = &mut *self.state.lock();
                if self.is_tracing() { action(state, shadows) } else { shadows.clear() }
            }
        });
    }
}

impl Observer for Tracer {
    fn is_tracing(&self) -> bool {
        !self.is_finished.load(Relaxed)
    }

    fn traces(&self, thread: &Thread) -> bool {
        let method = thread.top_frame().method();
        let is_traced = with_shadows(|shadows| {
            let is_wanted = self.wants(thread, method, shadows.last());
            if is_wanted {
                self.push(thread, method, shadows);
            }
            is_wanted
        });
        is_traced == Some(true)
    }

    fn observe(&self, event: observer::Event) {
        use observer::Event::*;
        match event {
            Step(thread, pc) => self.in_traced_frame(thread, |state, shadows| self.step(state, thread, shadows, pc)),
            Unwinding(thread, handler) => {
                self.in_traced_frame(thread, |state, shadows| self.unwind(state, thread, shadows, handler))
            }
            Unloading => self.state.lock().methods.clear(),
            Collected { contents, .. } if self.is_tracing() => {
                let state = &mut *self.state.lock();
                let action = Action::Collection { freed: state.objects.sweep(&contents) };
                if let Some(thread) = Carrier::current() {
                    with_shadows(|shadows| self.emit(state, thread, shadows, action));
                }
            }
            Halting(thread, status) => stop_the_world(thread, |_| {
                let state = &mut *self.state.lock();
                self.finish(state);
                crate::report::exit("trace", state.failure.as_slice(), status)
            }),
            _ => {}
        }
    }
}

//! Builds the graph from bytecode, by abstract interpretation, inlining as it goes.
//!
//! # Abstract interpretation
//!
//! The builder runs the bytecode on a [`Frame`] whose slots hold SSA values in place of numbers. Loading or storing a local
//! only moves a value between slots. `iadd` pops two values and pushes a node. Nodes go through the [`Emitter`], which
//! folds and numbers them at once, so the builder sees a test that is already decided and parses only the side that is
//! taken.
//!
//! The builder is always on one *path*: the unfinished end of a block of the graph, a frame, and a checkpoint. A branch
//! forks the path, and [`paths`] merges the paths where they meet. Each method that is being parsed has an [`Activation`],
//! and [`inlining`] pushes one for the callee.
//!
//! # Speculation
//!
//! What the profile has never seen is left out. A branch that has gone only one way becomes a *guard*, and so does a check
//! that has never failed (see [`checks`]). A guard that fails deoptimises: the interpreter takes over from the guard's
//! frame state, and the code is retired. So that the next compilation does not speculate in the same way, the failure must
//! reach the profile. With [`Reason::Unexpected`], the interpreter records the new branch or class as it runs. Where it
//! would record nothing, the exit's reason names an event to set at the instruction: see [`Builder::reason_recording`].
//!
//! # Frame states and checkpoints
//!
//! A *frame state* is an `Op::State` node, which is in no block. It has a method and a pc. Its operands are the caller's
//! state if the method is inlined, the monitor if it is synchronized, the locals, and the operand stack. A local that is
//! not live is `Value::DEAD`, so that the state does not keep its value alive.
//!
//! The interpreter can safely repeat instructions that have no effect, so a guard needs no state of its own. It uses the
//! path's *checkpoint*, which is made when a guard first needs one, and dropped by the next node that has an effect:
//!
//! ```text
//! a.x = b.y + c.z;      guard b != null    makes a checkpoint, before `getfield y`
//!                       guard c != null    shares it: if this fails, the interpreter reads `b.y` again
//!                       guard a != null    shares it
//!                       store a.x          drops it
//! d.w = 0;              guard d != null    makes another, before `putfield w`
//! ```
//!
//! The invariant is that no effect lies between a state and an exit that uses it. A store into an object that was allocated
//! after the checkpoint does not count, since the interpreter would allocate another. A checkpoint is also dropped at a
//! loop's header, at a throw, and where paths with different ones meet.
//!
//! # What `None` means
//!
//! A function that emits code returns `None` when the current path has ended: it has jumped, returned, thrown or
//! deoptimised. Nothing more may be emitted on that path, so `?` passes this up to the loop that parses blocks. That is why
//! `Option<()>` is a common result here. A call may go on along several paths, and returns those that are left.
//!
//! The functions that try an intrinsic are the exception. Their `None` means that the method is to be called as usual, and
//! they return an empty list of paths if all have ended.

mod analysis;
mod branches;
mod calls;
mod checks;
mod downcalls;
mod exceptions;
mod half_floats;
mod inlining;
mod instructions;
mod intrinsics;
mod objects;
mod paths;
mod presizing;
mod profiles;
mod reflection;
mod strategy;
mod strings;
mod unsafe_access;
mod vector_api;

use std::rc::Rc;

use brolga_classfile::{Code, Kind, Slot, Utf8, descriptor};
use brolga_runtime::execution::Resume;
use brolga_runtime::execution::schedule::{self, Hint};
use brolga_runtime::method_area::code_cache::{Reason, Scope};
use brolga_runtime::method_area::context_profile::Context;
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::method_area::slot_indices;
use brolga_runtime::observer::{self, Detail};
use brolga_runtime::{Method, MethodBody};
use hashbrown::HashMap;

use self::analysis::Analysis;
pub use self::analysis::MAX_TRIPS;
pub use self::inlining::CALL_COST;
use self::paths::{Header, Path};
pub use self::presizing::PASS as PRESIZING;
pub use self::strategy::{Explored, Inlining, Strategy, Survey};
use crate::ir::{BlockId, Constant, Emitter, Exit, Graph, Node, Op, Stamp, Value};
use crate::oracle::Oracle;

/// From this many invalidations on, the code stops speculating on the profile.
const CAUTIOUS_AFTER: u32 = 12;
/// From this many on, guards resume at their own instruction, so the interpreter is sure to see what went wrong.
const EXACT_STATES_AFTER: u32 = 3;

/// The locals, then the operand stack. Popping leaves the values in place, for the instruction's own state.
#[derive(Clone)]
struct Frame {
    slots: Vec<Value>,
    top: usize,
}

/// A method that is being parsed: the compiled one, or one that is inlined into it.
struct Activation {
    method: &'static Method,
    code: Code<'static>,
    analysis: Rc<Analysis>,
    caller_scope: Option<u32>,
    caller_state: Value,
    /// The chain of inlined calls that leads to this method.
    context: Context,
    monitor: Value,
    /// The graph's block in which the method starts.
    start: BlockId,

    frame: Frame,
    /// The current instruction: its block of bytecode, its pc, and the frame's top before it.
    block: usize,
    pc: u16,
    top_before: usize,

    /// The paths that wait for each block of bytecode.
    pending: Vec<Vec<Path>>,
    headers: HashMap<usize, Header>,
    /// The paths that have returned. Each has the result as its only slot.
    returns: Vec<Path>,
}

struct Builder<'a> {
    emitter: Emitter<'a>,
    oracle: &'a dyn Oracle,
    activations: Vec<Activation>,
    /// A state from which the interpreter could get here without repeating an effect.
    checkpoint: Option<Value>,
    scopes: HashMap<Scope, u32>,
    /// The first analysis of a method fixes which of its bodies the whole graph has.
    analyses: HashMap<&'static Method, Option<Rc<Analysis>>>,
    /// What was last stored in each field of a new object. Only a hint.
    stored: HashMap<(Value, &'static brolga_runtime::Field), Value>,
    /// The block of bytecode at which on-stack replacement enters.
    osr_block: Option<usize>,
    invalidations: u32,
    disabled: &'a [String],
    strategy: &'a Strategy,
    survey: Survey,
}

pub fn build(
    oracle: &dyn Oracle,
    body: &'static MethodBody,
    osr_pc: Option<u16>,
    disabled: &[String],
    strategy: &Strategy,
) -> Result<(Graph, Survey), String> {
    let method = body.method();
    let mut graph = Graph::new(method.result.widened());
    graph.is_second_level = strategy.is_second_level();
    graph.is_parallel = oracle.is_parallel(method);
    schedule::distort(method, Hint::MaxWork(&mut graph.max_work));
    graph.vector_bytes = crate::vector_bytes();
    schedule::distort(method, Hint::VectorBytes(&mut graph.vector_bytes));
    graph.is_observed =
        observer::detail(method) > Detail::None || matches!(strategy.inlining, Inlining::Exploring { .. });
    let mut builder = Builder {
        emitter: Emitter::new(&mut graph, oracle),
        oracle,
        activations: Vec::new(),
        checkpoint: None,
        scopes: HashMap::new(),
        analyses: HashMap::new(),
        stored: HashMap::new(),
        osr_block: None,
        invalidations: oracle.invalidations(body),
        disabled,
        strategy,
        survey: Survey::default(),
    };
    let analysis = Rc::new(Analysis::new(body).ok_or("it has subroutines")?);
    builder.analyses.insert(method, Some(analysis.clone()));
    builder.activate(method, analysis, Value::DEAD);
    let first = match osr_pc {
        None => builder.enter_method(),
        Some(pc) => builder.enter_loop(pc),
    };
    builder.parse_from(first);
    let survey = builder.survey;
    Ok((graph, survey))
}

impl Builder<'_> {
    fn graph(&mut self) -> &mut Graph {
        self.emitter.graph
    }

    fn top(&self) -> &Activation {
        self.activations.last().expect("a method is being parsed")
    }

    fn top_mut(&mut self) -> &mut Activation {
        self.activations.last_mut().expect("a method is being parsed")
    }

    fn method(&self) -> &'static Method {
        self.top().method
    }

    fn body(&self) -> &'static MethodBody {
        self.top().analysis.body
    }

    fn events(&self) -> Events {
        self.oracle.events(self.body(), self.top().pc)
    }

    fn is_enabled(&self, pass: &str) -> bool {
        !self.disabled.iter().any(|name| name == pass)
    }

    /// Whether to leave out what the profile has not seen.
    fn trusts_profile(&self) -> bool {
        self.invalidations < CAUTIOUS_AFTER && self.is_enabled("speculation")
    }

    fn frequency(&self) -> f32 {
        self.emitter.graph[self.emitter.block].frequency
    }

    fn analysis(&mut self, method: &'static Method) -> Option<Rc<Analysis>> {
        self.analyses.entry(method).or_insert_with(|| Analysis::new(method.body()?).map(Rc::new)).clone()
    }

    fn activate(&mut self, method: &'static Method, analysis: Rc<Analysis>, caller_state: Value) {
        let code = analysis.body.code();
        let caller_scope = if self.activations.is_empty() { None } else { Some(self.scope()) };
        let context = self.activations.last().map_or(Context::default(), |caller| self.context_at(caller.pc));
        let top = usize::from(code.max_locals);
        self.activations.push(Activation {
            method,
            code,
            caller_scope,
            caller_state,
            context,
            monitor: Value::DEAD,
            start: self.emitter.block,
            frame: Frame { slots: vec![Value::DEAD; top + usize::from(code.max_stack)], top },
            block: 0,
            pc: 0,
            top_before: top,
            pending: vec![Vec::new(); analysis.flow.blocks.len()],
            headers: HashMap::new(),
            returns: Vec::new(),
            analysis,
        });
    }

    /// What a value of a declared type is known to be.
    fn declared_stamp(&self, context: &'static brolga_runtime::Class, text: Utf8<'static>) -> Stamp {
        match Kind::of(text) {
            Kind::Reference => Stamp::declared(self.oracle.class_named(context, text)),
            // The verifier lets any `int` stand for a narrower type.
            kind => Stamp::of(kind.widened()),
        }
    }

    fn set_arguments(&mut self, arguments: &[Value]) {
        for ((index, _), &argument) in slot_indices(self.method().argument_kinds()).zip(arguments) {
            self.top_mut().frame.slots[index] = argument;
        }
    }

    /// Returns the first block of bytecode.
    fn enter_method(&mut self) -> usize {
        let method = self.method();
        let receiver = (!method.is_static()).then(|| Stamp::declared(Some(method.class())).and(Stamp::NOT_NULL));
        let declared = descriptor::parameters(method.descriptor).map(|text| self.declared_stamp(method.class(), text));
        let stamps: Vec<_> = receiver.into_iter().chain(declared).collect();
        let mut arguments = Vec::new();
        for (kind, stamp) in method.argument_kinds().zip(stamps) {
            let argument = self.graph().add_param(BlockId::ENTRY, kind.widened());
            self.graph()[argument].stamp = stamp;
            arguments.push(argument);
        }
        self.set_arguments(&arguments);
        let slots = self.top().frame.slots[..method.argument_slots.into()].to_vec();
        // Until the method has checked its stack and taken its lock, an exit calls it again from the start.
        self.checkpoint = Some(self.state_of(Resume::Restart, &slots));
        self.with_exit(Op::Enter, &[], Kind::Void);
        self.lock_method(&arguments);
        self.checkpoint = None;
        0
    }

    fn lock_method(&mut self, arguments: &[Value]) {
        let method = self.method();
        if method.is_synchronized() {
            let monitor = if method.is_static() { self.mirror(method.class()) } else { arguments[0] };
            self.with_exit(Op::Lock, &[monitor], Kind::Void);
            self.top_mut().monitor = monitor;
        }
    }

    /// Takes over an interpreted frame at a loop's header, and returns that block of bytecode.
    fn enter_loop(&mut self, pc: u16) -> usize {
        let (analysis, method) = (self.top().analysis.clone(), self.method());
        let [slots, monitor] = [Kind::Long, Kind::Reference].map(|kind| self.graph().add_param(BlockId::ENTRY, kind));
        fired!("builder/on-stack replacement");
        let first = *self.osr_block.insert(analysis.flow.block_at(pc));
        let (block, locals) = (&analysis.flow.blocks[first], self.top().frame.top);
        for (index, slot) in
            block.entry.iter().enumerate().filter(|&(index, _)| index >= locals || block.live_in.contains(index))
        {
            let kind = match slot {
                Slot::Int => Kind::Int,
                Slot::Long => Kind::Long,
                Slot::Float => Kind::Float,
                Slot::Double => Kind::Double,
                Slot::Reference => Kind::Reference,
                Slot::Unusable | Slot::ReturnAddress => continue,
            };
            let mut node = Node::new(Op::FrameSlot(index as u16), &[slots], kind);
            if index == 0 && !method.is_static() && !analysis.assigns_this {
                fired!("builder/on-stack replacement with a receiver");
                node.stamp = Stamp::declared(Some(method.class())).and(Stamp::NOT_NULL);
            }
            self.top_mut().frame.slots[index] = self.emitter.emit_node(node);
        }
        let activation = self.top_mut();
        (activation.frame.top, activation.top_before) = (block.entry.len(), block.entry.len());
        (activation.block, activation.pc) = (first, pc);
        if method.is_synchronized() {
            activation.monitor = monitor;
        }
        first
    }

    fn push(&mut self, value: Value) {
        let slots = self.emitter.graph[value].kind.slots();
        let frame = &mut self.top_mut().frame;
        frame.slots[frame.top..frame.top + slots].copy_from_slice(&[value, Value::DEAD][..slots]);
        frame.top += slots;
    }

    fn pop(&mut self, kind: Kind) -> Value {
        let frame = &mut self.top_mut().frame;
        frame.top -= kind.slots();
        frame.slots[frame.top]
    }

    fn mirror(&mut self, class: &'static brolga_runtime::Class) -> Value {
        self.emitter.constant(Constant::Object(self.oracle.mirror(class)))
    }

    /// The number of the current instruction's position: its body, its pc, and the position of the call that it is inlined at.
    fn scope(&mut self) -> u32 {
        let Activation { pc, caller_scope: caller, .. } = *self.top();
        let (scope, scopes) = (Scope { body: self.body(), pc, caller }, &mut self.emitter.graph.scopes);
        *self.scopes.entry(scope).or_insert_with(|| {
            scopes.push(scope);
            scopes.len() as u32 - 1
        })
    }

    fn state_of(&mut self, how: Resume, slots: &[Value]) -> Value {
        let args = [&[self.top().caller_state, self.top().monitor], slots].concat();
        let node = Node::new(Op::State { scope: self.scope(), how }, &args, Kind::Void);
        self.graph().add(node)
    }

    /// The state at the current instruction with the first `height` slots, of which only `live` locals.
    fn state_with(&mut self, how: Resume, height: usize, live: &fixedbitset::FixedBitSet) -> Value {
        let locals = usize::from(self.top().code.max_locals);
        let slots = self.top().frame.slots[..height].iter().enumerate();
        let slots: Vec<_> = slots
            .map(|(index, &value)| if index >= locals || live.contains(index) { value } else { Value::DEAD })
            .collect();
        self.state_of(how, &slots)
    }

    fn state(&mut self, height: usize) -> Value {
        let Activation { code, block, pc, ref analysis, .. } = *self.top();
        self.state_with(Resume::Execute, height, &analysis.flow.live_locals(code, block, pc))
    }

    /// The state for a guard. The current instruction must not have pushed anything yet.
    fn checkpoint(&mut self) -> Value {
        let state = self.checkpoint.unwrap_or_else(|| self.state(self.top().top_before));
        *self.checkpoint.insert(state)
    }

    fn exit(&mut self, reason: Reason) -> Exit {
        Exit { state: self.checkpoint(), reason }
    }

    /// Emits a node at the current instruction.
    fn emit_node(&mut self, mut node: Node) -> Value {
        let graph = &self.emitter.graph;
        // The interpreter would allocate such an object anew, so what is stored in it is no effect.
        let is_fresh = |object: Value| {
            matches!(graph[object].op, Op::Allocate(_)) && self.checkpoint.is_some_and(|state| state < object)
        };
        if node.op.has_effect() && !(matches!(node.op, Op::Store(_)) && is_fresh(node.args[0])) {
            self.checkpoint = None;
        }
        if node.op.is_safepoint() || node.op == Op::Checkpoint {
            node.scope = self.scope();
        }
        self.emitter.emit_node(node)
    }

    fn emit(&mut self, op: Op, args: &[Value], kind: Kind) -> Value {
        self.emit_node(Node::new(op, args, kind))
    }

    fn emit_stamped(&mut self, op: Op, args: &[Value], kind: Kind, stamp: Stamp) -> Value {
        self.emit_node(Node { stamp, ..Node::new(op, args, kind) })
    }

    /// Emits a node that leaves its rare failures to the interpreter.
    fn with_exit(&mut self, op: Op, args: &[Value], kind: Kind) -> Value {
        let exit = Some(self.exit(Reason::Unexpected));
        self.emit_node(Node { exit, ..Node::new(op, args, kind) })
    }
}

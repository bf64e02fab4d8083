//! Which calls are inlined, and how.
//!
//! # Which
//!
//! Each call is decided when the builder meets it, by the first rule in [`Builder::reason_not_to_inline`] that applies. The
//! rules weigh the size of the callee's bytecode against the call's *frequency*: how often it runs for each call of the
//! compiled method. At the first level:
//!
//! | Bytecode up to | Is inlined if the call is |
//! |---|---|
//! | [`TRIVIAL`] | anywhere, since the callee is no larger than the call |
//! | [`SMALL`] | not [`RARE`] |
//! | [`LARGE`] | [`HOT`] |
//!
//! A callee that is not trivial is refused if its own compiled code is large, unless it recurses or is passed a new object,
//! which inlining may keep out of the heap. [`BUDGETS`] tighten the rules as the graph grows, and depth and recursion have
//! limits. Lambda forms and methods that the JDK marks `@ForceInline` are exempt from all but the outermost limits. A
//! method that has never run is not inlined. Each decision is kept in the graph, with the reason for a refusal.
//!
//! The [second level](crate::second_level) has larger budgets, and replaces the last row: a trial inlines whatever is
//! frequent enough for its size, and the compilation proper inlines what the plan lists. See [`Inlining`].
//!
//! # How
//!
//! The callee is parsed straight into the caller's graph, so it is folded with all that is known about its arguments.
//!
//! 1. The caller's frame, without the arguments, becomes a frame state. Each state in the callee has that as its caller's.
//! 2. The callee gets an activation with the arguments in its locals, takes its lock if it is synchronized, and is parsed.
//! 3. Each path that returns gets a copy of the caller's frame, with the result pushed.
//!
//! Those paths are handed back unmerged, so that [`paths`](super::paths) can give each its own copy of a branch on the
//! result. An exception that leaves the callee goes to the caller's handlers instead: see
//! [`exceptions`](super::exceptions).

use brolga_classfile::Kind;
use brolga_runtime::Method;
use brolga_runtime::execution::schedule::{self, Event};
use brolga_runtime::known::known;
use brolga_runtime::method_area::MethodFlags;

use super::paths::Path;
use super::{Builder, Explored, Inlining};
use crate::ir::{Decision, Op, Stamp, Value};

/// Sizes in bytes of bytecode: no larger than the call, worth it wherever the call is not rare, and where it is hot.
const TRIVIAL: usize = 12;
const SMALL: usize = 40;
const LARGE: usize = 330;
/// Frequencies for each call of the compiled method.
const RARE: f32 = 0.005;
const HOT: f32 = 0.15;
/// A callee whose own code is larger than this gains little from being inlined, and costs much.
const LARGE_CODE: usize = 3000;
/// The graph's size, in nodes, from which only hot, then only trivial, then no methods are inlined.
const BUDGETS: [usize; 3] = [2000, 4000, 12_000];
/// The same for the second level, which explores first, and then chooses.
const EXPLORED_BYTECODE: usize = 800;
const EXPLORED_CODE: usize = 16_000;
const SECOND_BUDGETS: [usize; 3] = [16_000, 20_000, 24_000];
/// About how many simple nodes take as long as a call, and as making an object.
pub const CALL_COST: f32 = 15.0;
const OBJECT_COST: f32 = 20.0;
/// A call that is hot may go deeper: at the limit, the leaves would be the calls that stay.
const MAX_DEPTH: usize = 16;
const MAX_HOT_DEPTH: usize = 32;
const MAX_FORCED_DEPTH: usize = 80;

const CALLER_IS_LARGE: &str = "the caller has grown too large";
const CODE_IS_LARGE: &str = "its own code is large";
const TOO_DEEP: &str = "inlining is too deep";
const RARELY_CALLED: &str = "the call is rare";
const RECURSIVE: &str = "it is recursive";

impl Builder<'_> {
    fn can_inline(&self, method: &Method) -> bool {
        !method.runs_natively()
            && !method.is_abstract()
            && !method.flags.contains(MethodFlags::DONT_INLINE)
            && (!method.flags.contains(MethodFlags::CHANGES_CURRENT_THREAD) || self.changes_current_thread())
            && self.is_enabled("inlining")
    }

    /// Whether the method that is being compiled does. In any other, the current thread is a constant.
    pub(super) fn changes_current_thread(&self) -> bool {
        self.activations[0].method.flags.contains(MethodFlags::CHANGES_CURRENT_THREAD)
    }

    /// Whether to test the receiver's class for a method that has this share of a site's calls.
    pub(super) fn is_worth_testing_for_share(&self, method: &'static Method, share: f32) -> bool {
        let (size, frequency) =
            (method.code().map_or(usize::MAX, |code| code.bytecode.len()), self.frequency() * share);
        let is_likely_inlined = match size {
            ..=SMALL => (size <= TRIVIAL || frequency >= self.rare()) && self.is_compact(method),
            _ => self.reason_against_long(method, size, frequency, false).is_none(),
        };
        self.can_inline(method) && is_likely_inlined && share >= if size <= SMALL { 0.1 } else { 0.3 }
    }

    fn rare(&self) -> f32 {
        if let Inlining::Planned { rare, .. } = self.strategy.inlining { rare.max(RARE) } else { RARE }
    }

    fn is_compact(&self, method: &'static Method) -> bool {
        let most = if self.strategy.is_second_level() { EXPLORED_CODE } else { LARGE_CODE };
        self.oracle.code_size(method).is_none_or(|bytes| bytes <= most)
    }

    fn has_large_code(&self, method: &'static Method) -> bool {
        self.oracle.code_size(method).is_some_and(|bytes| bytes > LARGE_CODE)
    }

    /// For a callee that is not small. `is_urgent` excuses the size of its own code.
    fn reason_against_long(
        &self,
        method: &'static Method,
        size: usize,
        frequency: f32,
        is_urgent: bool,
    ) -> Option<&'static str> {
        let (most_bytes, least_frequency) = match &self.strategy.inlining {
            Inlining::FirstCome => (LARGE, HOT),
            Inlining::Exploring { density } => (EXPLORED_BYTECODE, density * size as f32),
            Inlining::Planned { calls, .. } => {
                let is_planned = calls.contains(&(self.context_at(self.top().pc), method));
                return (!is_planned).then_some("other calls gain more for their size");
            }
        };
        match () {
            _ if size > most_bytes => Some("its bytecode is too long"),
            _ if !is_urgent && !self.is_compact(method) => Some(CODE_IS_LARGE),
            _ => (frequency < least_frequency).then_some("it is long for how seldom it is called here"),
        }
    }

    /// The frequency with which the arguments that are new objects are made.
    fn allocations_among(&self, args: &[Value]) -> f32 {
        let graph = &self.emitter.graph;
        let origins = args.iter().map(|&arg| &graph[self.likely_origin(arg)]);
        origins.filter(|node| matches!(node.op, Op::Allocate(_) | Op::Box(_))).map(|it| graph[it.block].frequency).sum()
    }

    fn note_explored(&mut self, callee: &'static Method, size: usize, args: &[Value]) {
        let (frequency, scope, context) = (self.frequency(), self.scope(), self.context_at(self.top().pc));
        let saving = CALL_COST * frequency + OBJECT_COST * self.allocations_among(args);
        self.survey.add(Explored { scope, context, callee, density: frequency / size as f32, saving });
    }

    /// Whether to inline the call. The decision is kept, with its reason.
    pub(super) fn should_inline(&mut self, method: &'static Method, args: &[Value]) -> bool {
        let refusal = self.reason_not_to_inline(method, args);
        self.decide(method, refusal);
        self.survey.has_run_out |= refusal == Some(CALLER_IS_LARGE);
        refusal.is_none()
    }

    pub(super) fn decide(&mut self, callee: &'static Method, refusal: Option<&'static str>) {
        let scope = self.scope();
        self.graph().decisions.push(Decision { scope, callee, refusal });
    }

    fn reason_not_to_inline(&mut self, method: &'static Method, args: &[Value]) -> Option<&'static str> {
        let Some(size) = method.code().map(|code| code.bytecode.len()).filter(|_| self.can_inline(method)) else {
            return Some(if method.runs_natively() { "it is native" } else { "inlining is ruled out" });
        };
        let (graph, frequency) = (&self.emitter.graph, self.frequency());
        let nodes = graph.node_count();
        let is_forced = |method: &Method| method.flags.intersects(MethodFlags::FORCE_INLINE | MethodFlags::LAMBDA_FORM);
        let depth = self.activations.iter().filter(|activation| !is_forced(activation.method)).count();
        let recursion = self.activations.iter().filter(|activation| activation.method == method).count();
        // Inlining is what lets a new object stay out of the heap, and a lambda's body into its loop.
        let takes_new_object = self.allocations_among(args) > 0.0;
        let makes_exception = method.is_constructor() && method.class().is_subtype_of(known().throwable);
        let is_hot = frequency >= HOT;
        let budgets = if self.strategy.is_second_level() { SECOND_BUDGETS } else { BUDGETS };
        let refusal = match () {
            _ if nodes > budgets[2] => Some(CALLER_IS_LARGE),
            _ if self.activations.len() > MAX_FORCED_DEPTH => Some(TOO_DEEP),
            // What has never run has nothing resolved, and would only deoptimise.
            _ if self.oracle.invocations(method) == 0 => Some("it has never run"),
            _ if is_forced(method) => None,
            _ if let Some(is_wanted) = self.oracle.inlines(method) => {
                (!is_wanted || recursion >= 2 || nodes >= BUDGETS[0]).then_some("the schedule says so")
            }
            _ if makes_exception && !is_hot => Some(RARELY_CALLED),
            _ if size <= TRIVIAL && recursion == 0 => None,
            _ if frequency < self.rare() => Some(RARELY_CALLED),
            _ if nodes > budgets[usize::from(is_hot)] => Some(CALLER_IS_LARGE),
            _ if depth > if is_hot { MAX_HOT_DEPTH } else { MAX_DEPTH } => Some(TOO_DEEP),
            _ if recursion > if size <= SMALL { 2 } else { 1 } => Some(RECURSIVE),
            _ if recursion > 0 && nodes >= BUDGETS[0] / 4 => Some(RECURSIVE),
            // The counts for a context depend on how deep the counting code was inlined. If most of its calls were for
            // the leaves of a tree, recursion seems cold, but only as long as it stays inlined.
            _ if recursion > 0 && !is_hot && !self.strategy.is_second_level() => Some(RECURSIVE),
            // At the second level, the plan decides on a small method that has grown large too.
            _ if size > SMALL || self.strategy.is_second_level() && self.has_large_code(method) => {
                let refusal = self.reason_against_long(method, size, frequency, recursion > 0 || takes_new_object);
                if refusal.is_none() && matches!(self.strategy.inlining, Inlining::Exploring { .. }) {
                    self.note_explored(method, size, args);
                }
                refusal
            }
            _ => (recursion == 0 && !takes_new_object && !self.is_compact(method)).then_some(CODE_IS_LARGE),
        };
        refusal.or_else(|| self.analysis(method).is_none().then_some("it has subroutines"))
    }

    pub(super) fn inline(&mut self, method: &'static Method, args: &[Value], result: Kind) -> Vec<Path> {
        let analysis = self.analysis(method).expect("checked when it was chosen");
        schedule::note(Event::Optimized("inlining"));
        // Until the callee has had an effect, its guards can share this state, from which the interpreter makes the call itself.
        self.checkpoint();
        let caller_state = self.state(self.top().frame.top);
        if !method.is_static() {
            self.emitter.refine(args[0], Stamp::declared(Some(method.class())));
        }
        if method.class().name.0.starts_with(b"jdk/incubator/vector/") {
            self.refine_lane_arrays(method, args);
        }
        self.activate(method, analysis, caller_state);
        self.set_arguments(args);
        self.lock_method(args);
        self.parse_from(0);
        let returns = self.activations.pop().expect("just activated").returns;
        let frame = self.top().frame.clone();
        let mut paths = Vec::new();
        for mut path in returns {
            let value = std::mem::replace(&mut path.frame, frame.clone()).slots[0];
            self.resume(path);
            paths.extend(self.returning(value, result));
        }
        paths
    }
}

//! The run-time data areas over time (JVMS §2.5): the threads' stacks, the heap and the method area.

use std::time::{Duration, Instant};

use brolga_runtime::heap::{Contents, Space};
use brolga_runtime::thread::safepoint::World;
use brolga_runtime::{Carrier, Thread, errors, method_area};
use hashbrown::HashMap;
use serde::Serialize;

use super::census::Census;
use super::methods::{Id, Methods};
use super::thinned::Thinned;
use crate::allocation::Totals;

/// After a census, the program runs this many times as long before the next.
const CENSUS_BACKOFF: u32 = 100;
const KEPT_SPACES: [Space; 3] = [Space::Survivor, Space::Old, Space::Large];
const FRAMES_KEPT: usize = 8;
const EXHAUSTIONS_KEPT: usize = 8;

/// The bytes in each [`Space`].
type Spaces = [usize; 4];

#[derive(Serialize)]
pub struct Moment {
    pub at: f64,
    pub heap: Spaces,
    pub class_data: usize,
    pub code_cache: usize,
}

#[derive(Serialize)]
pub struct Collection {
    at: f64,
    pause: f64,
    is_full: bool,
    before: Spaces,
    after: Spaces,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Depth {
    pub at: f64,
    pub frames: usize,
    pub bytes: usize,
}

#[derive(Serialize)]
pub struct Stack {
    pub thread: String,
    pub deepest: Depth,
    depths: Thinned<Depth>,
}

/// An `OutOfMemoryError` or a `StackOverflowError` that the VM has thrown.
#[derive(Serialize)]
pub struct Exhaustion {
    pub at: f64,
    pub count: usize,
    pub error: String,
    pub thread: String,
    pub depth: usize,
    /// The innermost methods, with their lines.
    pub frames: Vec<(Id, Option<u16>)>,
    /// For a stack overflow: the method that has the most frames, and their number.
    pub recursion: Option<(Id, usize)>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub totals: Totals,
    pub peak_heap: usize,
    pub moments: Thinned<Moment>,
    collections: Thinned<Collection>,
    pub stacks: Vec<Stack>,
    /// All that eden has held, estimated from some of its fillings.
    pub allocated: Census,
    /// The most that a collection has left in the heap.
    pub kept: Census,
    pub exhaustions: Vec<Exhaustion>,
}

#[derive(Default)]
pub struct Memory {
    summary: Summary,
    /// Indices into the stacks, by the kernel's number for the thread.
    stacks: HashMap<i32, usize>,
    before: Spaces,
    /// What eden has held since its last census.
    uncounted_eden: usize,
    eden_limit: RateLimit,
    kept_limit: RateLimit,
}

fn spaces(contents: Contents) -> Spaces {
    Space::ALL.map(|space| contents.bytes(space))
}

fn depth(thread: &Carrier, at: f64) -> Depth {
    let records = thread.frame_records();
    let slots = records.last().map_or(0, |bottom| thread.free_slots() as usize - bottom.slots as usize);
    let mut pointers = thread.compiled_frames().map(|frame| frame.frame_pointer);
    let native = pointers.next().zip(pointers.last()).map_or(0, |(innermost, outermost)| outermost - innermost);
    Depth { at, frames: thread.java_frames().count(), bytes: size_of_val(records) + slots + native }
}

/// When the next census of one kind may be taken.
#[derive(Default)]
struct RateLimit(Option<Instant>);

impl RateLimit {
    /// Runs a census if one is due, and puts off the next by what it has cost.
    fn run_if_due(&mut self, census: impl FnOnce()) {
        let start = Instant::now();
        if self.0.is_none_or(|due| start >= due) {
            census();
            self.0 = Some(start + start.elapsed() * CENSUS_BACKOFF);
        }
    }
}

impl Memory {
    pub fn look(&mut self, world: &World, contents: Contents, code_cache: usize, at: f64) {
        let moment = Moment { at, heap: spaces(contents), class_data: method_area::used_bytes(), code_cache };
        self.summary.moments.offer(moment);
        for subject in world.threads {
            self.note_stack(world.thread, subject, at);
        }
    }

    /// `None` unless it is a Java thread.
    fn note_stack(&mut self, thread: &Thread, subject: &Carrier, at: f64) -> Option<(&mut Stack, Depth)> {
        let (name, stacks) = (brolga_jdk::thread_name(subject.platform_object.get(thread)?), &mut self.summary.stacks);
        let index = *self.stacks.entry(subject.os_id).or_insert_with(|| {
            stacks.push(Stack { thread: String::new(), deepest: Depth::default(), depths: Thinned::default() });
            stacks.len() - 1
        });
        let (stack, depth) = (&mut stacks[index], depth(subject, at));
        // The main thread takes another name when it ends.
        if depth.frames > stack.deepest.frames || stack.thread.is_empty() {
            (stack.thread, stack.deepest) = (name, depth);
        }
        stack.depths.offer(depth);
        Some((stack, depth))
    }

    pub fn collecting(&mut self, contents: Contents, at: f64) {
        self.summary.totals.count_allocation(contents);
        self.summary.peak_heap = self.summary.peak_heap.max(contents.total_bytes());
        self.before = spaces(contents);
        self.uncounted_eden += contents.bytes(Space::Eden);
        self.eden_limit.run_if_due(|| {
            let census = Census::take(contents, &[Space::Eden], at);
            self.summary.allocated.add_scaled(census, std::mem::take(&mut self.uncounted_eden));
        });
    }

    pub fn collected(&mut self, contents: Contents, is_full: bool, pause: Duration, at: f64) {
        let (summary, after) = (&mut self.summary, spaces(contents));
        summary.totals.count_collection(contents, is_full, pause);
        summary.collections.offer(Collection { at, pause: pause.as_secs_f64(), is_full, before: self.before, after });
        // A census costs little next to a full collection, and the last of those explains an `OutOfMemoryError`.
        if is_full {
            self.kept_limit = RateLimit::default();
        }
        if contents.total_bytes() > summary.kept.bytes + summary.kept.bytes / 50 {
            self.kept_limit.run_if_due(|| summary.kept = Census::take(contents, &KEPT_SPACES, at));
        }
    }

    pub fn exhausted(&mut self, thread: &Thread, class: &str, message: Option<&str>, at: f64, methods: &mut Methods) {
        let name = class.rsplit('/').next().unwrap_or(class);
        let error = message.map_or(name.to_owned(), |message| format!("{name}: {message}"));
        if let Some(earlier) = self.summary.exhaustions.iter_mut().find(|earlier| earlier.error == error) {
            earlier.count += 1;
            return;
        }
        let Some((stack, depth)) = self.note_stack(thread, thread, at) else { return };
        let mut frames_of = HashMap::<Id, usize>::new();
        if class == errors::STACK_OVERFLOW {
            for frame in thread.java_frames() {
                *frames_of.entry(methods.id(frame.method)).or_default() += 1;
            }
        }
        let exhaustion = Exhaustion {
            at,
            count: 1,
            error,
            thread: stack.thread.clone(),
            depth: depth.frames,
            frames: thread
                .java_frames()
                .take(FRAMES_KEPT)
                .map(|it| (methods.id(it.method), it.line_number()))
                .collect(),
            recursion: frames_of.into_iter().max_by_key(|&(method, frames)| (frames, method)),
        };
        self.summary.exhaustions.push(exhaustion);
        self.summary.exhaustions.truncate(EXHAUSTIONS_KEPT);
    }

    pub fn was_exhausted(&self) -> bool {
        !self.summary.exhaustions.is_empty()
    }

    pub fn finish(mut self, world: &World, contents: Contents, code_cache: usize, at: f64) -> Summary {
        self.summary.moments.keep_next();
        self.eden_limit = RateLimit::default();
        self.look(world, contents, code_cache, at);
        // What eden holds at the end may be little, and cannot stand for the fillings before it.
        let earlier = std::mem::take(&mut self.summary.allocated);
        let bytes = earlier.bytes + std::mem::take(&mut self.uncounted_eden);
        self.summary.allocated.add_scaled(earlier, bytes);
        self.collecting(contents, at);
        let mut summary = self.summary;
        if summary.totals.collections == 0 {
            summary.kept = Census::take(contents, &Space::ALL, at);
        }
        summary.allocated.sort();
        summary.stacks.sort_by_key(|stack| std::cmp::Reverse(stack.deepest.frames));
        summary
    }
}

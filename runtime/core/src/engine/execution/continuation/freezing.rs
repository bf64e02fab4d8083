//! Copies the frames above a continuation's entry onto its frozen stack.
//!
//! The records are first gathered off the heap, with a handle for each reference. Until the last step, the frames are
//! still whole on the thread's stacks. So allocating may collect, and if it fails, nothing has changed.

use brolga_classfile::Kind as ValueKind;
use smallvec::SmallVec;

use super::monitors::Blocked;
use crate::engine::vm::vm;
use crate::heap::allocation::{new_array, new_instance, new_primitive_array};
use crate::layout::known::known;
use crate::layout::method_area::code_cache::CompiledMethod;
use crate::platform::arch::{self, PRESERVED_WORDS, SAVED_WORDS};
use crate::thread::frozen_stack::{self, Kind, Position};
use crate::thread::{CompiledFrame, ContinuationEntry, Frame, FrameKind, FrozenStack, monitor};
use crate::{Handle, Nullable, Reference, Slot, Thread, Throws};

struct Gathered<'a> {
    thread: &'a mut Thread,
    words: SmallVec<[u64; 256]>,
    references: SmallVec<[Option<Handle>; 64]>,
}

/// Freezes the frames, and moves the continuation's monitors with them. The caller escapes to the entry if this succeeds.
#[inline(never)]
pub(super) fn freeze(thread: &mut Thread, entry: &ContinuationEntry, blocked: Option<Blocked>) -> Throws<()> {
    thread.scope(|thread| {
        let (carrier, holds_locks) = (thread.carrier(), monitor::depth(thread) > entry.lock_depth);
        let mut gathered = Gathered { thread, words: SmallVec::new(), references: SmallVec::new() };
        if let Some(blocked) = blocked {
            gathered.record(Kind::Blocked, |it| {
                it.words.extend(blocked.words());
                it.reference(blocked.monitor);
            });
        }
        if holds_locks {
            gathered.locks(entry.lock_depth);
        }
        let own = carrier.frame_records().iter().take_while(|frame| frame.kind.get() != FrameKind::ContinuationEntry);
        for (index, frame) in own.enumerate() {
            match frame.kind.get() {
                FrameKind::Interpreted => gathered.interpreted(frame),
                // Compiled code that is on top has called the runtime for a monitor, and expects every register to be kept.
                FrameKind::Compiled if index == 0 => gathered.compiled_run(frame, SAVED_WORDS)?,
                FrameKind::Compiled | FrameKind::Deoptimized => gathered.compiled_run(frame, PRESERVED_WORDS)?,
                // The one native frame is that of the method which yields.
                FrameKind::Native | FrameKind::Invisible | FrameKind::ContinuationEntry => {}
            }
        }
        let (thread, words, references) = (&mut *gathered.thread, &gathered.words, &gathered.references);
        let needed = Position { word: words.len(), reference: references.len() };
        make_room(thread, entry.continuation, needed)?;
        let stack = FrozenStack::of(entry.continuation.object(thread)).expect("it has room");
        stack.push(words, references.iter().copied());
        monitor::hand_over_from(thread, entry.lock_depth);
        Ok(())
    })
}

impl Gathered<'_> {
    fn record(&mut self, kind: Kind, fill: impl FnOnce(&mut Self)) {
        let (start, first_reference) = (self.words.len(), self.references.len());
        self.words.push(0);
        fill(self);
        let (words, references) = (self.words.len() - start - 1, self.references.len() - first_reference);
        self.words[start] = frozen_stack::header(kind, words, references);
    }

    fn reference(&mut self, object: impl Nullable) {
        self.references.push(self.thread.handle_of(object));
    }

    /// # Safety
    /// The words can be read.
    unsafe fn copy(&mut self, start: usize, words: usize) {
        // SAFETY: the caller's contract.
        self.words.extend_from_slice(unsafe { std::slice::from_raw_parts(start as *const u64, words) });
    }

    fn locks(&mut self, depth: usize) {
        self.record(Kind::Locks, |it| {
            for (object, tag) in monitor::entries_from(it.thread, depth) {
                it.words.push(tag as u64);
                it.references.push(Some(it.thread.handle(object)));
            }
        });
    }

    fn interpreted(&mut self, frame: &Frame) {
        self.record(Kind::Interpreted, |it| {
            it.words.extend([frame.pc.get() as u64, frame.method.into()]);
            let owners = [Some(frame.method().class().mirror(it.thread)), frame.monitor.get(it.thread)];
            it.references.extend(owners.map(|object| it.thread.handle_of(object)));
            // SAFETY: the frame has that many slots.
            unsafe { it.copy(frame.slots as usize, frame.size.into()) };
            // SAFETY: the interpreter names the slots that hold live references.
            let mut add = |index: usize| it.reference(unsafe { frame.slots.add(index).read().reference() });
            vm().interpreter.visit_references(frame, &mut add);
        });
    }

    /// `saved_words` of the stub's frame are needed.
    fn compiled_run(&mut self, record: &Frame, saved_words: usize) -> Throws<()> {
        let mut callee = record.pc.get();
        // SAFETY: both stubs save the preserved registers last, right below their frame records.
        self.record(Kind::Registers, |it| unsafe { it.copy(callee - saved_words * size_of::<Slot>(), saved_words) });
        let mut kind = if record.kind.get() == FrameKind::Deoptimized { Kind::Deoptimized } else { Kind::Compiled };
        for frame in record.compiled_frames() {
            let token = token_of(self.thread, frame.code)?;
            self.record(kind, |it| {
                it.reference(token);
                it.compiled(frame, callee, kind);
            });
            (callee, kind) = (frame.frame_pointer, Kind::Compiled);
        }
        Ok(())
    }

    fn compiled(&mut self, frame: CompiledFrame, callee: usize, kind: Kind) {
        let start = callee + arch::FRAME_RECORD_BYTES;
        // SAFETY: the callee's frame is live, and its caller's lies right above its record.
        unsafe {
            self.words.push(arch::caller_of(callee).1 as u64);
            self.copy(start, (frame.frame_pointer - start) / size_of::<Slot>());
        }
        if kind == Kind::Compiled {
            for index in frame.code.references(frame.site) {
                // SAFETY: the site names the slots that hold references.
                self.reference(unsafe { frame.stack_slot(index).get().reference() });
            }
        }
    }
}

/// A safepoint.
fn token_of(thread: &mut Thread, code: &CompiledMethod) -> Throws<Handle> {
    if let Some(token) = code.token.get(thread) {
        return Ok(thread.handle(token));
    }
    let token = new_array(thread, known().array(ValueKind::Reference), code.needed_classes().count() as i32)?.handle();
    for (index, class) in code.needed_classes().enumerate() {
        token.set_element(index, class.mirror(thread));
    }
    Ok(thread.handle(code.token.get_or_set(token.object(thread))))
}

/// A safepoint. A new stack is just large enough. One that already has frames grows by half of them too, so that a deep
/// stack is not copied at each yield.
fn make_room(thread: &mut Thread, continuation: Handle, needed: Position) -> Throws<()> {
    let old = FrozenStack::of(continuation.object(thread));
    let (room, used) = old.map(|stack| (stack.top(), stack.used())).unwrap_or_default();
    if old.is_some() && needed.word <= room.word && needed.reference <= room.reference {
        return Ok(());
    }
    let length = |needed: usize, room: usize, used: usize| used + room.max(needed + used / 2);
    let chunk = new_instance(thread, FrozenStack::chunk_class())?.handle();
    let words = new_primitive_array(thread, ValueKind::Long, length(needed.word, room.word, used.word))?.handle();
    let references = length(needed.reference, room.reference, used.reference);
    let references = new_primitive_array(thread, ValueKind::Reference, references)?.handle();
    let [continuation, chunk, words, references] = [continuation, chunk, words, references].map(|it| it.object(thread));
    FrozenStack::replace(continuation, chunk, words, references);
    Ok(())
}

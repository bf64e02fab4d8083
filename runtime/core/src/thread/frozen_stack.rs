//! The frames of a continuation that are on no thread's stack. They lie in the heap, as ordinary arrays.
//!
//! So the collector needs no word about them: a parked stack that has grown old costs a young collection nothing, and one
//! that is unreachable is garbage. The continuation's `StackChunk` has a `long[]` with the frames' words, and an `Object[]`
//! with their references. Both are stacks that grow downwards, of [`Record`]s, innermost first:
//!
//! ```text
//!               sp                                                      bottom
//! words:        ↓ Locks │ Interpreted │ Registers │ Compiled │ Compiled │ ↓
//! references:     a b   │ C m x y     │           │ t z      │ u        │
//! ```
//!
//! A record starts with a header, which has its [`Kind`] and says how much of each array it takes. A slot that holds a
//! reference is among the words too, but what it has there is stale.
//!
//! Only the thread that runs the continuation changes its stack, and it reaches no safepoint in the middle of a record.

use std::sync::OnceLock;

use super::{Frame, FrameKind, Slot};
use crate::layout::method_area;
use crate::layout::method_area::code_cache::{self, CompiledMethod, Site};
use crate::layout::object::ELEMENTS_OFFSET;
use crate::platform::console::fatal;
use crate::thread::runtime;
use crate::{Class, Field, Loader, Method, Nullable, Object, Reference};

pub const STACK_CHUNK: &str = "jdk/internal/vm/StackChunk";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// What a virtual thread has left its carrier to wait for. Only ever the first record.
    ///
    /// Words: its ticket in the monitor's queues, its stage, and the native method that waits, or zero. Reference: the
    /// monitor.
    Blocked,
    /// Its part of the lock stack, outermost first. Words: each entry's tag. References: the objects.
    Locks,
    /// Words: the pc, the method, and the slots. References: the mirror that keeps the method loaded,
    /// the frame's monitor, and those in the slots.
    Interpreted,
    /// What the stub has saved that the next frame has called. Without this record, that frame has called compiled code.
    Registers,
    /// Words: the address at which it goes on, and all that lies between its callee's frame record and its own. References:
    /// the code's [token](CompiledMethod::token), and those in its stack slots.
    Compiled,
    /// The same for a frame that the interpreter has taken over, and that only has to return. It has just the token.
    Deoptimized,
}

const KINDS: [Kind; 6] =
    [Kind::Blocked, Kind::Locks, Kind::Interpreted, Kind::Registers, Kind::Compiled, Kind::Deoptimized];
const COUNT_BITS: u32 = 28;

/// A record's first word. The counts are of what follows it.
pub(crate) fn header(kind: Kind, words: usize, references: usize) -> u64 {
    (kind as u64) << (2 * COUNT_BITS) | (words as u64) << COUNT_BITS | references as u64
}

struct Fields {
    chunk_class: &'static Class,
    tail: &'static Field,
    words: &'static Field,
    references: &'static Field,
    /// The index of the first word in use, and the number of words. The library compares the two.
    sp: &'static Field,
    bottom: &'static Field,
    /// The index of the first reference in use.
    first_reference: &'static Field,
}

/// `Continuation`'s initialiser has loaded both classes.
fn fields() -> &'static Fields {
    static CHUNK_FIELDS: OnceLock<Fields> = OnceLock::new();
    CHUNK_FIELDS.get_or_init(|| {
        let class = |name: &str| Loader::boot().dictionary.get(name.into()).expect("a continuation exists");
        let field = |owner: &str, name: &str| {
            class(owner)
                .field_named(name)
                .unwrap_or_else(|| fatal(format_args!("this JDK's {owner} has no field {name}")))
        };
        Fields {
            chunk_class: class(STACK_CHUNK),
            tail: field("jdk/internal/vm/Continuation", "tail"),
            words: field(STACK_CHUNK, "vm_words"),
            references: field(STACK_CHUNK, "vm_references"),
            sp: field(STACK_CHUNK, "sp"),
            bottom: field(STACK_CHUNK, "bottom"),
            first_reference: field(STACK_CHUNK, "size"),
        }
    })
}

/// An index into each of the two arrays, or an amount of each.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    pub word: usize,
    pub reference: usize,
}

/// It always has a `StackChunk` and a `long[]`. A switch reads them dozens of times, so they are not checked again.
#[derive(Clone, Copy)]
pub struct FrozenStack<'t> {
    chunk: Object<'t>,
    words: Object<'t>,
    references: Object<'t>,
}

impl<'t> FrozenStack<'t> {
    /// `None` if the `Continuation` has never yielded, or is done.
    #[inline]
    pub fn of(continuation: Object<'t>) -> Option<Self> {
        let fields = fields();
        let chunk = continuation.get_reference(fields.tail)?;
        // SAFETY: the field's type makes it a chunk.
        let array = |field: &Field| unsafe { chunk.read_reference(field.offset as usize) };
        Some(FrozenStack { chunk, words: array(fields.words)?, references: array(fields.references)? })
    }

    pub(crate) fn chunk_class() -> &'static Class {
        fields().chunk_class
    }

    /// Gives a continuation a new chunk and larger arrays, with the records that it had.
    pub(crate) fn replace(continuation: Object, chunk: Object<'t>, words: Object<'t>, references: Object<'t>) {
        let (fields, new) = (fields(), FrozenStack { chunk, words, references });
        assert!(words.class().element_kind() == Some(brolga_classfile::Kind::Long));
        chunk.set_reference(fields.words, words);
        chunk.set_reference(fields.references, references);
        chunk.set(fields.bottom, words.length() as i32);
        new.set_top(Position { word: words.length(), reference: references.length() });
        if let Some(old) = FrozenStack::of(continuation) {
            let top = old.top();
            let kept = (top.reference..old.references.length()).map(|index| old.references.element(index));
            new.push(&old.all_words()[top.word..], kept);
        }
        continuation.set_reference(fields.tail, chunk);
    }

    /// Where the innermost record is. That is also how much room there is for more.
    #[inline]
    pub(crate) fn top(self) -> Position {
        // SAFETY: the type's invariant, and both fields are `int`s.
        let index = |field: &Field| unsafe { self.chunk.read::<u32>(field.offset as usize) } as usize;
        Position { word: index(fields().sp), reference: index(fields().first_reference) }
    }

    fn set_top(self, top: Position) {
        // SAFETY: as in `top`.
        unsafe {
            self.chunk.write(fields().sp.offset as usize, top.word as u32);
            self.chunk.write(fields().first_reference.offset as usize, top.reference as u32);
        }
    }

    /// How much the records take.
    pub(crate) fn used(self) -> Position {
        let top = self.top();
        Position { word: self.words.length() - top.word, reference: self.references.length() - top.reference }
    }

    #[inline(always)]
    fn all_words(self) -> &'t mut [u64] {
        let start = (self.words.address() + ELEMENTS_OFFSET) as *mut u64;
        // SAFETY: the type's invariant. The view ends at the next safepoint, and each method drops the slice before it takes
        // another.
        unsafe { std::slice::from_raw_parts_mut(start, self.words.length_unchecked()) }
    }

    /// Adds whole records, for which there is room.
    pub(crate) fn push<R: Nullable>(self, words: &[u64], references: impl ExactSizeIterator<Item = R>) {
        let old = self.top();
        let top = Position { word: old.word - words.len(), reference: old.reference - references.len() };
        self.all_words()[top.word..old.word].copy_from_slice(words);
        for (index, reference) in (top.reference..).zip(references) {
            self.references.set_element(index, reference);
        }
        self.set_top(top);
    }

    /// Removes the records up to this one, and lets go of their objects.
    pub(crate) fn pop_through(self, record: Record) {
        let end = record.end();
        for index in self.top().reference..end.reference {
            self.references.clear_element(index);
        }
        self.set_top(end);
    }

    #[inline]
    pub(crate) fn first(self) -> Option<Record<'t>> {
        self.record_at(self.top())
    }

    pub(crate) fn records(self) -> impl Iterator<Item = Record<'t>> {
        std::iter::successors(self.first(), Record::next)
    }

    #[inline]
    pub(crate) fn locks(self) -> Option<Record<'t>> {
        let first = self.first()?;
        let record = if first.kind == Kind::Blocked { first.next()? } else { first };
        (record.kind == Kind::Locks).then_some(record)
    }

    #[inline]
    pub(crate) fn record_at(self, start: Position) -> Option<Record<'t>> {
        let header = *self.all_words().get(start.word)?;
        let count = |shift: u32| (header >> shift) as usize % (1 << COUNT_BITS);
        let size = Position { word: count(COUNT_BITS), reference: count(0) };
        Some(Record { stack: self, kind: KINDS[(header >> (2 * COUNT_BITS)) as usize], start, size })
    }

    /// The monitor that the virtual thread is entering, or in whose wait set it is.
    #[inline]
    pub fn awaited(self) -> Option<Object<'t>> {
        self.first().filter(|record| record.kind == Kind::Blocked)?.reference(0)
    }

    /// The objects that it has locked, outermost first. One that it is waiting on is among them.
    pub fn locked_objects(self) -> Vec<Object<'t>> {
        let Some(locks) = self.locks() else { return Vec::new() };
        let outermost = (0..locks.size.word).filter(|&index| locks.words()[index] == 0);
        outermost.filter_map(|index| locks.reference(index)).collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Record<'t> {
    stack: FrozenStack<'t>,
    pub kind: Kind,
    start: Position,
    size: Position,
}

impl<'t> Record<'t> {
    #[inline]
    pub fn end(&self) -> Position {
        Position { word: self.start.word + 1 + self.size.word, reference: self.start.reference + self.size.reference }
    }

    #[inline]
    pub fn next(&self) -> Option<Record<'t>> {
        self.stack.record_at(self.end())
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.stack.all_words()[self.start.word + 1..][..self.size.word]
    }

    pub fn set_word(&self, index: usize, word: u64) {
        self.stack.all_words()[self.start.word + 1..][..self.size.word][index] = word;
    }

    pub fn reference_count(&self) -> usize {
        self.size.reference
    }

    pub fn reference(&self, index: usize) -> Option<Object<'t>> {
        debug_assert!(index < self.size.reference);
        self.stack.references.element(self.start.reference + index)
    }

    /// An interpreted frame's record for the VM stack, with its slots at that address, and what they are to hold.
    pub fn interpreted(&self, slots: *mut Slot) -> (Frame, &[u64]) {
        let (&[pc, method], contents) = self.words().split_first_chunk().expect("an interpreted frame's record");
        // SAFETY: the record has the mirror of the method's class.
        let method = unsafe { method_area::at(method as u32) };
        let frame = Frame::new(FrameKind::Interpreted, Some(method), slots, contents.len() as u16, pc as usize);
        frame.monitor.set(self.reference(1));
        (frame, contents)
    }

    /// Visits the index and the object of each slot of an interpreted frame that holds a live reference.
    pub fn visit_references(&self, mut visit: impl FnMut(usize, Option<Object<'t>>)) {
        // The mirror and the monitor come first.
        let mut next = 2;
        runtime().visit_references(&self.interpreted(std::ptr::null_mut()).0, &mut |index| {
            visit(index, self.reference(next));
            next += 1;
        });
    }

    /// A compiled frame's code. It lasts as long as the frame does, frozen or thawed.
    pub fn compiled<'a>(&self) -> (&'a CompiledMethod, &'a Site) {
        let code = self.code();
        (code, code.site(self.words()[0] as usize))
    }

    fn code<'a>(&self) -> &'a CompiledMethod {
        // SAFETY: the record has the code's token.
        unsafe { code_cache::containing(self.words()[0] as usize) }.expect("a compiled frame's record")
    }

    /// The native method in which a blocked thread waits.
    pub fn waiting_method(&self) -> Option<&'static Method> {
        let address = self.words()[2] as u32;
        // SAFETY: it is one of the boot loader's methods.
        (address != 0).then(|| unsafe { method_area::at(address) })
    }

    /// A frame's own method, as against those that are inlined in it.
    pub fn method(&self) -> &'static Method {
        match self.kind {
            Kind::Interpreted => self.interpreted(std::ptr::null_mut()).0.method(),
            _ => self.code().method,
        }
    }
}

//! The run-time constant pool (JVMS §2.5.5): a class's symbolic references, and what they have resolved to.

use std::sync::atomic::{AtomicU32, Ordering};

use brolga_classfile::{Attributes, ConstantPool, Instruction, Utf8};

use super::{Arena, Class, Field, Link, Method, Root, Table, address_of, at};

/// What the JDK has linked a call to.
#[repr(align(8))]
pub struct Linkage {
    pub adapter: &'static Method,
    /// Passed after the call's own arguments.
    pub appendix: Option<&'static Root>,
}

/// The outcome of resolving an entry. It never changes (JVMS §5.4.3).
#[derive(Clone, Copy)]
pub enum Entry {
    Class(&'static Class),
    Field(&'static Field),
    Method(&'static Method),
    /// A string, method type, method handle or dynamic constant. A primitive one is boxed.
    Object(&'static Root),
    /// A call to a signature-polymorphic method.
    Linked(&'static Linkage),
    /// Holds the `LinkageError`.
    Failed(&'static Root),
}

/// An [`Entry`] in 32 bits: everything that it points at is aligned to 8, which leaves three bits for a tag.
#[derive(Default)]
pub(crate) struct Cell(AtomicU32);

impl Cell {
    #[inline]
    pub fn get(&self) -> Option<Entry> {
        let bits = self.0.load(Ordering::Acquire);
        let address = bits & !7;
        // SAFETY: `set` pairs each tag with the address of its type.
        Some(unsafe {
            match bits & 7 {
                1 => Entry::Class(at(address)),
                2 => Entry::Field(at(address)),
                3 => Entry::Method(at(address)),
                4 => Entry::Object(at(address)),
                5 => Entry::Linked(at(address)),
                6 => Entry::Failed(at(address)),
                _ => return None,
            }
        })
    }

    /// Records an outcome unless another thread was first, and returns the one that stands.
    pub fn set(&self, entry: Entry) -> Entry {
        let bits = match entry {
            Entry::Class(class) => address_of(class) | 1,
            Entry::Field(field) => address_of(field) | 2,
            Entry::Method(method) => address_of(method) | 3,
            Entry::Object(root) => address_of(root) | 4,
            Entry::Linked(linkage) => address_of(linkage) | 5,
            Entry::Failed(root) => address_of(root) | 6,
        };
        let _ = self.0.compare_exchange(0, bits, Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(entry)
    }
}

#[derive(Default)]
pub struct RuntimeConstantPool {
    pub symbolic: ConstantPool<'static>,
    /// The class's attributes, from the same file. They refer to these constants, and hold the bootstrap methods.
    pub attributes: Attributes<'static>,
    pub(super) class: Link<Class>,
    /// The index of the class's own entry.
    pub this_class: u16,
    cells: &'static [Cell],
    /// Each `invokedynamic` instruction is resolved by itself. Keyed by its method's index and its pc.
    call_sites: Table<&'static Cell>,
}

impl RuntimeConstantPool {
    pub(crate) fn new(
        arena: &Arena,
        symbolic: ConstantPool<'static>,
        attributes: Attributes<'static>,
        this_class: u16,
    ) -> Self {
        let cells = arena.store_defaults(symbolic.offsets.len());
        RuntimeConstantPool {
            symbolic,
            attributes,
            class: Link::null(),
            this_class,
            cells,
            call_sites: Table::default(),
        }
    }

    /// The class on whose behalf the entries are resolved.
    #[inline]
    pub fn class(&self) -> &'static Class {
        self.class.get().expect("a pool has a class")
    }

    pub fn source_file(&self) -> Option<Utf8<'static>> {
        self.attributes.source_file(self.symbolic)
    }

    #[inline]
    pub fn resolved(&self, index: u16) -> Option<Entry> {
        self.cell(index).get()
    }

    #[inline]
    pub(crate) fn cell(&self, index: u16) -> &'static Cell {
        &self.cells[usize::from(index)]
    }

    /// The entries of the `invokedynamic` instructions that have been linked. `methods` are those of the pool's class.
    pub fn linked_call_sites(&self, methods: &[Method]) -> impl Iterator<Item = u16> {
        self.call_sites.entries().into_iter().filter_map(|(key, cell)| {
            let key = u32::from_ne_bytes(key.0.try_into().ok()?);
            match (cell.get()?, methods[key as usize >> 16].code()?.instruction(key as u16).0) {
                (Entry::Linked(_), Instruction::Invoke(_, index)) => Some(index),
                _ => None,
            }
        })
    }

    pub(crate) fn call_site(&self, method: &Method, pc: u16) -> &'static Cell {
        let key = ((method.index() as u32) << 16 | u32::from(pc)).to_ne_bytes();
        let key = Utf8(&key);
        self.call_sites.get(key).unwrap_or_else(|| {
            let arena = &method.class().owner.arena;
            let cell = &*arena.store(Cell::default());
            self.call_sites.insert(arena, arena.store_text(key), cell).err().unwrap_or(cell)
        })
    }
}

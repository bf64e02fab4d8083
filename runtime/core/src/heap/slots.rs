//! The places inside an object that hold references.

use std::ops::Range;

use brolga_classfile::Kind;

use crate::heap::collector::Object;
use crate::layout::method_area::Shape;
use crate::layout::object::{ELEMENTS_OFFSET, STATICS_OFFSET};
use crate::{Class, Nullable, Reference};

const SLOT_BYTES: usize = size_of::<u32>();

/// The address of a compressed reference inside an object. It exists only while the world is stopped.
#[derive(Clone, Copy)]
pub struct HeapSlot(usize);

impl HeapSlot {
    /// # Safety
    /// A reference lies at `offset` in the object.
    #[inline(always)]
    pub unsafe fn at(object: Object, offset: u32) -> Self {
        HeapSlot(object.address() + offset as usize)
    }

    /// # Safety
    /// [`Self::address`] has returned it, during this collection.
    pub unsafe fn with_address(address: usize) -> Self {
        HeapSlot(address)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn get(self) -> Option<Object> {
        // SAFETY: the slot holds a reference.
        unsafe { Object::decompress((self.0 as *const u32).read()) }
    }

    /// Marks no card.
    #[inline(always)]
    pub fn set(self, value: impl Nullable) {
        // SAFETY: the slot holds a reference.
        unsafe { (self.0 as *mut u32).write(value.compressed()) }
    }
}

/// The addresses of the slots that lie end to end in an object: an array's elements or a mirror's statics.
#[inline(always)]
fn packed(object: Object, shape: Shape) -> Range<usize> {
    let (offset, count) = match shape {
        Shape::Array(Kind::Reference) => (ELEMENTS_OFFSET, object.length()),
        Shape::Mirror => (STATICS_OFFSET, object.mirrored().static_references as usize),
        _ => (0, 0),
    };
    object.address() + offset..object.address() + offset + count * SLOT_BYTES
}

/// The slots of an object's instance fields, last first, so that a stack of them yields the first first.
/// A `java.lang.ref.Reference`'s referent is left out, here and in the other functions.
///
/// # Safety
/// `class` is the object's.
#[inline(always)]
pub unsafe fn fields(object: Object, class: &Class) -> impl Iterator<Item = HeapSlot> {
    class.references.iter().rev().map(move |&offset| HeapSlot(object.address() + offset as usize))
}

#[inline(always)]
pub fn for_each(object: Object, visit: impl FnMut(HeapSlot)) {
    for_each_within(object, 0..usize::MAX, visit);
}

/// Visits the slots whose addresses lie in `range`, whose bounds are aligned.
#[inline(always)]
pub fn for_each_within(object: Object, range: Range<usize>, mut visit: impl FnMut(HeapSlot)) {
    let class = object.class();
    // SAFETY: the class is the object's.
    for slot in unsafe { fields(object, class) } {
        if range.contains(&slot.0) {
            visit(slot);
        }
    }
    if class.shape != Shape::Instance {
        let packed = packed(object, class.shape);
        let (start, mut address) = (packed.start.max(range.start), packed.end.min(range.end));
        while address > start {
            address -= SLOT_BYTES;
            visit(HeapSlot(address));
        }
    }
}

/// False for an array of primitives.
#[inline(always)]
pub fn has_any(object: Object) -> bool {
    object.class().element_kind().is_none_or(|kind| kind == Kind::Reference)
}

/// Divides an object into pieces, last first, so that a huge array is not put on one worker's stack at once.
pub fn pieces(object: Object) -> impl Iterator<Item = Range<usize>> {
    const PIECE_BYTES: usize = 8 << 10;
    let end = object.address() + if has_any(object) { object.size() } else { 0 };
    (object.address()..end).step_by(PIECE_BYTES).rev().map(|start| start..start + PIECE_BYTES)
}

//! Creates instances and arrays. Each function may collect.

use brolga_classfile::{Access, Kind};

use super::array_copy::{move_elements, move_references};
use crate::layout::known::known;
use crate::layout::object::{HEADER_BYTES, LENGTH_OFFSET, Primitive, array_bytes, freeze};
use crate::layout::{errors, method_area};
use crate::thread::runtime;
use crate::{Carrier, Class, Handle, NoSafepoint, Object, Reference, Thread, Throws};

/// The longest array, as on HotSpot.
pub const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

/// A new object. Its thread stays borrowed until it is stored, dropped or [given a handle](Self::handle).
#[derive(Clone, Copy)]
pub struct Fresh<'t> {
    object: Object<'t>,
    thread: &'t Thread,
}

impl<'t> Fresh<'t> {
    #[inline(always)]
    pub fn new(thread: &'t Thread, object: impl Reference) -> Fresh<'t> {
        Fresh { object: object.object(thread), thread }
    }

    #[inline(always)]
    pub fn handle(self) -> Handle {
        self.thread.handle(self.object)
    }

    #[inline(always)]
    pub fn raw(self) -> Object<'t> {
        self.object
    }

    /// For what may be done before the object is rooted.
    #[inline(always)]
    pub fn thread(self) -> &'t Thread {
        self.thread
    }
}

// SAFETY: it is an `Object`.
unsafe impl Reference for Fresh<'_> {
    #[inline(always)]
    fn address(self) -> usize {
        self.object.address()
    }
}

/// Allocates `bytes` and writes the header. `second_word` is an array's length or a mirror's class, which the
/// collector needs in order to size the object. `None` if the heap is full.
#[inline]
pub(crate) fn try_allocate<'t>(
    thread: &'t mut Thread,
    class: &'static Class,
    bytes: usize,
    second_word: u32,
) -> Option<Object<'t>> {
    let address = find_room(thread, bytes)?;
    // SAFETY: the memory is zeroed and ours.
    Some(unsafe { write_header(address, class, second_word) })
}

#[inline(always)]
fn find_room(thread: &mut Thread, bytes: usize) -> Option<usize> {
    thread.tlab.take(bytes).or_else(|| super::allocate_slow(thread, bytes))
}

/// As [`try_allocate`], but with no safepoint. `None` if the calling thread's TLAB is full.
pub(crate) fn try_allocate_in_tlab<'t>(
    _: &'t impl NoSafepoint,
    class: &'static Class,
    bytes: usize,
    second_word: u32,
) -> Option<Object<'t>> {
    let thread = Carrier::current()?;
    // SAFETY: the memory is zeroed and ours.
    thread.tlab.take(bytes).map(|address| unsafe { write_header(address, class, second_word) })
}

/// The same for an array.
pub(crate) fn new_array_in_tlab<'t>(
    now: &'t impl NoSafepoint,
    class: &'static Class,
    length: usize,
) -> Option<Object<'t>> {
    try_allocate_in_tlab(now, class, array_bytes(class.element_kind()?, length), length as u32)
}

/// # Safety
/// The memory at `address` is zeroed, unused, and as large as the object.
#[inline]
pub(super) unsafe fn write_header<'t>(address: usize, class: &'static Class, second_word: u32) -> Object<'t> {
    // SAFETY: the caller's contract. A header makes the memory an object.
    let object = unsafe {
        let object = Object::at(address).unwrap_unchecked();
        object.write(0, method_area::address_of(class));
        if second_word != 0 {
            object.write(LENGTH_OFFSET, second_word);
        }
        object
    };
    freeze();
    object
}

#[inline]
pub(crate) fn allocate<'t>(
    thread: &'t mut Thread,
    class: &'static Class,
    bytes: usize,
    second_word: u32,
) -> Throws<Fresh<'t>> {
    let Some(address) = find_room(thread, bytes) else {
        return Err(runtime().out_of_memory(thread, "Java heap space"));
    };
    // SAFETY: the memory is zeroed and ours.
    Ok(Fresh::new(thread, unsafe { write_header(address, class, second_word) }))
}

/// An instance whose constructor has not run. The class is concrete, and initialised or being initialised.
#[inline]
pub fn new_instance<'t>(thread: &'t mut Thread, class: &'static Class) -> Throws<Fresh<'t>> {
    allocate(thread, class, class.instance_bytes as usize, 0)
}

/// Whether Java code may make an instance. An array class and a primitive type count as abstract.
pub fn is_instantiable(class: &'static Class) -> bool {
    !class.access.intersects(Access::INTERFACE | Access::ABSTRACT) && class != known().class
}

/// `class` is the array's own class.
#[inline]
pub fn new_array<'t>(thread: &'t mut Thread, class: &'static Class, length: i32) -> Throws<Fresh<'t>> {
    let kind = class.element_kind().expect("an array class");
    match usize::try_from(length) {
        Ok(count @ ..=MAX_ARRAY_LENGTH) => allocate(thread, class, array_bytes(kind, count), length as u32),
        Ok(_) => Err(runtime().out_of_memory(thread, "Requested array size exceeds VM limit")),
        Err(_) => Err(thread.throw(errors::NEGATIVE_ARRAY_SIZE, length)),
    }
}

pub fn new_primitive_array<'t>(thread: &'t mut Thread, element: Kind, length: usize) -> Throws<Fresh<'t>> {
    new_array(thread, known().array(element), length.try_into().unwrap_or(i32::MAX))
}

/// An array of `element` that holds `values`, which are of its size.
#[inline]
pub fn primitive_array_of<'t, T: Primitive>(thread: &'t mut Thread, element: Kind, values: &[T]) -> Throws<Fresh<'t>> {
    let array = new_primitive_array(thread, element, values.len())?;
    array.set_primitives(values);
    Ok(array)
}

/// `multianewarray`. `class` has at least as many dimensions as there are lengths.
pub fn new_multi_array<'t>(thread: &'t mut Thread, class: &'static Class, lengths: &[i32]) -> Throws<Fresh<'t>> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(thread.throw(errors::NEGATIVE_ARRAY_SIZE, negative));
    }
    let (Some(component), inner @ [_, ..]) = (class.component, &lengths[1..]) else {
        return new_array(thread, class, lengths[0]);
    };
    fresh_from_scope(thread, |thread| {
        let array = new_array(thread, class, lengths[0])?.handle();
        for index in 0..array.length() {
            thread.poll();
            array.set_element(index, new_multi_array(thread, component, inner)?);
        }
        Ok(array)
    })
}

/// Runs `make` in a [scope](Thread::scope) of its own, and keeps only its result.
pub(crate) fn fresh_from_scope(
    thread: &mut Thread,
    make: impl FnOnce(&mut Thread) -> Throws<Handle>,
) -> Throws<Fresh<'_>> {
    let mark = thread.handle_mark();
    let made = make(thread);
    let result = made.map(|object| Fresh::new(thread, object));
    thread.release_handles(mark);
    result
}

/// As [`copy_of`] for an instance, but with no safepoint. `None` if the object has a finalizer, or the TLAB has no room.
pub(crate) fn clone_in_tlab<'t>(now: &'t impl NoSafepoint, original: Object) -> Option<Object<'t>> {
    let (class, bytes) = (Some(original.class()).filter(|class| !class.has_finalizer)?, original.size());
    let copy = try_allocate_in_tlab(now, class, bytes, 0)?;
    // SAFETY: both objects have `bytes` bytes.
    unsafe { copy_contents(original, copy, bytes) };
    Some(copy)
}

/// Copies the fields of an instance.
///
/// # Safety
/// Both objects are of one class, and have `bytes` bytes.
unsafe fn copy_contents(original: Object, copy: Object, bytes: usize) {
    let [from, to] = [original, copy].map(|object| object.address() + HEADER_BYTES);
    // SAFETY: the caller's contract.
    unsafe { move_references(from, to, bytes - HEADER_BYTES) };
    freeze();
}

/// A shallow copy, whose finalizer has not been registered.
pub(crate) fn copy_of<'t>(thread: &'t mut Thread, original: Handle) -> Throws<Fresh<'t>> {
    let (class, bytes) = (original.class(), original.object(thread).size());
    if class.is_array() {
        let length = original.length();
        let copy = allocate(thread, class, bytes, length as u32)?.handle();
        // The zeroing and the first piece of the copy are each brief, and should not add up.
        thread.poll();
        move_elements(thread, original, 0, copy, 0, length);
        freeze();
        return Ok(Fresh::new(thread, copy));
    }
    let copy = allocate(thread, class, bytes, 0)?;
    // SAFETY: both objects have `bytes` bytes.
    unsafe { copy_contents(original.object(copy.thread()), copy.raw(), bytes) };
    Ok(copy)
}

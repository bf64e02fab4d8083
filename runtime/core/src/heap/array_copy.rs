//! `System.arraycopy`, for both tiers.

use brolga_algorithms::vectors::WIDEST;
use brolga_algorithms::wide;
use brolga_classfile::Kind;

use crate::layout::barriers::mark_cards;
use crate::layout::errors;
use crate::layout::object::ELEMENTS_OFFSET;
use crate::platform::arch::{WIDEST_MOVE, read_words, write_words};
use crate::{Class, Handle, Nullable, Object, Reference, Thread, Throws};

/// The most that is moved without a poll. It takes a few milliseconds if the target's pages are untouched.
pub const BRIEF_BYTES: usize = 4 << 20;
/// The most elements whose classes are checked without a poll. Each may miss the caches.
const BRIEF_CHECKS: usize = 16 << 10;

const WORD: usize = size_of::<u32>();

/// Does an operation on `bytes` bytes in brief pieces, with a poll after each.
///
/// `addresses` gives the source's and the target's, which a poll may change, and `action` gets those of a piece, and its
/// length. The pieces go from the end where the target overlaps the source from above.
pub fn in_pieces(
    thread: &mut Thread,
    bytes: usize,
    addresses: impl Fn() -> [usize; 2],
    mut action: impl FnMut(&mut Thread, usize, usize, usize) -> Throws<()>,
) -> Throws<()> {
    let [from, to] = addresses();
    let (count, goes_down) = (bytes.div_ceil(BRIEF_BYTES), to.wrapping_sub(from) < bytes);
    for number in 0..count {
        if number > 0 {
            thread.poll();
        }
        let start = BRIEF_BYTES * if goes_down { count - 1 - number } else { number };
        let [from, to] = addresses();
        action(thread, from + start, to + start, BRIEF_BYTES.min(bytes - start))?;
    }
    Ok(())
}

/// Copies elements that fit the target, of ranges that have been checked. A safepoint.
pub(super) fn move_elements(thread: &mut Thread, source: Handle, from: usize, target: Handle, to: usize, count: usize) {
    let kind = target.class().element_kind().expect("an array");
    let address = |array: Handle, index: usize| array.address() + ELEMENTS_OFFSET + index * kind.bytes();
    let mover = if kind == Kind::Reference { move_references } else { move_bytes };
    let move_piece = |_: &mut Thread, from, to, bytes| {
        // SAFETY: the piece lies within both ranges.
        unsafe { mover(from, to, bytes) };
        Ok(())
    };
    let _ = in_pieces(thread, count * kind.bytes(), || [address(source, from), address(target, to)], move_piece);
}

/// Copies if the whole copy is brief and legal. Otherwise it returns 0, and has done nothing that making the copy from its
/// start would not do again. Reaches no safepoint.
pub extern "C" fn try_copy(source: Option<Object>, from: i32, target: Option<Object>, to: i32, count: i32) -> i32 {
    let (Some(source), Some(target)) = (source, target) else { return 0 };
    let Some(kind) = target.class().element_kind() else { return 0 };
    let fits = |array: Object, start: i32| start as usize + count as usize <= array.length();
    if source.class().element_kind() != Some(kind)
        || (from | to | count) < 0
        || !fits(source, from)
        || !fits(target, to)
    {
        return 0;
    }
    if count as usize * kind.bytes() > BRIEF_BYTES {
        return 0;
    }
    if !source.is_instance_of(target.class()) {
        let is_brief = kind == Kind::Reference && count as usize <= BRIEF_CHECKS;
        return (is_brief && copy_checked(source, from as usize, target, to as usize, count as usize)).into();
    }
    let address = |array: Object, index: i32| array.address() + ELEMENTS_OFFSET + index as usize * kind.bytes();
    let (from, to) = (address(source, from), address(target, to));
    // SAFETY: both ranges were checked, and the source's elements fit the target's type.
    unsafe {
        match kind {
            Kind::Reference => move_references(from, to, count as usize * kind.bytes()),
            Kind::Byte => move_text(from, to, count as usize),
            _ => move_bytes(from, to, count as usize * kind.bytes()),
        }
    }
    1
}

/// Copies references to an array of another class, as `toArray(new String[n])` does. Stops at one that does not fit, and
/// returns whether all did. The ranges have been checked.
#[inline(never)]
fn copy_checked(source: Object, from: usize, target: Object, to: usize, count: usize) -> bool {
    let wanted = target.class().component.expect("an array");
    for index in 0..count {
        // It is read once, since another thread may replace it.
        let element = source.element(from + index);
        if element.is_some_and(|element| !element.is_instance_of(wanted)) {
            return false;
        }
        target.set_element(to + index, element);
    }
    true
}

/// # Safety
/// Both ranges lie within primitive arrays.
pub unsafe extern "C" fn move_bytes(from: usize, to: usize, bytes: usize) {
    // SAFETY: the caller's contract.
    unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes) }
}

/// The same for a `byte[]`, which is mostly a short text of a length that cannot be foreseen. `memmove` branches on each
/// power of two. This takes four pieces, which overlap as far as they have to.
///
/// # Safety
/// As for [`move_bytes`].
pub unsafe extern "C" fn move_text(from: usize, to: usize, bytes: usize) {
    // SAFETY: the caller's contract, and each arm has one to four of its pieces.
    unsafe {
        match bytes {
            4..=16 => move_four::<u32>([from, to, bytes]),
            17..=64 => move_four::<u128>([from, to, bytes]),
            1..4 => move_four::<u8>([from, to, bytes]),
            _ => move_bytes(from, to, bytes),
        }
    }
}

/// Keeps each reference whole for racing threads, unlike `memmove`, and marks the target's cards.
///
/// # Safety
/// Both ranges are whole words within objects, and what the source holds fits the target.
pub unsafe extern "C" fn move_references(from: usize, to: usize, bytes: usize) {
    const LONG: usize = 4 * WIDEST;
    // SAFETY: the caller's contract, and each arm has as many words as its runs.
    unsafe {
        match bytes {
            0 => return,
            1..16 => {
                let starts = [0, bytes / 8 * WORD, bytes - WORD];
                let words = starts.map(|start| ((from + start) as *const u32).read_volatile());
                for (start, word) in starts.into_iter().zip(words) {
                    ((to + start) as *mut u32).write_volatile(word);
                }
            }
            16..=32 => move_pieces::<_, 2>([from, to, bytes], read_words::<4>, write_words::<4>),
            33..=64 => move_pieces::<_, 4>([from, to, bytes], read_words::<4>, write_words::<4>),
            65..=128 => move_pieces::<_, 8>([from, to, bytes], read_words::<4>, write_words::<4>),
            129..LONG => move_in_runs::<4>(from, to, bytes),
            _ => wide!(move_in_runs::<WIDEST_MOVE>(from, to, bytes)),
        }
        mark_cards(to, bytes);
    }
}

/// Moves `COUNT` pieces with no loop: half of them from the start on and half from the end back, overlapping as far as they
/// have to. All are read before any is written.
///
/// # Safety
/// Both ranges can be accessed with `read` and `write`, and are one to `COUNT` pieces long.
#[inline(always)]
unsafe fn move_pieces<Piece: Copy, const COUNT: usize>(
    [from, to, bytes]: [usize; 3],
    read: unsafe fn(usize) -> Piece,
    write: unsafe fn(usize, Piece),
) {
    let last = bytes - size_of::<Piece>();
    let start = |index: usize| match index < COUNT / 2 {
        true => last.min(index * size_of::<Piece>()),
        false => last.saturating_sub((COUNT - 1 - index) * size_of::<Piece>()),
    };
    // SAFETY: the caller's contract, and each piece lies within the ranges.
    unsafe {
        let pieces: [Piece; COUNT] = std::array::from_fn(|index| read(from + start(index)));
        #[expect(clippy::needless_range_loop, reason = "an iterator keeps the pieces in memory, and is not unrolled")]
        for index in 0..COUNT {
            write(to + start(index), pieces[index]);
        }
    }
}

/// Moves four pieces of a primitive type, at any alignment.
///
/// # Safety
/// As for [`move_pieces`].
#[inline(always)]
unsafe fn move_four<Piece: Copy>(ranges: [usize; 3]) {
    // SAFETY: the caller's contract.
    unsafe {
        move_pieces::<Piece, 4>(
            ranges,
            |from| (from as *const Piece).read_unaligned(),
            |to, piece| (to as *mut Piece).write_unaligned(piece),
        );
    }
}

/// Moves `WORDS` words at a time, to aligned addresses. The first run and the last cover what that leaves at each end.
/// They are read before anything is written, and written last.
///
/// # Safety
/// As for [`move_references`], with at least `WORDS` words.
#[inline(always)]
unsafe fn move_in_runs<const WORDS: usize>(from: usize, to: usize, bytes: usize) {
    let run = WORDS * WORD;
    let head = run - to % run;
    let starts = (0..(bytes - head) / run).map(|index| head + index * run);
    // SAFETY: the caller's contract, and each run lies within the ranges.
    unsafe {
        let (first, last) = (read_words::<WORDS>(from), read_words::<WORDS>(from + bytes - run));
        let move_run = |start: usize| write_words::<WORDS>(to + start, read_words(from + start));
        if to.wrapping_sub(from) >= bytes {
            starts.for_each(move_run)
        } else {
            starts.rev().for_each(move_run)
        }
        write_words(to, first);
        write_words(to + bytes - run, last);
    }
}

/// Copies with every check. A safepoint.
pub fn copy(
    thread: &mut Thread,
    source: Option<Handle>,
    from: i32,
    target: Option<Handle>,
    to: i32,
    count: i32,
) -> Throws<()> {
    if try_copy(source.nullable(thread), from, target.nullable(thread), to, count) != 0 {
        return Ok(());
    }
    let (Some(source), Some(target)) = (source, target) else {
        return Err(thread.throw_new(errors::NULL_POINTER, None, None));
    };
    let mismatch =
        |thread: &mut Thread, text: String| Err(thread.throw(errors::ARRAY_STORE, format_args!("arraycopy: {text}")));
    let (Some(source_type), Some(target_type)) = (source.class().component, target.class().component) else {
        let (side, object) = if source.class().is_array() { ("destination", target) } else { ("source", source) };
        return mismatch(thread, format!("{side} type {} is not an array", object.class()));
    };
    let name = |class: &Class| if class.is_primitive() { class.to_string() } else { "object array".into() };
    if source_type != target_type && (source_type.is_primitive() || target_type.is_primitive()) {
        return mismatch(
            thread,
            format!("type mismatch: can not copy {}[] into {}[]", name(source_type), name(target_type)),
        );
    }
    let (last_from, last_to) = (i64::from(from) + i64::from(count), i64::from(to) + i64::from(count));
    let outside = |what: &str, index: i64, array: Handle| {
        format!("{what} index {index} out of bounds for {}[{}]", name(source_type), array.length())
    };
    let problem = match () {
        _ if from < 0 => Some(outside("source", from.into(), source)),
        _ if to < 0 => Some(outside("destination", to.into(), target)),
        _ if count < 0 => Some(format!("length {count} is negative")),
        _ if last_from > source.length() as i64 => Some(outside("last source", last_from, source)),
        _ if last_to > target.length() as i64 => Some(outside("last destination", last_to, target)),
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(thread.throw(errors::ARRAY_INDEX_OUT_OF_BOUNDS, format_args!("arraycopy: {problem}")));
    }
    if source_type.is_subtype_of(target_type) {
        move_elements(thread, source, from as usize, target, to as usize, count as usize);
        return Ok(());
    }
    for done in (0..count as usize).step_by(BRIEF_CHECKS) {
        thread.poll();
        let piece = BRIEF_CHECKS.min(count as usize - done);
        if !copy_checked(source.object(thread), from as usize + done, target.object(thread), to as usize + done, piece)
        {
            return mismatch(
                thread,
                if target_type.is_subtype_of(source_type) {
                    format!(
                        "element type mismatch: can not cast one of the elements of {source_type}[] \
                     to the type of the destination array, {target_type}"
                    )
                } else {
                    format!("type mismatch: can not copy {source_type}[] into {target_type}[]")
                },
            );
        }
    }
    Ok(())
}

//! How compaction departs from packing everything end to end, when some small arrays are pinned.
//!
//! The others keep their order, and flow around each pinned array. The first that does not fit before it goes after
//! it, which leaves a gap that is smaller than that object:
//!
//! ```text
//! before:  | a | dead | b |  dead  | P | c | dead |   d   | dead | Q |
//! after:   | a | b | c |    gap    | P |   d   |       free      | Q |
//! ```
//!
//! The live map gives each object its *packed* address, at which it would lie if nothing were pinned. A *detour* corrects
//! that: from some source address on, a fixed shift is added. Above, `a` and `b` need none. `P` has the shift that keeps it
//! in place, `c` a negative one since it overtakes `P`, and `d` a positive one for the gap. A lookup is a binary search, and
//! is skipped when there are no detours.
//!
//! [`Detours::plan`] goes through the live objects from the lowest, and keeps `top`, the next free destination:
//!
//! 1. A pinned array is sent to its own address, and leaves `top` as it is.
//! 2. Of other objects, as many whole ones as fit between `top` and the next pinned array above it are sent to `top`.
//! 3. If none fits, the room that is left becomes a gap, and `top` moves to the end of that array.
//!
//! Nothing moves up, so the moves can still be made from the lowest address to the highest.

use std::ops::Range;

use super::islands::Island;
use super::live_map::LiveMap;
use crate::heap::collector::Object;

/// Holds for the live words from `source` up to the next detour.
#[derive(Clone, Copy)]
struct Detour {
    source: usize,
    /// What to add to the place that the live map gives them.
    shift: isize,
}

pub struct Detours {
    /// By their sources. Empty if nothing is pinned.
    list: Vec<Detour>,
    /// What is left empty before each pinned array that has been passed.
    pub gaps: Vec<Range<usize>>,
    /// The end of the last object that is packed.
    pub top: usize,
}

impl Detours {
    /// No departures, for objects that end at `top`.
    pub fn none(top: usize) -> Detours {
        Detours { list: Vec::new(), gaps: Vec::new(), top }
    }

    /// Lays out the live words of `ranges` from the start of the first. The `pinned` arrays are among them. `packed`
    /// says where a word would go if none were.
    pub fn plan(map: &LiveMap, ranges: &[Range<usize>], pinned: &[Island], packed: impl Fn(usize) -> usize) -> Detours {
        let (mut detours, pinned) = (Detours::none(ranges[0].start), pinned.iter().map(Island::extent));
        // The arrays that the sources have yet to reach, and those that the destinations have.
        let (mut unread, mut obstacles) = (pinned.clone().peekable(), pinned.peekable());
        for mut run in ranges.iter().flat_map(|range| map.runs(range.clone(), true)) {
            while !run.is_empty() {
                if let Some(array) = unread.next_if(|array| array.start == run.start) {
                    detours.send(array.start, packed(array.start), array.start);
                    run.start = array.end;
                    continue;
                }
                let movable = run.start..unread.peek().map_or(run.end, |array| array.start.min(run.end));
                let room = obstacles.peek().map_or(usize::MAX, |array| array.start - detours.top);
                let bytes = whole_objects(movable, room);
                if bytes > 0 {
                    detours.send(run.start, packed(run.start), detours.top);
                    detours.top += bytes;
                    run.start += bytes;
                } else if let Some(array) = obstacles.next() {
                    detours.gaps.push(detours.top..array.start);
                    detours.top = array.end;
                }
            }
        }
        detours
    }

    fn send(&mut self, source: usize, packed: usize, destination: usize) {
        let shift = destination as isize - packed as isize;
        if self.list.last().map_or(0, |last| last.shift) != shift {
            self.list.push(Detour { source, shift });
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    fn count_up_to(&self, address: usize) -> usize {
        self.list.partition_point(|detour| detour.source <= address)
    }

    #[cold]
    pub fn shift(&self, address: usize) -> isize {
        self.list[..self.count_up_to(address)].last().map_or(0, |detour| detour.shift)
    }

    /// The first address after this one that has another shift.
    #[inline]
    pub fn next_after(&self, address: usize) -> usize {
        self.list.get(self.count_up_to(address)).map_or(usize::MAX, |detour| detour.source)
    }
}

/// The length of the longest start of a run of live objects that fits in `room`.
fn whole_objects(run: Range<usize>, room: usize) -> usize {
    if run.len() <= room {
        return run.len();
    }
    let mut bytes = 0;
    // SAFETY: the run starts with an object, each is followed by the next, and not all of them fit.
    while let Some(object) = unsafe { Object::at(run.start + bytes) }
        && bytes + object.size() <= room
    {
        bytes += object.size();
    }
    bytes
}

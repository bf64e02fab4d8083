//! Works out what memory each chunk of a batch may touch, and how many chunks are independent of each other.
//!
//! For each access and each chunk, it finds an *extent*: some objects, and a range of bytes in each. That may be more
//! than the chunk touches, and the objects may be null or of any class, since no check has been made yet. Two accesses
//! do not conflict if the objects of different chunks differ, as rows do, or if their ranges do, as columns do.
//!
//! A loop is often run again on the same arrays, so the last few inspections are kept. One still holds if no object has
//! moved, and if the arguments and all the references that it has read are the same.

use std::ops::Range;
use std::sync::Arc;

use brolga_classfile::Kind;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::batch::Split;
use super::bounds::{self, Interval};
use super::plan::{Footprint, Part, Path, Plan, Rule};
use crate::heap::collections;
use crate::layout::method_area;
use crate::layout::object::{ELEMENTS_OFFSET, compress};
use crate::{Class, Object, Reference};

/// Enough for two or three arrays that take turns.
const REMEMBERED: usize = 4;
/// An inspection reaches no safepoint, so it stops when it has listed or looked into so many objects.
const MOST_OBJECTS: usize = 1 << 18;

#[derive(Clone)]
struct Extent {
    /// In [`Inspection::objects`].
    objects: Range<usize>,
    bytes: Range<usize>,
}

/// All that an inspection depends on, beside the heap.
type Key = (u64, Split, SmallVec<[i64; 16]>);

pub struct Inspection {
    key: Key,
    /// So many of the first chunks may run in any order.
    pub independent_chunks: usize,
    /// Compressed references.
    objects: Vec<u32>,
    /// How many times it has looked into one of those.
    visits: usize,
    /// The address that each stretch of those was read from.
    sources: Vec<(usize, Range<usize>)>,
    /// For each chunk, one for each access.
    extents: Vec<Vec<Extent>>,
}

/// The latest first.
#[derive(Default)]
pub struct Inspections(Vec<Arc<Inspection>>);

impl Inspections {
    /// # Safety
    /// `arguments` are those that the plan describes. The result holds until the next safepoint.
    pub unsafe fn of(&mut self, plan: &Plan, arguments: &[u64], split: Split) -> Arc<Inspection> {
        let key = key(plan, arguments, split);
        // SAFETY: the key says that no object has moved or died.
        let earlier = self.0.iter().position(|it| it.key == key && unsafe { it.reads_the_same() });
        let inspection = match earlier {
            Some(position) => self.0.remove(position),
            // SAFETY: the caller's contract.
            None => Arc::new(unsafe { Inspection::new(plan, arguments, key) }),
        };
        self.0.truncate(REMEMBERED - 1);
        self.0.insert(0, inspection.clone());
        inspection
    }
}

fn key(plan: &Plan, arguments: &[u64], split: Split) -> Key {
    let integers = plan.footprint.integers.iter().filter_map(|integer| match integer.rule {
        Rule::Argument(argument) => Some(integer.number.of(arguments[argument])),
        Rule::Induction(position) => Some(plan.induction_after(arguments, position, 0)),
        _ => None,
    });
    let roots = plan.footprint.paths.iter().filter_map(|path| match *path {
        Path::Argument(argument) => Some(arguments[argument] as i64),
        _ => None,
    });
    (collections().iter().map(|kind| kind.count).sum(), split, integers.chain(roots).collect())
}

/// # Safety
/// The argument is a class.
unsafe fn class_in(argument: u64) -> &'static Class {
    // SAFETY: the caller's contract.
    unsafe { method_area::at(argument as u32) }
}

impl Inspection {
    /// # Safety
    /// `arguments` are those that the plan describes.
    unsafe fn new(plan: &Plan, arguments: &[u64], key: Key) -> Inspection {
        let (footprint, split) = (&plan.footprint, key.1);
        let mut this = Inspection {
            key,
            independent_chunks: 0,
            objects: Vec::new(),
            visits: 0,
            sources: Vec::new(),
            extents: Vec::new(),
        };
        let (mut bounds, mut earlier_bounds) = (Vec::new(), Vec::new());
        let (mut lists, mut is_new) = (vec![0..0; footprint.paths.len()], vec![true; footprint.paths.len()]);
        for chunk in 0..split.chunks {
            std::mem::swap(&mut bounds, &mut earlier_bounds);
            bounds::evaluate(plan, arguments, split.chunk(chunk), &mut bounds);
            for (number, &path) in footprint.paths.iter().enumerate() {
                is_new[number] = chunk == 0
                    || match path {
                        Path::Argument(_) => false,
                        Path::Field { of, .. } => is_new[of],
                        Path::Element { of, index } => is_new[of] || bounds[index] != earlier_bounds[index],
                        Path::Either(a, b) => is_new[a] || is_new[b],
                    };
                if is_new[number] {
                    let start = this.objects.len();
                    // SAFETY: the caller's contract.
                    unsafe { this.follow(path, arguments, &lists, &bounds) };
                    lists[number] = start..this.objects.len();
                }
            }
            if this.objects.len().max(this.visits) >= MOST_OBJECTS {
                break;
            }
            let extents = footprint.accesses.iter().map(|access| Extent {
                objects: lists[access.path].clone(),
                bytes: match access.part {
                    Part::Field { ref bytes, .. } => bytes.start as usize..bytes.end as usize,
                    Part::Elements { index, unit, displacement, .. } => {
                        bytes_of(bounds[index].map(|end| end + i64::from(displacement)), unit.into())
                    }
                },
            });
            this.extents.push(extents.collect());
        }
        this.independent_chunks = this.first_conflict(footprint);
        this
    }

    /// Lists the objects at the end of a path, as far as there is room. `lists` has those of the earlier paths.
    ///
    /// # Safety
    /// `arguments` are those that the path's plan describes.
    unsafe fn follow(&mut self, path: Path, arguments: &[u64], lists: &[Range<usize>], bounds: &[Interval]) {
        let parents = match path {
            Path::Argument(argument) => return self.objects.push(compress(arguments[argument] as usize)),
            Path::Either(a, b) => {
                for list in [a, b] {
                    if self.objects.len() < MOST_OBJECTS {
                        self.objects.extend_from_within(lists[list].clone());
                    }
                }
                return;
            }
            Path::Field { of, .. } | Path::Element { of, .. } => lists[of].clone(),
        };
        // SAFETY: the caller's contract.
        let class_at = |argument: usize| unsafe { class_in(arguments[argument]) };
        let room = MOST_OBJECTS.saturating_sub(self.visits);
        self.visits += parents.len();
        for parent in parents.take(room) {
            // SAFETY: it is an argument, or has just been read from the heap.
            let Some(parent) = (unsafe { Object::decompress(self.objects[parent]) }) else { continue };
            let bytes = match path {
                Path::Field { class: Some(class), .. } if !parent.is_instance_of(class_at(class)) => continue,
                Path::Field { offset, .. } => offset as usize..offset as usize + 4,
                Path::Element { index, .. } => within_array(parent, Kind::Reference as u8, bytes_of(bounds[index], 4)),
                _ => unreachable!("it has no parents"),
            };
            let (address, start) = (parent.address() + bytes.start, self.objects.len());
            let count = (bytes.len() / 4).min(MOST_OBJECTS.saturating_sub(start));
            // SAFETY: the object has references there.
            self.objects.extend_from_slice(unsafe { std::slice::from_raw_parts(address as *const u32, count) });
            self.sources.push((address, start..start + count));
        }
    }

    /// # Safety
    /// There has been no collection since it was made.
    unsafe fn reads_the_same(&self) -> bool {
        self.sources.iter().all(|(address, list)| {
            // SAFETY: they have been read from there before.
            self.objects[list.clone()] == *unsafe { std::slice::from_raw_parts(*address as *const u32, list.len()) }
        })
    }

    /// The first chunk that may conflict with an earlier one, or else the number of chunks.
    fn first_conflict(&self, footprint: &Footprint) -> usize {
        let mut first = self.extents.len();
        // By the path that writes, and by the two paths.
        let (mut writers, mut meetings) = (HashMap::new(), HashMap::new());
        for &rivals in &footprint.rivals {
            let paths = rivals.map(|access| footprint.accesses[access].path);
            let by_objects = *meetings.entry(paths).or_insert_with(|| {
                let (writers, among_them) = writers.entry(paths[0]).or_insert_with(|| self.writers_of(rivals[0]));
                if paths[0] == paths[1] { *among_them } else { self.first_to_meet(writers, rivals[1]) }
            });
            if by_objects < first {
                first = first.min(by_objects.max(self.first_overlap(rivals)));
            }
        }
        first
    }

    /// Each object that is not null, with a chunk in which the access has it. If chunk after chunk has the same ones,
    /// the first two stand for all.
    fn objects_of(&self, access: usize) -> impl Iterator<Item = (u32, usize)> {
        let list = move |chunk: usize| self.extents[chunk][access].objects.clone();
        let chunks = (0..self.extents.len()).filter(move |&chunk| chunk < 2 || list(chunk) != list(chunk - 2));
        chunks
            .flat_map(move |chunk| self.objects[list(chunk)].iter().filter(|&&it| it != 0).map(move |&it| (it, chunk)))
    }

    /// For each of an access's objects, the first two chunks that have it. Also the first chunk to be a second one.
    fn writers_of(&self, access: usize) -> (HashMap<u32, [u16; 2]>, usize) {
        let expected = self.extents.first().map_or(0, |first| first[access].objects.len() * self.extents.len());
        let (mut writers, mut first) = (HashMap::with_capacity(expected.min(self.objects.len())), usize::MAX);
        for (object, chunk) in self.objects_of(access) {
            let chunks = writers.entry(object).or_insert([chunk as u16, u16::MAX]);
            if usize::from(chunks[0]) != chunk {
                chunks[1] = chunks[1].min(chunk as u16);
                first = first.min(chunk);
            }
        }
        (writers, first)
    }

    /// The first chunk by which one has written an object that the access has in another.
    fn first_to_meet(&self, writers: &HashMap<u32, [u16; 2]>, access: usize) -> usize {
        let meetings = self.objects_of(access).filter_map(|(object, chunk)| {
            let [first, second] = writers.get(&object)?.map(usize::from);
            Some(if first == chunk { second } else { first.max(chunk) })
        });
        meetings.min().unwrap_or(usize::MAX)
    }

    /// The first chunk in which one access's bytes may be among those that the other has had before.
    fn first_overlap(&self, rivals: [usize; 2]) -> usize {
        let overlap = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        let mut earlier = [0..0, 0..0];
        for (chunk, extents) in self.extents.iter().enumerate() {
            let own = rivals.map(|access| &extents[access].bytes);
            if overlap(own[0], &earlier[1]) || overlap(own[1], &earlier[0]) {
                return chunk;
            }
            for (hull, own) in earlier.iter_mut().zip(own).filter(|(_, own)| own.start < own.end) {
                *hull =
                    if hull.start == hull.end { own.clone() } else { hull.start.min(own.start)..hull.end.max(own.end) };
            }
        }
        usize::MAX
    }

    pub fn split(&self) -> Split {
        self.key.1
    }

    /// Visits the addresses that a chunk may write.
    ///
    /// # Safety
    /// It still holds, and `plan` and `arguments` are those that it is for.
    pub unsafe fn visit_writes(
        &self,
        plan: &Plan,
        arguments: &[u64],
        chunk: usize,
        mut visit: impl FnMut(Range<usize>),
    ) {
        for (access, extent) in plan.footprint.accesses.iter().zip(&self.extents[chunk]).filter(|(it, _)| it.writes) {
            // SAFETY: the caller's contract.
            for object in self.objects[extent.objects.clone()].iter().flat_map(|&it| unsafe { Object::decompress(it) })
            {
                let bytes = match access.part {
                    // SAFETY: the caller's contract.
                    Part::Field { class, .. } if !object.is_instance_of(unsafe { class_in(arguments[class]) }) => {
                        continue;
                    }
                    Part::Field { .. } => extent.bytes.clone(),
                    Part::Elements { kind, .. } => within_array(object, kind, extent.bytes.clone()),
                };
                visit(object.address() + bytes.start..object.address() + bytes.end);
            }
        }
    }
}

/// Where an array has the elements with those indices, if it is long enough.
fn bytes_of([low, high]: Interval, unit: usize) -> Range<usize> {
    let [start, end] = [low, high + 1].map(|index| ELEMENTS_OFFSET + index.max(0) as usize * unit);
    start..end
}

/// As many of the bytes as are elements of that kind, where `boolean` counts as `byte`.
fn within_array(object: Object, wanted: u8, bytes: Range<usize>) -> Range<usize> {
    let kind = object.class().element_kind().map(|kind| if kind == Kind::Boolean { Kind::Byte } else { kind });
    let end =
        kind.filter(|&kind| kind as u8 == wanted).map_or(0, |kind| ELEMENTS_OFFSET + object.length() * kind.bytes());
    bytes.start.min(end)..bytes.end.min(end)
}

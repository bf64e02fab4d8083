//! Accesses by address, which is how buffers, memory segments and `Unsafe` get at memory.
//!
//! Such an access has a base, which is null outside the heap, and an offset in bytes. All lanes must have the same base,
//! and either the same offset or consecutive ones. It may alias any other access that has the same base, whatever their
//! kinds, so the two are told apart by their addresses.
//!
//! That is a test for overlap of the bytes that a whole group touches. With four lanes, a store of `int`s from offset
//! `p` and a later load of `short`s from `q` touch `p .. p + 16` and `q .. q + 8`. So the group is given up if the
//! bases are the same and `-8 < q - p < 16`, which is one unsigned comparison.

use brolga_classfile::Kind;

use super::dependences::{Operands, Order};
use super::lanes::Fallible;
use super::memory::Site;
use super::{Shape, Translator};
use crate::ir::{Binary, Comparison, Location};
use crate::loops::obstacle;
use crate::vector::form::{Address, Condition, Place, Var};

impl Site {
    pub fn is_raw(&self) -> bool {
        self.access.is_raw()
    }

    /// Whether the two can have a byte in common.
    pub fn may_alias(&self, other: &Site) -> bool {
        match (self.access.location, other.access.location) {
            (Location::Raw(None), _) | (_, Location::Raw(None)) | (Location::Raw(_), Location::Raw(_)) => true,
            (Location::Raw(Some(kind)), other) | (other, Location::Raw(Some(kind))) => other == Location::Element(kind),
            (ours, theirs) => ours == theirs,
        }
    }
}

impl Translator<'_> {
    /// Where the first lane's element is, and whether the others follow it. If not, all have that one.
    pub(super) fn raw_place(&mut self, site: Site, base: &Shape, offset: &Shape) -> Fallible<(Place, bool)> {
        let (writer, size) = (&mut self.group.writer, site.access.kind.bytes());
        match (base, offset) {
            (&Shape::Scalar(base), &Shape::Scalar(index)) => Ok((Place { index, ..writer.at(base, 0) }, false)),
            (&Shape::Scalar(base), &Shape::Linear { origin, stride })
                if writer.as_constant(stride) == Some(size as i64) =>
            {
                fired!("vectorization/consecutive addresses");
                let base = writer.binary(Binary::Add, Kind::Long, base, origin);
                Ok((Place { base, index: self.first, address: Address { scale: size as u8, offset: 0 } }, true))
            }
            _ => Err(obstacle::SCATTERED_ADDRESSES),
        }
    }

    /// The offset that the routine's first iteration would have, and whether it moves by an element in each. `None` if it
    /// does something else.
    fn offset_of(&mut self, Operands { site, index, .. }: &Operands) -> Option<(Var, bool)> {
        let (writer, size) = (&mut self.group.writer, site.access.kind.bytes() as i64);
        let unit = if site.is_raw() { 1 } else { size };
        let (origin, moves) = match *index.as_ref()? {
            Shape::Scalar(index) => (index, false),
            Shape::Linear { origin, stride } if writer.as_constant(stride) == Some(size / unit) => (origin, true),
            _ => return None,
        };
        if site.is_raw() {
            return Some((origin, moves));
        }
        let index = writer.extend(origin);
        let distance = writer.binary_with(Binary::Mul, Kind::Long, index, unit);
        Some((writer.binary_with(Binary::Add, Kind::Long, distance, site.offset() as i64), moves))
    }

    /// For a cell and another access, of which at least one is raw, and whose bases are the same if `same_base` holds.
    pub(super) fn require_disjoint_bytes(
        &mut self,
        cell: &Operands,
        other: &Operands,
        order: Order,
        same_base: Condition,
    ) -> Fallible<()> {
        let (Some(ours), Some(theirs)) = (self.offset_of(cell), self.offset_of(other)) else {
            return self.forbid(same_base);
        };
        fired!("vectorization/addresses that have to be apart");
        let [our_size, their_size] = [cell, other].map(|access| access.site.access.kind.bytes() as i64);
        let (writer, lanes) = (&mut self.group.writer, self.routine.most_lanes as i64);
        let mut distance = writer.binary(Binary::Sub, Kind::Long, theirs.0, ours.0);
        let [our_step, their_step] =
            [(ours, our_size), (theirs, their_size)].map(|((_, moves), size)| i64::from(moves) * size);
        // Accesses with different steps get further apart, or nearer, with each iteration.
        let drift = writer.binary_with(Binary::Mul, Kind::Long, self.first, their_step - our_step);
        distance = writer.binary(Binary::Add, Kind::Long, distance, drift);

        // The group's bytes overlap if the distance is above `-their_bytes` and below `our_bytes`.
        let [our_bytes, their_bytes] =
            [(our_step, our_size), (their_step, their_size)].map(|(step, size)| size.max(step * lanes));
        // A load of what its own lane or a later one is going to store is right.
        let is_in_step = our_step == their_step && order == Order::LoadBefore;
        let beyond = if is_in_step { 0 } else { our_bytes };
        let shifted = writer.binary_with(Binary::Add, Kind::Long, distance, their_bytes - 1);
        let [range, none] = [beyond + their_bytes - 1, 0].map(|bytes| writer.constant(bytes));
        let range = writer.choose(same_base, range, none);
        self.forbid(Condition::new(Comparison::Below, Kind::Long, shifted, range))
    }
}

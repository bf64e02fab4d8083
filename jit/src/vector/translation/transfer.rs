//! Moves lanes to and from memory. No lane that is not running is touched, so nothing faults, and no store can undo
//! another thread's.
//!
//! What a target has no instruction for is made from others:
//!
//! | Access | AVX-512 | AVX2 | 128 bits |
//! |---|---|---|---|
//! | masked load | an instruction | an instruction for 32 and 64 bits, or else by lanes | by lanes |
//! | masked store | an instruction | as its load, after tests for a full or an empty mask | by lanes |
//! | masked gather | an instruction | idle lanes are pointed at scratch memory | as AVX2 |
//! | scatter | scalar stores | scalar stores | scalar stores |
//!
//! *By lanes* is a plain access if the mask is full. Otherwise a scalar loop copies the running lanes' elements, to or
//! from scratch memory.

use brolga_classfile::Kind;

use super::lanes::{Group, Mask, Parts, bits_of};
use crate::ir::{Binary, Comparison};
use crate::vector::Target;
use crate::vector::form::{Address, Class, Condition, Logic, Op, Place, Var};

/// The share of masks that are expected to have every lane set.
const USUALLY_FULL: f32 = 0.6;

cases!(
    "gather",
    [Kind::Boolean, Kind::Byte, Kind::Char, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double]
);
cases!("scatter", [Kind::Boolean, Kind::Byte, Kind::Char, Kind::Short, Kind::Int, Kind::Long]);

impl Group {
    /// The place of a lane's element, among consecutive ones.
    pub fn element_at(&mut self, place: Place, lane: Var, elements: Kind) -> Place {
        let start = self.writer.binary_with(Binary::Mul, Kind::Long, place.index, place.address.scale.into());
        let base = self.writer.binary(Binary::Add, Kind::Long, place.base, start);
        Place { base, index: lane, address: Address { scale: elements.bytes() as u8, ..place.address } }
    }

    /// Runs `body` with the number of each bit that is set.
    pub fn for_each_lane(&mut self, bits: Var, times: f32, body: impl FnOnce(&mut Group, Var)) {
        let (again, done, zero) = (self.writer.new_label(), self.writer.new_label(), self.writer.constant(0));
        let left = self.writer.variable(bits);
        self.writer.open_within(true, times);
        self.writer.jump_if(Condition::new(Comparison::Eq, Kind::Long, bits, zero), done);
        self.writer.bind(again);
        let bits = self.writer.read(left);
        let lane = self.writer.pure(Op::TrailingZeros, &[bits], Class::Scalar);
        body(self, lane);
        // This clears the lowest bit that is set.
        let below = self.writer.binary_with(Binary::Add, Kind::Long, bits, -1);
        let rest = self.writer.binary(Binary::And, Kind::Long, bits, below);
        self.writer.assign(left, rest);
        self.writer.jump_if(!Condition::new(Comparison::Eq, Kind::Long, rest, zero), again);
        self.writer.bind(done);
        self.writer.close();
    }

    fn copy_lanes(&mut self, mask: &Mask, elements: Kind, from: Place, to: Place) {
        let bits = self.mask_bits(mask);
        self.for_each_lane(bits, self.size as f32 / 2.0, |this, lane| {
            let [from, to] = [from, to].map(|place| this.element_at(place, lane, elements));
            let element = this.writer.load(bits_of(elements), from);
            this.writer.store(bits_of(elements), to, element);
        });
    }

    /// Runs `whole` if every lane of the mask is set, and otherwise `partial`.
    fn by_fullness(&mut self, mask: &Mask, whole: impl FnOnce(&mut Group), partial: impl FnOnce(&mut Group)) {
        let (other, done, all) = (self.writer.new_label(), self.writer.new_label(), self.full_mask(true, mask.lanes));
        let missing = self.logic(Logic::Without, &all, mask);
        self.writer.open_within(false, USUALLY_FULL);
        self.jump_on_any(&missing, true, other);
        whole(self);
        self.writer.jump(done);
        self.writer.close();
        // Nothing may be lifted to between the two, where the first would jump over it.
        self.writer.open_within(false, 1.0 - USUALLY_FULL);
        self.writer.bind(other);
        partial(self);
        self.writer.bind(done);
        self.writer.close();
    }

    /// The place and the mask of each part.
    fn transfers(
        &mut self,
        place: Place,
        elements: Kind,
        lanes: Kind,
        mask: Option<&Mask>,
    ) -> Vec<(Place, Option<Var>)> {
        let masks = mask.map(|mask| self.mask_for(mask, lanes));
        let step = self.width(lanes) * elements.bytes();
        (0..self.part_count(lanes)).map(|part| (place.plus(part * step), masks.as_ref().map(|it| it[part]))).collect()
    }

    fn load_directly(&mut self, place: Place, elements: Kind, lanes: Kind, mask: Option<&Mask>) -> Parts {
        let mut parts = Parts::new();
        for (place, mask) in self.transfers(place, elements, lanes, mask) {
            let args = Parts::from_iter([place.base, place.index].into_iter().chain(mask));
            parts.push(self.writer.fixed(Op::LoadLanes(elements, lanes, place.address), &args, Class::Vector));
        }
        parts
    }

    /// Loads consecutive elements.
    pub fn load(&mut self, place: Place, elements: Kind, lanes: Kind, mask: Option<&Mask>) -> Parts {
        let mask = match mask {
            Some(mask) if !self.target.masks_accesses(elements) => mask,
            _ => return self.load_directly(place, elements, lanes, mask),
        };
        fired!("vectorization/masked load without an instruction");
        let result: Parts = self.constant(lanes, 0).into_iter().map(|zero| self.writer.variable(zero)).collect();
        let load_from = |this: &mut Group, place: Place| {
            let loaded = this.load(place, elements, lanes, None);
            this.assign(&result, &loaded);
        };
        let copy = self.writer.scratch(self.size * elements.bytes());
        let partial = |this: &mut Group| {
            this.copy_lanes(mask, elements, place, copy);
            load_from(this, copy);
        };
        self.by_fullness(mask, |this| load_from(this, place), partial);
        result.iter().map(|&variable| self.writer.read(variable)).collect()
    }

    fn store_directly(&mut self, place: Place, elements: Kind, lanes: Kind, parts: &Parts, mask: Option<&Mask>) {
        for ((place, mask), &part) in self.transfers(place, elements, lanes, mask).into_iter().zip(parts) {
            let args = Parts::from_iter([place.base, place.index, part].into_iter().chain(mask));
            self.writer.effect(Op::StoreLanes(elements, lanes, place.address), &args);
        }
    }

    /// Stores consecutive elements.
    pub fn store(&mut self, place: Place, elements: Kind, lanes: Kind, parts: &Parts, mask: Option<&Mask>) {
        let mask = match mask {
            Some(mask) if self.target != Target::Avx512 => mask,
            _ => return self.store_directly(place, elements, lanes, parts, mask),
        };
        // AVX2's masked store takes up to 18 cycles on AMD's CPUs, even if it stores nothing.
        let partial = |this: &mut Group| {
            if this.target.masks_accesses(elements) {
                return this.store_directly(place, elements, lanes, parts, Some(mask));
            }
            fired!("vectorization/masked store without an instruction");
            let copy = this.writer.scratch(this.size * elements.bytes());
            this.store_directly(copy, elements, lanes, parts, None);
            this.copy_lanes(mask, elements, copy, place);
        };
        let done = self.writer.new_label();
        self.writer.open_within(false, 1.0);
        self.jump_on_any(mask, false, done);
        self.by_fullness(mask, |this| this.store_directly(place, elements, lanes, parts, None), partial);
        self.writer.bind(done);
        self.writer.close();
    }

    /// Loads an element from each address plus `offset`. One of fewer than 32 bits becomes an `int`.
    ///
    /// A gather always takes 64 bits. They end with the element, so the rest lie in its own object, unless it is the
    /// object's first word.
    pub fn gather(&mut self, addresses: &Parts, offset: usize, elements: Kind, mask: Option<&Mask>) -> Parts {
        fired!("gather", elements);
        let before = if offset == 0 { 0 } else { 8 - elements.bytes() };
        let mut words = self.gather_words(addresses, offset as i32 - before as i32, mask);
        if elements.bytes() == 8 {
            return words;
        }
        if before > 0 {
            words = self.shift_with(Binary::Ushr, Kind::Long, &words, 32);
        }
        let ints = self.narrow(&words, Kind::Long, Kind::Int);
        match elements {
            Kind::Byte | Kind::Short => self.shift_with(Binary::Shr, Kind::Int, &ints, 32 - 8 * elements.bytes()),
            Kind::Boolean | Kind::Char => self.shift_with(Binary::Ushr, Kind::Int, &ints, 32 - 8 * elements.bytes()),
            _ => ints,
        }
    }

    fn gather_words(&mut self, addresses: &Parts, offset: i32, mask: Option<&Mask>) -> Parts {
        let (mut addresses, mut masks) = (addresses.clone(), None);
        if self.target == Target::Avx512 {
            let mask = match mask {
                Some(mask) => mask.clone(),
                None => self.full_mask(true, Kind::Long),
            };
            masks = Some(self.mask_for(&mask, Kind::Long));
        } else if let Some(mask) = mask {
            fired!("vectorization/masked gather without an instruction");
            let harmless = self.writer.binary_with(Binary::Sub, Kind::Long, self.writer.readable(), offset.into());
            let harmless = self.splat(Kind::Long, harmless);
            addresses = self.blend(mask, Kind::Long, &addresses, &harmless);
        }
        let mut words = Parts::new();
        for (part, &address) in addresses.iter().enumerate() {
            let args = Parts::from_iter([address].into_iter().chain(masks.as_ref().map(|masks| masks[part])));
            words.push(self.writer.fixed(Op::Gather(offset), &args, Class::Vector));
        }
        words
    }

    /// Stores an element at each address plus `offset`, one at a time.
    pub fn scatter(&mut self, addresses: &Parts, offset: usize, elements: Kind, parts: &Parts, mask: Option<&Mask>) {
        fired!("scatter", elements);
        let (addresses, values, lanes) = (self.spill(addresses), self.spill(parts), bits_of(elements.widened()));
        let store_lane = |this: &mut Group, lane: Var| {
            let (address, value) = (this.element_at(addresses, lane, Kind::Long), this.element_at(values, lane, lanes));
            let (address, value) = (this.writer.load(Kind::Long, address), this.writer.load(lanes, value));
            let place = this.writer.at(address, offset);
            this.writer.store(bits_of(elements), place, value);
        };
        match mask {
            Some(mask) => {
                fired!("vectorization/masked scatter");
                let bits = self.mask_bits(mask);
                self.for_each_lane(bits, self.size as f32 * USUALLY_FULL, store_lane);
            }
            None => {
                for lane in 0..self.size {
                    let lane = self.writer.constant(lane as i64);
                    store_lane(self, lane);
                }
            }
        }
    }

    /// Loads 16 bytes from each lane's own address, and turns them into one value for each element of those.
    ///
    /// `rows` holds the addresses. With `n` elements to 16 bytes, vector `r` gets the blocks of lanes `r`, `r + n` and so
    /// on. Interleaving those vectors transposes each `n` by `n` square in place.
    pub fn load_transposed(&mut self, rows: Place, index: Var, offset: usize, lanes: Kind) -> Vec<Parts> {
        let (side, address) = (16 / lanes.bytes(), Address { scale: lanes.bytes() as u8, offset: offset as i32 });
        let mut columns = vec![Parts::new(); side];
        for first in (0..self.size).step_by(self.width(lanes)) {
            let mut square = Parts::new();
            for row in 0..side {
                let mut vector = None;
                for block in 0..self.target.bytes() / 16 {
                    let base = self.writer.load(Kind::Long, rows.plus(8 * (first + block * side + row)));
                    let args = Parts::from_iter([base, index].into_iter().chain(vector));
                    vector = Some(self.writer.fixed(Op::LoadBlock(block as u8, address), &args, Class::Vector));
                }
                square.extend(vector);
            }
            let mut interleave = |kind: Kind, a: Var, b: Var| {
                [false, true].map(|is_upper| self.writer.vector(Op::Interleave(kind, is_upper), &[a, b]))
            };
            let transposed = match square[..] {
                [a, b, c, d] => {
                    let (upper, lower) = (interleave(Kind::Int, a, b), interleave(Kind::Int, c, d));
                    [0, 1].map(|half| interleave(Kind::Long, upper[half], lower[half])).concat()
                }
                _ => interleave(Kind::Long, square[0], square[1]).to_vec(),
            };
            for (column, part) in columns.iter_mut().zip(transposed) {
                column.push(part);
            }
        }
        columns
    }
}

//! Places that are reached by address: through `Unsafe`, buffers and segments, in the heap and outside it.
//!
//! A place's load and its store are chosen apart, so the two overlap at different widths, or meet by different ways.

use super::places::{Field, Place};
use super::types::{self, BASE, INT, LONG, OBJECT, Type, UNSAFE};
use super::{Generator, Local};
use crate::fuzz::harness::memory::{self, ARRAY_PATHS, REGIONS, WAYS, WIDTHS};
use crate::fuzz::tree::{Node, Sort};

impl Generator {
    /// Loads and stores at neighbouring indices, of which the last load repeats the first. They may be in a loop.
    pub(super) fn overlapping_accesses(&mut self, (): ()) -> Option<Node> {
        let array = self.type_that(types::is_primitive_array);
        if !self.uses_addresses || !self.has_addresses(array) || self.allowance() < 2000 {
            return None;
        }
        self.scoped(|this| {
            let (value, region) = (this.leaf(array), this.region(35));
            let (local, declaration) = this.initialized(array, value);
            let accesses = |this: &mut Self| this.accesses_around(local, region);
            let in_loop = if this.chance(40) { this.loop_below(this.length.min(20) - 3, accesses) } else { None };
            Some(Node::sequence(vec![declaration, in_loop.unwrap_or_else(|| accesses(this))]))
        })
    }

    fn accesses_around(&mut self, array: Local, region: Option<&str>) -> Node {
        let (of, fixed) = (types::widened(&array.of[1..]), format!("push {}", self.rng.i32(0..self.length - 3)));
        let moving = self.affine_index(self.length - 3).unwrap_or(fixed.clone());
        let place = |this: &mut Self| {
            let index = format!("{}, push {}, iadd", this.pick(&[&moving, &moving, &fixed]), this.pick(&[0, 0, 1, 3]));
            let (object, index) = (this.variable(array), this.node(Sort::Value(INT), index, Vec::new()));
            let mut place = Place::element(array.of, object, index);
            this.by_address(array.of, region, &mut place);
            place
        };
        let (first, mut statements) = (place(self), Vec::new());
        for _ in 0..self.rng.u32(1..4) {
            let loaded = self.load(first.clone());
            statements.push(self.observe(of, loaded));
            let (target, value) = (place(self), self.with_depth(1, |this| this.value(of)));
            statements.push(self.store(Sort::Statement, target, value, ""));
        }
        let loaded = self.load(first);
        statements.push(self.observe(of, loaded));
        Node::sequence(statements)
    }

    /// Whether the array holds integers, and the widest access fits in it.
    pub(super) fn has_addresses(&self, array: Type) -> bool {
        WIDTHS.contains(&&array[1..]) && self.length >= 8
    }

    /// In `percent` of a hundred cases, a block of memory to use in place of an array.
    pub(super) fn region(&mut self, percent: u32) -> Option<&'static str> {
        let favourite = usize::from(self.favour("native") > 0);
        if !self.chance(percent) {
            return None;
        }
        Some(REGIONS[self.pick(&[favourite, favourite, 1 - favourite])])
    }

    /// Replaces the load of an element, its store, or both.
    pub(super) fn by_address(&mut self, array: Type, region: Option<&str>, place: &mut Place) {
        let of = types::widened(place.of);
        for (index, code) in [&mut place.load, &mut place.store].into_iter().enumerate() {
            let width = if self.chance(40) { place.of } else { self.pick(&WIDTHS) };
            let members = match region {
                Some(region) => {
                    let weights = [6, 3, 2 * self.favour("buffers"), self.favour("segments") / 2];
                    let way = self.weighted(&weights).unwrap_or(0);
                    self.charge([30, 30, 100, 400][way]);
                    memory::members(&format!("{}{region}", WAYS[way]), width, OBJECT, of)
                }
                None if self.chance(40) => continue,
                None => {
                    self.charge(50);
                    memory::members(self.pick(&ARRAY_PATHS), width, array, of)
                }
            };
            *code = format!("invokestatic Memory.{}", members[index]);
        }
    }

    /// Replaces the load of a field of `Base`, or its store, with one at the field's offset.
    pub(super) fn by_offset(&mut self, field: &Field, place: &mut Place) {
        let Field { name, of, modifier, .. } = field;
        if *modifier == "final" || *of == "Z" || types::is_reference(of) && *of != OBJECT {
            return;
        }
        let (class, wide, prefix) = (self.name("Link"), types::widened(of), types::prefix(of));
        let keyword = if *of == OBJECT { "Reference" } else { types::keyword(of) };
        let the_unsafe = format!("invokestatic {UNSAFE}.getUnsafe()L{UNSAFE};");
        // A null would make the offset an address.
        let operands = format!(
            "{the_unsafe}, aload 0, dup, invokevirtual java/lang/Object.getClass()Ljava/lang/Class;, pop,
             getstatic {class}.offset:J"
        );
        let accessor = if self.chance(50) {
            let mode = self.pick(&["", "", "Opaque", "Acquire", "Volatile"]);
            place.load = format!("invokestatic {class}.get({BASE}){wide}");
            format!(
                "get({BASE}){wide}, {operands}, invokevirtual {UNSAFE}.get{keyword}{mode}({OBJECT}J){of}, {prefix}return"
            )
        } else {
            let mode = self.pick(&["", "", "Opaque", "Release", "Volatile"]);
            let call = if matches!(*of, INT | LONG | OBJECT) && self.chance(25) {
                format!("getAndSet{keyword}({OBJECT}J{of}){of}")
            } else {
                format!("put{keyword}{mode}({OBJECT}J{of})V")
            };
            place.store = format!("invokestatic {class}.put({BASE}{wide})V");
            let value = format!("{prefix}load 1, {}", types::narrowing(of));
            format!("put({BASE}{wide})V, {operands}, {value}, invokevirtual {UNSAFE}.{call}, return")
        };
        let text = format!(
            "class {class}, field static final offset:J, method static <clinit>()V, {the_unsafe}, push Base.class,
             push \"{name}\", invokevirtual {UNSAFE}.objectFieldOffset(Ljava/lang/Class;Ljava/lang/String;)J,
             putstatic {class}.offset:J, return, method static {accessor}"
        );
        self.charge(20);
        self.link_classes.push(Node::new(Sort::Statement, text, Vec::new()));
    }
}

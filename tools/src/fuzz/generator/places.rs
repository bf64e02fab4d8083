//! Fields and elements: where they are, and reading and writing them.

use std::fmt;

use super::types::{self, BASE, INT, OBJECT, Type};
use super::{Bounded, Generator};
use crate::fuzz::tree::{Node, Sort};

/// The class whose initialiser has effects, and runs when one of its fields is first used.
pub const LAZY: &str = "Lazy";

#[derive(Clone)]
pub struct Field {
    /// The fields of `Base` belong to its instances, and all others are static.
    pub class: &'static str,
    pub name: String,
    pub of: Type,
    pub modifier: &'static str,
}

impl Field {
    /// The one that every program has, so that idioms can name it.
    pub fn number() -> Field {
        Field { class: "Base", name: "number".into(), of: INT, modifier: "" }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}:{}", self.class, self.name, self.of)
    }
}

#[derive(Clone)]
pub struct Place {
    pub of: Type,
    /// The operands that come before the value: none, an object, or an array and an index.
    pub address: Vec<Node>,
    pub load: String,
    pub store: String,
}

impl Place {
    pub fn element(array_type: Type, array: Node, index: Node) -> Place {
        let (of, prefix) = (&array_type[1..], types::element_prefix(&array_type[1..]));
        Place { of, address: vec![array, index], load: format!("{prefix}aload"), store: format!("{prefix}astore") }
    }

    /// The lines for its address.
    pub fn operands(&self) -> String {
        "_, ".repeat(self.address.len())
    }
}

impl Generator {
    /// One of the few fields that the class has of this type.
    pub(super) fn field(&mut self, class: &'static str, of: Type, is_written: bool) -> Field {
        let fits = |field: &&Field| {
            field.class == class && types::widened(field.of) == of && !(is_written && field.modifier == "final")
        };
        let fitting: Vec<_> = self.fields.iter().filter(fits).cloned().collect();
        let drawn = fitting.get(self.rng.usize(..3));
        // This draws even if there is a field already.
        let fallback = if !fitting.is_empty() && self.chance(50) { fitting.first() } else { None };
        if let Some(field) = drawn.or(fallback) {
            return field.clone();
        }
        let of = if of == INT && self.chance(30) { self.pick(&["Z", "B", "C", "S"]) } else { of };
        let modifier = match self.rng.u32(..20) {
            0 => "volatile",
            1..5 if !is_written => "final",
            _ => "",
        };
        let field = Field { class, name: format!("f{}", self.fields.len()), of, modifier };
        self.fields.push(field.clone());
        field
    }

    pub(super) fn static_field(&mut self, of: Type, is_written: bool) -> Field {
        let class = if self.favour(LAZY) > 1 && self.chance(20) { LAZY } else { "Main" };
        self.field(class, of, is_written)
    }

    pub(super) fn instance_place(&mut self, object: Node, of: Type, is_written: bool) -> Place {
        let field = self.field("Base", of, is_written);
        let (load, store) = (format!("getfield {field}"), format!("putfield {field}"));
        let mut place = Place { of: field.of, address: vec![object], load, store };
        if self.uses_addresses && self.chance(25) {
            self.by_offset(&field, &mut place);
        }
        place
    }

    /// Some programs write elements by their addresses too, through a variable handle.
    pub(super) fn element(&mut self, array_type: Type, array: Node, index: Node) -> Place {
        let (of, mut place) = (&array_type[1..], Place::element(array_type, array, index));
        if matches!(of, INT | types::LONG | "F" | "D" | OBJECT) && self.favour("addresses") > 2 && self.chance(30) {
            self.charge(60);
            place.store = format!("invokestatic Handles.setOpaque([{of}I{of})V");
        }
        if self.uses_addresses && self.has_addresses(array_type) && self.chance(50) {
            let region = self.region(30);
            self.by_address(array_type, region, &mut place);
        }
        place
    }

    /// A place whose type is `of` once it is widened.
    fn place(&mut self, of: Type, is_written: bool) -> Place {
        let earlier: Vec<_> =
            self.scope.places.iter().filter(|place| types::widened(place.of) == of).cloned().collect();
        if let Some(index) = self.recent(earlier.len())
            && self.chance(40)
        {
            let place = earlier[index].clone();
            return Place { address: place.address.into_iter().map(|node| self.again(node)).collect(), ..place };
        }
        let holds = |array: &Type| array.strip_prefix('[').map(types::widened) == Some(of);
        let arrays: Vec<_> = self.types.iter().copied().filter(holds).collect();
        // A place that may be used again may be written then.
        let is_written = is_written || self.chance(70);
        let (place, is_cheap) = self.deeper(|this| match this.rng.u32(..10) {
            0..5 if !arrays.is_empty() => {
                let array = this.pick(&arrays);
                let (object, index) = (this.value(array), this.index_into(array));
                this.element(array, object, index)
            }
            0..8 => {
                let object = this.value(BASE);
                this.instance_place(object, of, is_written)
            }
            _ => {
                let field = this.static_field(of, is_written);
                let (load, store) = (format!("getstatic {field}"), format!("putstatic {field}"));
                Place { of: field.of, address: Vec::new(), load, store }
            }
        });
        if is_cheap && is_written {
            self.scope.places.push(place.clone());
        }
        place
    }

    /// An index for the array that is on top of the operand stack.
    fn index_into(&mut self, array: Type) -> Node {
        let text = match self.rng.u32(..25) {
            0 => "dup, arraylength, _, push 1, iushr, swap, irem",
            1 => "dup, arraylength, push 1, isub, _, iand",
            2 => return self.node(Sort::Value(INT), "dup, arraylength, push 1, isub", Vec::new()),
            _ => return self.index(self.length_of(array)),
        };
        let operand = self.value(INT);
        self.node(Sort::Value(INT), text, vec![operand])
    }

    pub(super) fn index(&mut self, length: i32) -> Node {
        let affine = if self.chance(80) { self.affine_index(length) } else { None };
        let (text, is_computed) = match (affine, self.rng.u32(..4)) {
            (Some(code), _) => (code, false),
            (_, 0) => (format!("_, push {}, iand", (1 << length.ilog2()) - 1), true),
            (_, 1) if self.is_hazard() => (format!("_, push {length}, irem"), true),
            (_, 1) => (format!("_, push 1, iushr, push {length}, irem"), true),
            _ => (format!("push {}", self.pick(&[0, 0, 1, 2, length - 1]).min(length - 1)), false),
        };
        let children = if is_computed { vec![self.value(INT)] } else { Vec::new() };
        let slip = self.slip();
        self.node(Sort::Value(INT), format!("{text}, {slip}"), children)
    }

    /// As a hazard, code that puts an `int` off by one in the last rounds.
    pub(super) fn slip(&mut self) -> String {
        if self.chance(2 * self.scope.hazards) {
            format!("{}, {}", self.drift(), self.pick(&["iadd", "isub"]))
        } else {
            String::new()
        }
    }

    /// A sum of multiples of bounded values, moved so that it stays within the length.
    pub(super) fn affine_index(&mut self, length: i32) -> Option<String> {
        let last = self.scope.bounded.len().checked_sub(1)?;
        let first = if self.scope.is_regular || self.chance(75) { last } else { self.rng.usize(..=last) };
        let mut sum = self.scope.bounded[first].clone();
        let Bounded { code, least, most } = sum.clone();
        let other = self.scope.bounded[self.rng.usize(..=last)].clone();
        let (rest, least, most) = match self.rng.u32(if self.scope.is_regular { 4..12 } else { 0..12 }) {
            4..7 if self.scope.is_regular && other.code == code => (String::new(), least, most),
            0 => ("push 2, imul".into(), 2 * least, 2 * most),
            1 => ("push 1, ishl".into(), 2 * least, 2 * most),
            2 => ("push -3, imul".into(), -3 * most, -3 * least),
            3 => ("push 0, swap, isub".into(), -most, -least),
            4 | 5 => (format!("{}, iadd", other.code), least + other.least, most + other.most),
            6 => (format!("{}, isub", other.code), least - other.most, most - other.least),
            _ => (String::new(), least, most),
        };
        if most - least < length {
            sum = Bounded { code: format!("{code}, {rest}"), least, most };
        }
        let (lowest, highest) = (-sum.least, length - 1 - sum.most);
        if lowest > highest {
            return None;
        }
        let any = self.rng.i32(lowest..=highest);
        Some(match self.pick(&[0, 0, 0, 1, -1, 3, any, any, lowest, highest]).clamp(lowest, highest) {
            0 => sum.code,
            offset => format!("{}, push {offset}, iadd", sum.code),
        })
    }

    pub(super) fn read(&mut self, of: Type) -> Option<Node> {
        let place = self.with_depth(self.depth + 1, |this| this.place(of, false));
        Some(self.load(place))
    }

    pub(super) fn load(&mut self, place: Place) -> Node {
        let (of, mut text) = (types::widened(place.of), place.operands() + &place.load);
        let mut children = place.address;
        if types::is_reference(of) && of != OBJECT && !children.is_empty() && !self.is_hazard() {
            text += ", dup, ifnonnull .present, pop, _, .present:";
            children.push(self.leaf(of));
        }
        self.node(Sort::Value(of), text, children)
    }

    /// `copy` comes between the value and the store.
    pub(super) fn store(&mut self, sort: Sort, place: Place, value: Node, copy: &str) -> Node {
        let text = format!("{}_, {copy}, {}", place.operands(), place.store);
        self.node(sort, text, place.address.into_iter().chain([value]).collect())
    }

    pub(super) fn write(&mut self, (): ()) -> Option<Node> {
        let of = self.some_type();
        let place = self.with_depth(2, |this| this.place(of, true));
        // The JVM narrows what is stored, whether or not the code has.
        let wanted = if self.chance(50) { place.of } else { of };
        let value = self.expression(wanted);
        Some(self.store(Sort::Statement, place, value, ""))
    }

    /// `place += value`.
    pub(super) fn update(&mut self, (): ()) -> Option<Node> {
        let of = self.number_type();
        let place = self.with_depth(2, |this| this.place(of, true));
        let (copy, operation) = (["", "dup", "dup2"][place.address.len()], self.pick(&["add", "add", "sub", "mul"]));
        let text =
            format!("{}{copy}, {}, _, {}{operation}, {}", place.operands(), place.load, types::prefix(of), place.store);
        let children = place.address.into_iter().chain([self.expression(of)]).collect();
        Some(self.statement_of(text, children))
    }

    /// An assignment that leaves its value, or a local's old value.
    pub(super) fn assignment_value(&mut self, of: Type) -> Option<Node> {
        let (sort, dup) = (Sort::Value(of), types::dup_and_pop(of).0);
        if let Some(local) = self.local_that(|local| local.of == of && !local.is_fixed)
            && self.chance(40)
        {
            let (value, keeps_old) = (self.value(of), self.chance(50));
            let text = if keeps_old { format!("{}, _", local.load()) } else { format!("_, {dup}") };
            return Some(self.node(sort, format!("{text}, {}", local.store()), vec![value]));
        }
        let (place, value) = (self.place(of, true), self.value(of));
        let copy = format!("{dup}{}", ["", "_x1", "_x2"][place.address.len()]);
        Some(self.store(sort, place, value, &copy))
    }
}

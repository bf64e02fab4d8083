//! Reads a slot as a typed value. Objects move, so each is known by a number that lasts until it is collected.

use std::collections::HashMap;
use std::fmt;

use brolga_classfile::{Slot as Kind, Utf8};
use brolga_runtime::heap::{WeakRoot, string};
use brolga_runtime::known::known;
use brolga_runtime::{NoSafepoint, Object, Reference, Slot};
use serde::Serialize;

use crate::classes::{java_name, without_package};

const STRING_SHOWN: usize = 32;

#[derive(Clone, Serialize)]
pub struct Value {
    #[serde(rename = "type")]
    pub type_name: String,
    pub text: String,
    pub slots: usize,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.type_name, self.text)
    }
}

impl Value {
    fn new(type_name: &str, text: impl ToString) -> Value {
        let slots = if matches!(type_name, "long" | "double") { 2 } else { 1 };
        Value { type_name: type_name.to_owned(), text: text.to_string(), slots }
    }

    /// `declared` is the variable's descriptor, if it is known. `None` unless the slot holds a primitive.
    pub fn primitive(kind: Kind, slot: Slot, declared: Option<Utf8>) -> Option<Value> {
        Some(match (kind, declared.map(|descriptor| descriptor.0)) {
            (Kind::Int, Some(b"Z")) => Value::new("boolean", slot.int() != 0),
            (Kind::Int, Some(b"C")) => {
                let code = slot.int() as u32;
                Value::new("char", char::from_u32(code).map_or(format!("'\\u{code:04x}'"), |it| format!("{it:?}")))
            }
            (Kind::Int, Some(b"B")) => Value::new("byte", slot.int()),
            (Kind::Int, Some(b"S")) => Value::new("short", slot.int()),
            (Kind::Int, _) => Value::new("int", slot.int()),
            (Kind::Long, _) => Value::new("long", slot.0 as i64),
            (Kind::Float, _) => Value::new("float", format!("{:?}", f32::from_bits(slot.0 as u32))),
            (Kind::Double, _) => Value::new("double", format!("{:?}", f64::from_bits(slot.0))),
            // The interpreter has a copy of a subroutine for each caller, and stores no address.
            (Kind::ReturnAddress, _) => Value::new("returnAddress", "…"),
            (Kind::Reference | Kind::Unusable, _) => return None,
        })
    }
}

/// The objects that the trace has shown.
#[derive(Default)]
pub struct Objects {
    shown: Vec<(&'static WeakRoot, Value)>,
    /// Indices into `shown`, by address, until the next collection.
    indices: HashMap<usize, usize>,
    count: usize,
}

impl Objects {
    pub fn describe(&mut self, object: Option<Object>) -> Value {
        let Some(object) = object else { return Value::new("reference", "null") };
        let class = object.class();
        if class == known().string {
            let length = string::length(object);
            let text = String::from_utf16_lossy(&string::units_in(object, 0..length.min(STRING_SHOWN)));
            return Value::new("String", format!("{text:?}{}", if length > STRING_SHOWN { "…" } else { "" }));
        }
        let index = *self.indices.entry(object.address()).or_insert_with(|| {
            let name = if class.is_array() {
                java_name(class).replacen("[]", &format!("[{}]", object.length()), 1)
            } else {
                class.to_string()
            };
            self.count += 1;
            self.shown.push((WeakRoot::new(object), Value::new(without_package(&name), format!("#{}", self.count))));
            self.shown.len() - 1
        });
        self.shown[index].1.clone()
    }

    /// Takes note of a collection, and returns the objects that it has freed.
    pub fn sweep(&mut self, now: &impl NoSafepoint) -> Vec<Value> {
        let freed = self.shown.extract_if(.., |(root, _)| root.get(now).is_none()).map(|(root, value)| {
            root.release();
            value
        });
        let freed = freed.collect();
        self.indices =
            self.shown.iter().enumerate().filter_map(|(index, it)| Some((it.0.get(now)?.address(), index))).collect();
        freed
    }
}

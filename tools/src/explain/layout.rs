//! The parts of an object: its header, its fields and the padding between them.

use brolga_classfile::descriptor;
use brolga_runtime::Class;
use brolga_runtime::heap::object::{ELEMENTS_OFFSET, HEADER_BYTES, LENGTH_OFFSET, MARK_OFFSET};
use serde::Serialize;

use crate::classes::{java_name, without_package};

#[derive(Clone, Serialize)]
pub struct Layout {
    pub class: String,
    /// Of an array: with one element.
    pub bytes: usize,
    pub parts: Vec<Part>,
    /// Whether `--class` names it.
    pub is_chosen: bool,
}

#[derive(Clone, Serialize)]
pub struct Part {
    pub offset: usize,
    pub bytes: usize,
    pub role: Role,
    pub name: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Header,
    Field,
    Padding,
}

impl Layout {
    pub fn of(class: &'static Class) -> Layout {
        let header = |offset, bytes, name: &str| Part { offset, bytes, role: Role::Header, name: name.to_owned() };
        let mut used = vec![
            header(0, MARK_OFFSET, "header: class"),
            header(MARK_OFFSET, HEADER_BYTES - MARK_OFFSET, "header: lock, age and hash"),
        ];
        let mut bytes = class.instance_bytes as usize;
        if let Some(element) = class.element_kind() {
            let name = "the first element; the rest follow".to_owned();
            used.push(header(LENGTH_OFFSET, size_of::<u32>(), "header: length"));
            used.push(Part { offset: ELEMENTS_OFFSET, bytes: element.bytes(), role: Role::Field, name });
            bytes = ELEMENTS_OFFSET + element.bytes();
        }
        for field in class.instance_fields() {
            let (of_type, owner) = (descriptor::java_name(field.descriptor), field.class().to_string());
            let name = format!("{} {}.{}", without_package(&of_type), without_package(&owner), field.name);
            used.push(Part { offset: field.offset as usize, bytes: field.kind.bytes(), role: Role::Field, name });
        }
        used.sort_by_key(|part| part.offset);
        let starts: Vec<_> = used.iter().skip(1).map(|part| part.offset).chain([bytes]).collect();
        let padded = used.into_iter().zip(starts).flat_map(|(part, next)| {
            let offset = part.offset + part.bytes;
            let padding = || Part { offset, bytes: next - offset, role: Role::Padding, name: "padding".into() };
            [Some(part), (offset < next).then(padding)]
        });
        Layout { class: java_name(class), bytes, parts: padded.flatten().collect(), is_chosen: false }
    }
}

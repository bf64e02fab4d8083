//! Verification types (JVMS §4.10.1.2) and their order.
//!
//! Reference types are names, and classes are loaded only to decide whether one is assignable to another. Where
//! inference merges two of them it keeps both, as a union, and so loads nothing to find a common superclass.
//!
//! A union is assignable to a type if each of its names is. Unions are interned, so a [`Type`] is a small value, and
//! equal types compare equal. Between two names:
//!
//! | From | Is assignable to |
//! |---|---|
//! | a class | itself, its superclasses, and any interface |
//! | an array | `Object`, `Cloneable` and `Serializable` |
//! | an array of references | an array of what its components are assignable to |
//! | an array of a primitive | an array of the same primitive |

use super::error::{Failure, Verdict};
use super::{Hierarchy, Unloadable};
use crate::{ClassFile, ConstantPool, Kind, Utf8, descriptor};
use hashbrown::HashMap;
use std::rc::Rc;

/// The type of one slot.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Type {
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The slot after a `Long` or a `Double`.
    SecondHalf,
    Null,
    UninitializedThis,
    /// Made by the `new` at this pc.
    Uninitialized(u16),
    ReturnAddress,
    /// An index into [`Types`].
    Reference(u32),
}

impl Type {
    /// The type of a primitive kind.
    pub fn of(kind: Kind) -> Type {
        match kind.widened() {
            Kind::Int => Type::Int,
            Kind::Float => Type::Float,
            Kind::Long => Type::Long,
            Kind::Double => Type::Double,
            _ => Type::Top,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Type::Long | Type::Double)
    }

    /// Whether this is a reference, initialised or not.
    pub fn is_reference(self) -> bool {
        matches!(self, Type::Null | Type::UninitializedThis | Type::Uninitialized(_) | Type::Reference(_))
    }
}

/// A class, or an array with `dimensions` levels above its element.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Name<'a> {
    dimensions: u8,
    /// The first character of the element's descriptor.
    element: u8,
    /// Empty for a primitive element.
    class: Utf8<'a>,
}

impl<'a> Name<'a> {
    fn class(class: Utf8<'a>) -> Self {
        Name { dimensions: 0, element: b'L', class }
    }

    fn of_descriptor(field: Utf8<'a>) -> Self {
        let dimensions = field.dimensions();
        let element = Utf8(&field.0[dimensions..]);
        let class = if element.len() > 1 { descriptor::class_name(element) } else { Utf8::default() };
        Name { dimensions: dimensions as u8, element: element.first().copied().unwrap_or(b'L'), class }
    }

    /// The kind of an array's components.
    fn component_kind(self) -> Option<Kind> {
        match self.dimensions {
            0 => None,
            1 => Some(Kind::of(Utf8(&[self.element]))),
            _ => Some(Kind::Reference),
        }
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let brackets = "[".repeat(self.dimensions.into());
        match (self.dimensions, self.element) {
            (0, _) => write!(f, "{}", self.class),
            (_, b'L') => write!(f, "{brackets}L{};", self.class),
            (_, primitive) => write!(f, "{brackets}{}", char::from(primitive)),
        }
    }
}

/// The reference types of one class's verification. Each is a sorted set of names, usually of one.
pub(super) struct Types<'a> {
    pool: ConstantPool<'a>,
    this_class: u16,
    pub hierarchy: &'a mut dyn Hierarchy,
    /// The class being verified.
    pub this: Type,
    sets: Vec<Rc<[Name<'a>]>>,
    index: HashMap<Rc<[Name<'a>]>, u32>,
    assignable: HashMap<(u32, u32), bool>,
}

impl<'a> Types<'a> {
    pub fn new(file: &'a ClassFile, name: Utf8<'a>, hierarchy: &'a mut dyn Hierarchy) -> Self {
        let (pool, this_class, index, assignable) = (file.pool(), file.this_class, HashMap::new(), HashMap::new());
        let mut types = Types { pool, this_class, hierarchy, this: Type::Top, sets: Vec::new(), index, assignable };
        types.this = types.intern(&[Name::class(name)]);
        types
    }

    fn intern(&mut self, names: &[Name<'a>]) -> Type {
        if let Some(&id) = self.index.get(names) {
            return Type::Reference(id);
        }
        let id = self.sets.len() as u32;
        self.sets.push(names.into());
        self.index.insert(self.sets[id as usize].clone(), id);
        Type::Reference(id)
    }

    /// The names that a value may have. There are none for `Null`, or for what is not an initialised reference.
    fn names(&self, value: Type) -> &[Name<'a>] {
        if let Type::Reference(id) = value { &self.sets[id as usize] } else { &[] }
    }

    /// The class or array with an internal name.
    pub fn class(&mut self, name: Utf8<'a>) -> Type {
        self.intern(&[if name.starts_with(b"[") { Name::of_descriptor(name) } else { Name::class(name) }])
    }

    /// The class or array that a `Class` constant names.
    pub fn constant(&mut self, index: u16) -> Type {
        if index == self.this_class { self.this } else { self.class(self.pool.class_name(index)) }
    }

    pub fn of_descriptor(&mut self, field: Utf8<'a>) -> Type {
        match Kind::of(field) {
            Kind::Reference => self.intern(&[Name::of_descriptor(field)]),
            primitive => Type::of(primitive),
        }
    }

    pub fn primitive_array(&mut self, kind: Kind) -> Type {
        self.intern(&[Name { dimensions: 1, element: kind.descriptor(), class: Utf8::default() }])
    }

    /// The array of a class constant's type, unless it has too many dimensions.
    pub fn array_of(&mut self, component: Type) -> Option<Type> {
        let name = *self.names(component).first()?;
        Some(self.intern(&[Name { dimensions: name.dimensions.checked_add(1)?, ..name }]))
    }

    /// The fewest dimensions that a value has.
    pub fn dimensions(&self, value: Type) -> u8 {
        self.names(value).iter().map(|name| name.dimensions).min().unwrap_or(0)
    }

    /// Whether a value is null, or an array whose components are of an `accepted` kind.
    pub fn is_array_of(&self, value: Type, accepted: impl Fn(Kind) -> bool) -> bool {
        matches!(value, Type::Null | Type::Reference(_))
            && self.names(value).iter().all(|name| name.component_kind().is_some_and(&accepted))
    }

    /// The components of null, or of an array of references.
    pub fn component(&mut self, array: Type) -> Type {
        let names = self.names(array).iter().map(|&name| Name { dimensions: name.dimensions - 1, ..name });
        let names: smallvec::SmallVec<[_; 1]> = names.collect();
        if names.is_empty() { Type::Null } else { self.intern(&names) }
    }

    /// The least type that covers both.
    pub fn merge(&mut self, one: Type, other: Type) -> Type {
        match (one, other) {
            _ if one == other => one,
            (Type::Null, reference @ Type::Reference(_)) | (reference @ Type::Reference(_), Type::Null) => reference,
            (Type::Reference(_), Type::Reference(_)) => {
                let mut names = [self.names(one), self.names(other)].concat();
                names.sort_unstable();
                names.dedup();
                self.intern(&names)
            }
            _ => Type::Top,
        }
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verdict<bool> {
        match (from, to) {
            _ if from == to => Ok(true),
            (_, Type::Top) | (Type::Null, Type::Reference(_)) => Ok(true),
            (Type::Reference(from), Type::Reference(to)) => self.is_reference_assignable(from, to),
            _ => Ok(false),
        }
    }

    /// `to` comes from a descriptor or a constant, so it is a single name.
    fn is_reference_assignable(&mut self, from: u32, to: u32) -> Verdict<bool> {
        if let Some(&known) = self.assignable.get(&(from, to)) {
            return Ok(known);
        }
        let mut all = true;
        for &name in self.sets[from as usize].iter() {
            if !is_name_assignable(self.hierarchy, name, self.sets[to as usize][0])? {
                all = false;
                break;
            }
        }
        self.assignable.insert((from, to), all);
        Ok(all)
    }

    /// Whether a value may be the receiver of a protected member of another package: it must be of this class.
    pub fn may_access_protected(&mut self, receiver: Type) -> Verdict<bool> {
        // Anything is assignable to an interface, which would let one call `Object`'s protected methods.
        let is_object = self.names(receiver).iter().any(|&name| name == Name::class(OBJECT));
        Ok(!is_object && self.is_assignable(receiver, self.this)?)
    }

    pub fn describe(&self, value: Type) -> String {
        match value {
            Type::Int => "integer".into(),
            Type::SecondHalf => "second half".into(),
            Type::UninitializedThis => "uninitializedThis".into(),
            Type::Uninitialized(pc) => format!("uninitialized {pc}"),
            Type::ReturnAddress => "returnAddress".into(),
            Type::Reference(_) => {
                self.names(value).iter().map(|name| format!("'{name}'")).collect::<Vec<_>>().join(" or ")
            }
            _ => format!("{value:?}").to_lowercase(),
        }
    }

    #[cold]
    pub fn mismatch(&self, message: &str, found: Type, expected: Type) -> Failure {
        let (found, expected) = (self.describe(found), self.describe(expected));
        Failure::new(message).because(format_args!("Type {found} is not assignable to {expected}"))
    }
}

const OBJECT: Utf8 = Utf8(b"java/lang/Object");

fn is_name_assignable(hierarchy: &mut dyn Hierarchy, from: Name, to: Name) -> Result<bool, Unloadable> {
    Ok(if from == to {
        true
    } else if to.element != b'L' || from.dimensions < to.dimensions {
        false
    } else if from.dimensions > to.dimensions {
        to.class == OBJECT || to.class == "java/lang/Cloneable" || to.class == "java/io/Serializable"
    } else {
        from.element == b'L'
            && (to.class == OBJECT
                || hierarchy.is_interface(to.class)?
                || hierarchy.is_subclass(from.class, to.class)?)
    })
}

//! Names that mean the same in another run.
//!
//! Within one transcript, classes are numbered as they first come up, and members are named by their place in a class.

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::known::known;
use brolga_runtime::linking::Call;
use brolga_runtime::method_area::code_cache::Scope;
use brolga_runtime::method_area::with_fingerprint;
use brolga_runtime::{Class, Field, Loader, Method, MethodBody};
use serde::{Deserialize, Serialize};

use crate::ir::{Constant, ObjectId};

/// How to look for a class to which no path leads, such as one from a profile. Finding another class than the one that
/// was meant costs only time, since a transcript checks all that code relies on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ClassName<'a> {
    #[serde(borrow)]
    element: Element<'a>,
    dimensions: u8,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Element<'a> {
    Primitive(u8),
    Boot(#[serde(with = "serde_bytes")] &'a [u8]),
    /// The fingerprint, and how many older classes have it too.
    Other(u64, usize),
}

impl ClassName<'_> {
    /// The caller is inside the VM.
    pub fn of(class: &'static Class) -> ClassName<'static> {
        let dimensions = std::iter::successors(class.component, |class| class.component).count() as u8;
        let element = match class.element_type() {
            class if class.is_primitive() => Element::Primitive(class.kind().descriptor()),
            class if class.is_named_by_boot_loader() => Element::Boot(class.name.0),
            class => {
                let older = |twins: &[&Class]| twins.partition_point(|twin| twin.selector < class.selector);
                Element::Other(class.fingerprint(), with_fingerprint(class.fingerprint(), older))
            }
        };
        ClassName { element, dimensions }
    }

    /// The caller is inside the VM.
    pub fn find(self) -> Option<&'static Class> {
        let element = match self.element {
            Element::Primitive(letter) => known().primitive(Kind::of(Utf8(&[letter]))),
            Element::Boot(name) => Loader::boot().dictionary.get(Utf8(name))?,
            Element::Other(fingerprint, older) => with_fingerprint(fingerprint, |twins| twins.get(older).copied())?,
        };
        (0..self.dimensions).try_fold(element, |class, _| class.existing_array_class())
    }
}

pub type Numbering<'a> = dyn Fn(&'static Class) -> u32 + 'a;

pub trait Named {
    type Name: Serialize;

    fn name(&self, number: &Numbering) -> Self::Name;
}

/// Something that can also be found again by its name, among the classes that have been numbered.
pub trait Argument: Named<Name: Deserialize<'static>> + Sized {
    fn named(name: Self::Name, classes: &[&'static Class]) -> Option<Self>;
}

/// Each entry gives the type of the name, how to make one, and optionally how to follow one.
macro_rules! names {
    ($($type:ty as $name:ty: |$it:pat_param, $number:pat_param| $naming:expr $(, |$given:pat_param, $classes:pat_param| $finding:expr)?;)*) => {$(
        impl Named for $type {
            type Name = $name;

            fn name(&self, $number: &Numbering) -> $name {
                let $it = *self;
                $naming
            }
        }

        $(impl Argument for $type {
            fn named($given: $name, $classes: &[&'static Class]) -> Option<Self> {
                $finding
            }
        })?
    )*};
}

pub type MemberName = (u32, usize);

names! {
    bool as bool: |it, _| it;
    u16 as u16: |it, _| it, |it, _| Some(it);
    i32 as i32: |it, _| it, |it, _| Some(it);
    ClassName<'static> as ClassName<'static>: |it, _| it, |it, _| Some(it);
    ObjectId as u32: |object, _| object.0, |id, _| Some(ObjectId(id));
    Kind as u8: |kind, _| kind.descriptor(), |letter, _| Some(Kind::of(Utf8(&[letter])));
    Utf8<'static> as &'static [u8]: |text, _| text.0, |bytes, _| Some(Utf8(bytes));
    &'static Class as u32: |class, number| number(class), |number, classes| classes.get(number as usize).copied();
    &'static Method as MemberName:
        |method, number| (number(method.class()), method.index()),
        |(class, index), classes| classes.get(class as usize)?.methods.get(index);
    // A method's name stands for its current body.
    &'static MethodBody as MemberName:
        |body, number| body.method().name(number),
        |method, classes| <&Method>::named(method, classes)?.body();
    &'static Field as MemberName:
        |field, number| (number(field.class()), field.index()),
        |(class, index), classes| classes.get(class as usize)?.fields.get(index);
    Scope as (MemberName, u16, Option<u32>):
        |scope, number| (scope.body.name(number), scope.pc, scope.caller),
        |(body, pc, caller), classes| Some(Scope { body: Argument::named(body, classes)?, pc, caller });
    Constant as (u8, u64): |constant, _| (constant.kind().descriptor(), match constant {
        Constant::Int(value) => (value as u32).into(),
        Constant::Long(value) => value as u64,
        Constant::Float(bits) => bits.into(),
        Constant::Double(bits) => bits,
        Constant::Object(object) => u64::from(object.0) + 1,
        Constant::Null | Constant::Dead => 0,
        Constant::Class(_) | Constant::Method(_) => unreachable!("the answer is a value of Java's"),
    });
    Call as (u8, Option<MemberName>, u32): |call, number| match call {
        Call::Static(method) => (0, Some(method.name(number)), 0),
        Call::Direct(method) => (1, Some(method.name(number)), 0),
        Call::Virtual(method) => (2, Some(method.name(number)), 0),
        Call::Interface(method) => (3, Some(method.name(number)), 0),
        Call::Checked { interface, method } => (4, Some(method.name(number)), number(interface)),
        Call::Linked(linkage) => (5, Some(linkage.adapter.name(number)), linkage.appendix.is_some().into()),
        Call::InvokeBasic => (6, None, 0),
        Call::LinkTo { has_receiver, selects } => (7, None, u32::from(has_receiver) << 1 | u32::from(selects)),
        Call::LinkToNative(method) => (8, Some(method.name(number)), 0),
    };
}

impl<T: Named> Named for Vec<T> {
    type Name = Vec<T::Name>;

    fn name(&self, number: &Numbering) -> Self::Name {
        self.iter().map(|item| item.name(number)).collect()
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn named(names: Self::Name, classes: &[&'static Class]) -> Option<Self> {
        names.into_iter().map(|name| T::named(name, classes)).collect()
    }
}

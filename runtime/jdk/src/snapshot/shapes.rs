//! What a program's call sites have in common with any other's: their sorts of operands, without a name or a constant.
//!
//! `java.lang.invoke` generates classes for each such shape, and shares them between call sites. So rehearsing a
//! shape ahead of time saves the program most of the work of linking.
//!
//! For example, `"x = " + x` and `"size: " + size`, for two `int`s, are both the concatenation of some text and an `I`.

use std::collections::BTreeSet;

use brolga_classfile::reference_kind::GET_FIELD;
use brolga_classfile::{Constant, Kind, Utf8, descriptor};
use brolga_runtime::known::known;
use brolga_runtime::method_area::{Link, Table};
use brolga_runtime::{Class, Loader, Method, Object, Reference, Thread, saved};
use serde::{Deserialize, Serialize};

use crate::fields::field;
use crate::release;

/// The library's numbers for the lambda forms of direct method handles, from 0, by the name of their method.
const DIRECT_FORMS: [&str; 6] =
    ["invokeVirtual", "invokeStatic", "invokeSpecial", "newInvokeSpecial", "invokeInterface", "invokeStaticInit"];

/// A list of types has a letter for each: that of a primitive, `T` for `String`, or `O` for any other class.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shape {
    /// In the recipe, each run of constant text is one space.
    Concatenation { operands: String, recipe: String },
    /// `toString`, `hashCode` or `equals`.
    RecordMethod { name: String, components: String },
    /// The form behind a handle on a method, such as a lambda's body.
    DirectForm { number: u8, parameters: String, result: char },
    /// The form through which a call site calls its target.
    Linker { parameters: String, result: char },
    /// What core reflection makes of a constructor's handle or a method's. An instance method's parameters start
    /// with its receiver.
    Accessor { is_constructor: bool, is_static: bool, parameters: Vec<String>, result: String },
}

saved! { static REHEARSED: Link<Table<()>> = Link::null(); }

impl Shape {
    fn key(&self) -> Vec<u8> {
        postcard::to_extend(self, Vec::new()).expect("plain data")
    }

    fn is_rehearsed(&self) -> bool {
        REHEARSED.get().is_some_and(|table| table.get(Utf8(&self.key())).is_some())
    }

    /// False if it has been before.
    pub fn mark_rehearsed(&self) -> bool {
        let arena = &Loader::boot().arena;
        let table = REHEARSED.get().unwrap_or_else(|| REHEARSED.set_once(arena.store(Table::default())));
        !self.is_rehearsed() && table.insert(arena, arena.store_text(Utf8(&self.key())), ()).is_ok()
    }
}

/// The shapes that these classes have needed, and that the snapshot lacks.
pub fn unrehearsed(thread: &Thread, classes: impl Iterator<Item = &'static Class>) -> BTreeSet<Shape> {
    let of_class = |class: &'static Class| {
        let sites = class.pool.linked_call_sites(class.methods).filter_map(|index| of_call_site(class, index));
        sites.chain(of_lambda_form(class)).chain(reflected(thread, class).into_iter().map(of_accessor))
    };
    classes.flat_map(of_class).filter(|shape| !shape.is_rehearsed()).collect()
}

fn letter(field: Utf8) -> char {
    match Kind::of(field) {
        Kind::Reference if field == "Ljava/lang/String;" => 'T',
        Kind::Reference => 'O',
        primitive => primitive.descriptor().into(),
    }
}

/// The class of the bootstrap method of an `invokedynamic` entry, and its static arguments.
pub fn bootstrap_of(class: &Class, index: u16) -> Option<(Utf8<'static>, Vec<u16>)> {
    let pool = class.pool.symbolic;
    let Constant::InvokeDynamic { bootstrap, .. } = pool.get(index) else { return None };
    let (handle, arguments) = class.pool.attributes.bootstrap_method(pool, bootstrap);
    let Constant::MethodHandle { member, .. } = pool.get(handle) else { return None };
    Some((pool.class_name(pool.member(member).class), arguments))
}

fn of_call_site(class: &Class, index: u16) -> Option<Shape> {
    let (pool, (bootstrap, arguments)) = (class.pool.symbolic, bootstrap_of(class, index)?);
    let Constant::InvokeDynamic { name, descriptor, .. } = pool.get(index) else { return None };
    match (bootstrap.0, pool.get(*arguments.first()?)) {
        (b"java/lang/invoke/StringConcatFactory", Constant::String(recipe)) => {
            let mut recipe: Vec<char> = recipe.iter().map(|&byte| if byte == 1 { '\u{1}' } else { ' ' }).collect();
            recipe.dedup_by(|one, other| (*one, *other) == (' ', ' '));
            let operands = descriptor::parameters(descriptor).map(letter).collect();
            Some(Shape::Concatenation { operands, recipe: recipe.into_iter().collect() })
        }
        (b"java/lang/runtime/ObjectMethods", _) => {
            let component = |&getter: &u16| match pool.get(getter) {
                Constant::MethodHandle { kind: GET_FIELD, member } => Some(letter(pool.member(member).descriptor)),
                _ => None,
            };
            let components = arguments.get(2..)?.iter().map(component).collect::<Option<_>>()?;
            Some(Shape::RecordMethod { name: name.to_string(), components })
        }
        _ => None,
    }
}

/// A form's method takes its method handle first, or last if it is a linker.
fn of_lambda_form(class: &Class) -> Option<Shape> {
    let is_form = class.is_hidden && class.loader.is_boot() && class.name.starts_with(b"java/lang/invoke/LambdaForm$");
    let method = class.methods.first().filter(|_| is_form)?;
    let mut parameters: String = descriptor::parameters(method.descriptor).map(letter).collect();
    let result = letter(descriptor::result(method.descriptor));
    if method.name == "linkToTargetMethod" {
        parameters.pop()?;
        return Some(Shape::Linker { parameters, result });
    }
    let number = DIRECT_FORMS.iter().position(|&name| method.name == name)? as u8;
    Some(Shape::DirectForm { number, parameters: parameters.get(1..)?.to_owned(), result })
}

/// The methods of a class that reflection has made a method handle for.
fn reflected(thread: &Thread, class: &'static Class) -> Vec<&'static Method> {
    fn read<'t>(object: Object<'t>, name: &str) -> Option<Object<'t>> {
        object.get_reference(object.class().field_named(name)?)
    }
    let cache = class.mirror_root.get(thread).filter(|_| release::reflects_through_method_handles());
    let cache = cache.and_then(|mirror| mirror.get_reference(field!("java/lang/Class", "reflectionData")));
    let Some(cache) = cache.and_then(|soft| soft.get_reference(known().reference_referent)) else { return Vec::new() };
    let lists = [
        ("declaredMethods", "methodAccessor"),
        ("declaredPublicMethods", "methodAccessor"),
        ("declaredConstructors", "constructorAccessor"),
        ("publicConstructors", "constructorAccessor"),
    ];
    let members = lists.into_iter().filter_map(|(list, accessor)| Some((read(cache, list)?, accessor)));
    let members = members.flat_map(|(list, accessor)| {
        (0..list.length()).filter_map(move |index| list.element(index).filter(|&it| read(it, accessor).is_some()))
    });
    members.filter_map(|it| class.methods.get(it.get::<u32>(it.class().field_named("slot")?) as usize)).collect()
}

/// The order of the conversions follows the identity hashes of the types, so the JDK's own methods keep theirs.
fn of_accessor(method: &'static Method) -> Shape {
    let class = method.class();
    let spell = |field: Utf8| match letter(field) {
        'O' if class.loader.is_boot() && !class.has_digest() => field.to_string(),
        'O' if field != "Ljava/lang/Object;" => "T".into(),
        letter => letter.into(),
    };
    let (is_constructor, is_static, own) = (method.is_constructor(), method.is_static(), class.descriptor());
    let receiver = (!is_constructor && !is_static).then_some(Utf8(&own));
    let parameters = receiver.into_iter().chain(descriptor::parameters(method.descriptor)).map(spell).collect();
    let result = spell(if is_constructor { Utf8(&own) } else { descriptor::result(method.descriptor) });
    Shape::Accessor { is_constructor, is_static, parameters, result }
}

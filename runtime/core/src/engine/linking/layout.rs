//! Lays out a new class: its fields with their offsets, its methods, and what the collector must know.

use brolga_classfile::{Access, Attributes, ClassFile, Kind, Member};

use super::vtable::{self, Vtable, is_selectable};
use crate::engine::execution::intrinsics;
use crate::engine::vm::vm;
use crate::layout::method_area::{Link, MethodFlags, Shape, Strength, dispatch};
use crate::layout::object::{ALIGNMENT, HEADER_BYTES, MIRROR_CLASS_OFFSET, STATICS_OFFSET};
use crate::thread::frozen_stack::STACK_CHUNK;
use crate::{Class, Field, Method};

/// Fields that the VM adds to the JDK's classes: class, name, descriptor.
const INJECTED: [(&str, &str, &str); 9] = [
    ("java/lang/Class", "vm_class", "I"),
    ("java/lang/Class", "vm_protection_domain", "Ljava/lang/Object;"),
    ("java/lang/Class", "vm_signers", "Ljava/lang/Object;"),
    ("java/lang/ClassLoader", "vm_loader", "I"),
    ("java/lang/invoke/CallSite", "vm_number", "I"),
    ("java/lang/invoke/MemberName", "vm_target", "I"),
    ("java/lang/invoke/ResolvedMethodName", "vm_target", "I"),
    (STACK_CHUNK, "vm_words", "[J"),
    (STACK_CHUNK, "vm_references", "[Ljava/lang/Object;"),
];

const ANNOTATIONS: [(&str, MethodFlags); 7] = [
    ("Ljdk/internal/vm/annotation/ChangesCurrentThread;", MethodFlags::CHANGES_CURRENT_THREAD),
    ("Ljdk/internal/vm/annotation/Hidden;", MethodFlags::HIDDEN),
    ("Ljdk/internal/vm/annotation/ForceInline;", MethodFlags::FORCE_INLINE),
    ("Ljdk/internal/vm/annotation/DontInline;", MethodFlags::DONT_INLINE),
    ("Ljdk/internal/vm/annotation/ReservedStackAccess;", MethodFlags::RESERVED_STACK_ACCESS),
    ("Ljdk/internal/reflect/CallerSensitive;", MethodFlags::CALLER_SENSITIVE),
    ("Ljava/lang/invoke/LambdaForm$Compiled;", MethodFlags::LAMBDA_FORM),
];

/// Gives each field an offset from `start` on, and returns the end. It takes the largest field that is aligned
/// where it stands, so small fields fill the gaps; among equals, the first.
fn place(mut fields: Vec<&mut Field>, start: usize) -> usize {
    fields.sort_by_key(|field| {
        (std::cmp::Reverse(field.kind.bytes()), !field.is_injected || field.kind == Kind::Reference)
    });
    let mut by_size: Vec<_> =
        fields.chunk_by_mut(|a, b| a.kind.bytes() == b.kind.bytes()).map(|same| same.iter_mut().peekable()).collect();
    let mut end = start;
    while by_size.iter().any(|same| same.len() > 0) {
        match by_size.iter_mut().find_map(|same| same.next_if(|field| end.is_multiple_of(field.kind.bytes()))) {
            Some(field) => {
                field.offset = end as u32;
                end += field.kind.bytes();
            }
            None => end += 1,
        }
    }
    end
}

/// The same for fields that threads contend for, which get cache lines to themselves.
fn place_apart(fields: Vec<&mut Field>, start: usize) -> usize {
    const CACHE_LINE: usize = 64;
    if fields.is_empty() { start } else { place(fields, start + CACHE_LINE) + CACHE_LINE }
}

/// Where a class's own instance fields start.
///
/// Libraries write `AccessibleObject`'s hidden flag, which follows one reference, at the offset that a class of their
/// own gives its only field. So a lone `boolean` goes there too. Its object is no larger for that.
fn first_offset(class: &Class, fields: &[&mut Field]) -> usize {
    match (class.superclass.map_or(HEADER_BYTES, |superclass| superclass.fields_end as usize), fields) {
        (HEADER_BYTES, [only]) if only.kind == Kind::Boolean => HEADER_BYTES + Kind::Reference.bytes(),
        (inherited_end, _) => inherited_end,
    }
}

fn shape(class: &Class) -> Shape {
    match if class.loader.is_boot() { class.name.0 } else { b"" } {
        b"java/lang/Class" => Shape::Mirror,
        b"java/lang/ClassLoader" => Shape::Loader,
        b"java/lang/ref/SoftReference" => Shape::Reference(Strength::Soft),
        b"java/lang/ref/Reference" | b"java/lang/ref/WeakReference" => Shape::Reference(Strength::Weak),
        b"java/lang/ref/FinalReference" => Shape::Reference(Strength::Final),
        b"java/lang/ref/PhantomReference" => Shape::Reference(Strength::Phantom),
        _ => class.superclass.map_or(Shape::Instance, |superclass| superclass.shape),
    }
}

pub fn lay_out_fields(class: &mut Class, file: &ClassFile<'static>, is_privileged: bool) {
    let arena = &class.owner.arena;
    let pool = class.pool.symbolic;
    let is_annotated = |attributes: Attributes, name: &str| attributes.annotation_types(pool).any(|it| it == name);
    let field = |member: &Member<'static>, is_injected| Field {
        class: Link::null(),
        offset: 0,
        kind: Kind::of(member.descriptor),
        access: member.access,
        is_injected,
        is_stable: is_privileged && is_annotated(member.attributes, "Ljdk/internal/vm/annotation/Stable;"),
        is_rewritten: false.into(),
        name: member.name,
        descriptor: member.descriptor,
        attributes: member.attributes,
    };
    let text = |text: &str| arena.store_text(text.into());
    let injected = INJECTED.iter().filter(|(owner, ..)| class.is(owner)).map(|(_, name, descriptor)| Member {
        access: Access::PRIVATE,
        name: text(name),
        descriptor: text(descriptor),
        attributes: Attributes::default(),
    });
    let declared = file.fields.iter().map(|member| field(member, false));
    let fields = arena.store_all(declared.chain(injected.map(|member| field(&member, true))).collect::<Vec<_>>());

    let (statics, instance): (Vec<_>, Vec<_>) = fields.iter_mut().partition(|field| field.is_static());
    let (references, primitives): (Vec<_>, Vec<_>) =
        statics.into_iter().partition(|field| field.kind == Kind::Reference);
    class.static_references = references.len() as u32;
    class.mirror_bytes = place(primitives, place(references, STATICS_OFFSET)).next_multiple_of(ALIGNMENT) as u32;
    let may_pad = is_privileged || vm().options.variant.pads_any_class;
    let is_contended = |attributes| may_pad && is_annotated(attributes, "Ljdk/internal/vm/annotation/Contended;");
    let (contended, others): (Vec<_>, Vec<_>) = instance.into_iter().partition(|field| is_contended(field.attributes));
    let start = first_offset(class, &others);
    let end = if is_contended(file.attributes) { place_apart(others, start) } else { place(others, start) };
    // The JDK's contended fields are used together. Another class's may each belong to a different thread.
    class.fields_end = match is_privileged {
        true => place_apart(contended, end),
        false => contended.into_iter().fold(end, |end, field| place_apart(vec![field], end)),
    } as u32;
    class.instance_bytes = class.fields_end.next_multiple_of(ALIGNMENT as u32);
    class.fields = fields;
    class.shape = shape(class);

    let is_referent = |field: &Field| field.name == "referent" && class.name == "java/lang/ref/Reference";
    let own =
        class.fields.iter().filter(|field| field.kind == Kind::Reference && !field.is_static() && !is_referent(field));
    let inherited = class.superclass.map_or(&[][..], |superclass| superclass.references);
    class.references =
        arena.store_all(inherited.iter().copied().chain(own.map(|field| field.offset)).collect::<Vec<_>>());
    if class.shape == Shape::Mirror {
        let pointer = class.field_named("vm_class").map(|field| field.offset as usize);
        assert!(pointer == Some(MIRROR_CLASS_OFFSET) && class.instance_bytes as usize <= STATICS_OFFSET);
    }
}

fn method_flags(class: &Class, member: &Member, is_privileged: bool) -> MethodFlags {
    let mut flags = if class.is_hidden { MethodFlags::HIDDEN } else { MethodFlags::empty() };
    if is_privileged {
        for name in member.attributes.annotation_types(class.pool.symbolic) {
            flags.extend(ANNOTATIONS.iter().filter(|(known, _)| name == *known).map(|&(_, flag)| flag));
        }
        let is_polymorphic =
            member.access.contains(Access::NATIVE | Access::VARARGS) && class.has_polymorphic_methods();
        flags.set(MethodFlags::SIGNATURE_POLYMORPHIC, is_polymorphic);
        if member.name == "executePrivileged" && class.name == "java/security/AccessController" {
            flags |= MethodFlags::PRIVILEGED_ACTION | MethodFlags::DONT_INLINE;
        }
        if member.access.contains(Access::NATIVE) && class.name == "jdk/internal/vm/Continuation" {
            flags |= MethodFlags::HIDDEN;
        }
        if member.name == "runWith" && class.name == "java/lang/ScopedValue$Carrier" {
            flags |= MethodFlags::BINDS_SCOPED_VALUES;
        }
    }
    flags
}

pub(super) fn lay_out_methods(class: &mut Class, file: &ClassFile<'static>, is_privileged: bool) -> Vtable {
    let selectors = if class.is_interface() { dispatch::new_selectors(file.methods.len()) } else { 0 };
    let methods = class.owner.arena.store_all(file.methods.iter().enumerate().map(|(index, member)| {
        let selector = if class.is_interface() && is_selectable(member) { selectors + index as u32 } else { 0 };
        Method::new(member, method_flags(class, member, is_privileged), selector)
    }));
    if class.loader.is_boot() {
        intrinsics::mark(class.name, methods);
    }
    if class.superclass.is_none() {
        // `Object`'s constructor has no bytecode for its one effect, which is to make the object finalizable.
        let constructors = methods.iter_mut().filter(|method| method.is_constructor());
        constructors.for_each(|constructor| constructor.flags.insert(MethodFlags::INTRINSIC));
    }

    let vtable = vtable::build(class, methods, &file.methods);
    class.has_finalizer = has_finalizer(class);
    vtable
}

/// A `finalize` that only returns does not count.
fn has_finalizer(class: &Class) -> bool {
    const RETURN: u8 = 0xb1;
    match class.declared_method("finalize".into(), "()V".into()).filter(|method| !method.is_static()) {
        Some(finalize) => finalize.attributes.code(class.pool.symbolic).is_none_or(|code| code.bytecode != [RETURN]),
        None => class.superclass.is_some_and(|superclass| superclass.has_finalizer),
    }
}

//! Answers the compiler's questions from the running VM.
//!
//! The compiling thread is outside the VM, so that it does not hold up a collection, and enters it for a moment when a
//! question needs the heap. [`LiveVm`] collects what the answers have to keep, for [`linking`](crate::linking) to hand over
//! to the code:
//!
//! - **Objects.** Each object that an answer mentions gets a root, which the collector updates. Its [`ObjectId`] is its
//!   place in the order in which they came up, so the same questions give the same numbers in another run.
//! - **Classes.** One that the compiled method's class does not keep loaded is held by its mirror.
//! - **Assumptions.** An answer that may stop being true adds an [`Assumption`].

use std::cell::RefCell;

use brolga_classfile::{Instruction, Kind, Utf8, descriptor};
use brolga_runtime::execution::method_handle::member_method;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, Call, lookup};
use brolga_runtime::method_area::code_cache::Assumption;
use brolga_runtime::method_area::{Entry, OwnedRoot, Root, Shape};
use brolga_runtime::{Carrier, Class, Field, Loader, Method, MethodBody, Nullable, Object, Reference, Thread, Value};

use super::{ClassName, Facts, is_immutable, is_trusted_final};
use crate::ir::{Constant, ObjectId};

struct KnownObject {
    root: &'static Root,
    /// `None` for a mirror, which has a root of its own.
    owned: Option<OwnedRoot>,
    /// What it was reached from. Its root is that loader's, so that code never keeps a loader alive.
    owner: &'static Loader,
    /// How many levels of arrays below it are `@Stable`.
    stable_dimensions: usize,
}

/// Its thread is outside the VM.
pub(crate) struct LiveVm<'a> {
    pub thread: &'a Carrier,
    /// The one that is being compiled.
    pub method: &'static Method,
    /// The body of it that is.
    pub body: &'static MethodBody,
    objects: RefCell<Vec<KnownObject>>,
    /// The classes that `method`'s own does not keep loaded, and what keeps them so during the compilation.
    pub classes: RefCell<Vec<(&'static Class, OwnedRoot)>>,
    pub assumptions: RefCell<Vec<Assumption>>,
    /// The objects that those are about.
    pub watched: RefCell<Vec<ObjectId>>,
}

impl<'a> LiveVm<'a> {
    pub fn new(thread: &'a Carrier, body: &'static MethodBody) -> Self {
        LiveVm {
            thread,
            method: body.method(),
            body,
            objects: RefCell::default(),
            classes: RefCell::default(),
            assumptions: RefCell::default(),
            watched: RefCell::default(),
        }
    }

    /// The cell in which code finds an object.
    pub fn root(&self, object: ObjectId) -> &'static Root {
        self.objects.borrow()[object.0 as usize].root
    }

    /// Hands over what keeps that cell, unless it is a mirror's.
    pub fn take_root(&self, object: ObjectId) -> Option<OwnedRoot> {
        self.objects.borrow_mut()[object.0 as usize].owned.take()
    }

    /// What one of the class's roots holds.
    fn content(&self, class: &'static Class, root: &'static Root) -> Constant {
        self.thread.inside(|thread| self.constant(thread, root.get(thread), self.keep_loaded(thread, class).owner, 0))
    }

    /// Called inside the VM.
    pub fn keep_loaded(&self, thread: &Thread, class: &'static Class) -> &'static Class {
        let mut classes = self.classes.borrow_mut();
        let is_kept = class.owner.is_boot() || class.owner == self.method.class().owner;
        if !is_kept && !classes.iter().any(|(other, _)| other.owner == class.owner) {
            classes.push((class, OwnedRoot::global(class.mirror(thread))));
        }
        class
    }

    /// Called inside the VM.
    fn constant(
        &self,
        thread: &Thread,
        object: Option<Object>,
        owner: &'static Loader,
        stable_dimensions: usize,
    ) -> Constant {
        let Some(object) = object else { return Constant::Null };
        let mut objects = self.objects.borrow_mut();
        let index = objects.iter().position(|known| known.root.get(thread) == Some(object)).unwrap_or_else(|| {
            objects.push(if self.keep_loaded(thread, object.class()).shape == Shape::Mirror {
                let class = self.keep_loaded(thread, object.mirrored());
                KnownObject { root: class.mirror_root, owned: None, owner: class.owner, stable_dimensions }
            } else {
                let owned = OwnedRoot::new(owner, object);
                KnownObject { root: *owned, owned: Some(owned), owner, stable_dimensions }
            });
            objects.len() - 1
        });
        objects[index].stable_dimensions = objects[index].stable_dimensions.max(stable_dimensions);
        Constant::Object(ObjectId(index as u32))
    }

    fn with_object<R>(&self, object: ObjectId, action: impl FnOnce(&Thread, Object) -> R) -> R {
        let run = |thread: &mut Thread| action(thread, self.root(object).get(thread).expect("a constant is not null"));
        self.thread.inside(|thread| thread.scope(run))
    }

    /// Called inside the VM.
    fn constant_in(
        &self,
        thread: &Thread,
        holder: ObjectId,
        value: brolga_runtime::Value,
        stable_dimensions: usize,
    ) -> Constant {
        let owner = self.objects.borrow()[holder.0 as usize].owner;
        match value {
            brolga_runtime::Value::Reference(handle) => {
                self.constant(thread, handle.nullable(thread), owner, stable_dimensions)
            }
            primitive => Constant::from_bits(primitive.kind(), primitive.to_slot().0),
        }
    }
}

impl Facts for LiveVm<'_> {
    fn class_at(&self, body: &'static MethodBody, index: u16) -> Option<&'static Class> {
        linking::resolved_class(body.pool(), index)
    }

    fn field_at(&self, body: &'static MethodBody, pc: u16) -> Option<&'static Field> {
        linking::resolved_field_access(body, body.code().instruction(pc).0)
    }

    fn call_at(&self, body: &'static MethodBody, pc: u16) -> Option<Call> {
        let Instruction::Invoke(kind, index) = body.code().instruction(pc).0 else { return None };
        linking::resolved_call(body, pc, kind, index)
    }

    fn appendix_at(&self, body: &'static MethodBody, pc: u16) -> Option<Constant> {
        let Call::Linked(linkage) = self.call_at(body, pc)? else { return None };
        linkage.appendix.map(|root| self.content(body.method().class(), root))
    }

    fn constant_at(&self, body: &'static MethodBody, index: u16) -> Option<Constant> {
        use brolga_classfile::Constant as Symbolic;
        Some(match (body.pool().symbolic.get(index), body.pool().resolved(index)) {
            (Symbolic::Integer(value), _) => Constant::Int(value),
            (Symbolic::Long(value), _) => Constant::Long(value),
            (Symbolic::Float(value), _) => Constant::Float(value.to_bits()),
            (Symbolic::Double(value), _) => Constant::Double(value.to_bits()),
            (_, Some(Entry::Class(class))) => Constant::Object(self.mirror(class)),
            (Symbolic::Dynamic { descriptor, .. }, Some(Entry::Object(root)))
                if Kind::of(descriptor) != Kind::Reference =>
            {
                let (kind, slot) =
                    self.thread.inside(|thread| brolga_runtime::execution::unboxed(root.get(thread)?))?;
                Constant::from_bits(kind, slot.0)
            }
            (_, Some(Entry::Object(root))) => self.content(body.method().class(), root),
            _ => return None,
        })
    }

    fn class_named(&self, context: &'static Class, text: Utf8<'static>) -> Option<&'static Class> {
        match text.0 {
            [b'[', component @ ..] => self.class_named(context, Utf8(component))?.existing_array_class(),
            [b'L', ..] => {
                let name = descriptor::class_name(text);
                // Only the JDK's own loaders can define classes in `java`.
                let loader =
                    if name.starts_with(b"java/lang/") { brolga_runtime::Loader::boot() } else { context.loader };
                loader.dictionary.get(name)
            }
            _ => Some(known().primitive(Kind::of(text))),
        }
    }

    fn find(&self, name: ClassName<'static>) -> Option<&'static Class> {
        self.thread.inside(|thread| name.find().map(|class| self.keep_loaded(thread, class)))
    }

    fn array_of(&self, component: &'static Class) -> Option<&'static Class> {
        component.existing_array_class()
    }

    fn is_initialized(&self, class: &'static Class) -> bool {
        class.is_initialized()
    }

    fn select(&self, class: &'static Class, resolved: &'static Method) -> Option<&'static Method> {
        if !class.is_subtype_of(resolved.class()) {
            return None;
        }
        lookup::select(class, resolved).ok().filter(|method| !method.is_abstract())
    }

    fn assume_not_overridden(&self, method: &'static Method) -> bool {
        let (holds, mut assumptions) = (!method.is_overridden(), self.assumptions.borrow_mut());
        if holds
            && !assumptions.iter().any(|other| matches!(other, Assumption::NotOverridden(other) if *other == method))
        {
            assumptions.push(Assumption::NotOverridden(method));
        }
        holds
    }

    fn assume_not_rewritten(&self, field: &'static Field) -> bool {
        let (holds, mut assumptions) = (!field.is_rewritten(), self.assumptions.borrow_mut());
        if holds && !assumptions.iter().any(|other| matches!(other, Assumption::NotRewritten(other) if *other == field))
        {
            assumptions.push(Assumption::NotRewritten(field));
        }
        holds
    }

    fn assume_target(&self, site: ObjectId) -> Option<ObjectId> {
        let field = known().call_site_target;
        let read = |thread: &Thread, holder: Object| {
            field.is_in(holder).then(|| self.constant_in(thread, site, Value::of_field(thread, field, holder), 0))
        };
        let Constant::Object(target) = self.with_object(site, read)? else {
            return None;
        };
        self.assumptions.borrow_mut().push(Assumption::Target { site: self.root(site), target: self.root(target) });
        self.watched.borrow_mut().extend([site, target]);
        Some(target)
    }

    fn mirror(&self, class: &'static Class) -> ObjectId {
        let Constant::Object(mirror) = self.content(class, class.mirror_root) else {
            unreachable!("a class has a mirror")
        };
        mirror
    }

    fn class_of(&self, object: ObjectId) -> &'static Class {
        self.with_object(object, |_, object| object.class())
    }

    fn mirrored(&self, object: ObjectId) -> Option<&'static Class> {
        self.with_object(object, |_, object| (object.class().shape == Shape::Mirror).then(|| object.mirrored()))
    }

    fn length(&self, array: ObjectId) -> Option<i32> {
        self.with_object(array, |_, array| array.class().is_array().then(|| array.length() as i32))
    }

    fn constant_field(&self, object: ObjectId, field: &'static Field) -> Option<Constant> {
        // `System.setOut` and its like write to final fields.
        let is_stream = || field.class().name == "java/lang/System" && field.descriptor.starts_with(b"Ljava/io/");
        let is_settled = field.is_static()
            && field.access.contains(brolga_classfile::Access::FINAL)
            && field.class().is_initialized()
            && !is_stream()
            && !field.class().rewrites_finals();
        // Each of `sun.misc.Unsafe`'s accesses tests this flag, which is set once.
        let is_latch = field.name == "memoryAccessWarned" && field.class().is("sun/misc/Unsafe");
        // A lambda form's entry is replaced only by one that does the same.
        if !is_settled && !field.is_stable && !is_latch && !is_trusted_final(field) && field != known().form_entry {
            return None;
        }
        // Most fields that are folded are the JDK's own business, and need no watching.
        let is_internal = field.class().loader.is_boot() && field.is_static() || is_immutable(field);
        if field.is_rewritten() || !is_internal && !self.assume_not_rewritten(field) {
            return None;
        }
        let dimensions =
            if field.is_stable { field.descriptor.iter().take_while(|&&byte| byte == b'[').count() } else { 0 };
        let read = |thread: &Thread, holder: Object| {
            field
                .is_in(holder)
                .then(|| self.constant_in(thread, object, Value::of_field(thread, field, holder), dimensions))
        };
        // A stable field that is zero may still be set. So may a final one, but only by a running constructor.
        let may_be_zero = is_settled
            || field.access.contains(brolga_classfile::Access::FINAL)
                && field.class().loader.is_boot()
                && !field.is_static();
        self.with_object(object, read).filter(|value| may_be_zero || !value.is_zero())
    }

    fn constant_element(&self, id: ObjectId, index: i32, kind: Kind) -> Option<Constant> {
        let dimensions = self.objects.borrow()[id.0 as usize].stable_dimensions.checked_sub(1)?;
        let value = self.with_object(id, |thread, array| {
            let is_there = array.class().element_kind() == Some(kind) && (index as usize) < array.length();
            if !is_there {
                return None;
            }
            Some(self.constant_in(thread, id, Value::of_element(thread, array, index as usize), dimensions))
        });
        value.filter(|value| !value.is_zero())
    }

    fn member_method(&self, member: ObjectId) -> Option<&'static Method> {
        self.with_object(member, |thread, member| {
            let is_resolved = known().member_target.is_in(member) && member.get::<u32>(known().member_target) != 0;
            if !is_resolved {
                return None;
            }
            let method = member_method(member);
            self.keep_loaded(thread, method.class());
            Some(method)
        })
    }
}

impl Drop for LiveVm<'_> {
    /// The collector must not see roots change.
    fn drop(&mut self) {
        self.thread.inside(|_| drop((self.objects.take(), self.classes.take())));
    }
}

//! The compiler's questions about the running VM.
//!
//! The compiler reads what a class file fixes (names, bytecode, layout) straight from the method area. Everything
//! that depends on the run is asked here: what has been resolved, initialised or overridden, what a constant holds,
//! and the profile. So code is valid wherever the same questions get the same answers. No question loads or
//! initialises a class: "not yet" is an answer.

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;

use brolga_classfile::{Instruction, InvokeKind, Kind, Utf8, descriptor};
use brolga_runtime::execution::method_handle::member_method;
use brolga_runtime::execution::schedule::{self, Hint};
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, Call};
use brolga_runtime::method_area::code_cache::{self, Assumption, CompiledMethod};
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::method_area::{Entry, OwnedRoot, Root, Shape, dispatch};
use brolga_runtime::{Class, Field, Method, Object, Reference, Thread};

use crate::backend::Output;
use crate::ir::{Constant, Graph, ObjectId, Op};

/// The classes that a site has seen, most frequent first.
#[derive(Default)]
pub struct TypeProfile {
    pub classes: Vec<(&'static Class, u32)>,
    pub others: u32,
}

pub trait Oracle {
    fn class_at(&self, method: &'static Method, index: u16) -> Option<&'static Class>;
    fn field_at(&self, method: &'static Method, instruction: Instruction) -> Option<&'static Field>;
    fn call_at(&self, method: &'static Method, pc: u16, kind: InvokeKind, index: u16) -> Option<Call>;
    /// What `ldc` pushes.
    fn constant_at(&self, method: &'static Method, index: u16) -> Option<Constant>;
    /// The class that a field descriptor means to `context`.
    fn class_named(&self, context: &'static Class, descriptor: Utf8) -> Option<&'static Class>;
    fn array_of(&self, component: &'static Class) -> Option<&'static Class>;
    fn is_initialized(&self, class: &'static Class) -> bool;
    fn select(&self, class: &'static Class, resolved: &'static Method) -> Option<&'static Method>;
    /// If no class overrides the method, makes the code depend on that.
    fn assume_not_overridden(&self, method: &'static Method) -> bool;

    fn mirror(&self, class: &'static Class) -> ObjectId;
    fn content(&self, root: &'static Root) -> Constant;
    fn class_of(&self, object: ObjectId) -> &'static Class;
    /// The class that the object stands for, if it is a mirror.
    fn mirrored(&self, object: ObjectId) -> Option<&'static Class>;
    fn length(&self, array: ObjectId) -> Option<i32>;
    /// The value of a field that can no longer change.
    fn constant_field(&self, object: ObjectId, field: &'static Field) -> Option<Constant>;
    /// The value of an element of a `@Stable` array, once it is set.
    fn constant_element(&self, array: ObjectId, index: i32, kind: Kind) -> Option<Constant>;
    fn member_method(&self, member: ObjectId) -> Option<&'static Method>;

    // Hints: wrong answers cost only time.
    fn invocations(&self, method: &'static Method) -> u32;
    fn invalidations(&self, method: &'static Method) -> u32;
    fn code_size(&self, method: &'static Method) -> Option<usize>;
    fn counts(&self, method: &'static Method, pc: u16) -> Vec<u32>;
    fn types(&self, method: &'static Method, pc: u16) -> TypeProfile;
    fn events(&self, method: &'static Method, pc: u16) -> Events;
    /// Whether to inline the method, where that has been decided for the compiler.
    fn inlines(&self, _: &'static Method) -> Option<bool> {
        None
    }
}

/// Whether an instance field keeps the value that its constructor gave it. Reflection can change other final fields.
pub fn is_trusted_final(field: &Field) -> bool {
    const PACKAGES: [&str; 3] = ["java/lang", "java/lang/invoke", "sun/invoke"];
    let class = field.class();
    let is_internal = || {
        (PACKAGES.iter().any(|&package| class.package() == package) && class.name != "java/lang/invoke/CallSite")
            || class.name.starts_with(b"java/util/concurrent/atomic/Atomic") && class.name.ends_with(b"UpdaterImpl")
    };
    field.access.contains(brolga_classfile::Access::FINAL)
        && !field.is_static()
        && (class.is_hidden
            || class.superclass.is_some_and(|parent| parent.name == "java/lang/Record")
            || class.loader.is_boot() && is_internal())
}

struct KnownObject {
    root: &'static Root,
    /// `None` for a mirror, which has a root of its own.
    owned: Option<OwnedRoot>,
    /// How many levels of arrays below it are `@Stable`.
    stable_dimensions: usize,
}

/// Answers from the VM, on a compiler thread that is outside it.
pub(crate) struct LiveVm<'a> {
    thread: &'a Thread,
    method: &'static Method,
    objects: RefCell<Vec<KnownObject>>,
    /// The classes that `method`'s own does not keep loaded, and what keeps them so during the compilation.
    classes: RefCell<Vec<(&'static Class, OwnedRoot)>>,
    assumptions: RefCell<Vec<Assumption>>,
    pub is_stale: &'static AtomicU32,
}

impl<'a> LiveVm<'a> {
    pub fn new(thread: &'a Thread, method: &'static Method) -> Self {
        let is_stale = method.class().owner.arena.store(AtomicU32::new(0));
        LiveVm {
            thread,
            method,
            objects: RefCell::default(),
            classes: RefCell::default(),
            assumptions: RefCell::default(),
            is_stale,
        }
    }

    /// The cell in which code finds an object.
    pub fn root(&self, object: ObjectId) -> &'static Root {
        self.objects.borrow()[object.0 as usize].root
    }

    pub fn finish(self, graph: &Graph, osr_pc: Option<u16>, output: Output) -> CompiledMethod {
        let mut objects = self.objects.take();
        let used = graph.constants_in_use().filter_map(|node| match node.op {
            Op::Const(Constant::Object(object)) => objects[object.0 as usize].owned.take(),
            _ => None,
        });
        let constants = used.collect();
        let (classes, pins) = self.classes.take().into_iter().unzip();
        self.thread.inside(|| drop(objects));
        let Output { code, words_offset, sites } = output;
        let (method, scopes, assumptions) = (self.method, graph.scopes.clone(), self.assumptions.take());
        CompiledMethod {
            method,
            osr_pc,
            code,
            words_offset,
            sites,
            scopes,
            constants,
            classes,
            pins,
            assumptions,
            is_stale: self.is_stale,
        }
    }

    /// Called inside the VM.
    fn keep_loaded(&self, class: &'static Class) -> &'static Class {
        let mut classes = self.classes.borrow_mut();
        let is_kept = class.owner.is_boot() || class.owner == self.method.class().owner;
        if !is_kept && !classes.iter().any(|(other, _)| other.owner == class.owner) {
            classes.push((class, OwnedRoot::global(class.mirror())));
        }
        class
    }

    /// Called inside the VM.
    fn constant(&self, object: Option<Object>, stable_dimensions: usize) -> Constant {
        let Some(object) = object else { return Constant::Null };
        let mut objects = self.objects.borrow_mut();
        let index = objects.iter().position(|known| known.root.get() == Some(object)).unwrap_or_else(|| {
            let owned =
                (object.class().shape != Shape::Mirror).then(|| OwnedRoot::new(self.method.class().owner, object));
            let root = owned.as_deref().copied().unwrap_or_else(|| self.keep_loaded(object.mirrored()).mirror_root);
            self.keep_loaded(object.class());
            objects.push(KnownObject { root, owned, stable_dimensions });
            objects.len() - 1
        });
        objects[index].stable_dimensions = objects[index].stable_dimensions.max(stable_dimensions);
        Constant::Object(ObjectId(index as u32))
    }

    fn with_object<R>(&self, object: ObjectId, action: impl FnOnce(Object) -> R) -> R {
        self.thread.inside(|| action(self.root(object).get().expect("a constant is not null")))
    }

    /// Called inside the VM.
    fn constant_of(&self, value: brolga_runtime::Value, stable_dimensions: usize) -> Constant {
        match value {
            brolga_runtime::Value::Reference(handle) => self.constant(handle.map(Reference::object), stable_dimensions),
            primitive => Constant::from_bits(primitive.kind(), primitive.to_slot().0),
        }
    }
}

impl Oracle for LiveVm<'_> {
    fn class_at(&self, method: &'static Method, index: u16) -> Option<&'static Class> {
        linking::resolved_class(method.class(), index)
    }

    fn field_at(&self, method: &'static Method, instruction: Instruction) -> Option<&'static Field> {
        linking::resolved_field_access(method, instruction)
    }

    fn call_at(&self, method: &'static Method, pc: u16, kind: InvokeKind, index: u16) -> Option<Call> {
        linking::resolved_call(method, pc, kind, index)
    }

    fn constant_at(&self, method: &'static Method, index: u16) -> Option<Constant> {
        use brolga_classfile::Constant as Symbolic;
        Some(match (method.pool().get(index), method.class().pool.resolved(index)) {
            (Symbolic::Integer(value), _) => Constant::Int(value),
            (Symbolic::Long(value), _) => Constant::Long(value),
            (Symbolic::Float(value), _) => Constant::Float(value.to_bits()),
            (Symbolic::Double(value), _) => Constant::Double(value.to_bits()),
            (_, Some(Entry::Class(class))) => Constant::Object(self.mirror(class)),
            (Symbolic::Dynamic { descriptor, .. }, Some(Entry::Object(root)))
                if Kind::of(descriptor) != Kind::Reference =>
            {
                let (kind, slot) = self.thread.inside(|| brolga_runtime::execution::unboxed(root.get()?))?;
                Constant::from_bits(kind, slot.0)
            }
            (_, Some(Entry::Object(root))) => self.content(root),
            _ => return None,
        })
    }

    fn class_named(&self, context: &'static Class, text: Utf8) -> Option<&'static Class> {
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

    fn array_of(&self, component: &'static Class) -> Option<&'static Class> {
        component.existing_array_class()
    }

    fn is_initialized(&self, class: &'static Class) -> bool {
        class.is_initialized()
    }

    fn select(&self, class: &'static Class, resolved: &'static Method) -> Option<&'static Method> {
        class
            .is_subtype_of(resolved.class())
            .then(|| dispatch::select(class, resolved).ok())?
            .filter(|method| !method.is_abstract())
    }

    fn assume_not_overridden(&self, method: &'static Method) -> bool {
        let (holds, assumption) = (!method.is_overridden(), Assumption::NotOverridden(method));
        if holds && !self.assumptions.borrow().contains(&assumption) {
            self.assumptions.borrow_mut().push(assumption);
        }
        holds
    }

    fn mirror(&self, class: &'static Class) -> ObjectId {
        let Constant::Object(mirror) = self.content(class.mirror_root) else { unreachable!("a class has a mirror") };
        mirror
    }

    fn content(&self, root: &'static Root) -> Constant {
        self.thread.inside(|| self.constant(root.get(), 0))
    }

    fn class_of(&self, object: ObjectId) -> &'static Class {
        self.with_object(object, Reference::class)
    }

    fn mirrored(&self, object: ObjectId) -> Option<&'static Class> {
        self.with_object(object, |object| (object.class().shape == Shape::Mirror).then(|| object.mirrored()))
    }

    fn length(&self, array: ObjectId) -> Option<i32> {
        self.with_object(array, |array| array.class().is_array().then(|| array.length() as i32))
    }

    fn constant_field(&self, object: ObjectId, field: &'static Field) -> Option<Constant> {
        // `System.setOut` and its like write to final fields.
        let is_stream = || field.class().name == "java/lang/System" && field.descriptor.starts_with(b"Ljava/io/");
        let is_settled = field.is_static()
            && field.access.contains(brolga_classfile::Access::FINAL)
            && field.class().is_initialized()
            && !is_stream();
        if !is_settled && !field.is_stable && !is_trusted_final(field) {
            return None;
        }
        let dimensions =
            if field.is_stable { field.descriptor.iter().take_while(|&&byte| byte == b'[').count() } else { 0 };
        let read = |holder| field.is_in(holder).then(|| self.constant_of(field.value(self.thread, holder), dimensions));
        // A stable field that is zero may still be set. So may a final one, but only by a running constructor.
        let may_be_zero = is_settled
            || field.access.contains(brolga_classfile::Access::FINAL)
                && field.class().loader.is_boot()
                && !field.is_static();
        self.with_object(object, |holder| self.thread.scope(|| read(holder)))
            .filter(|value| may_be_zero || !value.is_zero())
    }

    fn constant_element(&self, array: ObjectId, index: i32, kind: Kind) -> Option<Constant> {
        let dimensions = self.objects.borrow()[array.0 as usize].stable_dimensions.checked_sub(1)?;
        let value = self.with_object(array, |array| {
            let is_there = array.class().element_kind() == Some(kind) && (index as usize) < array.length();
            is_there.then(|| {
                self.thread.scope(|| {
                    self.constant_of(brolga_runtime::Value::of_element(self.thread, array, index as usize), dimensions)
                })
            })
        });
        value.filter(|value| !value.is_zero())
    }

    fn member_method(&self, member: ObjectId) -> Option<&'static Method> {
        self.with_object(member, |member| {
            let is_resolved = known().member_target.is_in(member) && member.get::<u32>(known().member_target) != 0;
            let method = is_resolved.then(|| member_method(member))?;
            self.keep_loaded(method.class());
            Some(method)
        })
    }

    fn invocations(&self, method: &'static Method) -> u32 {
        method.profile().invocations.get()
    }

    fn invalidations(&self, method: &'static Method) -> u32 {
        let mut count = method.profile().invalidations();
        schedule::distort(method, Hint::Invalidations(&mut count));
        count
    }

    fn code_size(&self, method: &'static Method) -> Option<usize> {
        method.is_compiled().then(|| code_cache::code_size(method))?
    }

    fn counts(&self, method: &'static Method, pc: u16) -> Vec<u32> {
        let mut counts: Vec<_> = method.profile().counters(pc).iter().map(|counter| counter.get()).collect();
        schedule::distort(method, Hint::Counts(pc, &mut counts));
        counts
    }

    fn types(&self, method: &'static Method, pc: u16) -> TypeProfile {
        let Some(receivers) = method.profile().receivers(pc) else { return TypeProfile::default() };
        let seen = receivers.classes.iter().zip(&receivers.counts);
        let mut classes: Vec<_> = self
            .thread
            .inside(|| seen.filter_map(|(class, count)| Some((self.keep_loaded(class.get()?), count.get()))).collect());
        let mut others = receivers.others.get();
        schedule::distort(method, Hint::Types(pc, &mut classes, &mut others));
        classes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        TypeProfile { classes, others }
    }

    fn events(&self, method: &'static Method, pc: u16) -> Events {
        let mut events = method.profile().events(pc);
        schedule::distort(method, Hint::Events(pc, &mut events));
        events
    }

    fn inlines(&self, method: &'static Method) -> Option<bool> {
        schedule::current()?.inlines(method)
    }
}

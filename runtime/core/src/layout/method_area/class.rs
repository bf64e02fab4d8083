//! A loaded class, interface, array class or primitive type.

use std::alloc::Layout;
use std::fmt;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use brolga_cache::Key;
use brolga_classfile::{Access, Kind, Utf8};

use super::dispatch::{self, Cache};
use super::index::Index;
use super::{Field, Link, Loader, Method, Root, RuntimeConstantPool, address_of, fingerprints, identity};
use crate::layout::known::known;
use crate::layout::object::{BRIEFLY, ELEMENTS_OFFSET, STATICS_OFFSET};
use crate::layout::string;
use crate::{NoSafepoint, Object};

/// How many superclasses a subtype test finds with one load.
pub const DISPLAY_DEPTH: usize = 8;

/// What the collector must know about a class's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Instance,
    /// A `java.lang.ref.Reference`. Its referent is not among the class's `references`.
    Reference(Strength),
    /// A `java.lang.ClassLoader`, which keeps its [`Loader`] alive.
    Loader,
    /// A `java.lang.Class`, followed by its class's static fields.
    Mirror,
    Array(Kind),
    /// Has no objects.
    Primitive(Kind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// The states of JVMS §5.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    Loaded,
    Linked,
    Initializing,
    Initialized,
    Erroneous,
}

/// The class's vtable follows it in memory.
#[repr(C)]
pub struct Class {
    pub(crate) cache: Cache,
    pub shape: Shape,
    pub has_finalizer: bool,
    pub is_hidden: bool,
    /// Its loader has named no file for it. It may then hold values of this run, which its digest would give away.
    pub is_generated: bool,
    pub(crate) needs_verification: bool,
    /// The size of an instance, padding included.
    pub instance_bytes: u32,
    /// The offsets of an instance's reference fields.
    pub references: &'static [u32],
    /// The class's key in dispatch caches.
    pub selector: u32,
    /// The class's place in its subclasses' displays. Interfaces, arrays and deep classes have none.
    pub display_index: Option<u8>,
    state: AtomicU8,
    /// What [`Self::rewrites_finals`] has found.
    pub(super) finals: AtomicU8,
    pub(crate) display: [Link<Class>; DISPLAY_DEPTH],
    /// Holds the `java.lang.Class`.
    pub mirror_root: &'static Root,
    pub component: Option<&'static Class>,

    /// In internal form. A hidden class's has a suffix that makes it unique.
    pub name: Utf8<'static>,
    pub access: Access,
    /// The class file's major and minor version.
    pub version: (u16, u16),
    /// A hash of the class file, without the name if the class is hidden. Zero for array classes and for those of the
    /// JDK's image, which the cache's own key covers.
    pub digest: Key,
    pub(super) fingerprint: u64,
    /// The defining loader.
    pub loader: &'static Loader,
    /// Whose arena the class lives in: its loader's, unless it is a hidden class that can be unloaded alone.
    pub owner: &'static Loader,
    pub superclass: Option<&'static Class>,
    /// The direct superinterfaces.
    pub interfaces: &'static [&'static Class],
    /// Every superinterface, once.
    pub all_interfaces: &'static [&'static Class],
    pub fields: &'static [Field],
    pub methods: &'static [Method],
    pub pool: RuntimeConstantPool,
    /// Where a subclass's fields may start.
    pub(crate) fields_end: u32,
    /// The size of the mirror, with the static fields.
    pub mirror_bytes: u32,
    /// How many references start the static fields.
    pub static_references: u32,
    vtable_length: u32,
    pub(crate) array_class: Link<Class>,
    pub(crate) nest_host: Link<Class>,
    /// Why initialisation failed.
    pub(crate) failure: Link<Root>,
    /// The address of the thread that is initialising the class.
    pub(crate) initializer: AtomicUsize,
    pub(super) index: Link<Index>,
    pub(super) next: Link<Class>,
}

identity!(Class);

impl Class {
    pub const CACHE_OFFSET: usize = std::mem::offset_of!(Class, cache);
    pub const DISPLAY_OFFSET: usize = std::mem::offset_of!(Class, display);
    pub const SELECTOR_OFFSET: usize = std::mem::offset_of!(Class, selector);
    pub const STATE_OFFSET: usize = std::mem::offset_of!(Class, state);
    pub const MIRROR_ROOT_OFFSET: usize = std::mem::offset_of!(Class, mirror_root);
    pub const COMPONENT_OFFSET: usize = std::mem::offset_of!(Class, component);
    pub const SUPERCLASS_OFFSET: usize = std::mem::offset_of!(Class, superclass);
    pub const HAS_FINALIZER_OFFSET: usize = std::mem::offset_of!(Class, has_finalizer);
    pub const ACCESS_OFFSET: usize = std::mem::offset_of!(Class, access);
    pub const ARRAY_CLASS_OFFSET: usize = std::mem::offset_of!(Class, array_class);
    pub const VTABLE_OFFSET: usize = size_of::<Class>();

    /// A class with no members yet.
    pub(crate) fn blank(name: Utf8<'static>, access: Access, loader: &'static Loader, owner: &'static Loader) -> Class {
        Class {
            cache: Cache::empty(),
            shape: Shape::Instance,
            has_finalizer: false,
            is_hidden: false,
            is_generated: false,
            needs_verification: false,
            instance_bytes: 0,
            references: &[],
            selector: dispatch::new_selectors(1),
            display_index: None,
            state: AtomicU8::new(State::Loaded as u8),
            finals: AtomicU8::new(0),
            display: Default::default(),
            mirror_root: Root::new(owner, None::<Object>),
            component: None,
            name,
            access,
            version: (0, 0),
            digest: Key::default(),
            fingerprint: 0,
            loader,
            owner,
            superclass: None,
            interfaces: &[],
            all_interfaces: &[],
            fields: &[],
            methods: &[],
            pool: RuntimeConstantPool::default(),
            fields_end: 0,
            mirror_bytes: STATICS_OFFSET as u32,
            static_references: 0,
            vtable_length: 0,
            array_class: Link::null(),
            nest_host: Link::null(),
            failure: Link::null(),
            initializer: AtomicUsize::new(0),
            index: Link::null(),
            next: Link::null(),
        }
    }

    /// Moves the class into its arena, followed by its vtable, and ties its pool and its members to it.
    pub(crate) fn store(mut self, vtable: &[&'static Method]) -> &'static Class {
        self.vtable_length = vtable.len() as u32;
        self.fingerprint = fingerprints::compute(&self);
        let depth = self.superclasses().count() - 1;
        if depth < DISPLAY_DEPTH && !self.is_interface() && !self.is_array() {
            self.display_index = Some(depth as u8);
        }
        let layout = Layout::from_size_align(Self::VTABLE_OFFSET + 4 * vtable.len(), align_of::<Class>());
        let place = self.owner.arena.allocate_zeroed(layout.expect("a size that fits")).cast::<Class>();
        // SAFETY: the memory was just allocated for a class.
        let class: &'static Class = unsafe {
            place.write(self);
            &*place
        };
        for ancestor in std::iter::successors(Some(class), |class| class.superclass) {
            if let Some(index) = ancestor.display_index {
                class.display[usize::from(index)].set(Some(ancestor));
            }
        }
        for (entry, method) in class.vtable().iter().zip(vtable) {
            entry.set(Some(method));
        }
        class.pool.class.set(Some(class));
        class.fields.iter().for_each(|field| field.class.set(Some(class)));
        class.methods.iter().for_each(|method| method.class.set(Some(class)));
        class
    }

    /// The methods that `invokevirtual` selects, by [`Method::vtable_index`].
    #[inline(always)]
    pub fn vtable(&'static self) -> &'static [Link<Method>] {
        let start = crate::platform::memory::widen(address_of(self)) + Self::VTABLE_OFFSET;
        // SAFETY: `store` put the table there, and zero is a null link.
        unsafe { std::slice::from_raw_parts(start as *const _, self.vtable_length as usize) }
    }

    #[inline(always)]
    pub fn mirror<'t>(&self, now: &'t impl NoSafepoint) -> Object<'t> {
        self.mirror_root.get(now).expect("a class has a mirror")
    }

    /// Its `java.lang.Module`. The first classes have none until `java.base` is defined.
    pub fn module<'t>(&self, now: &'t impl NoSafepoint) -> Option<Object<'t>> {
        self.mirror(now).get_reference(known().class_module)
    }

    /// `None` if its module is unnamed.
    pub fn module_name(&self) -> Option<String> {
        string::module_name(self.module(BRIEFLY)?)
    }

    #[inline]
    pub fn state(&self) -> State {
        use State::*;
        [Loaded, Linked, Initializing, Initialized, Erroneous][usize::from(self.state.load(Ordering::Acquire))]
    }

    pub(crate) fn set_state(&self, state: State) {
        self.state.store(state as u8, Ordering::Release);
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state.load(Ordering::Acquire) == State::Initialized as u8
    }

    pub fn is_interface(&self) -> bool {
        self.access.contains(Access::INTERFACE)
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        self.element_kind().is_some()
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self.shape, Shape::Primitive(_))
    }

    /// The kind of a variable of this type.
    pub fn kind(&self) -> Kind {
        if let Shape::Primitive(kind) = self.shape { kind } else { Kind::Reference }
    }

    #[inline(always)]
    pub fn element_kind(&self) -> Option<Kind> {
        if let Shape::Array(kind) = self.shape { Some(kind) } else { None }
    }

    /// The class of arrays of this one, if it has been created.
    pub fn existing_array_class(&self) -> Option<&'static Class> {
        self.array_class.get()
    }

    /// The class itself, unless it is an array: then the type that is left without any dimension.
    pub fn element_type(&'static self) -> &'static Class {
        self.component.map_or(self, Class::element_type)
    }

    /// Whether this is the boot loader's class of that name.
    #[inline]
    pub fn is(&self, name: &str) -> bool {
        self.name == name && self.loader.is_boot()
    }

    /// Whether it is the class of one of the JDK's three class loaders.
    pub(crate) fn is_built_in_loader(&self) -> bool {
        self.shape == Shape::Loader
            && self.loader.is_boot()
            && self.name.starts_with(b"jdk/internal/loader/ClassLoaders$")
    }

    /// Whether it is one of the two classes that declare signature-polymorphic methods (JVMS §2.9.3).
    pub(crate) fn has_polymorphic_methods(&self) -> bool {
        self.name == "java/lang/invoke/MethodHandle" || self.name == "java/lang/invoke/VarHandle"
    }

    /// False for an array class, a primitive type and a class of the JDK's image.
    pub fn has_digest(&self) -> bool {
        self.digest != Key::default()
    }

    /// Whether this is the boot loader's class of that name, or a subclass of it.
    pub fn extends(&self, ancestor: &str) -> bool {
        self.superclasses().any(|class| class.is(ancestor))
    }

    /// The class, then each superclass in turn.
    pub fn superclasses(&self) -> impl Iterator<Item = &Class> {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    /// The rule of `checkcast`. Reaches no safepoint.
    #[inline]
    pub fn is_subtype_of(&'static self, other: &'static Class) -> bool {
        self.is_known_subtype_of(other).unwrap_or_else(|| dispatch::test_and_record(self, other))
    }

    /// [`Self::is_subtype_of`], if the answer is at hand.
    #[inline(always)]
    pub fn is_known_subtype_of(&'static self, other: &'static Class) -> Option<bool> {
        match other.display_index {
            Some(index) => Some(self.display[usize::from(index) % DISPLAY_DEPTH].get() == Some(other)),
            None if self == other => Some(true),
            None => dispatch::cached_test(self, other),
        }
    }

    /// The package's name in internal form, empty for the unnamed one.
    pub fn package(&'static self) -> Utf8<'static> {
        self.element_type().name.package()
    }

    pub fn is_in_same_package(&'static self, other: &'static Class) -> bool {
        self.loader == other.loader && self.package() == other.package()
    }

    pub fn descriptor(&self) -> Vec<u8> {
        match self.shape {
            Shape::Primitive(kind) => vec![kind.descriptor()],
            Shape::Array(_) => self.name.0.to_vec(),
            _ => [b"L", self.name.0, b";"].concat(),
        }
    }

    /// A field that the class declares, for the VM's own use. It may be an injected one.
    pub fn field_named(&self, name: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn is_record(&self) -> bool {
        self.superclass.is_some_and(|parent| parent.is("java/lang/Record"))
            && self.pool.attributes.find(self.pool.symbolic, "Record").is_some()
    }

    /// Its own, then those that it inherits.
    pub fn instance_fields(&self) -> impl Iterator<Item = &'static Field> {
        self.superclasses().flat_map(|class| class.fields).filter(|field| !field.is_static())
    }

    /// The offset and kind of each of an instance's fields, or of `length` elements.
    pub fn parts(&self, length: usize) -> Vec<(u32, Kind)> {
        match self.element_kind() {
            Some(kind) => (0..length).map(|index| ((ELEMENTS_OFFSET + index * kind.bytes()) as u32, kind)).collect(),
            None => self.instance_fields().map(|field| (field.offset, field.kind)).collect(),
        }
    }

    pub fn source_file(&self) -> Option<Utf8<'static>> {
        self.pool.source_file()
    }
}

/// As `Class.getName` gives it.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut name = self.name.dotted();
        let is_hidden = std::iter::successors(Some(self), |class| class.component).any(|class| class.is_hidden);
        if let Some(suffix) = name.rfind('+').filter(|_| is_hidden) {
            name.replace_range(suffix..=suffix, "/");
        }
        f.write_str(&name)
    }
}

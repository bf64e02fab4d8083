//! The JDK's classes and fields that the runtime itself uses, and the first steps of booting that load them.

use brolga_classfile::Kind;

use crate::heap::allocation::new_instance;
use crate::linking::{self, derived};
use crate::method_area::{Link, Root};
use crate::vm::fatal;
use crate::{Class, Field, Loader, Thread, Throws, errors};

pub struct Known {
    pub object: &'static Class,
    pub class: &'static Class,
    pub string: &'static Class,
    pub throwable: &'static Class,
    pub cloneable: &'static Class,
    pub serializable: &'static Class,
    pub string_value: &'static Field,
    pub string_coder: &'static Field,
    pub class_loader: &'static Field,
    pub class_module: &'static Field,
    pub class_component_type: &'static Field,
    /// Injected into `ClassLoader`: the address of its [`Loader`].
    pub loader_data: &'static Field,
    pub loader_name: &'static Field,
    pub loader_lock_map: &'static Field,
    pub loader_parent: &'static Field,
    pub throwable_message: &'static Field,
    pub throwable_cause: &'static Field,
    pub thread_interrupted: &'static Field,
    pub(crate) enum_ordinal: &'static Field,
    pub(crate) module_name: &'static Field,
    pub(crate) module_loader: &'static Field,
    pub reference_referent: &'static Field,
    pub reference_next: &'static Field,
    pub reference_discovered: &'static Field,
    pub(crate) soft_clock: &'static Field,
    pub(crate) soft_timestamp: &'static Field,
    pub handle_form: &'static Field,
    pub form_entry: &'static Field,
    pub call_site_target: &'static Field,
    /// Injected into `CallSite`: zero, or the number by which the code cache knows it.
    pub(crate) call_site_number: &'static Field,
    /// Injected into `MemberName`: the address of the resolved [`crate::Method`] or [`Field`].
    pub member_target: &'static Field,
    /// Thrown when there is no room to construct an error. They have no stack trace.
    pub(crate) spare_out_of_memory: &'static Root,
    pub(crate) spare_stack_overflow: &'static Root,
    primitives: [&'static Class; Kind::PRIMITIVES.len()],
}

crate::saved! { static KNOWN: Link<Known> = Link::null(); }

#[inline]
pub fn known() -> &'static Known {
    KNOWN.get().expect("the first classes have been loaded")
}

pub(crate) fn is_bootstrapped() -> bool {
    KNOWN.get().is_some()
}

impl Known {
    /// The class of a primitive type or of `void`.
    pub fn primitive(&self, kind: Kind) -> &'static Class {
        self.primitives.iter().find(|class| class.kind() == kind).expect("a primitive kind")
    }

    /// The class of arrays of a primitive type, or `Object[]`.
    pub fn array(&self, element: Kind) -> &'static Class {
        let component = if element == Kind::Reference { self.object } else { self.primitive(element) };
        component.existing_array_class().expect("created while bootstrapping")
    }
}

/// Loads the first classes and gives them mirrors. Runs no Java code, and initialises no class.
pub fn bootstrap(thread: &Thread) -> Throws<()> {
    let class = |name: &str| linking::boot_class(thread, name);
    let field = |owner: &str, name: &str| {
        let missing = || fatal(format_args!("this JDK's {owner} has no field {name}"));
        Ok(class(owner)?.field_named(name).unwrap_or_else(missing))
    };
    let spare = || Root::new(Loader::boot(), None::<crate::Object>);
    let loaded = Known {
        object: class("java/lang/Object")?,
        class: class("java/lang/Class")?,
        string: class("java/lang/String")?,
        throwable: class("java/lang/Throwable")?,
        cloneable: class("java/lang/Cloneable")?,
        serializable: class("java/io/Serializable")?,
        string_value: field("java/lang/String", "value")?,
        string_coder: field("java/lang/String", "coder")?,
        class_loader: field("java/lang/Class", "classLoader")?,
        class_module: field("java/lang/Class", "module")?,
        class_component_type: field("java/lang/Class", "componentType")?,
        loader_data: field("java/lang/ClassLoader", "vm_loader")?,
        loader_name: field("java/lang/ClassLoader", "nameAndId")?,
        loader_lock_map: field("java/lang/ClassLoader", "parallelLockMap")?,
        loader_parent: field("java/lang/ClassLoader", "parent")?,
        throwable_message: field("java/lang/Throwable", "detailMessage")?,
        throwable_cause: field("java/lang/Throwable", "cause")?,
        thread_interrupted: field("java/lang/Thread", "interrupted")?,
        enum_ordinal: field("java/lang/Enum", "ordinal")?,
        module_name: field("java/lang/Module", "name")?,
        module_loader: field("java/lang/Module", "loader")?,
        reference_referent: field("java/lang/ref/Reference", "referent")?,
        reference_next: field("java/lang/ref/Reference", "next")?,
        reference_discovered: field("java/lang/ref/Reference", "discovered")?,
        soft_clock: field("java/lang/ref/SoftReference", "clock")?,
        soft_timestamp: field("java/lang/ref/SoftReference", "timestamp")?,
        handle_form: field("java/lang/invoke/MethodHandle", "form")?,
        call_site_target: field("java/lang/invoke/CallSite", "target")?,
        call_site_number: field("java/lang/invoke/CallSite", "vm_number")?,
        form_entry: field("java/lang/invoke/LambdaForm", "vmentry")?,
        member_target: field("java/lang/invoke/MemberName", "vm_target")?,
        spare_out_of_memory: spare(),
        spare_stack_overflow: spare(),
        primitives: Kind::PRIMITIVES.map(derived::primitive_class),
    };
    let known = KNOWN.set_once(Loader::boot().arena.store(loaded));
    for class in Loader::boot().classes() {
        thread.scope(|| derived::create_mirror(thread, class).map(drop))?;
    }
    for &component in known.primitives.iter().chain([&known.object]).filter(|class| class.kind() != Kind::Void) {
        linking::array_of(thread, component)?;
    }
    known.spare_out_of_memory.set(new_instance(thread, class(errors::OUT_OF_MEMORY)?)?);
    known.spare_stack_overflow.set(new_instance(thread, class(errors::STACK_OVERFLOW)?)?);
    Ok(())
}

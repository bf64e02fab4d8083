//! The first steps of booting, which load the classes that the runtime itself uses.

use brolga_classfile::Kind;

use super::derived;
use crate::engine::{errors, linking};
use crate::heap::allocation::new_instance;
use crate::layout::known::Known;
use crate::layout::method_area::Root;
use crate::platform::console::fatal;
use crate::{Loader, Thread, Throws};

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
    let known = loaded.publish();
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

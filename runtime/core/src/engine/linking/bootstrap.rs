//! The first steps of booting, which load the classes that the runtime itself uses.

use brolga_classfile::Kind;

use super::{boot_class, derived};
use crate::engine::{errors, linking};
use crate::heap::allocation::new_instance;
use crate::layout::known::Known;
use crate::layout::method_area::Root;
use crate::platform::console::fatal;
use crate::{Field, Loader, Thread, Throws};

/// Loads the first classes and gives them mirrors. Runs no Java code, and initialises no class.
pub fn bootstrap(thread: &mut Thread) -> Throws<()> {
    let spare = || Root::new(Loader::boot(), None::<crate::Object>);
    let loaded = Known {
        object: boot_class(thread, "java/lang/Object")?,
        class: boot_class(thread, "java/lang/Class")?,
        string: boot_class(thread, "java/lang/String")?,
        throwable: boot_class(thread, "java/lang/Throwable")?,
        cloneable: boot_class(thread, "java/lang/Cloneable")?,
        serializable: boot_class(thread, "java/io/Serializable")?,
        string_value: field(thread, "java/lang/String", "value")?,
        string_coder: field(thread, "java/lang/String", "coder")?,
        class_loader: field(thread, "java/lang/Class", "classLoader")?,
        class_module: field(thread, "java/lang/Class", "module")?,
        class_component_type: field(thread, "java/lang/Class", "componentType")?,
        loader_data: field(thread, "java/lang/ClassLoader", "vm_loader")?,
        loader_name: field(thread, "java/lang/ClassLoader", "nameAndId")?,
        loader_lock_map: field(thread, "java/lang/ClassLoader", "parallelLockMap")?,
        loader_parent: field(thread, "java/lang/ClassLoader", "parent")?,
        throwable_message: field(thread, "java/lang/Throwable", "detailMessage")?,
        throwable_cause: field(thread, "java/lang/Throwable", "cause")?,
        thread_interrupted: field(thread, "java/lang/Thread", "interrupted")?,
        enum_ordinal: field(thread, "java/lang/Enum", "ordinal")?,
        module_name: field(thread, "java/lang/Module", "name")?,
        module_loader: field(thread, "java/lang/Module", "loader")?,
        reference_referent: field(thread, "java/lang/ref/Reference", "referent")?,
        reference_next: field(thread, "java/lang/ref/Reference", "next")?,
        reference_discovered: field(thread, "java/lang/ref/Reference", "discovered")?,
        soft_clock: field(thread, "java/lang/ref/SoftReference", "clock")?,
        soft_timestamp: field(thread, "java/lang/ref/SoftReference", "timestamp")?,
        handle_form: field(thread, "java/lang/invoke/MethodHandle", "form")?,
        call_site_target: field(thread, "java/lang/invoke/CallSite", "target")?,
        call_site_number: field(thread, "java/lang/invoke/CallSite", "vm_number")?,
        form_entry: field(thread, "java/lang/invoke/LambdaForm", "vmentry")?,
        member_target: field(thread, "java/lang/invoke/MemberName", "vm_target")?,
        spare_out_of_memory: spare(),
        spare_stack_overflow: spare(),
        primitives: Kind::PRIMITIVES.map(derived::primitive_class),
    };
    let known = loaded.publish();
    for class in Loader::boot().classes() {
        thread.scope(|thread| derived::create_mirror(thread, class).map(drop))?;
    }
    for &component in known.primitives.iter().chain([&known.object]).filter(|class| class.kind() != Kind::Void) {
        linking::array_of(thread, component)?;
    }
    for (spare, name) in
        [(known.spare_out_of_memory, errors::OUT_OF_MEMORY), (known.spare_stack_overflow, errors::STACK_OVERFLOW)]
    {
        let class = boot_class(thread, name)?;
        spare.set(new_instance(thread, class)?);
    }
    Ok(())
}

fn field(thread: &mut Thread, owner: &str, name: &str) -> Throws<&'static Field> {
    let missing = || fatal(format_args!("this JDK's {owner} has no field {name}"));
    Ok(boot_class(thread, owner)?.field_named(name).unwrap_or_else(missing))
}

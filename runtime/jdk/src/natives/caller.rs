//! Who is calling: the frames that decide access, which leave out the machinery of reflection and method handles.

use brolga_runtime::method_area::MethodFlags;
use brolga_runtime::{Class, Method, Object, Thread, Throws, errors};

use super::{Natives, natives};
use crate::mirrors::class_array;

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" => caller_class,
    }
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0" => latest_user_defined_loader,
    }
    "java/lang/SecurityManager" {
        "getClassContext" => |thread: &mut Thread| {
            let classes: Vec<_> = callers(thread).filter(|method| !method.runs_natively()).map(Method::class).collect();
            class_array(thread, &classes)
        },
    }
};

/// The running methods, innermost first, without intermediaries.
pub fn callers(thread: &Thread) -> impl Iterator<Item = &'static Method> {
    thread.java_frames().map(|frame| frame.method).filter(|method| !method.is_intermediary())
}

/// The class that called the caller-sensitive method that asks.
fn caller_class(thread: &mut Thread) -> Throws<Option<&'static Class>> {
    let mut methods = thread.java_frames().map(|frame| frame.method).skip(1);
    if methods.next().is_some_and(|asking| !asking.flags.contains(MethodFlags::CALLER_SENSITIVE)) {
        return Err(thread.throw(errors::INTERNAL, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(methods.find(|method| !method.is_intermediary()).map(Method::class))
}

fn latest_user_defined_loader(thread: &Thread) -> Option<Object<'_>> {
    let classes = callers(thread).map(Method::class);
    let classes = classes.filter(|class| !class.extends("jdk/internal/reflect/ConstructorAccessorImpl"));
    classes.map(|class| class.loader).find(|loader| !loader.is_privileged())?.object(thread)
}

//! The exceptions that the VM itself throws, with HotSpot's messages. Both tiers take them from here.

mod exhaustion;

use std::fmt::Display;
use std::ops::Range;

pub use self::exhaustion::{out_of_memory, stack_overflow};
use crate::engine::{execution, linking};
use crate::heap::string;
pub use crate::layout::errors::*;
use crate::layout::known::{is_bootstrapped, known};
use crate::layout::method_area::Root;
use crate::{Class, Handle, Loader, Nullable, Reference, Thread, Thrown, Throws};

/// See [`Thread::throw_new`].
pub(crate) fn throw_new(thread: &mut Thread, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown {
    if !is_bootstrapped() {
        crate::platform::console::fatal(format_args!("cannot load the JDK: {class}: {}", message.unwrap_or_default()));
    }
    thread.raise(|thread| {
        let message = message.map(|text| string::new(thread, text)).transpose()?;
        let class = linking::boot_class(thread, class)?;
        new_throwable(thread, class, message, cause)
    })
}

pub fn new_throwable(
    thread: &mut Thread,
    class: &'static Class,
    message: Option<Handle>,
    cause: Option<Handle>,
) -> Throws<Handle> {
    let exception = match message {
        Some(message) => execution::construct(thread, class, "(Ljava/lang/String;)V", &[message.into()])?,
        None => execution::construct(thread, class, "()V", &[])?,
    };
    if cause.is_some() {
        exception.set_reference(known().throwable_cause, cause);
    }
    Ok(exception)
}

/// The JDK asks for the descriptive message later, from the top frame of the stack trace.
#[cold]
pub fn null_pointer(thread: &mut Thread) -> Thrown {
    thread.throw_new(NULL_POINTER, None, None)
}

#[cold]
pub fn division_by_zero(thread: &mut Thread) -> Thrown {
    thread.throw(ARITHMETIC, "/ by zero")
}

#[cold]
pub fn index_out_of_bounds(thread: &mut Thread, index: i32, length: i32) -> Thrown {
    thread.throw_failure(bad_index(index, length))
}

#[cold]
pub fn bad_index(index: i32, length: i32) -> Failure {
    Failure::new(ARRAY_INDEX_OUT_OF_BOUNDS, format_args!("Index {index} out of bounds for length {length}"))
}

/// The indices of `count` elements from `start`, if an array of that length has them. The messages are JNI's.
#[inline]
pub fn check_region(start: i32, count: i32, length: usize) -> Result<Range<usize>, Failure> {
    let end = i64::from(start) + i64::from(count);
    if count < 0 {
        Err(Failure::new(ARRAY_INDEX_OUT_OF_BOUNDS, format_args!("Length {count} is negative")))
    } else if start < 0 || end > length as i64 {
        let message = format_args!("Array region {start}..{end} out of bounds for length {length}");
        Err(Failure::new(ARRAY_INDEX_OUT_OF_BOUNDS, message))
    } else {
        Ok(start as usize..end as usize)
    }
}

#[cold]
pub fn array_store(thread: &mut Thread, value: &'static Class) -> Thrown {
    thread.throw(ARRAY_STORE, value)
}

#[cold]
pub fn class_cast(thread: &mut Thread, actual: &'static Class, wanted: &'static Class) -> Thrown {
    let places = places(actual, wanted);
    thread.throw(CLASS_CAST, format_args!("class {actual} cannot be cast to class {wanted} ({places})"))
}

/// Says which modules and loaders two classes are in.
pub fn places(first: &'static Class, second: &'static Class) -> String {
    join_places((first, place(first)), (second, place(second)))
}

/// [`places`], given the name and the [`place`] of each class.
pub(crate) fn join_places((first, one): (impl Display, String), (second, other): (impl Display, String)) -> String {
    match one == other {
        true => format!("{first} and {second} are in {one}"),
        false => format!("{first} is in {one}; {second} is in {other}"),
    }
}

/// Says which module and loader a class is in.
pub fn place(class: &'static Class) -> String {
    place_in(class.module_name(), class.loader)
}

/// [`place`], given the name of the class's module.
pub(crate) fn place_in(module: Option<String>, loader: &Loader) -> String {
    match module {
        Some(name) => format!("module {name} of loader {loader}"),
        None => format!("unnamed module of loader {loader}"),
    }
}

/// Throws a new error like one that a failed resolution recorded.
pub(crate) fn throw_again(thread: &mut Thread, recorded: &Root) -> Thrown {
    thread.raise(|thread| {
        let original = thread.handle(recorded.get(thread).expect("a failure has an error"));
        let part = |field| {
            original.object(thread).get_reference(field).filter(|&part| Some(part) != original.nullable(thread))
        };
        let [message, cause] = [known().throwable_message, known().throwable_cause].map(|f| thread.handle_of(part(f)));
        if original.class().declared_method("<init>".into(), "(Ljava/lang/String;)V".into()).is_none() {
            return Ok(original);
        }
        new_throwable(thread, original.class(), message, cause)
    })
}

/// Wraps an exception as JVMS §5.5 step 11 says.
pub(crate) fn in_initializer(thread: &mut Thread, cause: Handle) -> Thrown {
    thread.raise(|thread| {
        let class = linking::boot_class(thread, IN_INITIALIZER)?;
        execution::construct(thread, class, "(Ljava/lang/Throwable;)V", &[cause.into()])
    })
}

//! The exceptions that the VM itself throws, with HotSpot's messages. Both tiers take them from here.

use std::fmt::Display;
use std::io::{self, Write};
use std::process;
use std::sync::Once;

use crate::heap::string;
use crate::known::{is_bootstrapped, known};
use crate::method_area::Root;
use crate::observer::{self, Event};
use crate::{Class, Handle, Nullable, Reference, Thread, execution, linking};

/// Proof that an exception is pending on the thread.
#[derive(Debug)]
pub struct Thrown(pub(crate) ());

pub type Throws<T> = Result<T, Thrown>;

pub const ABSTRACT_METHOD: &str = "java/lang/AbstractMethodError";
pub const ARITHMETIC: &str = "java/lang/ArithmeticException";
pub const ARRAY_INDEX_OUT_OF_BOUNDS: &str = "java/lang/ArrayIndexOutOfBoundsException";
pub const ARRAY_STORE: &str = "java/lang/ArrayStoreException";
pub const CLASS_CAST: &str = "java/lang/ClassCastException";
pub const CLASS_CIRCULARITY: &str = "java/lang/ClassCircularityError";
pub const CLASS_FORMAT: &str = "java/lang/ClassFormatError";
pub const CLASS_NOT_FOUND: &str = "java/lang/ClassNotFoundException";
pub const ERROR: &str = "java/lang/Error";
pub const ILLEGAL_ACCESS: &str = "java/lang/IllegalAccessError";
pub const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";
pub const ILLEGAL_MONITOR_STATE: &str = "java/lang/IllegalMonitorStateException";
pub const INCOMPATIBLE_CLASS_CHANGE: &str = "java/lang/IncompatibleClassChangeError";
pub const IN_INITIALIZER: &str = "java/lang/ExceptionInInitializerError";
pub const INSTANTIATION: &str = "java/lang/InstantiationError";
pub const INTERNAL: &str = "java/lang/InternalError";
pub const INTERRUPTED: &str = "java/lang/InterruptedException";
pub const LINKAGE: &str = "java/lang/LinkageError";
pub const NEGATIVE_ARRAY_SIZE: &str = "java/lang/NegativeArraySizeException";
pub const NO_CLASS_DEF_FOUND: &str = "java/lang/NoClassDefFoundError";
pub const NO_SUCH_FIELD: &str = "java/lang/NoSuchFieldError";
pub const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";
pub const NULL_POINTER: &str = "java/lang/NullPointerException";
pub const OUT_OF_MEMORY: &str = "java/lang/OutOfMemoryError";
pub const STACK_OVERFLOW: &str = "java/lang/StackOverflowError";
pub const UNSATISFIED_LINK: &str = "java/lang/UnsatisfiedLinkError";
pub const UNSUPPORTED_CLASS_VERSION: &str = "java/lang/UnsupportedClassVersionError";
pub const UNSUPPORTED_OPERATION: &str = "java/lang/UnsupportedOperationException";
pub const VERIFY: &str = "java/lang/VerifyError";

/// An error that has not been thrown yet, from code that must not reach a safepoint.
#[derive(Debug)]
pub struct Failure {
    pub class: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(class: &'static str, message: impl Display) -> Failure {
        Failure { class, message: message.to_string() }
    }

    #[cold]
    pub fn throw(self, thread: &Thread) -> Thrown {
        thread.throw(self.class, self.message)
    }
}

impl Thread {
    /// Throws a new instance of one of the boot loader's classes. If that fails, the failure is thrown instead.
    #[cold]
    pub fn throw(&self, class: &str, message: impl Display) -> Thrown {
        self.throw_new(class, Some(&message.to_string()), None)
    }

    #[cold]
    pub fn throw_new(&self, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        if !is_bootstrapped() {
            crate::vm::fatal(format_args!("cannot load the JDK: {class}: {}", message.unwrap_or_default()));
        }
        self.raise(|| {
            let message = message.map(|text| string::new(self, text)).transpose()?;
            new_throwable(self, linking::boot_class(self, class)?, message, cause)
        })
    }

    /// Throws what `make` returns, or what it throws.
    pub fn raise(&self, make: impl FnOnce() -> Throws<Handle>) -> Thrown {
        self.scope(|| make().map_or_else(|thrown| thrown, |exception| self.throw_object(exception)))
    }

    /// Takes the pending exception if it is an instance of the boot loader's class of that name.
    pub fn catch(&self, thrown: Thrown, class: &str) -> Throws<Handle> {
        match self.pending_exception() {
            Some(exception) if exception.class().extends(class) => Ok(self.take_exception(thrown)),
            _ => Err(thrown),
        }
    }
}

pub fn new_throwable(
    thread: &Thread,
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

/// Throws an error about a resource, constructing it out of the thread's reserves.
fn exhausted(thread: &Thread, class: &str, message: Option<&str>, spare: &Root) -> Thrown {
    if thread.with_reserves(|| thread.throw_new(class, message, None)).is_some()
        && let Some(error) = thread.pending_exception().filter(|error| error.class().name == class)
    {
        return thread.throw_object(error);
    }
    thread.throw_object(spare.get().unwrap_or_else(|| crate::vm::fatal(format_args!("{class} while starting"))))
}

#[cold]
pub fn out_of_memory(thread: &Thread, what: &str) -> Thrown {
    observer::notify(Event::Exhausted { thread, class: OUT_OF_MEMORY, message: Some(what) });
    static FIRST: Once = Once::new();
    thread.outside(|| FIRST.call_once(|| react_to_out_of_memory(thread, what)));
    exhausted(thread, OUT_OF_MEMORY, Some(what), known().spare_out_of_memory)
}

fn react_to_out_of_memory(thread: &Thread, what: &str) {
    let wanted = &crate::vm::vm().options.on_out_of_memory;
    let report = |action: &str| drop(writeln!(io::stdout(), "{action} due to java.lang.OutOfMemoryError: {what}"));
    for command in wanted.commands.iter().map(|command| command.replace("%p", &process::id().to_string())) {
        report(&format!("Executing \"{command}\""));
        if let Err(error) = process::Command::new("/bin/sh").args(["-c", &command]).status() {
            crate::complain!("brolga: warning: cannot run /bin/sh: {error}");
        }
    }
    if wanted.aborts {
        report("Aborting");
        process::abort();
    }
    if wanted.exits {
        report("Terminating");
        thread.inside(|| observer::notify(Event::Halting(thread, 3)));
        process::exit(3);
    }
}

#[cold]
pub fn stack_overflow(thread: &Thread) -> Thrown {
    observer::notify(Event::Exhausted { thread, class: STACK_OVERFLOW, message: None });
    exhausted(thread, STACK_OVERFLOW, None, known().spare_stack_overflow)
}

/// The JDK asks for the descriptive message later, from the top frame of the stack trace.
#[cold]
pub fn null_pointer(thread: &Thread) -> Thrown {
    thread.throw_new(NULL_POINTER, None, None)
}

#[cold]
pub fn division_by_zero(thread: &Thread) -> Thrown {
    thread.throw(ARITHMETIC, "/ by zero")
}

#[cold]
pub fn index_out_of_bounds(thread: &Thread, index: i32, length: i32) -> Thrown {
    thread.throw(ARRAY_INDEX_OUT_OF_BOUNDS, format_args!("Index {index} out of bounds for length {length}"))
}

#[cold]
pub fn array_store(thread: &Thread, value: &'static Class) -> Thrown {
    thread.throw(ARRAY_STORE, value)
}

#[cold]
pub fn class_cast(thread: &Thread, actual: &'static Class, wanted: &'static Class) -> Thrown {
    let places = places(actual, wanted);
    thread.throw(CLASS_CAST, format_args!("class {actual} cannot be cast to class {wanted} ({places})"))
}

/// Says which modules and loaders two classes are in.
pub fn places(first: &'static Class, second: &'static Class) -> String {
    match (place(first), place(second)) {
        (one, other) if one == other => format!("{first} and {second} are in {one}"),
        (one, other) => format!("{first} is in {one}; {second} is in {other}"),
    }
}

/// Says which module and loader a class is in.
pub fn place(class: &'static Class) -> String {
    let read = |object: crate::Object, name| object.get_reference(object.class().field_named(name)?);
    match read(class.mirror(), "module").and_then(|module| read(module, "name")) {
        Some(name) => format!("module {} of loader {}", string::text(name), class.loader),
        None => format!("unnamed module of loader {}", class.loader),
    }
}

/// Throws a new error like one that a failed resolution recorded.
pub(crate) fn throw_again(thread: &Thread, recorded: &Root) -> Thrown {
    thread.raise(|| {
        let original = thread.handle(recorded.get().expect("a failure has an error"));
        let part = |field| original.get_reference(field).filter(|&part| Some(part) != original.nullable());
        let [message, cause] = [known().throwable_message, known().throwable_cause].map(|f| thread.handle_of(part(f)));
        if original.class().declared_method("<init>".into(), "(Ljava/lang/String;)V".into()).is_none() {
            return Ok(original);
        }
        new_throwable(thread, original.class(), message, cause)
    })
}

/// Wraps an exception as JVMS §5.5 step 11 says.
pub(crate) fn in_initializer(thread: &Thread, cause: Handle) -> Thrown {
    thread.raise(|| {
        let class = linking::boot_class(thread, IN_INITIALIZER)?;
        execution::construct(thread, class, "(Ljava/lang/Throwable;)V", &[cause.into()])
    })
}

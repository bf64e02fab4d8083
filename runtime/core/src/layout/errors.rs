//! The internal names of the exception classes, and an error as a value.

use std::fmt::Display;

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
pub const ILLEGAL_STATE: &str = "java/lang/IllegalStateException";
pub const INCOMPATIBLE_CLASS_CHANGE: &str = "java/lang/IncompatibleClassChangeError";
pub const IN_INITIALIZER: &str = "java/lang/ExceptionInInitializerError";
pub const INSTANTIATION: &str = "java/lang/InstantiationError";
pub const INSTANTIATION_EXCEPTION: &str = "java/lang/InstantiationException";
pub const INTERNAL: &str = "java/lang/InternalError";
pub const INTERRUPTED: &str = "java/lang/InterruptedException";
pub const LINKAGE: &str = "java/lang/LinkageError";
pub const NEGATIVE_ARRAY_SIZE: &str = "java/lang/NegativeArraySizeException";
pub const NO_CLASS_DEF_FOUND: &str = "java/lang/NoClassDefFoundError";
pub const NO_SUCH_FIELD: &str = "java/lang/NoSuchFieldError";
pub const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";
pub const NULL_POINTER: &str = "java/lang/NullPointerException";
pub const OUT_OF_MEMORY: &str = "java/lang/OutOfMemoryError";
pub const SECURITY: &str = "java/lang/SecurityException";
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
}

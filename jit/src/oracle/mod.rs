//! The compiler's questions about the running VM.
//!
//! The compiler reads what a class file fixes (names, bytecode, layout) straight from the method area. Everything
//! that depends on the run is asked here: what has been resolved, initialised or overridden, what a constant holds,
//! and the profile. So code is valid wherever the same questions get the same answers. No question loads or
//! initialises a class: "not yet" is an answer.
//!
//! There are two sorts of question. Code is wrong if one of the [`Facts`] that it was given does not hold, so those are
//! recorded with code that is saved, and asked again before another run uses it. A negative answer is not recorded, and the
//! compiler must make code of it that stays right if the answer changes: for a class that is not initialised, it emits a
//! test. [`Hints`] only steer the compiler, and whatever it speculates from them has a guard.
//!
//! Most facts stay true for the rest of the run. Those named `assume_…` may not: asking one makes the code depend on it,
//! and the runtime retires the code when it no longer holds.
//!
//! The compiler runs outside the VM, so the collector may move objects meanwhile. It knows an object only by an
//! [`ObjectId`].
//!
//! | Module | Job |
//! |---|---|
//! | `live` | answers from the running VM |
//! | `recorder` | is what the compiler asks: keeps a transcript of the answers, and checks one from an earlier run |
//! | `privacy`, `literals` | withhold the run's own values from code that is saved |
//! | `names` | how a transcript names classes and their members |
//! | `hints` | reads profiles |

mod hints;
mod literals;
mod live;
mod names;
mod privacy;
mod recorder;

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::linking::Call;
use brolga_runtime::method_area::context_profile::Context;
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::{Class, Field, Method, MethodBody};

pub(crate) use self::live::LiveVm;
pub use self::names::ClassName;
pub(crate) use self::names::{Argument, MemberName, Named, Numbering};
pub(crate) use self::recorder::{Disagreement, Recorder};
use crate::ir::{Constant, ObjectId};

/// The classes that a site has seen, most frequent first.
#[derive(Default)]
pub struct TypeProfile {
    pub classes: Vec<(&'static Class, u32)>,
    pub others: u32,
}

impl TypeProfile {
    pub fn total(&self) -> f32 {
        self.classes.iter().map(|&(_, count)| count as f32).sum::<f32>() + self.others as f32
    }
}

pub trait Oracle: Facts + Hints {}

impl<T: Facts + Hints> Oracle for T {}

/// Code relies on these answers, but never on `None` or `false`.
pub trait Facts {
    fn class_at(&self, body: &'static MethodBody, index: u16) -> Option<&'static Class>;
    fn field_at(&self, body: &'static MethodBody, pc: u16) -> Option<&'static Field>;
    fn call_at(&self, body: &'static MethodBody, pc: u16) -> Option<Call>;
    /// The extra argument of a [`Call::Linked`], if it has one.
    fn appendix_at(&self, body: &'static MethodBody, pc: u16) -> Option<Constant>;
    /// What `ldc` pushes.
    fn constant_at(&self, body: &'static MethodBody, index: u16) -> Option<Constant>;
    /// The class that a field descriptor means to `context`.
    fn class_named(&self, context: &'static Class, descriptor: Utf8<'static>) -> Option<&'static Class>;
    /// Some class that fits the name.
    fn find(&self, name: ClassName<'static>) -> Option<&'static Class>;
    fn array_of(&self, component: &'static Class) -> Option<&'static Class>;
    fn is_initialized(&self, class: &'static Class) -> bool;
    fn select(&self, class: &'static Class, resolved: &'static Method) -> Option<&'static Method>;
    /// If no class overrides the method, makes the code depend on that.
    fn assume_not_overridden(&self, method: &'static Method) -> bool;
    /// If neither JNI nor reflection has written the final field, makes the code depend on that.
    fn assume_not_rewritten(&self, field: &'static Field) -> bool;

    /// A `CallSite`'s target. It makes the code depend on that.
    fn assume_target(&self, site: ObjectId) -> Option<ObjectId>;

    fn mirror(&self, class: &'static Class) -> ObjectId;
    fn class_of(&self, object: ObjectId) -> &'static Class;
    /// The class that the object stands for, if it is a mirror.
    fn mirrored(&self, object: ObjectId) -> Option<&'static Class>;
    fn length(&self, array: ObjectId) -> Option<i32>;
    /// The value of a field that can no longer change.
    fn constant_field(&self, object: ObjectId, field: &'static Field) -> Option<Constant>;
    /// The value of an element of a `@Stable` array, once it is set.
    fn constant_element(&self, array: ObjectId, index: i32, kind: Kind) -> Option<Constant>;
    fn member_method(&self, member: ObjectId) -> Option<&'static Method>;
}

/// Wrong answers cost only time.
pub trait Hints {
    fn invocations(&self, method: &'static Method) -> u32;
    fn invalidations(&self, body: &'static MethodBody) -> u32;
    fn code_size(&self, method: &'static Method) -> Option<usize>;
    fn counts(&self, body: &'static MethodBody, pc: u16) -> Vec<u32>;
    fn types(&self, body: &'static MethodBody, pc: u16) -> TypeProfile;
    /// The same two for one context of the instruction in the compiled method.
    fn context_counts(&self, body: &'static MethodBody, pc: u16, context: Context) -> Vec<u32>;
    fn context_types(&self, body: &'static MethodBody, pc: u16, context: Context) -> TypeProfile;
    /// The addresses at which code of this run can add to those.
    fn context_counter(&self, body: &'static MethodBody, pc: u16, context: Context, successor: usize) -> u32;
    fn context_receivers(&self, context: Context) -> u32;
    fn events(&self, body: &'static MethodBody, pc: u16) -> Events;
    /// Whether other threads are likely to run while the method does.
    fn is_parallel(&self, method: &'static Method) -> bool;
    /// Whether to inline the method, where that has been decided for the compiler.
    fn inlines(&self, _: &'static Method) -> Option<bool> {
        None
    }
}

/// Whether an instance field of a known object is taken for a constant. Reflection often changes other final fields.
pub fn is_trusted_final(field: &Field) -> bool {
    let class = field.class();
    let is_trusted = field.is_trusted_final() || class.loader.is_boot() && class.package() == "java/lang";
    is_final_in_instance(field) && is_trusted && !class.rewrites_finals() || is_immutable(field)
}

/// Whether an instance field keeps its value whatever code runs: it is final, in a class that only the JDK itself uses.
/// Programs do write the final fields of boxes, strings and records, through JNI and `Unsafe`.
pub fn is_immutable(field: &Field) -> bool {
    const PACKAGES: [&str; 9] = [
        "java/lang/invoke",
        "java/lang/reflect",
        "jdk/incubator/vector",
        "jdk/internal/foreign",
        "jdk/internal/foreign/abi",
        "jdk/internal/foreign/layout",
        "jdk/internal/reflect",
        "jdk/internal/vm/vector",
        "sun/invoke",
    ];
    let class = field.class();
    if !is_final_in_instance(field) || !class.loader.is_boot() {
        return false;
    }
    PACKAGES.iter().any(|&package| class.package() == package) && class.name != "java/lang/invoke/CallSite"
        || class.name.starts_with(b"java/util/concurrent/atomic/Atomic") && class.name.ends_with(b"UpdaterImpl")
}

fn is_final_in_instance(field: &Field) -> bool {
    field.access.contains(brolga_classfile::Access::FINAL) && !field.is_static()
}

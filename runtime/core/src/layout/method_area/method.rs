//! A method of a loaded class, with the entry cell through which the tiers call each other.
//!
//! This is the method's identity. Its bytecode, and what the tiers have made of that, belong to a [`MethodBody`].

use std::fmt;
use std::iter::successors;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use brolga_classfile::{Access, Attributes, Code, ConstantPool, Kind, Member, Utf8, descriptor};

use super::code_cache::INTERPRETER_ENTRY;
use super::profile::Profile;
use super::{Class, Link, MethodBody, identity};
use crate::platform::arch::RegisterPlan;

/// Not the bits of any plan, which would give most registers the same slot.
const NO_PLAN: u32 = 1;

bitflags::bitflags! {
    /// What the JDK's own annotations, and the VM, say about a method.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MethodFlags: u16 {
        /// Left out of stack traces: `@Hidden`, or declared by a hidden class.
        const HIDDEN = 1;
        const FORCE_INLINE = 1 << 1;
        const DONT_INLINE = 1 << 2;
        const CALLER_SENSITIVE = 1 << 3;
        /// Compiled from a lambda form.
        const LAMBDA_FORM = 1 << 4;
        /// JVMS §2.9.3.
        const SIGNATURE_POLYMORPHIC = 1 << 5;
        /// Runs as a Rust function in both tiers, although it may have bytecode.
        const INTRINSIC = 1 << 6;
        /// Its calls may go a little past the limits of the stacks.
        const RESERVED_STACK_ACCESS = 1 << 7;
        /// Runs an action for `AccessController`, which reads the frame's locals. So it is always interpreted.
        const PRIVILEGED_ACTION = 1 << 8;
        /// Binds scoped values for the length of a call, and then restores the earlier bindings.
        const BINDS_SCOPED_VALUES = 1 << 9;
        /// Mounts or unmounts a virtual thread, so `Thread.currentThread()` may change within it.
        const CHANGES_CURRENT_THREAD = 1 << 10;
    }
}

#[repr(C)]
pub struct Method {
    /// The entry cell: the address that compiled code calls. It leads to the interpreter unless there is code.
    pub(crate) entry: AtomicU32,
    /// A copy of the current body's [`translation`](MethodBody::translation), which saves each interpreted call a load.
    pub translation: AtomicU32,
    /// The bits of its [`RegisterPlan`], or `NO_PLAN`, or zero until it has been asked for one.
    register_plan: AtomicU32,
    pub(crate) class: Link<Class>,
    /// An interface method's key in dispatch caches.
    pub selector: u32,
    /// `None` for a method that is never selected through a vtable: interface, private and static ones.
    pub vtable_index: Option<u32>,
    /// The slots that the arguments take, `this` included.
    pub argument_slots: u16,
    pub access: Access,
    pub flags: MethodFlags,
    pub result: Kind,
    /// Whether a loaded class overrides it.
    pub(crate) is_overridden: AtomicBool,
    /// Whether compiled code has assumed that no class does.
    pub(crate) has_dependents: AtomicBool,
    /// One more than the index of its intrinsic, or zero.
    pub(crate) intrinsic: u16,
    /// The current body, once it has been asked for.
    body: Link<MethodBody>,
    /// One more than the index of its implementation among the bound natives, or zero.
    pub(crate) native: AtomicU32,
    pub name: Utf8<'static>,
    pub descriptor: Utf8<'static>,
    pub attributes: Attributes<'static>,
}

identity!(Method);

impl Method {
    pub const ENTRY_OFFSET: usize = std::mem::offset_of!(Method, entry);

    pub(crate) fn new(member: &Member<'static>, flags: MethodFlags, selector: u32) -> Method {
        let receiver = usize::from(!member.access.contains(Access::STATIC));
        Method {
            entry: AtomicU32::new(INTERPRETER_ENTRY),
            translation: AtomicU32::new(0),
            register_plan: AtomicU32::new(0),
            class: Link::null(),
            selector,
            vtable_index: None,
            argument_slots: (receiver + descriptor::parameter_slots(member.descriptor)) as u16,
            access: member.access,
            flags,
            result: Kind::of(descriptor::result(member.descriptor)),
            is_overridden: AtomicBool::new(false),
            has_dependents: AtomicBool::new(false),
            intrinsic: 0,
            body: Link::null(),
            native: AtomicU32::new(0),
            name: member.name,
            descriptor: member.descriptor,
            attributes: member.attributes,
        }
    }

    #[inline]
    pub fn class(&self) -> &'static Class {
        self.class.get().expect("a method has a class")
    }

    /// The pool that [`Self::attributes`] refer to.
    pub fn pool(&self) -> ConstantPool<'static> {
        self.class().pool.symbolic
    }

    /// The bytecode in the class file, for a question about the class as a whole. It is decoded on each call, and makes no body.
    /// A frame's pc must be looked up in that frame's [`MethodBody`] instead.
    pub fn code(&self) -> Option<Code<'static>> {
        self.attributes.code(self.pool())
    }

    /// The body in which a new call starts, created on first use. `None` if the method has no bytecode.
    #[inline]
    pub fn body(&'static self) -> Option<&'static MethodBody> {
        self.body.get().or_else(|| Some(self.body.set_once(MethodBody::first(self)?)))
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    pub fn is_private(&self) -> bool {
        self.access.contains(Access::PRIVATE)
    }

    #[inline]
    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    #[inline]
    pub fn is_synchronized(&self) -> bool {
        self.access.contains(Access::SYNCHRONIZED)
    }

    /// Whether it is machinery of reflection or method handles, which only passes on someone else's call.
    pub fn is_intermediary(&self) -> bool {
        self.flags.contains(MethodFlags::LAMBDA_FORM)
            || (self.name == "invoke" && self.class().extends("java/lang/reflect/Method"))
            || self.class().extends("jdk/internal/reflect/MethodAccessorImpl")
    }

    pub fn is_constructor(&self) -> bool {
        self.name == "<init>"
    }

    /// Whether a call runs something other than bytecode: the method is native or an intrinsic.
    #[inline]
    pub fn runs_natively(&self) -> bool {
        self.access.contains(Access::NATIVE) || self.flags.contains(MethodFlags::INTRINSIC)
    }

    /// Whether it is signature polymorphic, and not one of the primitives that lambda forms call.
    pub fn is_linked_by_library(&self) -> bool {
        self.flags.contains(MethodFlags::SIGNATURE_POLYMORPHIC)
            && self.name != "invokeBasic"
            && !self.name.starts_with(b"linkTo")
    }

    /// Whether no subclass, loaded or not, can override it.
    pub fn is_final(&self) -> bool {
        self.access.intersects(Access::FINAL | Access::PRIVATE | Access::STATIC)
            || self.class().access.contains(Access::FINAL)
    }

    pub fn is_overridden(&self) -> bool {
        self.is_overridden.load(Ordering::SeqCst)
    }

    #[inline(always)]
    pub fn is_compiled(&self) -> bool {
        self.entry.load(Ordering::Relaxed) != INTERPRETER_ENTRY
    }

    /// Whether the interpreter has run it, or has been told that it will.
    pub fn has_run(&self) -> bool {
        self.translation.load(Ordering::Relaxed) != 0
    }

    /// Whether the interpreter has run it in this process.
    pub fn was_called(&self) -> bool {
        self.existing_profiles().any(|profile| profile.invocations.get() != 0)
    }

    /// The kinds of the arguments, `this` first.
    pub fn argument_kinds(&self) -> impl Iterator<Item = Kind> + Clone + use<> {
        let receiver = (!self.is_static()).then_some(Kind::Reference);
        receiver.into_iter().chain(descriptor::parameters(self.descriptor).map(Kind::of))
    }

    #[inline(always)]
    pub(crate) fn known_register_plan(&self) -> Option<RegisterPlan> {
        NonZeroU32::new(self.register_plan.load(Ordering::Relaxed))
            .filter(|bits| bits.get() != NO_PLAN)
            .map(RegisterPlan)
    }

    /// Makes the plan known, if the method can have one.
    #[inline]
    pub(crate) fn plan_registers(&self) {
        if self.register_plan.load(Ordering::Relaxed) == 0 {
            let plan = RegisterPlan::new(slot_indices(self.argument_kinds()));
            self.register_plan.store(plan.map_or(NO_PLAN, |plan| plan.0.get()), Ordering::Relaxed);
        }
    }

    /// The current body's profile. The method has bytecode.
    #[inline]
    pub fn profile(&'static self) -> &'static Profile {
        self.body().expect("a method with bytecode").profile()
    }

    /// Those of all its bodies. It creates nothing.
    pub(crate) fn existing_profiles(&self) -> impl Iterator<Item = &'static Profile> + use<> {
        successors(self.body.get(), |body| body.previous()).filter_map(|body| body.profile.get())
    }

    /// The method's place among its class's, which reflection calls its slot.
    pub fn index(&self) -> usize {
        self.class().methods.element_offset(self).expect("a method is among its class's")
    }

    /// As HotSpot's messages spell a method: `int Owner.name(long, java.lang.String)`.
    pub fn signature(&self) -> String {
        Self::spell(format_args!("{}.{}", self.class(), self.name), self.descriptor)
    }

    pub fn spell(name: impl fmt::Display, method_descriptor: Utf8) -> String {
        let parameters: Vec<_> = descriptor::parameters(method_descriptor).map(descriptor::java_name).collect();
        format!("{} {name}({})", descriptor::java_name(descriptor::result(method_descriptor)), parameters.join(", "))
    }
}

/// Pairs each argument's kind with the index of its slot.
#[inline]
pub fn slot_indices(kinds: impl Iterator<Item = Kind> + Clone) -> impl Iterator<Item = (usize, Kind)> + Clone {
    kinds.scan(0, |next, kind| Some((std::mem::replace(next, *next + kind.slots()), kind)))
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.class(), self.name)
    }
}

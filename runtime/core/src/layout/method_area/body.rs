//! One version of a method's bytecode, with all that depends on its pcs and on its indices into the constant pool.
//!
//! A [`Method`] is what stays when a class is redefined: vtables, resolved entries and `MemberName`s point at it. It links to
//! its *current* body, in which a new call starts. A frame that has started stays in its own body, current or not. So a pc or an
//! index means something only together with a body, and whatever keeps one keeps the body too:
//!
//! | What has a pc | How it finds the body |
//! |---|---|
//! | An interpreted frame, frozen or not | It is the one of its method's bodies whose translation holds the saved instruction |
//! | Compiled code, and a frame that deoptimises | Each [`Scope`](super::code_cache::Scope) names one |
//! | A frame of a stack trace | Its [`BytecodePosition`] names one |
//!
//! Nothing redefines a class yet, so a method has at most one body. That is made when it is first asked for, since most
//! methods never run. It then usually lies just before the method's translation.

use std::fmt;
use std::sync::atomic::AtomicU32;

use brolga_classfile::Code;

use super::profile::Profile;
use super::{Link, Method, RuntimeConstantPool, identity};

pub struct MethodBody {
    /// The contents of the `Code` attribute.
    code: &'static [u8],
    method: Link<Method>,
    pool: Link<RuntimeConstantPool>,
    /// The interpreter's translation: an address in the class's arena, or zero.
    pub translation: AtomicU32,
    pub(super) profile: Link<Profile>,
    previous: Link<MethodBody>,
}

identity!(MethodBody);

impl MethodBody {
    /// The body that the method's class file gives it, if it has bytecode.
    #[cold]
    pub(super) fn first(method: &'static Method) -> Option<&'static MethodBody> {
        let class = method.class();
        let code = method.attributes.find(class.pool.symbolic, "Code")?;
        Some(class.owner.arena.store(MethodBody {
            code,
            method: Link::new(Some(method)),
            pool: Link::new(Some(&class.pool)),
            translation: AtomicU32::new(0),
            profile: Link::null(),
            previous: Link::null(),
        }))
    }

    #[inline]
    pub fn method(&self) -> &'static Method {
        self.method.get().expect("a body has a method")
    }

    /// The pool that the bytecode's indices refer to.
    #[inline]
    pub fn pool(&self) -> &'static RuntimeConstantPool {
        self.pool.get().expect("a body has a pool")
    }

    /// Decoded on each call.
    #[inline]
    pub fn code(&self) -> Code<'static> {
        Code::parse(self.code).expect("the class file is well formed")
    }

    /// Created on first use.
    #[inline]
    pub fn profile(&self) -> &'static Profile {
        self.profile.get().unwrap_or_else(|| self.profile.set_once(Profile::new(self)))
    }

    /// The body that this one has replaced, in which frames may still be running.
    #[inline]
    pub fn previous(&self) -> Option<&'static MethodBody> {
        self.previous.get()
    }

    pub fn line_number(&self, pc: u16) -> Option<u16> {
        self.code().line_number(self.pool().symbolic, pc)
    }
}

impl fmt::Display for MethodBody {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.method().fmt(f)
    }
}

/// An instruction of a body.
#[derive(Clone, Copy, Debug)]
pub struct BytecodePosition {
    pub body: &'static MethodBody,
    pub pc: u16,
}

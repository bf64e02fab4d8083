//! Compiled code, with what the runtime needs in order to walk its frames and to deoptimise them.
//!
//! A compiled frame has an area of *stack slots*. At a call, every live reference is in one of them and none is in a
//! register, so the collector needs no register map. At a deoptimisation, so is the rest of the frame state.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{CodeBlock, Notes};
use crate::layout::known::known;
use crate::layout::method_area::profile::Counter;
use crate::layout::method_area::{OwnedRoot, Root, at};
use crate::layout::weak_root::LazyWeakRoot;
use crate::{Class, Field, Method, MethodBody, NoSafepoint};

pub struct CompiledMethod {
    pub method: &'static Method,
    /// The body of that method which was compiled.
    pub body: &'static MethodBody,
    /// The loop header at which the code is entered, if it is for on-stack replacement. Its arguments are then the
    /// method, the interpreted frame's slots, and the object that the method has locked.
    pub osr_pc: Option<u16>,
    /// How much code for the same entry came before it, in this run and in those that it builds on.
    pub generation: u32,
    pub fit: Fit,
    pub level: Level,
    /// The run's age when it was made.
    pub born: Duration,
    /// Whether it was compiled for this run alone.
    pub is_specialized: bool,
    /// How often it has been found running.
    pub samples: Counter,
    pub code: CodeBlock,
    /// Where the stack slots start, from the frame pointer.
    pub slots_offset: i32,
    /// In the order of their offsets.
    pub sites: Vec<Site>,
    pub null_checks: NullChecks,
    /// Encoded, since few are ever read: see [`Site::new`].
    pub details: Cow<'static, [u8]>,
    /// The address of each thing in the method area that the code names.
    pub symbols: Vec<u32>,
    pub scopes: Vec<Scope>,
    /// The objects that the code uses.
    pub constants: Vec<OwnedRoot>,
    /// Classes of other loaders that the code has built in. A frame in the code keeps them loaded; the code alone does
    /// not, and is freed with them.
    pub classes: Vec<&'static Class>,
    /// Keep `classes` loaded until the code is installed.
    pub pins: Vec<OwnedRoot>,
    pub assumptions: Vec<Assumption>,
    /// Set when an assumption stops holding. Running frames test it before they rely on one.
    pub is_stale: &'static AtomicU32,
    /// An object that each frozen frame of the code refers to. It has the mirrors of the classes that the code needs, and the
    /// code is not freed while it lives.
    pub token: LazyWeakRoot,
    /// What the runtime keeps about the loops that other cores may share, if there are any. The code has addresses within it.
    pub shared_loops: Option<Box<dyn Send + Sync>>,
    /// For an observer, which gets them when the code is installed.
    pub notes: Option<Box<Notes>>,
}

/// Whether this run could have better code. See `execution::sampling`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Final,
    /// It loads values of this run that it could have folded.
    LoadsConstants,
    /// It was compiled in an earlier run, or from a profile of one.
    EarlierProfile,
}

/// How much effort has gone into code. See `execution::promotion`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    First,
    /// It counts its branches and receivers for the second level.
    Counting,
    Second,
}

/// Something that holds now, and whose change invalidates the code.
#[derive(Clone, Copy)]
pub enum Assumption {
    NotOverridden(&'static Method),
    /// Neither JNI nor reflection has written the final field. Frames test for this only at their polls.
    NotRewritten(&'static Field),
    /// A `CallSite` has this target. The roots are among the code's constants.
    Target {
        site: &'static Root,
        target: &'static Root,
    },
}

impl Assumption {
    pub(crate) fn holds(&self, now: &impl NoSafepoint) -> bool {
        match self {
            Assumption::NotOverridden(method) => !method.is_overridden(),
            Assumption::NotRewritten(field) => !field.is_rewritten(),
            Assumption::Target { site, target } => {
                site.get(now).and_then(|site| site.get_reference(known().call_site_target)) == target.get(now)
            }
        }
    }
}

/// A call at which the stack may be walked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Site {
    /// Of the return address, in the code.
    pub offset: u32,
    /// The innermost inlined method's.
    pub scope: u32,
    /// Where in the method's details to find a bitmap of the stack slots that hold references, and then the plan if the
    /// call deoptimises.
    details: u32,
}

impl Site {
    /// Appends the site's details to the method's. Its offset is not known yet.
    pub fn new(scope: u32, references: &[u16], plan: Option<&Deoptimization>, details: &mut Vec<u8>) -> Site {
        let mut bitmap = vec![0u8; references.iter().max().map_or(0, |&last| usize::from(last) / 8 + 1)];
        references.iter().for_each(|&slot| bitmap[usize::from(slot) / 8] |= 1 << (slot % 8));
        Site { offset: 0, scope, details: append(&(bitmap, plan), details) }
    }

    pub fn at(self, offset: u32) -> Site {
        Site { offset, ..self }
    }
}

/// An access to memory that stands for a test for null. Both offsets are in the code.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct NullCheck {
    pub offset: u32,
    /// Where the thread goes on if the access faults.
    pub exit: u32,
}

/// Where in a method's details its [`NullCheck`]s are, if it has any.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct NullChecks(Option<u32>);

impl NullChecks {
    /// Appends them to the method's details.
    pub fn new(checks: &[NullCheck], details: &mut Vec<u8>) -> NullChecks {
        NullChecks(Some(append(&checks, details)))
    }
}

/// Returns where it starts.
fn append(data: &impl Serialize, details: &mut Vec<u8>) -> u32 {
    let start = details.len() as u32;
    *details = postcard::to_extend(data, std::mem::take(details)).expect("plain data");
    start
}

/// A position in the compiled method or in one inlined into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub body: &'static MethodBody,
    pub pc: u16,
    pub caller: Option<u32>,
}

impl Scope {
    pub fn method(&self) -> &'static Method {
        self.body.method()
    }
}

/// How to rebuild the interpreter's frames.
#[derive(Serialize, Deserialize)]
pub struct Deoptimization {
    pub reason: Reason,
    pub how: Resume,
    /// The slots and the monitor of each of the site's scopes, outermost first.
    pub frames: Vec<(Vec<Source>, Source)>,
    /// Objects whose allocation was removed.
    pub objects: Vec<VirtualObject>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    /// The code met something that its profile did not have. The interpreter adds it when it runs the same instructions.
    Unexpected,
    /// A speculation failed that the interpreter does not profile, such as a check that was moved out of a loop. These bits
    /// of [`Events`](crate::layout::method_area::profile::Events) are recorded at that position, for the next compilation to see.
    Lost { scope: u32, events: u8 },
}

/// How the innermost frame goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resume {
    /// It executes the instruction at its pc.
    Execute,
    /// The instruction at its pc has thrown the pending exception. Its operand stack is empty.
    Throw,
    /// The method, which is not an inlined one, has not started: it is called again with the arguments in its locals.
    /// The interpreter is never asked for this.
    Restart,
}

/// Where a value of a frame state is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Source {
    /// Also null, and a dead slot.
    Zero,
    Bits(u64),
    StackSlot(u16),
    /// The symbol of a root.
    Constant(u32),
    /// An index into [`Deoptimization::objects`].
    Virtual(u16),
}

#[derive(Serialize, Deserialize)]
pub struct VirtualObject {
    /// A symbol.
    pub class: u32,
    /// In the order of [`Class::parts`].
    pub parts: Vec<Source>,
    /// How often the code has locked it.
    pub locks: u32,
    /// For an `Integer` or a `Long`: the array of the boxes from -128 up, which are not allocated anew.
    pub cache: Option<Source>,
}

impl CompiledMethod {
    pub fn entry(&self) -> usize {
        self.code.range().start
    }

    /// The classes whose unloading ends the code.
    pub fn needed_classes(&self) -> impl Iterator<Item = &'static Class> {
        self.classes.iter().copied().chain([self.method.class()])
    }

    pub fn is_stale(&self) -> bool {
        self.is_stale.load(Ordering::Relaxed) != 0
    }

    /// Makes each frame in the code exit to the interpreter when it next tests the flag.
    pub(crate) fn evict_frames(&self) {
        self.is_stale.store(1, Ordering::Relaxed);
    }

    pub(crate) fn site(&self, return_address: usize) -> &Site {
        let offset = (return_address - self.entry()) as u32;
        let index = self.sites.binary_search_by_key(&offset, |site| site.offset);
        &self.sites[index.expect("every call that may walk the stack has a site")]
    }

    fn details<'a, T: Deserialize<'a>>(&'a self, start: u32) -> T {
        postcard::from_bytes(&self.details[start as usize..]).expect("what `append` wrote")
    }

    /// Where to go on, if the instruction at `pc` is a [`NullCheck`].
    pub fn exit_for_null(&self, pc: usize) -> Option<usize> {
        let checks: Vec<NullCheck> = self.details(self.null_checks.0?);
        let check = checks.into_iter().find(|check| self.entry() + check.offset as usize == pc)?;
        Some(self.entry() + check.exit as usize)
    }

    /// The stack slots that hold references at a site.
    pub(crate) fn references(&self, site: &Site) -> impl Iterator<Item = u16> {
        let bitmap: &[u8] = self.details(site.details);
        (0..8 * bitmap.len()).filter(|slot| bitmap[slot / 8] >> (slot % 8) & 1 != 0).map(|slot| slot as u16)
    }

    pub fn deoptimization(&self, site: &Site) -> Option<Deoptimization> {
        self.details::<(&[u8], _)>(site.details).1
    }

    /// What a plan's [`Source::Constant`] names.
    pub(crate) fn root(&self, symbol: u32) -> &'static Root {
        // SAFETY: the compiler put a root there, which the code keeps alive.
        unsafe { at(self.symbols[symbol as usize]) }
    }

    pub(crate) fn class_of(&self, object: &VirtualObject) -> &'static Class {
        // SAFETY: the compiler put a class there, which the code's frames keep loaded.
        unsafe { at(self.symbols[object.class as usize]) }
    }

    /// Innermost first.
    pub fn scopes_at(&self, site: &Site) -> impl Iterator<Item = &Scope> + use<'_> {
        let scope = |index: u32| &self.scopes[index as usize];
        std::iter::successors(Some(scope(site.scope)), move |inner| inner.caller.map(scope))
    }
}

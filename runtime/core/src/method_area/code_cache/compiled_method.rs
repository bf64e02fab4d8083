//! Compiled code, with what the runtime needs in order to walk its frames and to deoptimise them.
//!
//! A compiled frame has an area of *words*. At a call, every live reference is in one of them and none is in a
//! register, so the collector needs no register map. At a deoptimisation, so is the rest of the frame state.

use std::sync::atomic::{AtomicU32, Ordering};

use brolga_classfile::Kind;
use smallvec::SmallVec;

use super::CodeBlock;
use crate::execution::Resume;
use crate::method_area::profile::Events;
use crate::method_area::{OwnedRoot, Root};
use crate::{Class, Method};

pub struct CompiledMethod {
    pub method: &'static Method,
    /// The loop header at which the code is entered, if it is for on-stack replacement. Its arguments are then the
    /// method, the interpreted frame's slots, and the object that the method has locked.
    pub osr_pc: Option<u16>,
    pub code: CodeBlock,
    /// Where the words start, from the frame pointer.
    pub words_offset: i32,
    /// In the order of their offsets.
    pub sites: Vec<Site>,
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
}

/// Something that holds now, and whose change invalidates the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    NotOverridden(&'static Method),
}

/// A call at which the stack may be walked.
pub struct Site {
    /// Of the return address, in the code.
    pub offset: u32,
    /// The innermost inlined method's.
    pub scope: u32,
    /// The words that hold references.
    pub references: SmallVec<[u16; 8]>,
    pub deoptimization: Option<Box<Deoptimization>>,
}

/// A position in the compiled method or in one inlined into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub method: &'static Method,
    pub pc: u16,
    pub caller: Option<u32>,
}

/// How to rebuild the interpreter's frames.
pub struct Deoptimization {
    pub reason: Reason,
    pub how: Resume,
    /// The slots and the monitor of each of the site's scopes, outermost first.
    pub frames: Vec<(Vec<Source>, Source)>,
    /// Objects whose allocation was removed.
    pub objects: Vec<VirtualObject>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The code met something that its profile did not have. The interpreter adds it as it goes over the same ground.
    Unexpected,
    /// The code lost a bet that leaves no trace in the interpreter, so the event is recorded at this position.
    Lost(&'static Method, u16, Events),
}

/// Where a value of a frame state is.
#[derive(Clone, Copy)]
pub enum Source {
    /// A primitive constant, null, or a dead slot.
    Bits(u64),
    Word(u16),
    Constant(&'static Root),
    /// An index into [`Deoptimization::objects`].
    Virtual(u16),
}

pub struct VirtualObject {
    pub class: &'static Class,
    /// For an array.
    pub length: u32,
    /// By offset.
    pub fields: Vec<(u32, Kind, Source)>,
    /// How often the code has locked it.
    pub locks: u32,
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

    pub(crate) fn site(&self, return_address: usize) -> &Site {
        let offset = (return_address - self.entry()) as u32;
        let index = self.sites.binary_search_by_key(&offset, |site| site.offset);
        &self.sites[index.expect("every call that may walk the stack has a site")]
    }

    /// Innermost first.
    pub fn scopes_at(&self, site: &Site) -> impl Iterator<Item = &Scope> + use<'_> {
        let scope = |index: u32| &self.scopes[index as usize];
        std::iter::successors(Some(scope(site.scope)), move |inner| inner.caller.map(scope))
    }
}

//! The VM's side of the foreign-function linker: calls from Java to C, which are *downcalls*, and *upcalls* back.
//!
//! The class library knows the platform's calling convention. It takes structs apart and checks segments, until each
//! argument is a primitive with a [`Place`]: a register, or a word of the stack. What is left for the VM is to move values
//! between those places and Java's frames, and to take the thread out of the VM while C code runs.
//!
//! A [`Signature`] holds the places as plain data, and one stub for each direction serves every signature. So linking a
//! function compiles nothing. Compiled code needs no stub for the usual signatures: see [`Route`].

mod downcall;
pub mod transition;
mod upcall;

use brolga_classfile::Kind;
pub(crate) use downcall::call_from_compiled_code;
pub use downcall::{Downcall, Route, call_from_interpreter, entry_point_field};
pub(crate) use upcall::enter_upcall;
pub use upcall::{add_upcall, remove_upcall};

pub use crate::platform::arch::Location;

/// Where an argument goes to, or comes from.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Place {
    At(Location),
    /// The address of the function that a downcall calls.
    Target,
    /// The address of memory that holds the result's registers, if it takes several.
    ReturnBuffer,
    /// The address at which a downcall leaves `errno`.
    CapturedState,
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// A reference stands for an address: Java passes an array or null, and then a `long` offset from that.
    pub kind: Kind,
    pub place: Place,
}

/// The most registers that a result takes, which is a struct of four `double`s on AArch64.
const MAX_RESULTS: usize = 4;

/// The registers of a result. With more than one, Java finds them in the return buffer, each in as many bytes as it has.
#[derive(Clone, Copy, Default)]
pub struct Results([Option<Location>; MAX_RESULTS]);

impl Results {
    /// `None` if there are too many.
    pub fn new(locations: &[Location]) -> Option<Results> {
        (locations.len() <= MAX_RESULTS).then(|| Results(std::array::from_fn(|index| locations.get(index).copied())))
    }

    /// The register of a result that needs no buffer.
    fn single(self) -> Option<Location> {
        self.0[0].filter(|_| self.0[1].is_none())
    }

    /// Each register, with its index among the buffer's 64-bit words.
    fn in_buffer(self) -> impl Iterator<Item = (Location, usize)> {
        let mut next = 0;
        self.0.into_iter().flatten().map(move |location| {
            let index = next;
            next += if matches!(location, Location::Float(_)) { 2 } else { 1 };
            (location, index)
        })
    }
}

pub struct Signature {
    /// In the order in which Java has them.
    pub arguments: Vec<Argument>,
    pub results: Results,
}

/// Comes straight after the call, since anything that the VM does could change `errno`.
///
/// # Safety
/// `target` is null, or can be written.
#[inline(always)]
unsafe fn capture_errno(target: *mut i32) {
    if !target.is_null() {
        // SAFETY: the caller's contract.
        unsafe { target.write_unaligned(libc::__errno_location().read()) };
    }
}

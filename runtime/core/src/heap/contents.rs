//! What lies in each space, for an observer.

use super::spaces::Spaces;
use crate::layout::object::ALIGNMENT;
use crate::{NoSafepoint, Object, Reference};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Eden,
    Survivor,
    Old,
    Large,
}

impl Space {
    pub const ALL: [Space; 4] = [Space::Eden, Space::Survivor, Space::Old, Space::Large];
}

/// A view of the heap while the world is stopped. It has every object that has not been collected, dead or alive.
#[derive(Clone, Copy)]
pub struct Contents<'a>(pub(super) &'a Spaces);

// SAFETY: it is lent only while the world is stopped, and no object moves meanwhile.
unsafe impl NoSafepoint for Contents<'_> {}

impl Contents<'_> {
    pub fn bytes(self, space: Space) -> usize {
        match space {
            Space::Eden => self.0.eden_used().len(),
            Space::Survivor => self.0.survivors.len(),
            Space::Old => self.0.old.used().len(),
            Space::Large => self.0.large.bytes,
        }
    }

    pub fn total_bytes(self) -> usize {
        Space::ALL.map(|space| self.bytes(space)).iter().sum()
    }

    /// Visits each object, with its size.
    pub fn visit(self, space: Space, mut visit: impl FnMut(Object, usize)) {
        let range = match space {
            Space::Eden => self.0.eden_used(),
            Space::Survivor => self.0.survivors.clone(),
            Space::Old => self.0.old.used(),
            Space::Large => return self.0.large.blocks().for_each(|(object, _)| visit(object, object.size())),
        };
        let mut address = range.start;
        // SAFETY: objects lie end to end, but for the unused ends of allocation buffers, which are zeroed.
        while let Some(object) = unsafe { Object::at(address) }.filter(|_| address < range.end) {
            // SAFETY: as above.
            if unsafe { object.read::<u32>(0) } == 0 {
                address += ALIGNMENT;
            } else {
                let bytes = object.size();
                visit(object, bytes);
                address += bytes;
            }
        }
    }
}

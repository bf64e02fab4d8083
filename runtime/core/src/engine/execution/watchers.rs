//! Reports the calls of chosen methods while a snapshot is built. They tick at every call, and the tick tells.

use brolga_classfile::Kind;

use crate::thread::Frame;
use crate::{Method, Object};

type Watcher = fn(Option<Object>);

static WATCHED: boxcar::Vec<(&Method, Watcher)> = boxcar::Vec::new();

/// While a snapshot is built, shows `watcher` the first argument, after any receiver, of each call of the method.
/// It is ignored unless that is a reference.
pub fn watch(method: &'static Method, watcher: Watcher) {
    if method.argument_kinds().nth(usize::from(!method.is_static())) == Some(Kind::Reference) {
        method.profile().tick_mask.set(0);
        WATCHED.push((method, watcher));
    }
}

#[cold]
pub(super) fn tell(frame: &Frame) {
    for (_, (method, watcher)) in WATCHED.iter().filter(|(_, watched)| watched.0 == frame.method()) {
        // SAFETY: at its start, a frame's locals are its arguments, and `watch` has checked this one's kind.
        watcher(unsafe { frame.slots.add(usize::from(!method.is_static())).read().reference() });
    }
}

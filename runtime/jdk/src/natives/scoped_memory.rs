//! `jdk.internal.misc.ScopedMemoryAccess`: closing a shared arena while other threads may be using its memory.
//!
//! An access checks that its scope is open and then touches the memory, both within one `@Scoped` method. So the closer
//! stops the world, and lists the threads that have such a frame. It then lets them run for a moment and looks again,
//! at those alone, until none is left. A thread that was once seen without such a frame has finished any earlier
//! access.

use std::time::Duration;

use brolga_runtime::thread::safepoint::stop_the_world;
use brolga_runtime::{Carrier, Thread};

use super::{Natives, natives};

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" => || (),
        "closeScope0" => await_scoped_accesses,
        "closeScope0" => |thread: &mut Thread| {
            await_scoped_accesses(thread);
            true
        },
    }
};

/// Waits until each thread has been seen outside every `@Scoped` method. The scope is already marked as closed, so
/// accesses that start later fail its check, and its memory may be freed.
fn await_scoped_accesses(thread: &mut Thread) {
    let is_accessing = |other: &Carrier| {
        other.java_frames().any(|frame| {
            let mut annotations = frame.method.attributes.annotation_types(frame.method.pool());
            annotations.any(|name| name == "Ljdk/internal/misc/ScopedMemoryAccess$Scoped;")
        })
    };
    let accessing = |thread: &mut Thread, is_suspect: &dyn Fn(usize) -> bool| {
        stop_the_world(thread, |world| {
            let suspects = world.threads.iter().filter(|other| is_suspect(other.address()));
            suspects.filter(|other| is_accessing(other)).map(|other| other.address()).collect::<Vec<_>>()
        })
    };
    let mut remaining = accessing(thread, &|_| true);
    while !remaining.is_empty() {
        thread.outside(|| std::thread::sleep(Duration::from_micros(50)));
        remaining = accessing(thread, &|address| remaining.contains(&address));
    }
}

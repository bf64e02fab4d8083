//! `Thread.start`: finds an OS thread for a Java thread, and runs it there.
//!
//! The starter puts the object in a global root, spawns the OS thread, and waits on a channel. It waits outside the VM,
//! since the new thread cannot attach while the world is being stopped. The new thread attaches, binds and registers
//! itself, and only then reports. So once `start` has returned, `isAlive` and `join` work, and the VM will not exit
//! without waiting for a thread that is no daemon. A thread that cannot attach drops the channel, and the starter
//! throws.

use std::fs;
use std::sync::{LazyLock, mpsc};

use brolga_runtime::method_area::{OwnedRoot, Root};
use brolga_runtime::vm::vm;
use brolga_runtime::{Handle, Object, Reference, Thread, Throws, errors, execution, os_thread};

use super::{CENSUS, bind, name_of, register, spawn, suspension, terminate};
use crate::release::ThreadFields;

const SMALLEST_STACK: usize = 64 << 10;

/// A thread has its stack, and the guard page below that. Its data areas join those of other threads.
const MAPPINGS_PER_THREAD: usize = 2;
/// With so few threads, the kernel's limit on mappings is not worth reading.
const FEW_THREADS: usize = 256;

/// When it returns, the new thread is alive or has been.
pub fn start(thread: &mut Thread, object: Handle) -> Throws<()> {
    if suspension::intercept_start(object) {
        return Ok(());
    }
    if has_spare_mappings() && start_os_thread(thread, object) {
        return Ok(());
    }
    let cause = "possibly out of memory or process/resource limits reached";
    Err(thread.throw(errors::OUT_OF_MEMORY, format_args!("unable to create native thread: {cause}")))
}

/// Threads leave a 64th of the mappings that the kernel allows, since `malloc` needs some.
fn has_spare_mappings() -> bool {
    static MOST_THREADS: LazyLock<Option<usize>> = LazyLock::new(|| {
        let mappings: usize = fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok()?;
        Some((mappings - mappings / 64) / MAPPINGS_PER_THREAD)
    });
    let live = CENSUS.lock().live;
    live < FEW_THREADS || MOST_THREADS.is_none_or(|most| live < most)
}

fn stack_size(object: Object) -> usize {
    let fields = ThreadFields::get();
    match fields.of(object).map(|holder| holder.get::<i64>(fields.stack_size)) {
        Some(requested @ 1..) => (requested as usize).max(SMALLEST_STACK),
        _ => vm().options.stack_size,
    }
}

/// False if the system has no room for one.
fn start_os_thread(thread: &mut Thread, object: Handle) -> bool {
    let (owned, stack_size) = (OwnedRoot::global(object), stack_size(object.object(thread)));
    // It is released only after the new thread has reported, or has given up.
    let root: &'static Root = *owned;
    let (report, outcome) = mpsc::sync_channel(1);
    let body = move |new: std::io::Result<&'static mut Thread>| {
        let Ok(new) = new else { return };
        let object = root.get(new).expect("the starter holds the object");
        bind(new, object);
        register(new);
        let _ = report.send(());
        os_thread::set_name(&name_of(object));
        run(new);
        // SAFETY: the Java thread has ended, and this closure is the OS thread's last code.
        unsafe { new.detach() };
    };
    thread.outside(|| spawn(stack_size, body).is_ok() && outcome.recv().is_ok())
}

/// Runs the Java thread that is bound to `thread`, and ends it.
fn run(thread: &mut Thread) {
    thread.scope(|thread| {
        let object = thread.handle(thread.platform_object.get(thread).expect("a thread has been bound"));
        // An exception stays pending for the thread's handler.
        let _ = execution::call_virtual(thread, object, "run", "()V", &[]);
        terminate(thread);
    });
}

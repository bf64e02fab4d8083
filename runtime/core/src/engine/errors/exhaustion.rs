//! The errors that say that the heap, the method area or a stack is full, which must be thrown with no room left.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process;
use std::sync::Once;

use super::{OUT_OF_MEMORY, STACK_OVERFLOW};
use crate::engine::observer::{self, Event};
use crate::engine::vm::vm;
use crate::layout::known::known;
use crate::layout::method_area::Root;
use crate::platform::console::{self, fatal};
use crate::platform::host;
use crate::{Carrier, Reference, Thread, Thrown, complain};

/// Throws an error about a resource, constructing it out of the thread's reserves.
fn exhausted(thread: &mut Thread, class: &str, message: Option<&str>, spare: &Root) -> Thrown {
    if thread.with_reserves(|thread| thread.throw_new(class, message, None)).is_some()
        && let Some(error) = thread.pending_exception().filter(|error| error.class().name == class)
    {
        return thread.throw_object(error);
    }
    thread.throw_object(spare.get(thread).unwrap_or_else(|| fatal(format_args!("{class} while starting"))))
}

#[cold]
pub fn out_of_memory(thread: &mut Thread, what: &str) -> Thrown {
    observer::notify(Event::Exhausted { thread, class: OUT_OF_MEMORY, message: Some(what) });
    static FIRST: Once = Once::new();
    let carrier = thread.carrier();
    thread.outside(|| FIRST.call_once(|| react_to_out_of_memory(carrier, what)));
    exhausted(thread, OUT_OF_MEMORY, Some(what), known().spare_out_of_memory)
}

fn react_to_out_of_memory(thread: &Carrier, what: &str) {
    let wanted = &vm().options.on_out_of_memory;
    let report =
        |action: &str| console::display(format!("{action} due to java.lang.OutOfMemoryError: {what}\n").as_bytes());
    for command in wanted.commands.iter().map(|command| with_process_id(command)) {
        report(&format!("Executing \"{}\"", command.display()));
        if let Err(error) = process::Command::new("/bin/sh").arg("-c").arg(command).status() {
            complain!("brolga: warning: cannot run /bin/sh: {error}");
        }
    }
    if wanted.aborts {
        report("Aborting");
        host::abort();
    }
    if wanted.exits {
        report("Terminating");
        thread.inside(|thread| observer::notify(Event::Halting(thread, 3)));
        host::exit(3);
    }
}

/// Replaces each `%p`.
fn with_process_id(command: &OsStr) -> OsString {
    let mut bytes = Vec::new();
    for chunk in command.as_bytes().utf8_chunks() {
        bytes.extend(chunk.valid().replace("%p", &process::id().to_string()).bytes());
        bytes.extend(chunk.invalid());
    }
    OsString::from_vec(bytes)
}

#[cold]
pub fn stack_overflow(thread: &mut Thread) -> Thrown {
    // This may cut short the code that takes a scoped value out of the cache when its scope ends.
    thread.scoped_value_cache.clear();
    observer::notify(Event::Exhausted { thread, class: STACK_OVERFLOW, message: None });
    exhausted(thread, STACK_OVERFLOW, None, known().spare_stack_overflow)
}

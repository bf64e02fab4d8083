//! What a program that embeds the VM may ask to be called for: the VM's messages, and its ending the process.

use parking_lot::Mutex;

use crate::platform::console::Stream;

#[derive(Clone, Copy)]
pub struct Hooks {
    /// Takes the VM's own messages in place of the standard streams.
    pub print: Option<fn(Stream, &[u8])>,
    pub exit: Option<extern "C" fn(i32)>,
    pub abort: Option<extern "C" fn()>,
}

static HOOKS: Mutex<Hooks> = Mutex::new(Hooks::NONE);

impl Hooks {
    pub const NONE: Hooks = Hooks { print: None, exit: None, abort: None };

    pub fn install(self) {
        *HOOKS.lock() = self;
    }

    pub fn current() -> Hooks {
        *HOOKS.lock()
    }
}

/// Ends the process because the program or an option has asked for that.
pub fn exit(status: i32) -> ! {
    if let Some(hook) = Hooks::current().exit {
        hook(status);
    }
    std::process::exit(status)
}

/// Comes before the VM ends the process because of a failure.
pub fn before_failing() {
    if let Some(hook) = Hooks::current().abort {
        hook();
    }
}

pub fn abort() -> ! {
    before_failing();
    std::process::abort()
}

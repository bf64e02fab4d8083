//! Linking (JVMS §5.4) and the initialisation procedure (JVMS §5.5).
//!
//! A thread that needs a class initialised links it, and then looks at its state with `LOCK` held:
//!
//! | State | The thread |
//! |---|---|
//! | `Linked` | Sets `Initializing`, records itself as the class's initialiser, and goes on below |
//! | `Initializing` | Waits outside the VM for `FINISHED`, and looks again |
//! | `Initialized` | Returns |
//! | `Erroneous` | Throws `NoClassDefFoundError`, with a description of the first failure as its cause |
//!
//! Without the lock, the initialising thread then assigns the `ConstantValue` fields, initialises the superclass and the
//! superinterfaces that have default methods, and calls `<clinit>`. It takes the lock again to set the final state, and wakes
//! all waiters.
//!
//! Two cases need no lock. `Initialized` is a `Release` store, so a thread that reads it sees the static fields. And a recursive
//! request finds the thread's own address as the initialiser, which no other thread would have written.
//!
//! The specification gives each class a lock. Here one serves all, since the method area holds no locks, and it is held only to
//! read or change a state.

use std::sync::atomic::Ordering;

use hashbrown::HashSet;
use parking_lot::{Condvar, Mutex};

use super::{boot_class, constraints, resolve_constant, verification};
use crate::engine::errors::{self, new_throwable};
use crate::engine::execution;
use crate::heap::string;
use crate::layout::known::known;
use crate::layout::method_area::{Root, State};
use crate::{Class, Field, Handle, Reference, Thread, Throws};

/// Every class's initialisation lock. It is never held across a safepoint.
static LOCK: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();

/// Links a class and its supertypes. Preparation happened when its mirror was allocated.
pub fn link(thread: &mut Thread, class: &'static Class) -> Throws<()> {
    if class.state() != State::Loaded {
        return Ok(());
    }
    thread.check_native_stack()?;
    for supertype in class.superclass.iter().chain(class.interfaces) {
        link(thread, supertype)?;
    }
    verification::verify(thread, class)?;
    constraints::check_overriding(class).map_err(|failure| thread.throw_failure(failure))?;
    let _guard = LOCK.lock();
    if class.state() == State::Loaded {
        class.set_state(State::Linked);
    }
    Ok(())
}

/// Returns when the class is initialised, or is being initialised by this thread.
#[inline]
pub fn initialize(thread: &mut Thread, class: &'static Class) -> Throws<()> {
    if class.is_initialized() || class.initializer.load(Ordering::Relaxed) == thread.address() {
        return Ok(());
    }
    thread.scope(|thread| initialize_once(thread, class))
}

#[cold]
fn initialize_once(thread: &mut Thread, class: &'static Class) -> Throws<()> {
    link(thread, class)?;
    // An overflow inside the initialiser would leave the class unusable for good. One here can be retried.
    thread.check_headroom()?;
    loop {
        let guard = LOCK.lock();
        let state = class.state();
        if state == State::Linked {
            class.set_state(State::Initializing);
            class.initializer.store(thread.address(), Ordering::Relaxed);
            break;
        }
        drop(guard);
        match state {
            State::Initialized => return Ok(()),
            State::Erroneous => {
                let cause = thread.handle_of(class.failure.get().and_then(|root| root.get(thread)));
                return Err(thread.throw_new(
                    errors::NO_CLASS_DEF_FOUND,
                    Some(&format!("Could not initialize class {class}")),
                    cause,
                ));
            }
            _ => thread.outside(|| FINISHED.wait_while(&mut LOCK.lock(), |()| class.state() == State::Initializing)),
        }
    }

    let failure = run_initializers(thread, class).err().map(|thrown| thread.take_exception(thrown));
    if let Some(exception) = failure {
        match describe_failure(thread, exception) {
            Ok(cause) => class.failure.set(Some(Root::new(class.owner, cause))),
            Err(thrown) => drop(thread.take_exception(thrown)),
        }
    }
    let guard = LOCK.lock();
    class.initializer.store(0, Ordering::Relaxed);
    class.set_state(if failure.is_some() { State::Erroneous } else { State::Initialized });
    drop(guard);
    FINISHED.notify_all();
    match failure {
        None => Ok(()),
        Some(error) if error.class().extends(errors::ERROR) => Err(thread.throw_object(error)),
        Some(exception) => Err(errors::in_initializer(thread, exception)),
    }
}

/// Gives a static field the value of its `ConstantValue` attribute, if it has one.
pub fn assign_constant(thread: &mut Thread, field: &Field) -> Throws<()> {
    let class = field.class();
    let Some(index) = field.attributes.constant_value(class.pool.symbolic) else { return Ok(()) };
    thread.scope(|thread| {
        let value = resolve_constant(thread, &class.pool, index)?;
        value.store_in(field, class.mirror(thread));
        Ok(())
    })
}

fn run_initializers(thread: &mut Thread, class: &'static Class) -> Throws<()> {
    for field in class.fields.iter().filter(|field| field.is_static()) {
        assign_constant(thread, field)?;
    }
    if !class.is_interface() {
        if let Some(superclass) = class.superclass {
            initialize(thread, superclass)?;
        }
        initialize_superinterfaces(thread, class, &mut HashSet::new())?;
    }
    match class.declared_method("<clinit>".into(), "()V".into()).filter(|method| method.is_static()) {
        Some(initializer) => execution::call(thread, initializer, &[]).map(drop),
        None => Ok(()),
    }
}

/// Those that declare a default method, each after its own superinterfaces. Many paths may lead to one.
fn initialize_superinterfaces(
    thread: &mut Thread,
    class: &'static Class,
    visited: &mut HashSet<&'static Class>,
) -> Throws<()> {
    thread.check_native_stack()?;
    for &interface in class.interfaces {
        if !interface.interfaces.is_empty() && visited.insert(interface) {
            initialize_superinterfaces(thread, interface, visited)?;
        }
        let has_default = !interface.is_initialized()
            && interface.methods.iter().any(|method| !method.is_abstract() && !method.is_static());
        if has_default {
            initialize(thread, interface)?;
        }
    }
    Ok(())
}

/// The cause of later `NoClassDefFoundError`s. Keeping the exception itself would keep all that it refers to.
fn describe_failure(thread: &mut Thread, exception: Handle) -> Throws<Handle> {
    let name = thread
        .object
        .get(thread)
        .and_then(|object| object.get_reference(known().thread_interrupted.class().field_named("name")?));
    let detail = exception
        .object(thread)
        .get_reference(known().throwable_message)
        .map(|message| format!(": {}", string::text(message)));
    let message = format!(
        "Exception {}{} [in thread \"{}\"]",
        exception.class(),
        detail.unwrap_or_default(),
        name.map(string::text).unwrap_or_default()
    );
    let (class, message) = (boot_class(thread, errors::IN_INITIALIZER)?, string::new(thread, &message)?);
    let cause = new_throwable(thread, class, Some(message), None)?;
    let trace = execution::call_virtual(thread, exception, "getStackTrace", "()[Ljava/lang/StackTraceElement;", &[])?;
    execution::call_virtual(thread, cause, "setStackTrace", "([Ljava/lang/StackTraceElement;)V", &[trace])
        .map(|_| cause)
}

//! The life of a platform thread: how a `java.lang.Thread` gets a VM thread, and loses it again.
//!
//! While a thread is alive, its object's `eetop` is the address of its [`Carrier`].
//!
//! # Beginning
//!
//! 1. *Attach* ([`attach_bare`]): the OS thread gets a VM thread, with its stacks, and takes part in safepoints.
//! 2. *Bind* (`bind`): the VM thread and the `java.lang.Thread` point at each other.
//! 3. *Register* (`register`): the thread becomes runnable, can be found by its identifier, and is counted.
//!
//! The object comes from one of three places:
//!
//! | Thread | Its object |
//! |---|---|
//! | One that Java starts | Exists already. The new OS thread takes the three steps while its starter waits. |
//! | The main thread, or C code's | Is bound first, since its constructor asks for the current thread. |
//! | The main thread of a snapshot | Is in the snapshot: see `suspension`. |
//!
//! # Ending
//!
//! 1. Hand a pending exception to the thread's handler, and call `Thread.exit`.
//! 2. Release any monitors that it still holds, as it may after JNI's `MonitorEnter`.
//! 3. Lock the object. Mark it as terminated, unbind it, take it off the count, and `notifyAll`. `Thread.join` tests
//!    and waits under that same lock, so it either sees that the thread has ended, or is waiting in time to be
//!    notified.
//! 4. Detach the VM thread.
//!
//! # Reaching another thread
//!
//! Any thread may end while another interrupts or unparks it. [`with_thread`] reads `eetop`, and uses the carrier, with
//! `LIVES` locked for reading. Unbinding clears `eetop` with it locked for writing, and comes before detaching. So a
//! reader finds either zero, or a carrier that stays attached until the reader is done.

mod census;
pub mod foreign;
mod start;
mod status;
mod suspension;
pub mod virtual_threads;

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::AtomicI64;

use brolga_runtime::heap::allocation::new_instance;
use brolga_runtime::heap::string;
use brolga_runtime::method_area::{Link, Root};
use brolga_runtime::thread::{Status, monitor, safepoint};
use brolga_runtime::vm::vm;
use brolga_runtime::{
    Carrier, Handle, Loader, Object, Reference, Thread, Throws, complain, execution, linking, os_thread, saved,
    snapshot,
};
use parking_lot::RwLock;

pub use self::census::CENSUS;
pub use self::start::start;
pub use self::status::{publish_status, state, state_of};
pub use self::suspension::{resume_main, resume_others, without_new_threads};
pub use self::virtual_threads::is_virtual;
use crate::fields::field;
use crate::release::{self, ThreadFields};

const THREAD: &str = "java/lang/Thread";
const NORMAL_PRIORITY: i32 = 5;

/// The platform threads that are alive, by identifier. Held for writing to clear an `eetop`, so a reader's thread stays
/// attached. Never held across a safepoint.
static LIVES: RwLock<BTreeMap<i64, &'static Carrier>> = RwLock::new(BTreeMap::new());

saved! {
    /// The system group and the main group.
    static GROUPS: [Link<Root>; 2] = [const { Link::null() }; 2];
}

/// The library draws thread identifiers from here, and keeps the address. The main thread's is a constant below them.
pub fn next_id() -> &'static AtomicI64 {
    saved! { static NEXT_ID: Link<AtomicI64> = Link::null(); }
    NEXT_ID.get().unwrap_or_else(|| NEXT_ID.set_once(Loader::boot().arena.store(AtomicI64::new(4))))
}

/// Runs `action`, which reaches no safepoint, on the VM thread of a `java.lang.Thread` that is alive.
pub fn with_thread<R>(object: impl Reference, action: impl FnOnce(&Carrier) -> R) -> Option<R> {
    let _guard = LIVES.read();
    // SAFETY: the address is cleared, under the lock, before the thread detaches.
    unsafe { bound_to(object) }.map(action)
}

/// # Safety
/// Something keeps the thread from detaching while the result is used.
unsafe fn bound_to(object: impl Reference) -> Option<&'static Carrier> {
    // SAFETY: the field is zero, or the address of an attached thread.
    unsafe { (object.get::<u64>(field!(THREAD, "eetop")) as *const Carrier).as_ref() }
}

/// The same for the platform thread with an identifier.
pub fn with_thread_of_id<R>(id: i64, action: impl FnOnce(&Carrier) -> R) -> Option<R> {
    LIVES.read().get(&id).map(|thread| action(thread))
}

/// The `java.lang.Thread` of the platform thread with an identifier.
pub fn with_id(thread: &Thread, id: i64) -> Option<Handle> {
    thread.handle_of(with_thread_of_id(id, |subject| subject.platform_object.get(thread))?)
}

/// Runs `action`, which reaches no safepoint, while the thread of a `java.lang.Thread` that is alive is stopped.
pub fn with_stopped_thread<R>(
    thread: &mut Thread,
    object: Handle,
    action: impl FnOnce(&Thread, &Carrier) -> R,
) -> Option<R> {
    // SAFETY: no thread detaches during `stop_one`.
    let find = || unsafe { bound_to(object) };
    safepoint::stop_one(thread, find, |thread, subject| {
        // It may have ended before it stopped.
        let is_alive = subject.platform_object.get(thread) == Some(object.object(thread));
        if !is_alive {
            return None;
        }
        Some(action(thread, subject))
    })?
}

/// Each of the VM threads that runs a Java thread, with its object, in the order in which they started.
pub fn in_order<'t>(thread: &'t Thread, threads: &[&'static Carrier]) -> Vec<(&'static Carrier, Object<'t>)> {
    // Another thread's root can be read, because no collection can start while this one is inside the VM.
    let mut bound: Vec<_> =
        threads.iter().filter_map(|&other| Some((other, other.platform_object.get(thread)?))).collect();
    bound.sort_by_key(|(other, _)| other.serial);
    bound
}

pub fn is_daemon(object: impl Reference) -> bool {
    let fields = ThreadFields::get();
    object.inspect(|object| fields.of(object).is_some_and(|holder| holder.get::<u8>(fields.daemon) != 0))
}

pub fn name_of(object: impl Reference) -> String {
    object.inspect(|object| object.get_reference(field!(THREAD, "name")).map(string::text)).unwrap_or_default()
}

pub fn id_of(object: impl Reference) -> i64 {
    object.get(field!(THREAD, "tid"))
}

/// Starts an OS thread, and hands `body` its VM thread, which has no `java.lang.Thread` yet.
pub fn spawn(stack_size: usize, body: impl FnOnce(io::Result<&'static mut Thread>) + Send + 'static) -> io::Result<()> {
    os_thread::spawn_for_java(stack_size, move || body(attach_bare(stack_size)))
}

pub fn attach_bare(stack_size: usize) -> io::Result<&'static mut Thread> {
    crate::faults::unblock();
    let thread = Thread::attach(stack_size)?;
    thread.jni_functions.set(crate::jni::functions());
    Ok(thread)
}

fn bind(thread: &Thread, object: Object) {
    thread.object.set(Some(object));
    thread.platform_object.set(Some(object));
    object.set(field!(THREAD, "eetop"), thread.address() as u64);
}

fn unbind(object: Object) {
    let mut lives = LIVES.write();
    lives.remove(&id_of(object));
    object.set(field!(THREAD, "eetop"), 0u64);
}

fn register(thread: &Thread) {
    publish_status(thread, thread, Status::Runnable);
    let object = thread.platform_object.get(thread).expect("a thread has been bound");
    thread.seed_hashes(id_of(object) as u64);
    // SAFETY: `unbind` removes the entry before the thread detaches.
    LIVES.write().extend(unsafe { bound_to(object) }.map(|thread| (id_of(object), thread)));
    census::add(is_daemon(object));
}

/// Makes the first thread groups, and the `java.lang.Thread` of the thread that is booting.
pub fn adopt_main(thread: &mut Thread) -> Throws<()> {
    let class = linking::boot_class(thread, "java/lang/ThreadGroup")?;
    let system = execution::construct(thread, class, "()V", &[])?;
    let name = string::new(thread, "main")?;
    let main = execution::construct(
        thread,
        class,
        "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
        &[system.into(), name.into()],
    )?;
    for (link, group) in GROUPS.iter().zip([system, main]) {
        link.set(Some(Root::new(Loader::boot(), group)));
    }
    // The library adds this one to its group itself.
    let object = construct_current(thread, Some("main"), main, false)?;
    if snapshot::is_building() {
        suspension::suspend(object);
    }
    Ok(())
}

/// The group of the VM's own threads.
pub fn system_group() -> &'static Root {
    GROUPS[0].get().expect("the main thread has been made")
}

/// A thread's constructor asks for the current thread, so the object is bound before it runs.
fn construct_current(thread: &mut Thread, name: Option<&str>, group: Handle, daemon: bool) -> Throws<Handle> {
    let fields = ThreadFields::get();
    let class = linking::boot_class(thread, THREAD)?;
    let object = new_instance(thread, class)?.handle();
    let (descriptor, name) = match name {
        Some(name) => ("(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", Some(string::new(thread, name)?)),
        None => ("(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V", None),
    };
    bind(thread, object.object(thread));
    // The constructor copies the current thread's priority, which is this object's own. Where the field is in a holder,
    // there is none yet.
    if let Some(holder) = fields.of(object.object(thread)) {
        holder.set(fields.priority, NORMAL_PRIORITY);
    }
    if let Err(thrown) = execution::call_virtual(thread, object, "<init>", descriptor, &[group.into(), name.into()]) {
        unbind(object.object(thread));
        thread.platform_object.clear();
        return Err(thrown);
    }
    // Registering counts the thread by this field.
    if let Some(holder) = fields.of(object.object(thread)) {
        holder.set(fields.daemon, u8::from(daemon));
    }
    register(thread);
    Ok(object)
}

fn adopt(
    thread: &mut Thread,
    name: Option<&str>,
    group: impl FnOnce(&Thread) -> Option<Handle>,
    daemon: bool,
) -> Throws<()> {
    thread.scope(|thread| {
        let group = group(thread).or_else(|| thread.handle_of(GROUPS[1].get()?.get(thread)));
        let group = group.expect("the main thread has been made");
        let object = construct_current(thread, name, group, daemon)?;
        release::add_to_group(thread, group, object)
    })
}

/// Makes the calling OS thread a Java thread, and leaves it outside the VM. `None` if there is no room for one.
///
/// `group` is called inside the VM. Without one, the thread joins the main group.
pub fn attach(
    name: Option<&str>,
    group: impl FnOnce(&Thread) -> Option<Handle>,
    daemon: bool,
) -> Option<&'static Carrier> {
    let thread = attach_bare(vm().options.stack_size).ok()?;
    if adopt(thread, name, group, daemon).is_err() {
        thread.clear_exception();
        // SAFETY: nothing else knows of the thread.
        unsafe { detach(thread) };
        return None;
    }
    Some(thread.stay_outside())
}

/// Ends a Java thread, handing any pending exception to its handler.
///
/// # Safety
/// As for [`Thread::detach`].
pub unsafe fn detach(thread: &mut Thread) {
    thread.scope(terminate);
    // SAFETY: the caller's contract.
    unsafe { thread.detach() }
}

fn terminate(thread: &mut Thread) {
    let Some(object) = thread.handle_of(thread.platform_object.get(thread)) else { return };
    let call = |thread: &mut Thread, name, descriptor, arguments: &[_]| {
        let class = linking::boot_class(thread, THREAD)?;
        let method = execution::method_of(thread, class, name, descriptor)?;
        execution::call(thread, method, arguments)
    };
    if let Some(uncaught) = thread.handle_of(thread.clear_exception())
        && let Err(thrown) =
            call(thread, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V", &[object.into(), uncaught.into()])
    {
        let (class, name) = (thread.take_exception(thrown).class(), name_of(object));
        complain!("\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
    }
    if let Err(thrown) = call(thread, "exit", "()V", &[object.into()]) {
        // There is nobody left to tell.
        thread.take_exception(thrown);
    }
    monitor::release_all(thread);
    let was_daemon = is_daemon(object);
    let _ = monitor::synchronized(thread, object, |thread| {
        status::set_state(object.object(thread), state::TERMINATED);
        unbind(object.object(thread));
        thread.platform_object.clear();
        census::remove(was_daemon);
        monitor::notify(thread, object, true)
    });
}

/// Ends the main thread, and waits under a new name until every other thread is a daemon.
pub fn await_others(thread: &mut Thread) {
    thread.scope(terminate);
    if adopt(thread, Some("DestroyJavaVM"), |_| None, false).is_err() {
        thread.clear_exception();
    }
    // The waiting thread is counted itself, unless there was no room for its new object.
    let own = usize::from(thread.platform_object.get(thread).is_some());
    thread.outside(|| census::await_non_daemons(own));
}

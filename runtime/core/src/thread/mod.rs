//! The third layer: a Java thread and its own data areas (JVMS §2.5.1, §2.5.2 and §2.5.6).
//!
//! A [`Carrier`] is an OS thread, which code that runs on it knows as its [`Thread`]. It runs a platform thread, and any
//! virtual thread that is mounted on that. A virtual thread's own stack is a [`FrozenStack`] in the heap, and only its innermost frames are on a carrier's.
//!
//! A thread's state is in cells that only it uses, except that whoever has stopped the world may read them and update its
//! roots.

mod continuation_entry;
mod critical_sections;
mod exceptions;
mod fences;
mod frame;
pub(crate) mod frozen_stack;
mod handles;
mod hashes;
mod interruption;
mod local_references;
pub mod monitor;
pub(crate) mod monitor_queues;
mod native_stack;
pub mod parallelism;
mod parking;
pub(crate) mod pinning;
pub mod raw_access;
mod requests;
mod runtime;
pub mod safepoint;
pub mod schedule;
pub mod single_thread;
mod tlab;
mod vm_stack;
mod walk;

use std::cell::{Cell, RefCell, UnsafeCell};
use std::io;
use std::marker::{PhantomData, PhantomPinned};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};

pub use crate::Slot;
pub use continuation_entry::ContinuationEntry;
pub use exceptions::{Thrown, Throws};
pub use frame::{Frame, FrameKind};
pub use frozen_stack::FrozenStack;
pub use handles::Handle;
pub use interruption::Place;
pub use monitor_queues::take_unblocked;
use pinning::Pins;
pub(crate) use requests::Request;
pub(crate) use runtime::{Runtime, runtime, set_runtime};
pub use runtime::{Status, Unmounted};
pub use tlab::Tlab;
pub use walk::{CompiledFrame, JavaFrame, JavaFrames};

use self::handles::Handles;
use self::hashes::Sequences;
pub(crate) use self::local_references::LocalFrame;
use self::local_references::LocalFrames;
use self::monitor::LockStack;
use self::native_stack::NativeMethodStack;
use self::vm_stack::VmStack;
use crate::layout::object::ReferenceCell;
use crate::platform::options::options;
use crate::{Loader, NoSafepoint};

/// An OS thread's state in the VM. Other threads may look at it.
#[repr(C)]
pub struct Carrier {
    /// The JNI function table. It comes first, so a `JNIEnv *` is the thread's address.
    pub jni_functions: Cell<usize>,
    exception: ReferenceCell,
    pub tlab: Tlab,
    /// The bits of [`Request`]s.
    requests: AtomicU32,
    is_outside: AtomicBool,
    c_calls: Cell<u32>,
    native_method_stack: NativeMethodStack,
    /// Where the runtime leaves a result for compiled code.
    pub(crate) result: Cell<Slot>,
    /// The current `java.lang.Thread`.
    pub object: ReferenceCell,
    /// All ones while this is the sole thread, and otherwise zero. See [`single_thread`].
    sole_mask: AtomicUsize,
    /// Whether another thread had pinned an array when this one became the sole one.
    is_beside_pins: Cell<bool>,
    is_bystander: bool,
    locks: LockStack,
    vm_stack: VmStack,
    handles: Handles,
    local_frames: LocalFrames,
    pub(crate) pins: Pins,
    /// The platform thread, which differs from `object` only while a virtual thread is mounted.
    pub platform_object: ReferenceCell,
    pub scoped_value_cache: ReferenceCell,
    /// The object whose lock the thread is waiting for, or in whose wait set it is.
    pub awaited: ReferenceCell,
    /// The entry of the innermost continuation that is running, or null.
    pub(crate) continuation: Cell<*const ContinuationEntry>,
    /// How many [foreign calls](Self::foreign_call) are under way.
    pub(crate) foreign_calls: Cell<u32>,
    /// The key under which the thread is parked interruptibly, or zero.
    parked_on: AtomicUsize,
    has_permit: AtomicBool,
    uses_reserves: Cell<bool>,
    hashes: Sequences,
    /// Its place in the list of threads, whose lock guards this.
    list_index: Cell<usize>,
    /// Greater than that of every thread that attached earlier.
    pub serial: u64,
    /// The kernel's number for the thread.
    pub os_id: libc::pid_t,
    /// How often it has blocked on a monitor, and how often it has waited in any other way.
    pub times_blocked: Cell<u64>,
    pub times_waited: Cell<u64>,
    /// The classes that the thread is in the middle of defining.
    pub(crate) defining: RefCell<Vec<(&'static Loader, Vec<u8>)>>,
}

// SAFETY: see the module's comment: the safepoint protocol orders other threads' use of the cells.
unsafe impl Sync for Carrier {}

thread_local! {
    static CURRENT: Cell<Option<&'static Carrier>> = const { Cell::new(None) };
}

/// Where compiled code finds a thread's fields.
pub mod offsets {
    use std::mem::offset_of;

    use crate::thread::Carrier;

    pub const EXCEPTION: usize = offset_of!(Carrier, exception);
    pub const TLAB_TOP: usize = offset_of!(Carrier, tlab.top);
    pub const TLAB_END: usize = offset_of!(Carrier, tlab.end);
    /// 32 bits that are not zero when the thread has a request.
    pub const POLL: usize = offset_of!(Carrier, requests);
    /// A stack pointer below this means an overflow, or that the thread has a request.
    pub const STACK_LIMIT: usize = offset_of!(Carrier, native_method_stack.tripwire);
    /// A word of ones if the thread may update objects without atomic instructions until its next safepoint, or else zero.
    pub const SOLE_MASK: usize = offset_of!(Carrier, sole_mask);
    pub const RESULT: usize = offset_of!(Carrier, result);
    pub const OBJECT: usize = offset_of!(Carrier, object);
    pub const CARRIER: usize = offset_of!(Carrier, platform_object);
    pub const SCOPED_VALUE_CACHE: usize = offset_of!(Carrier, scoped_value_cache);
    pub const LOCKS_TOP: usize = offset_of!(Carrier, locks.top);
    pub const LOCKS_END: usize = offset_of!(Carrier, locks.end);
}

/// The calling thread, while it is inside the VM.
///
/// Whatever may reach a safepoint takes it mutably, and a raw [`Object`](crate::Object) borrows it. So this compiles:
///
/// ```no_run
/// # use brolga_runtime::{Handle, Reference, Thread};
/// fn length(thread: &mut Thread, array: Handle) -> usize {
///     thread.poll();
///     let raw = array.object(thread);
///     raw.length()
/// }
/// ```
///
/// but a reference cannot be held across a poll,
///
/// ```compile_fail,E0502
/// # use brolga_runtime::{Handle, Reference, Thread};
/// fn length(thread: &mut Thread, array: Handle) -> usize {
///     let raw = array.object(thread);
///     thread.poll();
///     raw.length()
/// }
/// ```
///
/// nor one that has been read from another object across a collection,
///
/// ```compile_fail,E0502
/// # use brolga_runtime::{Handle, Reference, Thread, heap};
/// fn keep(thread: &mut Thread, array: Handle) {
///     let element = array.object(thread).element(0);
///     heap::collect(thread);
///     array.set_element(1, element);
/// }
/// ```
///
/// nor a new object across the next allocation,
///
/// ```compile_fail,E0499
/// # use brolga_runtime::{Class, Reference, Thread, Throws, heap::allocation::*};
/// fn pair(thread: &mut Thread, class: &'static Class, arrays: &'static Class) -> Throws<()> {
///     let element = new_instance(thread, class)?;
///     new_array(thread, arrays, 1)?.set_element(0, element);
///     Ok(())
/// }
/// ```
///
/// nor a root's object while the thread is outside the VM.
///
/// ```compile_fail,E0502
/// # use brolga_runtime::{Class, Reference, Thread};
/// fn wait(thread: &mut Thread, class: &'static Class) -> usize {
///     let mirror = class.mirror(thread);
///     thread.outside(|| mirror.address())
/// }
/// ```
///
/// It has no size, and lies at its [`Carrier`]'s address. So a `&mut Thread` is one register, which is also what compiled code
/// and a `JNIEnv *` have, and it does not alias the references that other threads have to the carrier. The markers keep it
/// from being sent to another thread, and the compiler from assuming anything about the memory at that address.
#[repr(C)]
pub struct Thread(UnsafeCell<()>, PhantomData<*const ()>, PhantomPinned);

// SAFETY: the thread is inside the VM, and cannot reach a safepoint while it is borrowed.
unsafe impl NoSafepoint for Thread {}

impl Deref for Thread {
    type Target = Carrier;

    #[inline(always)]
    fn deref(&self) -> &Carrier {
        self.carrier()
    }
}

impl Carrier {
    pub fn current() -> Option<&'static Carrier> {
        CURRENT.get()
    }

    pub fn address(&self) -> usize {
        &raw const *self as usize
    }

    /// Whether the thread may go a little past the limits of its stacks and of the heap.
    pub fn uses_reserves(&self) -> bool {
        self.uses_reserves.get()
    }
}

impl Thread {
    /// Makes the calling OS thread a VM thread, and enters the VM. `stack_size` is its `-Xss`; an OS thread that the
    /// VM starts gets its stack from [`crate::platform::os_thread::spawn_for_java`].
    pub fn attach(stack_size: usize) -> io::Result<&'static mut Thread> {
        Thread::attach_as(false, stack_size)
    }

    /// The same for a thread that will run no Java code, take no monitor and give out no identity hash.
    pub fn attach_bystander() -> io::Result<&'static mut Thread> {
        Thread::attach_as(true, options().stack_size)
    }

    fn attach_as(is_bystander: bool, stack_size: usize) -> io::Result<&'static mut Thread> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let (vm_stack, locks) = (VmStack::new(stack_size)?, LockStack::new(stack_size)?);
        let thread = Box::leak(Box::new(Carrier {
            jni_functions: Cell::new(0),
            exception: ReferenceCell::null(),
            tlab: Tlab::default(),
            requests: AtomicU32::new(0),
            is_outside: AtomicBool::new(false),
            c_calls: Cell::new(0),
            native_method_stack: NativeMethodStack::of_current_thread(stack_size)?,
            result: Cell::default(),
            object: ReferenceCell::null(),
            sole_mask: AtomicUsize::new(0),
            is_beside_pins: Cell::new(false),
            is_bystander,
            locks,
            vm_stack,
            handles: Handles::default(),
            local_frames: LocalFrames::default(),
            pins: Pins::default(),
            platform_object: ReferenceCell::null(),
            scoped_value_cache: ReferenceCell::null(),
            awaited: ReferenceCell::null(),
            continuation: Cell::new(std::ptr::null()),
            foreign_calls: Cell::new(0),
            parked_on: AtomicUsize::new(0),
            has_permit: AtomicBool::new(false),
            hashes: Sequences::default(),
            uses_reserves: Cell::new(false),
            list_index: Cell::new(0),
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            // SAFETY: `gettid` has no preconditions.
            os_id: unsafe { libc::gettid() },
            times_blocked: Cell::new(0),
            times_waited: Cell::new(0),
            defining: RefCell::default(),
        }));
        safepoint::register(thread);
        CURRENT.set(Some(thread));
        // SAFETY: it has just been made for the calling thread, and starts inside.
        Ok(unsafe { Thread::at(thread.address()) })
    }

    /// # Safety
    /// The address is that of the calling thread's carrier, and the thread is inside the VM. While the result is in use, no
    /// earlier `Thread` is, and if it reaches a safepoint, no earlier `Object` is used again.
    #[inline(always)]
    pub unsafe fn at<'t>(address: usize) -> &'t mut Thread {
        // SAFETY: the type has no size.
        unsafe { &mut *(address as *mut Thread) }
    }

    /// It lasts until the thread detaches.
    #[inline(always)]
    pub fn carrier(&self) -> &'static Carrier {
        // SAFETY: the type's invariant.
        unsafe { &*(std::ptr::from_ref(self) as usize as *const Carrier) }
    }

    /// Leaves the VM for good, and frees the thread.
    ///
    /// # Safety
    /// This is the calling thread, it has no frames, and nothing uses it afterwards.
    pub unsafe fn detach(&mut self) {
        monitor::release_all(self);
        safepoint::unregister(self);
        CURRENT.set(None);
        // SAFETY: `attach` leaked it, and no other thread can find it any more.
        drop(unsafe { Box::from_raw(self.address() as *mut Carrier) });
    }

    /// Runs what must not fail for want of room, such as constructing the error that says there is none.
    /// `None` if the reserves are already in use.
    pub fn with_reserves<R>(&mut self, action: impl FnOnce(&mut Thread) -> R) -> Option<R> {
        let carrier = self.carrier();
        let set = |uses_reserves| {
            carrier.uses_reserves.set(uses_reserves);
            carrier.vm_stack.open_reserve(uses_reserves);
            carrier.open_native_reserve(uses_reserves);
        };
        if self.uses_reserves() {
            return None;
        }
        set(true);
        let result = action(self);
        set(false);
        Some(result)
    }
}

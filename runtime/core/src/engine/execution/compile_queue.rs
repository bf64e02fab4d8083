//! The background threads that compile, and the requests that wait for them.
//!
//! Each level has its own queue and threads. A compilation at the second level can take a hundred times as long, and a method
//! that is still interpreted must not wait for one.
//!
//! 1. [`request`] sets the `is_queued` flag of the entry, which is the method's start or its loops, and stops if that was set. The
//!    request holds the class's mirror, so the method stays loaded.
//! 2. A thread takes the request whose method's heat is growing fastest, by a moving average. The order of arrival would favour
//!    methods that were hot only while the program started.
//! 3. It compiles outside the VM, so it holds up no collection. If the code cache is full, it sweeps, and tries once more if that
//!    has freed anything.
//! 4. It enters the VM to [install](installed_code) the code.
//! 5. It clears the flag and drops the request, which wakes a thread that waits for it under `-Xbatch`.
//!
//! A queue's first thread starts with its first request, and further ones as requests pile up.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::compile_log::{add_to_perf_map, log};
use super::promotion;
use super::schedule::{self, Event};
use super::tiering::compiles_everything;
use crate::engine::execution::installed_code;
use crate::engine::observer;
use crate::engine::vm::{Absence, Refusal, vm};
use crate::layout::method_area::code_cache::{CompiledMethod, Fit, Level};
use crate::layout::method_area::{MethodFlags, OwnedRoot};
use crate::platform::{clock, os_thread};
use crate::{Carrier, MethodBody, Thread, complain};

const STACK_SIZE: usize = 64 << 20;
/// A further thread starts when this many requests wait for each one that there is.
const REQUESTS_PER_THREAD: usize = 16;

/// After this many panics nothing more is compiled, since each costs the memory of a thread.
const MAX_PANICS: usize = 16;

const MEASURING_SECONDS: f32 = 0.001;
/// How far back a method's rate looks.
const MEMORY_SECONDS: f32 = 0.03;

struct Request {
    body: &'static MethodBody,
    osr_pc: Option<u16>,
    queue: &'static Queue,
    /// The method's heat when it was last measured, and its recent growth per second.
    heat: (Instant, u32),
    rate: f32,
    /// Keeps the method loaded.
    _mirror: OwnedRoot,
    /// Dropped when the request has been dealt with.
    _done: mpsc::Sender<()>,
}

impl Request {
    /// Methods go on being counted while they wait. One that a compiled caller has inlined meanwhile cools down.
    fn measure(&mut self, now: Instant) {
        let (seconds, heat) = ((now - self.heat.0).as_secs_f32(), self.body.profile().heat());
        if seconds >= MEASURING_SECONDS {
            let weight = (seconds / MEMORY_SECONDS).min(1.0);
            self.rate += weight * (heat.wrapping_sub(self.heat.1) as f32 / seconds - self.rate);
            self.heat = (now, heat);
        }
    }
}

struct Queue {
    requests: Mutex<Vec<Request>>,
    has_work: Condvar,
    threads: AtomicUsize,
}

impl Queue {
    const fn new() -> Queue {
        Queue { requests: Mutex::new(Vec::new()), has_work: Condvar::new(), threads: AtomicUsize::new(0) }
    }

    fn add_thread(&'static self) {
        let worker = os_thread::spawn([STACK_SIZE], || work(self));
        self.threads.fetch_add(worker.is_ok().into(), Ordering::Relaxed);
    }
}

static FIRST_LEVEL: Queue = Queue::new();
static SECOND_LEVEL: Queue = Queue::new();
static PANICS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// What a compiler thread is working on.
    static CURRENT: Cell<Option<Request>> = const { Cell::new(None) };
}

/// Asks for a compilation, unless one is on its way. With `-Xbatch` and `-Xcomp`, waits for it.
pub fn request(thread: &mut Thread, body: &'static MethodBody, osr_pc: Option<u16>) {
    if body.method().flags.contains(MethodFlags::PRIVILEGED_ACTION)
        || body.profile().tiering.is_queued[usize::from(osr_pc.is_some())].swap(true, Ordering::Relaxed)
    {
        return;
    }
    let (sender, done) = mpsc::channel();
    let queue = if promotion::of(body).is_some() { &SECOND_LEVEL } else { &FIRST_LEVEL };
    let mut requests = queue.requests.lock();
    let heat = body.profile().heat();
    let rate = heat as f32 / (clock::elapsed().as_secs_f32() + MEMORY_SECONDS);
    requests.push(Request {
        body,
        osr_pc,
        queue,
        heat: (Instant::now(), heat),
        rate,
        _mirror: OwnedRoot::global(body.method().class().mirror(thread)),
        _done: sender,
    });
    let threads = queue.threads.load(Ordering::Relaxed);
    if requests.len() > threads * REQUESTS_PER_THREAD && threads < (vm().options.processors - 1).clamp(1, 4) {
        queue.add_thread();
    }
    drop(requests);
    queue.has_work.notify_one();
    if (vm().options.batch || compiles_everything() || schedule::current().is_some())
        && queue.threads.load(Ordering::Relaxed) > 0
    {
        let _ = thread.outside(|| done.recv());
    }
}

pub(super) fn is_queued(body: &MethodBody, osr_pc: Option<u16>) -> bool {
    body.profile().tiering.is_queued[usize::from(osr_pc.is_some())].load(Ordering::Relaxed)
}

/// Whether no request waits.
pub(super) fn is_idle() -> bool {
    [&FIRST_LEVEL, &SECOND_LEVEL].iter().all(|queue| queue.requests.lock().is_empty())
}

fn work(queue: &Queue) {
    os_thread::set_name("compiler");
    let thread = loop {
        match Thread::attach_bystander() {
            Ok(thread) => break thread,
            // The system has refused a mapping. Methods are interpreted until it has room again.
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    };
    let thread = thread.stay_outside();
    loop {
        let mut requests = queue.requests.lock();
        queue.has_work.wait_while(&mut requests, |requests| requests.is_empty());
        let now = Instant::now();
        requests.iter_mut().for_each(|request| request.measure(now));
        let hottest = (0..requests.len()).max_by(|&a, &b| requests[a].rate.total_cmp(&requests[b].rate));
        let request = requests.swap_remove(hottest.expect("the queue is not empty"));
        drop(requests);
        let (body, osr_pc) = (request.body, request.osr_pc);
        CURRENT.set(Some(request));
        if PANICS.load(Ordering::Relaxed) < MAX_PANICS {
            compile(thread, body, osr_pc);
        } else {
            refuse(body, osr_pc, "the compiler has failed too often");
        }
        finish(thread, CURRENT.take().expect("it was just set"));
    }
}

fn finish(thread: &Carrier, request: Request) {
    request.body.profile().tiering.is_queued[usize::from(request.osr_pc.is_some())].store(false, Ordering::Relaxed);
    thread.inside(|_| drop(request));
}

/// Leaves the method in the interpreter for good.
fn refuse(body: &MethodBody, osr_pc: Option<u16>, why: &str) {
    body.profile().tiering.is_refused.store(true, Ordering::Relaxed);
    log(body.method(), osr_pc, format_args!("not compiled: {why}"));
}

/// For the panic hook. If it is a compilation that has panicked, this refuses its method, hands the queue to a new
/// thread, and never returns. Otherwise it returns, and the process has to end.
///
/// Outside the VM a compilation changes nothing that the program relies on, so the program can run on. The thread sleeps
/// for good rather than unwind, because a release build cannot: the code for that would add to every run's memory. Under
/// a schedule a panic is fatal, which is how the fuzzer finds it, and the warning makes any test of the corpus fail.
pub fn survive_panic() {
    let Some(thread) = Carrier::current().filter(|thread| thread.is_outside()) else { return };
    // The request stays, or else its thread would run on while the process dies, and a later run would get the blame.
    if schedule::current().is_some() {
        return;
    }
    let Some(request) = CURRENT.take() else { return };
    complain!("brolga: warning: the compiler has failed on {}, which stays in the interpreter", request.body);
    refuse(request.body, request.osr_pc, "the compiler has failed");
    PANICS.fetch_add(1, Ordering::Relaxed);
    request.queue.add_thread();
    request.queue.threads.fetch_sub(1, Ordering::Relaxed);
    finish(thread, request);
    loop {
        std::thread::sleep(Duration::MAX);
    }
}

fn compile(thread: &Carrier, body: &'static MethodBody, osr_pc: Option<u16>) {
    let (start, method, profile) = (Instant::now(), body.method(), body.profile());
    let is_promoted = promotion::of(body).is_some();
    schedule::note(Event::Compiling(method, osr_pc));
    let mut result = vm().compiler.compile(thread, body, osr_pc);
    let is_full = matches!(result, Err(Refusal::CodeCacheFull));
    if thread.inside(|thread| installed_code::sweep(thread, is_full)) && is_full {
        result = vm().compiler.compile(thread, body, osr_pc);
    }
    let refusal = result.as_ref().err().map(|refusal| match refusal {
        Refusal::CodeCacheFull => "the code cache is full",
        Refusal::Unsupported(why) => why,
    });
    observer::notify(observer::Event::Compiled { method, osr_pc, time: start.elapsed(), refusal });
    if is_promoted {
        promotion::note_compilation(start.elapsed());
    }
    match result {
        Ok(code) => {
            let verb = match code.level {
                Level::First => "compiled to",
                Level::Counting => "compiled for counting to",
                Level::Second => "compiled at the second level to",
            };
            thread.inside(|thread| install(thread, code, verb, start));
        }
        Err(_) if is_promoted => promotion::refuse(body),
        Err(Refusal::CodeCacheFull) => {
            profile.cool(50.0 * profile.tiering.invalidations.bump().min(1000) as f32);
            log(method, osr_pc, "not compiled: the code cache is full");
        }
        Err(Refusal::Unsupported(why)) => refuse(body, osr_pc, &why),
    }
}

/// Installs saved code if there is any that is valid, and otherwise says why there is none. This is a safepoint.
pub fn recall(thread: &mut Thread, body: &'static MethodBody, osr_pc: Option<u16>) -> Option<Absence> {
    if vm().cache.is_none() {
        return Some(Absence::FirstRun);
    }
    let start = Instant::now();
    let carrier = thread.carrier();
    match thread.outside(|| vm().compiler.recall(carrier, body, osr_pc)) {
        Ok(code) => {
            schedule::note(Event::Reused(body.method()));
            install(thread, code, "reused", start);
            None
        }
        Err(absence) => Some(absence),
    }
}

fn install(thread: &Thread, code: CompiledMethod, verb: &str, start: Instant) {
    let (method, body, osr_pc) = (code.method, code.body, code.osr_pc);
    let Some(code) = installed_code::install(thread, code) else {
        return log(method, osr_pc, "discarded: an assumption no longer holds");
    };
    if osr_pc.is_some() {
        body.profile().tiering.has_osr_code.store(true, Ordering::Relaxed);
        body.profile().cool(1.0);
    }
    if code.fit != Fit::Final || promotion::is_enabled() {
        super::sampling::start();
    }
    let (bytes, milliseconds) = (code.code.range().len(), start.elapsed().as_secs_f64() * 1e3);
    log(method, osr_pc, format_args!("{verb} {bytes} bytes in {milliseconds:.2} ms"));
    if vm().options.perf_map {
        add_to_perf_map(&code);
    }
}

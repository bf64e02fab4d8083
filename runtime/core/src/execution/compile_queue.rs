//! The background threads that compile, and the requests that wait for them.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::compile_log::{add_to_perf_map, log};
use super::promotion;
use super::schedule::{self, Event};
use super::tiering::compiles_everything;
use crate::method_area::code_cache::{self, CompiledMethod, Fit, Level};
use crate::method_area::{MethodFlags, OwnedRoot};
use crate::vm::{Absence, Refusal, vm};
use crate::{Method, Thread, clock, complain, observer, os_thread};

const STACK_SIZE: usize = 64 << 20;
/// A further thread starts when this many requests wait for each one that there is.
const REQUESTS_PER_THREAD: usize = 16;

/// After this many panics nothing more is compiled, since each costs the memory of a thread.
const MAX_PANICS: usize = 16;

const MEASURING_SECONDS: f32 = 0.001;
/// How far back a method's rate looks.
const MEMORY_SECONDS: f32 = 0.03;

struct Request {
    method: &'static Method,
    osr_pc: Option<u16>,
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
        let (seconds, heat) = ((now - self.heat.0).as_secs_f32(), self.method.profile().heat());
        if seconds >= MEASURING_SECONDS {
            let weight = (seconds / MEMORY_SECONDS).min(1.0);
            self.rate += weight * (heat.wrapping_sub(self.heat.1) as f32 / seconds - self.rate);
            self.heat = (now, heat);
        }
    }
}

static QUEUE: Mutex<Vec<Request>> = Mutex::new(Vec::new());
static HAS_WORK: Condvar = Condvar::new();
static THREADS: AtomicUsize = AtomicUsize::new(0);
static PANICS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// What a compiler thread is working on.
    static CURRENT: Cell<Option<Request>> = const { Cell::new(None) };
}

/// Asks for a compilation, unless one is on its way. With `-Xbatch` and `-Xcomp`, waits for it.
pub fn request(thread: &Thread, method: &'static Method, osr_pc: Option<u16>) {
    if method.flags.contains(MethodFlags::PRIVILEGED_ACTION)
        || method.profile().tiering.is_queued[usize::from(osr_pc.is_some())].swap(true, Ordering::Relaxed)
    {
        return;
    }
    let (sender, done) = mpsc::channel();
    let mut queue = QUEUE.lock();
    let heat = method.profile().heat();
    let rate = heat as f32 / (clock::elapsed().as_secs_f32() + MEMORY_SECONDS);
    queue.push(Request {
        method,
        osr_pc,
        heat: (Instant::now(), heat),
        rate,
        _mirror: OwnedRoot::global(method.class().mirror()),
        _done: sender,
    });
    let threads = THREADS.load(Ordering::Relaxed);
    if queue.len() > threads * REQUESTS_PER_THREAD && threads < (vm().options.processors - 1).clamp(1, 4) {
        let worker = os_thread::spawn([STACK_SIZE], work);
        THREADS.fetch_add(worker.is_ok().into(), Ordering::Relaxed);
    }
    drop(queue);
    HAS_WORK.notify_one();
    if (vm().options.batch || compiles_everything() || schedule::current().is_some())
        && THREADS.load(Ordering::Relaxed) > 0
    {
        let _ = thread.outside(|| done.recv());
    }
}

pub(super) fn is_queued(method: &Method, osr_pc: Option<u16>) -> bool {
    method.profile().tiering.is_queued[usize::from(osr_pc.is_some())].load(Ordering::Relaxed)
}

/// Whether no request waits.
pub(super) fn is_idle() -> bool {
    QUEUE.lock().is_empty()
}

fn work() {
    os_thread::set_name("compiler");
    let thread = loop {
        match Thread::attach_bystander() {
            Ok(thread) => break thread,
            // The system has refused a mapping. Methods are interpreted until it has room again.
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    };
    thread.leave();
    loop {
        let mut queue = QUEUE.lock();
        HAS_WORK.wait_while(&mut queue, |queue| queue.is_empty());
        let now = Instant::now();
        queue.iter_mut().for_each(|request| request.measure(now));
        let hottest = (0..queue.len()).max_by(|&a, &b| queue[a].rate.total_cmp(&queue[b].rate));
        let request = queue.swap_remove(hottest.expect("the queue is not empty"));
        drop(queue);
        let (method, osr_pc) = (request.method, request.osr_pc);
        CURRENT.set(Some(request));
        if PANICS.load(Ordering::Relaxed) < MAX_PANICS {
            compile(thread, method, osr_pc);
        } else {
            refuse(method, osr_pc, "the compiler has failed too often");
        }
        finish(thread, CURRENT.take().expect("it was just set"));
    }
}

fn finish(thread: &Thread, request: Request) {
    request.method.profile().tiering.is_queued[usize::from(request.osr_pc.is_some())].store(false, Ordering::Relaxed);
    thread.inside(|| drop(request));
}

/// Leaves the method in the interpreter for good.
fn refuse(method: &Method, osr_pc: Option<u16>, why: &str) {
    method.profile().tiering.is_refused.store(true, Ordering::Relaxed);
    log(method, osr_pc, format_args!("not compiled: {why}"));
}

/// For the panic hook. If it is a compilation that has panicked, this refuses its method, hands the queue to a new
/// thread, and never returns. Otherwise it returns, and the process has to end.
///
/// Outside the VM a compilation changes nothing that the program relies on, so the program can run on. The thread sleeps
/// for good rather than unwind, because a release build cannot: the code for that would add to every run's memory. Under
/// a schedule a panic is fatal, which is how the fuzzer finds it, and the warning makes any test of the corpus fail.
pub fn survive_panic() {
    let Some(thread) = Thread::current().filter(|thread| thread.is_outside()) else { return };
    // The request stays, or else its thread would run on while the process dies, and a later run would get the blame.
    if schedule::current().is_some() {
        return;
    }
    let Some(request) = CURRENT.take() else { return };
    complain!("brolga: warning: the compiler has failed on {}, which stays in the interpreter", request.method);
    refuse(request.method, request.osr_pc, "the compiler has failed");
    PANICS.fetch_add(1, Ordering::Relaxed);
    if os_thread::spawn([STACK_SIZE], work).is_err() {
        THREADS.fetch_sub(1, Ordering::Relaxed);
    }
    finish(thread, request);
    loop {
        std::thread::sleep(Duration::MAX);
    }
}

fn compile(thread: &Thread, method: &'static Method, osr_pc: Option<u16>) {
    let (start, profile) = (Instant::now(), method.profile());
    let is_promoted = profile.promotion().is_some();
    schedule::note(Event::Compiling(method, osr_pc));
    let mut result = vm().compiler.compile(thread, method, osr_pc);
    let is_full = matches!(result, Err(Refusal::CodeCacheFull));
    if thread.inside(|| code_cache::sweep(thread, is_full)) && is_full {
        result = vm().compiler.compile(thread, method, osr_pc);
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
            thread.inside(|| install(code, verb, start));
        }
        Err(_) if is_promoted => promotion::refuse(method),
        Err(Refusal::CodeCacheFull) => {
            profile.cool(50.0 * profile.tiering.invalidations.bump().min(1000) as f32);
            log(method, osr_pc, "not compiled: the code cache is full");
        }
        Err(Refusal::Unsupported(why)) => refuse(method, osr_pc, &why),
    }
}

/// Installs saved code if there is any that is valid, and otherwise says why there is none. This is a safepoint.
pub fn recall(thread: &Thread, method: &'static Method, osr_pc: Option<u16>) -> Option<Absence> {
    if vm().cache.is_none() {
        return Some(Absence::FirstRun);
    }
    let start = Instant::now();
    let code = thread.outside(|| vm().compiler.recall(thread, method, osr_pc));
    let code = code.inspect(|_| schedule::note(Event::Reused(method)));
    code.map(|code| install(code, "reused", start)).err()
}

fn install(code: CompiledMethod, verb: &str, start: Instant) {
    let (method, osr_pc) = (code.method, code.osr_pc);
    let Some(code) = code_cache::install(code) else {
        return log(method, osr_pc, "discarded: an assumption no longer holds");
    };
    if osr_pc.is_some() {
        method.profile().tiering.has_osr_code.store(true, Ordering::Relaxed);
        method.profile().cool(1.0);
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

//! Runs one phase of a collection on several threads, by work sharing.
//!
//! Each [`Worker`] has private stacks of [`Work`], which it uses without synchronisation. Nothing is stolen from them: a busy
//! worker gives away a *packet* of its work when it sees that another has none.
//!
//! A phase starts on the collecting thread alone, the *leader*, which needs no atomic operations. Only if it lasts longer
//! than [`ALONE`] does the leader fork further workers, the *helpers*, each on a new thread. So a short pause pays nothing.
//! From then on every worker does the same:
//!
//! 1. While it has work, it takes up to [`STEP`] items, starting a job first if there are none.
//! 2. After each such step, if it has work to spare and can take one from the count `wanted`, it splits off about half of
//!    its work, and puts that among the shared packets.
//! 3. When it has run out, it adds one to `wanted`, and takes one from the count `busy`.
//! 4. It waits for a packet. In one step with taking it, it counts itself as busy again, and goes back to step 1.
//!
//! The phase ends when there is no packet and no busy worker. Both are under one lock, and only a busy worker makes packets,
//! so no work can appear after that. The leader then joins the threads, and merges what the helpers have found.
//!
//! A packet is for whichever worker comes first, its maker included. So nothing waits for a helper that has found no free
//! core, except the join at the very end.
//!
//! `wanted` only says when to split, so it is `Relaxed`. The lock orders what a packet's maker has written before what its
//! taker reads, and the join does the same for the whole phase.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::spill;
use crate::platform::os_thread;

/// How long a phase runs before helpers are worth their start.
const ALONE: Duration = Duration::from_millis(2);
/// Memory's bandwidth gives more threads nothing to do.
const MOST_THREADS: usize = 12;
const STACK_SIZE: usize = 256 << 10;
/// How many items a worker takes between two looks at whether to share its work.
pub const STEP: usize = 1024;

/// What one worker has left to do.
pub struct Work<Item, Job> {
    /// Small things, such as slots. They come first, and the last is next.
    pub items: Vec<Item>,
    /// Larger things, which yield items.
    pub jobs: Vec<Job>,
}

impl<Item, Job> Work<Item, Job> {
    pub fn new() -> Self {
        Work { items: Vec::new(), jobs: Vec::new() }
    }

    fn len(&self) -> usize {
        self.items.len() + self.jobs.len()
    }

    /// Moves the oldest items to the [`spill`] bitmap, until half of `limit` are left. `fetch` is the job for a page.
    #[cold]
    pub fn spill(&mut self, limit: usize, address: impl Fn(Item) -> usize, fetch: impl Fn(usize) -> Job) {
        for item in self.items.drain(..self.items.len() - limit / 2) {
            if let Some(page) = spill::put(address(item)) {
                self.jobs.push(fetch(page));
            }
        }
    }

    /// Takes about half.
    fn split(&mut self) -> Self {
        if !self.jobs.is_empty() {
            return Work { items: Vec::new(), jobs: self.jobs.drain(..self.jobs.len().div_ceil(2)).collect() };
        }
        // The deeper an item lies in the stack of a depth-first search, the more it leads to.
        let mut turns = [true, false].into_iter().cycle();
        Work { items: self.items.extract_if(.., |_| turns.next() == Some(true)).collect(), jobs: Vec::new() }
    }
}

pub trait Worker: Send + Sized {
    type Item: Send;
    type Job: Send;

    fn work(&mut self) -> &mut Work<Self::Item, Self::Job>;

    /// Does a job or its first part, and puts the rest back.
    fn start(&mut self, job: Self::Job);

    /// Takes up to [`STEP`] items.
    fn step(&mut self);

    /// A helper with no work. From now on, both must allow for each other.
    fn fork(&mut self) -> Self;

    /// Takes what a helper has found.
    fn merge(&mut self, helper: Self);
}

/// False if there was nothing to do.
fn advance(worker: &mut impl Worker) -> bool {
    if worker.work().items.is_empty() {
        let Some(job) = worker.work().jobs.pop() else { return false };
        worker.start(job);
    }
    worker.step();
    true
}

/// Does all of the leader's work, and all that comes of it, on at most that many threads.
pub fn finish<W: Worker>(leader: &mut W, threads: usize) {
    let start = Instant::now();
    while advance(leader) {
        if threads > 1 && leader.work().len() > 1 && start.elapsed() > ALONE {
            return finish_together(leader, threads.min(MOST_THREADS));
        }
    }
}

fn finish_together<W: Worker>(leader: &mut W, threads: usize) {
    let shared = Mutex::new(Shared { packets: Vec::new(), busy: 1 });
    let pool = &Pool { shared, changed: Condvar::new(), wanted: (threads - 1).into() };
    let mut helpers = Vec::with_capacity(threads - 1);
    for _ in 1..threads {
        helpers.push(leader.fork());
    }
    let bodies = helpers.iter_mut().map(|helper| {
        move || {
            os_thread::set_name("collector");
            pool.serve(helper);
        }
    });
    // If the system refuses a helper, the others take the packet that was made for it.
    os_thread::alongside(STACK_SIZE, bodies, || {
        pool.drain(leader);
        pool.serve(leader);
    });
    for helper in helpers {
        leader.merge(helper);
    }
}

struct Shared<W: Worker> {
    packets: Vec<Work<W::Item, W::Job>>,
    /// How many workers have work of their own.
    busy: usize,
}

struct Pool<W: Worker> {
    shared: Mutex<Shared<W>>,
    changed: Condvar,
    /// How many workers have neither work nor a packet waiting.
    wanted: AtomicUsize,
}

impl<W: Worker> Pool<W> {
    /// Takes packets until no one has work left.
    fn serve(&self, worker: &mut W) {
        loop {
            let mut shared = self.shared.lock();
            self.changed.wait_while(&mut shared, |shared| shared.packets.is_empty() && shared.busy > 0);
            let Some(packet) = shared.packets.pop() else { return };
            shared.busy += 1;
            drop(shared);
            *worker.work() = packet;
            self.drain(worker);
        }
    }

    /// Finishes a busy worker's work, giving some away whenever another wants it.
    fn drain(&self, worker: &mut W) {
        while advance(worker) {
            if worker.work().len() <= 1 {
                continue;
            }
            let has_taken_request = self.wanted.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_ok();
            if has_taken_request {
                let packet = worker.work().split();
                self.shared.lock().packets.push(packet);
                self.changed.notify_one();
            }
        }
        self.wanted.fetch_add(1, Relaxed);
        let mut shared = self.shared.lock();
        shared.busy -= 1;
        if shared.busy == 0 {
            self.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the leaves of binary trees, given their depths.
    struct Counter {
        work: Work<u32, u32>,
        leaves: usize,
    }

    impl Worker for Counter {
        type Item = u32;
        type Job = u32;

        fn work(&mut self) -> &mut Work<u32, u32> {
            &mut self.work
        }

        fn start(&mut self, depth: u32) {
            self.work.items.push(depth);
        }

        fn step(&mut self) {
            match self.work.items.pop() {
                Some(0) => self.leaves += 1,
                depth => self.work.items.extend(depth.into_iter().flat_map(|depth| [depth - 1; 2])),
            }
        }

        fn fork(&mut self) -> Self {
            Counter { work: Work::new(), leaves: 0 }
        }

        fn merge(&mut self, helper: Self) {
            self.leaves += helper.leaves;
        }
    }

    #[test]
    fn everything_is_done_once_by_any_number_of_threads() {
        for threads in 1..=6 {
            let mut leader = Counter { work: Work { items: vec![17], jobs: (0..17).collect() }, leaves: 0 };
            finish_together(&mut leader, threads);
            assert_eq!(leader.leaves, (1 << 18) - 1);
        }
    }
}

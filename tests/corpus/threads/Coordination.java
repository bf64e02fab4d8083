import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** wait and notify, parking, interruption, thread states, and initialisation raced by several threads. */
public class Coordination {
    interface Task { void run(int index) throws Exception; }

    static Thread start(int index, Task task) {
        Thread thread = new Thread(() -> {
            try { task.run(index); } catch (Exception e) { System.out.println(e.getClass().getName() + " " + Thread.interrupted()); }
        });
        thread.start();
        return thread;
    }

    static void together(int count, Task task) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) threads.add(start(i, task));
        for (Thread thread : threads) thread.join();
    }

    static Thread reaching(Thread.State state, Task task) {
        Thread thread = start(0, task);
        while (thread.getState() != state) Thread.yield();
        return thread;
    }

    static int turn, initialised;
    static class Raced { static final int VALUE; static { initialised++; LockSupport.parkNanos(20_000_000); VALUE = 42; } }

    static int nest(Object[] locks, int depth) {
        if (depth == locks.length) return Thread.holdsLock(locks[0]) ? depth : -1;
        synchronized (locks[depth]) { synchronized (locks[depth / 2]) { return nest(locks, depth + 1); } }
    }

    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        together(3, index -> {
            for (int i = 0; i < 500; i++) {
                synchronized (lock) { synchronized (lock) {
                    while (turn % 3 != index) lock.wait();
                    turn++;
                    lock.notifyAll();
                } }
            }
        });
        System.out.println(turn);

        AtomicLong atomic = new AtomicLong();
        ReentrantLock reentrant = new ReentrantLock();
        ConcurrentHashMap<Integer, Integer> map = new ConcurrentHashMap<>();
        together(4, index -> {
            for (int i = 0; i < 10_000; i++) {
                atomic.addAndGet(Raced.VALUE);
                map.merge(i % 500, 1, Integer::sum);
                reentrant.lock();
                try { turn++; } finally { reentrant.unlock(); }
            }
        });
        System.out.println(atomic + " " + initialised + " " + turn + " " + new HashSet<>(map.values()));

        Thread blocked;
        int hash = lock.hashCode();
        synchronized (lock) {
            blocked = reaching(Thread.State.BLOCKED, index -> { synchronized (lock) { System.out.println("entered " + (lock.hashCode() == hash)); } });
            System.gc();
        }
        blocked.join();
        Thread waiting = reaching(Thread.State.WAITING, index -> { synchronized (lock) { lock.wait(); System.out.println("notified"); } });
        System.gc();
        synchronized (lock) { lock.notify(); }
        waiting.join();
        System.out.println(waiting.getState() + " " + waiting.isAlive());

        for (Task task : new Task[] {index -> Thread.sleep(600_000), index -> { synchronized (lock) { lock.wait(600_000); } }, index -> new Semaphore(0).tryAcquire(1, TimeUnit.HOURS)}) {
            Thread sleeper = reaching(Thread.State.TIMED_WAITING, task);
            sleeper.interrupt();
            sleeper.join();
        }
        synchronized (lock) { lock.wait(1); }
        LockSupport.unpark(Thread.currentThread());
        LockSupport.park();
        together(1, index -> lock.wait());

        Object[] locks = new Object[300];
        Arrays.setAll(locks, i -> new Object());
        Check.show("many locks", () -> nest(locks, 0));
        together(100, index -> atomic.decrementAndGet());
        System.out.println(atomic);

        Thread daemon = new Thread(() -> { while (true) atomic.incrementAndGet(); });
        daemon.setDaemon(true);
        daemon.start();
    }
}

// Expected:
//|1500
//|1680000 1 41500 [80]
//|entered true
//|notified
//|TERMINATED false
//|java.lang.InterruptedException false
//|java.lang.InterruptedException false
//|java.lang.InterruptedException false
//|java.lang.IllegalMonitorStateException false
//|many locks: 300
//|1679900

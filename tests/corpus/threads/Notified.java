// brolga flags: -XX:CollectEvery=100000
import java.util.*;

/** A notified thread is blocked from the moment of the notification until it has the lock. */
public class Notified {
    static Thread waiting(Object lock, List<String> outcomes) throws Exception {
        Thread waiter = new Thread(() -> {
            synchronized (lock) {
                try {
                    lock.wait();
                    outcomes.add("returned");
                } catch (InterruptedException e) {
                    outcomes.add("threw");
                }
            }
        });
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        return waiter;
    }

    /** Each notification reaches another waiter, and neither an interrupt nor a rival for the lock makes it get lost. */
    static void several() throws Exception {
        Object lock = new Object();
        List<String> outcomes = new ArrayList<>();
        List<Thread> waiters = new ArrayList<>();
        for (int i = 0; i < 6; i++) waiters.add(waiting(lock, outcomes));
        Thread rival = new Thread(() -> { synchronized (lock) { } });
        List<Thread> notified;
        synchronized (lock) {
            rival.start();
            while (rival.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            for (int i = 0; i < 4; i++) lock.notify();
            notified = waiters.stream().filter(waiter -> waiter.getState() == Thread.State.BLOCKED).toList();
            notified.get(1).interrupt();
            System.gc();
        }
        rival.join();
        for (Thread waiter : notified) waiter.join();
        for (Thread waiter : waiters) waiter.interrupt();
        for (Thread waiter : waiters) waiter.join();
        System.out.println(outcomes);
    }

    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        Set<Thread.State> before = new TreeSet<>(), after = Collections.synchronizedSet(new TreeSet<>());
        for (int i = 0; i < 10; i++) {
            Thread waiter = new Thread(() -> {
                synchronized (lock) {
                    try {
                        lock.wait();
                    } catch (InterruptedException e) {
                        throw new AssertionError(e);
                    }
                    after.add(Thread.currentThread().getState());
                }
            });
            waiter.start();
            while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
            synchronized (lock) {
                lock.notify();
                for (int look = 0; look < 200; look++) before.add(waiter.getState());
            }
            waiter.join();
        }
        System.out.println(before + " then " + after);
        several();
    }
}

// Expected:
//|[BLOCKED] then [RUNNABLE]
//|[returned, returned, returned, returned, threw, threw]

// since: 25
// flags: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Virtual threads leave their carrier while they hold a monitor or wait for one. There is only one, so they have to. */
public class VirtualMonitors {
    static long count;

    static Thread await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
        return thread;
    }

    static synchronized void addInMethod(int amount) {
        long before = count;
        if (amount % 3 == 0) Thread.yield();
        count = before + amount;
    }

    /** Keeps values of each kind across the entry, and enters twice. */
    static double addInBlock(int amount, double scale, int[] own) {
        double scaled = amount * scale;
        long square = (long) amount * amount;
        synchronized (VirtualMonitors.class) {
            synchronized (own) {
                addInMethod(amount);
                own[0]++;
            }
        }
        return scaled + square;
    }

    static class Slot {
        Integer value;

        synchronized void put(int next) throws InterruptedException {
            while (value != null) wait();
            value = next;
            notifyAll();
        }

        synchronized int take() throws InterruptedException {
            while (value == null) wait();
            int taken = value;
            value = null;
            notifyAll();
            return taken;
        }
    }

    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        Thread owner = await(Thread.ofVirtual().start(() -> {
            synchronized (lock) {
                synchronized (lock) {
                    LockSupport.park();
                }
                System.out.println("the owner still holds it: " + Thread.holdsLock(lock));
            }
        }), Thread.State.WAITING);
        Thread rival = await(Thread.ofVirtual().start(() -> {
            System.out.println("another thread on the carrier holds it: " + Thread.holdsLock(lock));
            synchronized (lock) {
                System.out.println("the rival has entered");
            }
        }), Thread.State.BLOCKED);
        System.gc();
        System.out.println("blocked in " + rival.getStackTrace()[0].getClassName());
        LockSupport.unpark(owner);
        rival.join();

        Callable<Double> adder = () -> {
            int[] own = {0};
            double sum = 0;
            for (int amount = 0; amount < 600; amount++) {
                sum += addInBlock(amount, 0.5, own);
                addInMethod(amount);
            }
            return sum + own[0];
        };
        var sums = new HashSet<Double>();
        try (var virtual = Executors.newVirtualThreadPerTaskExecutor(); var platform = Executors.newCachedThreadPool()) {
            var futures = new ArrayList<Future<Double>>();
            for (int number = 0; number < 12; number++) futures.add((number < 10 ? virtual : platform).submit(adder));
            for (var future : futures) sums.add(future.get());
            System.out.println(count + " " + sums);

            Slot slot = new Slot();
            var takers = new ArrayList<Future<Integer>>();
            for (int number = 0; number < 8; number++) {
                var executor = number < 7 ? virtual : platform;
                executor.submit(() -> { for (int value = 0; value < 200; value++) slot.put(value); return null; });
                takers.add(executor.submit(() -> { int sum = 0; for (int i = 0; i < 200; i++) sum += slot.take(); return sum; }));
            }
            int total = 0;
            for (var taker : takers) total += taker.get();
            System.out.println("passed through the slot: " + total);

            System.out.println(virtual.submit(() -> {
                synchronized (lock) {
                    long start = System.nanoTime();
                    lock.wait(20);
                    return "timed out: " + (System.nanoTime() - start >= 20_000_000) + " " + Thread.holdsLock(lock);
                }
            }).get());
        }

        for (boolean notifies : new boolean[] {false, true}) {
            Thread waiter = await(Thread.ofVirtual().start(() -> {
                synchronized (lock) {
                    try {
                        lock.wait();
                        System.out.println("notified, and interrupted: " + Thread.interrupted());
                    } catch (InterruptedException e) {
                        System.out.println("thrown in " + e.getStackTrace()[0].getMethodName() + ", holding " + Thread.holdsLock(lock)
                                + ", interrupted " + Thread.interrupted());
                    }
                }
            }), Thread.State.WAITING);
            System.gc();
            synchronized (lock) {
                System.out.println("waits in " + waiter.getStackTrace()[0].getMethodName());
                if (notifies) lock.notify();
                waiter.interrupt();
                await(waiter, Thread.State.BLOCKED);
            }
            waiter.join();
        }
    }
}

// Expected:
//|another thread on the carrier holds it: false
//|blocked in VirtualMonitors
//|the owner still holds it: true
//|the rival has entered
//|4312800 [7.191055E7]
//|passed through the slot: 159200
//|timed out: true true
//|waits in wait0
//|thrown in wait0, holding true, interrupted false
//|waits in wait0
//|notified, and interrupted: true

// brolga flags: -XX:CollectEvery=100000
import java.util.*;

/** A notified thread is blocked from the moment of the notification until it has the lock. */
public class Notified {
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
    }
}

// Expected:
//|[BLOCKED] then [RUNNABLE]

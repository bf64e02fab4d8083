// modes: default eager
import java.util.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;

/** No update is lost while a thread that has been running alone is joined by others that wake up, or are new. */
public class LostUpdates {
    static final AtomicLong swapped = new AtomicLong();
    static final AtomicIntegerArray added = new AtomicIntegerArray(1);
    static final Object lock = new Object();
    static long locked;
    static volatile byte[] garbage;

    static long count(int times) {
        for (int i = 0; i < times; i++) {
            swapped.updateAndGet(old -> old + 1);
            added.incrementAndGet(0);
            synchronized (lock) {
                locked++;
            }
            // A thread tries to become the sole one when it needs more room.
            garbage = new byte[64];
        }
        return times;
    }

    public static void main(String[] args) throws Exception {
        AtomicLong byOthers = new AtomicLong();
        Thread sleeper = new Thread(() -> {
            for (int i = 0; i < 150; i++) {
                LockSupport.parkNanos(2_000_000);
                byOthers.addAndGet(count(3000));
            }
        });
        long byMain = count(100_000);
        sleeper.start();
        List<Thread> others = new ArrayList<>();
        for (int round = 0; sleeper.isAlive(); round++) {
            if (round % 32 == 0 && others.size() < 100) {
                others.add(new Thread(() -> byOthers.addAndGet(count(3000))));
                others.get(others.size() - 1).start();
            }
            byMain += count(5000);
        }
        for (Thread other : others) other.join();
        long expected = byMain + byOthers.get();
        System.out.println("lost: " + (expected - swapped.get()) + " " + ((int) expected - added.get(0)) + " " + (expected - locked));
    }
}

// Expected:
//|lost: 0 0 0

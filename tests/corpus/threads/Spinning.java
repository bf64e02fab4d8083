// modes: default eager
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicInteger;

/** Threads in compiled loops that would never end can be stopped, and see what ends their wait. */
public class Spinning {
    static boolean done;
    static int sink;
    static final AtomicInteger PROGRESS = new AtomicInteger();

    static void count(int from, int to) {
        for (int i = from; i <= to; i++) sink += i;
    }

    static void stride(int[] a, int from, int to) {
        for (int i = from; i < to; i += 2) a[i & 15]++;
    }

    static void awaitDone(int most) {
        for (long i = 0; !done && i != most; i++) Thread.onSpinWait();
    }

    static void awaitReleasing(int most) {
        for (long i = 0; !done && i != most; i++) PROGRESS.lazySet(1);
    }

    static void awaitFencing(int most) {
        for (long i = 0; !done && i != most; i++) VarHandle.storeStoreFence();
    }

    /** Returns once the thread has been seen in that method. */
    static Thread startIn(String method, Runnable task) {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        while (java.util.Arrays.stream(thread.getStackTrace()).noneMatch(frame -> frame.getMethodName().equals(method))) Thread.yield();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        int[] a = new int[16];
        for (int round = 0; round < 20_000; round++) {
            count(0, 20);
            stride(a, 0, 2000);
            awaitDone(20);
            awaitReleasing(20);
            awaitFencing(20);
        }
        Thread[] waiting = {startIn("awaitDone", () -> awaitDone(-1)), startIn("awaitReleasing", () -> awaitReleasing(-1)),
                startIn("awaitFencing", () -> awaitFencing(-1))};
        done = true;
        for (Thread thread : waiting) thread.join();
        System.out.println("the wait has ended");
        // Each counter steps over its limit by overflowing.
        startIn("count", () -> count(Integer.MAX_VALUE - 10, Integer.MAX_VALUE));
        startIn("stride", () -> stride(a, 0, Integer.MAX_VALUE));
        for (int i = 0; i < 3; i++) System.gc();
        System.out.println("collected");
    }
}

// Expected:
//|the wait has ended
//|collected

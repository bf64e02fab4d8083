// flags: -Xss256k
// unlike HotSpot: it warns each time that it uses its reserve
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** A stack overflow never leaves a lock half taken, that is, with a reader that does not know that it is one. */
public class LockOverflow {
    static ReentrantReadWriteLock[] locks = new ReentrantReadWriteLock[200];
    static int next;

    /** Tries a new lock at each depth on the way back, so that the overflow strikes at every call within `lock`. */
    static void dive() {
        try {
            dive();
        } catch (StackOverflowError expected) {}
        if (next < locks.length) locks[next++].readLock().lock();
    }

    static void diveBelow(int frames) {
        if (frames == 0) dive(); else diveBelow(frames - 1);
    }

    public static void main(String[] args) throws InterruptedException {
        int halfTaken = 0;
        for (int frames = 0; frames < 20; frames++) {
            for (int i = 0; i < locks.length; i++) locks[i] = new ReentrantReadWriteLock();
            // Only later readers count their holds in a thread-local, which takes several calls.
            Thread first = new Thread(() -> { for (var lock : locks) lock.readLock().lock(); });
            first.start();
            first.join();
            // This initialises the classes while there is room.
            locks[0].readLock().lock();
            next = 1;
            diveBelow(frames);
            for (var lock : locks) if (lock.getReadLockCount() != 1 + lock.getReadHoldCount()) halfTaken++;
        }
        System.out.println(halfTaken);
    }
}

// Expected:
//|0

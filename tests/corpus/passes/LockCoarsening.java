// pass: lock-coarsening
// graph: twice gains CheckOwner
// graph: inLoop gains CheckOwner
// graph: publish gains Ordered
// graph: dekker lacks Ordered
// modes: default eager

/** Locks that are taken again at once, and volatile stores in a row, with a second thread at the same work. */
public class LockCoarsening {
    long total;
    volatile int first, second;

    synchronized void add(int x) {
        total += x;
    }

    void twice(int x) {
        add(x);
        add(1);
    }

    void inLoop(int count) {
        for (int i = 0; i < count; i++) add(i);
    }

    void publish(int x) {
        first = x;
        second = x;
    }

    /** The load must not pass the first store. */
    void dekker(int x) {
        first = x;
        second = second + 1;
    }

    void work() {
        for (int round = 0; round < 20_000; round++) {
            twice(round);
            inLoop(20 + round % 3);
            publish(round);
            dekker(round);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        LockCoarsening shared = new LockCoarsening();
        Thread other = new Thread(shared::work);
        other.start();
        shared.work();
        other.join();
        System.out.println(shared.total + " " + shared.first + " " + Thread.holdsLock(shared));
    }
}
// Expected:
//|408433292 19999 false

// flags: -Xmx12m -XX:+UseSerialGC
// modes: default eager
/** A compiled frame lets go of its locks even if there is no room for the objects that it had done without. */
public class ExhaustedDeoptimisation {
    record Link(Link next) {}

    static final Object OUTER = new Object(), FIRST = new Object(), SECOND = new Object();
    static Link ballast;
    static Object escaped;

    /** Leaves no room at all: each error is made in what was held back for it. */
    static void fillHeap() {
        for (int round = 0; round < 40; round++) {
            try {
                while (true) ballast = new Link(ballast);
            } catch (OutOfMemoryError e) {
                escaped = e;
            }
        }
    }

    static synchronized void inner(boolean isRare) {
        Link local = new Link(null);
        synchronized (local) {
            synchronized (SECOND) {
                if (isRare) escaped = local;
            }
        }
    }

    static void work(boolean isRare) {
        synchronized (SECOND) {}
        try {
            synchronized (FIRST) {
                synchronized (OUTER) {
                    inner(isRare);
                }
            }
        } catch (IllegalStateException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 20_000; round++) work(false);
        synchronized (OUTER) {
            fillHeap();
            try {
                work(true);
            } catch (OutOfMemoryError e) {
                escaped = e;
            }
            ballast = null;
            for (Object lock : new Object[] {OUTER, FIRST, SECOND, ExhaustedDeoptimisation.class}) {
                System.out.println(Thread.holdsLock(lock));
            }
        }
        System.out.println(Thread.holdsLock(OUTER));
    }
}

// Expected:
//|true
//|false
//|false
//|false
//|false

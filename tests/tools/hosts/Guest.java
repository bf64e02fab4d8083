import java.util.concurrent.atomic.AtomicInteger;

/** What the hosts call. */
public class Guest {
    static native int twice(int number);

    static native int destroy();

    record Link(Link next, int value) {}

    static int valueOf(Link link) {
        return link.value;
    }

    /** Makes compiled code, collections, a null that compiled code meets as a fault, and a stack overflow. */
    static void work() {
        Link[] kept = new Link[1000];
        long sum = 0;
        for (int i = 0; i < 3_000_000; i++) {
            kept[i % kept.length] = new Link(null, i);
            sum += valueOf(kept[i % kept.length]);
            if (i % 1_000_000 == 0) {
                System.gc();
            }
        }
        try {
            valueOf(null);
        } catch (NullPointerException expected) {
            System.out.println("sum " + sum + ", then a null");
        }
        try {
            recurse();
        } catch (StackOverflowError expected) {
            System.out.println("an overflow on " + Thread.currentThread().getName());
        }
    }

    static int recurse() {
        return recurse() + 1;
    }

    static void callBack() throws InterruptedException {
        AtomicInteger sum = new AtomicInteger();
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            int number = i + 1;
            threads[i] = new Thread(() -> sum.addAndGet(twice(number)));
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println("callbacks " + sum + ", destroying from Java " + destroy());
    }

    static void greet() {
        System.out.println(System.getProperty("greeting") + " from " + Thread.currentThread().getName());
    }

    /** Leaves a thread that the VM must wait for, one that it must not, and a hook. */
    static void linger() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("the hook runs")));
        Thread daemon = new Thread(() -> {
            while (true) {
                twice(0);
            }
        });
        daemon.setDaemon(true);
        daemon.start();
        new Thread(() -> {
            try {
                Thread.sleep(200);
            } catch (InterruptedException interruption) {
                throw new AssertionError(interruption);
            }
            System.out.println("the last thread ends");
        }).start();
    }

    static void exit() {
        System.exit(7);
    }

    public static void main(String[] arguments) {
        System.out.println(System.getProperty("java.vm.vendor") + " " + String.join(" ", arguments));
    }
}

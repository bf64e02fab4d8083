import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;

/** The four strengths of reference, in the order that the specification clears them, and weakly interned strings. */
public class References {
    static Object sink;
    static volatile Resurrected saved;
    static final Semaphore finalized = new Semaphore(0);

    static class Resurrected {
        final int[] contents = {42};
        @Override protected void finalize() { saved = this; finalized.release(); }
    }

    static void resurrection() throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Resurrected object = new Resurrected();
        Reference<Object> weak = new WeakReference<>(object), part = new WeakReference<>(object.contents), phantom = new PhantomReference<>(object, queue);
        object = null;
        System.gc();
        finalized.acquire();
        System.out.println("finalized: " + weak.get() + " " + part.get() + " " + saved.contents[0] + " " + phantom.refersTo(saved));
        saved = null;
        do System.gc(); while (queue.remove(50) != phantom);
        System.out.println("phantom: " + phantom.refersTo(null) + ", finalized again: " + finalized.tryAcquire());
    }

    static void byAllocationAlone() {
        Object kept = new int[] {7};
        Reference<Object> live = new WeakReference<>(kept), dead = new WeakReference<>(new Object());
        // A collection may promote the referent before it dies, so keep offering young ones.
        for (int i = 1; !dead.refersTo(null); i++) {
            sink = new byte[10_000];
            if (i % 20_000 == 0) dead = new WeakReference<>(new Object());
        }
        System.out.println("young: " + (live.get() == kept));
    }

    static Reference<Object> interned(String text) { return new WeakReference<>(text.concat("-only-here").intern()); }

    public static void main(String[] args) throws Exception {
        resurrection();
        byAllocationAlone();

        Object behindSoft = new Object();
        Reference<Object> soft = new SoftReference<>(new Object[] {behindSoft}), weak = new WeakReference<>(behindSoft);
        behindSoft = null;
        System.gc();
        System.out.println("soft: " + (soft.get() != null) + " " + (weak.get() != null));

        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        List<Reference<Object>> many = new ArrayList<>();
        List<Object> kept = new ArrayList<>();
        for (int i = 0; i < 3000; i++) {
            Object referent = i % 1000 == 1 ? new byte[1 << 20] : new Object();
            many.add(new WeakReference<>(referent, queue));
            if (i % 3 == 0) kept.add(referent);
        }
        System.gc();
        for (int i = 0; i < 2000; i++) Check.that("cleared", queue.remove().get() == null);
        for (int i = 0; i < 1000; i++) Check.that("kept", many.get(3 * i).get() == kept.get(i));
        System.out.println("queue: " + queue.poll());

        String held = "held".concat("-only-here").intern();
        Reference<Object> dropped = interned("dropped");
        System.gc();
        System.out.println("interned: " + dropped.get() + " " + (interned("held").get() == held));

        CountDownLatch cleaned = new CountDownLatch(1);
        Cleaner.create().register(new Object(), cleaned::countDown);
        System.gc();
        cleaned.await();
        System.out.println("cleaned");
    }
}

// Expected:
//|finalized: null null 42 true
//|phantom: true, finalized again: false
//|young: true
//|soft: true true
//|queue: null
//|interned: null true
//|cleaned

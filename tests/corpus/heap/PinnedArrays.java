// flags: -Xmx48m --enable-native-access=ALL-UNNAMED
// unlike HotSpot: in JDK 17 and 21, a critical section holds off its collections
import java.lang.invoke.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.FutureTask;

/** An array stays where C code has it, in any space, while the heap is collected and filled around it. */
public class PinnedArrays {
    static native long pin(int[] array);
    static native void unpin(int[] array, long elements);
    static native void increment(long elements, int index);
    static native int countUntilTold(int[] array);
    static native int hold(Object object, int count, ByteBuffer room);

    static final VarHandle INTS = MethodHandles.arrayElementVarHandle(int[].class);
    static Object garbage;

    static void churn() {
        for (int i = 0; i < 1000; i++) garbage = new byte[20_000];
        System.gc();
    }

    /** Its array's first and last elements count the visits. */
    static class Counter {
        final int[] array;
        long elements;
        int visits;

        Counter(int length) { array = new int[length]; }

        void visit() {
            if (elements != 0) increment(elements, 0); else array[0]++;
            array[array.length - 1]++;
            visits++;
            Check.that("C and Java see one array", array[0] == visits && array[array.length - 1] == visits);
        }

        void release() {
            if (elements != 0) unpin(array, elements);
            elements = 0;
        }
    }

    /** Replaces, pins and releases arrays of all sizes at random. */
    static void shuffle(int steps) {
        Random random = new Random(1);
        Counter[] counters = new Counter[600];
        List<Counter> pinned = new ArrayList<>();
        for (int step = 0; step < steps; step++) {
            int index = random.nextInt(1 + random.nextInt(counters.length));
            if (counters[index] == null || random.nextInt(3) == 0) {
                counters[index] = new Counter(2 + random.nextInt(1 << random.nextInt(18)));
            }
            Counter counter = counters[index];
            if (counter.elements == 0 && random.nextInt(30) == 0) {
                counter.elements = pin(counter.array);
                pinned.add(counter);
                if (pinned.size() > 40) pinned.remove(random.nextInt(pinned.size())).release();
            }
            counter.visit();
            if (step % 100 == 0) pinned.forEach(Counter::visit);
            if (step % 4000 == 0) System.gc();
        }
        pinned.forEach(Counter::release);
        churn();
        for (Counter counter : counters) if (counter != null) counter.visit();
    }

    /** The pinned array is the last of a heap that was nearly full. */
    static void refill(int length) {
        List<int[]> hoard = new ArrayList<>();
        while (hoard.size() < 9_000_000 / length) hoard.add(new int[length]);
        Counter last = new Counter(length);
        System.gc();
        last.elements = pin(last.array);
        for (int size : new int[] {5000, 100_000, 9_000_000}) {
            hoard.clear();
            while (hoard.size() < 9_000_000 / size) hoard.add(new int[size]);
            last.visit();
        }
        last.release();
        System.out.println("refilled " + last.visits + " times around " + length + " elements");
    }

    static void awaitJava(int length) throws Exception {
        int[] array = new int[length];
        FutureTask<Integer> counting = new FutureTask<>(() -> countUntilTold(array));
        new Thread(counting).start();
        while ((int) INTS.getVolatile(array, 0) == 0) Thread.yield();
        for (int round = 0; round < 5; round++) {
            churn();
            INTS.getAndAdd(array, 0, 1);
        }
        INTS.setVolatile(array, 1, 1);
        System.out.println("Java's updates: " + (-counting.get() + array[0]));
    }

    public static void main(String[] args) throws Exception {
        System.load(System.getProperty("java.class.path") + "/libPinnedArrays.so");
        shuffle(60_000);
        for (int length : new int[] {5000, 100_000}) {
            refill(length);
            awaitJava(length);
        }
        System.out.println(hold(new Object(), 4_400_000, ByteBuffer.allocateDirect(4_400_000 * 8)) + " local references");
    }
}

// Expected:
//|refilled 3 times around 5000 elements
//|Java's updates: 5
//|refilled 3 times around 100000 elements
//|Java's updates: 5
//|2200000 local references

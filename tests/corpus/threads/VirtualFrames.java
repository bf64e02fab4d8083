// since: 25
// flags: -Djdk.virtualThreadScheduler.parallelism=2
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** A virtual thread's frames of both tiers survive leaving their carrier, whatever happens meanwhile. */
public class VirtualFrames {
    static <T> T call(Callable<T> task) throws Exception {
        var result = new FutureTask<>(task);
        Thread.ofVirtual().start(result).join();
        return result.get();
    }

    static Thread parked(Runnable task) {
        Thread thread = Thread.ofVirtual().start(task);
        while (thread.getState() != Thread.State.WAITING) Thread.yield();
        return thread;
    }

    /** Has arguments on the stack, and values of every kind that live across its call. */
    static long descend(int depth, long a, double b, String c, int d, int e, int f, int g, float h, int[] i, long j, double k) {
        if (depth % 7 == 0) Thread.yield();
        if (depth == 0) return a + c.length();
        long before = a * 31 + d;
        double scaled = b * k;
        int[] own = {depth, i[0] + e};
        long below = descend(depth - 1, a + f, b + h, c + depth % 10, e, f, g, d + 1, h + 1, own, j ^ a, k);
        if (depth % 11 == 0) Thread.yield();
        return below * 7 + before + (long) scaled + own[1] + i[1] + c.hashCode() + j;
    }

    static double halve(int depth, double value) {
        if (depth == 0) Thread.yield();
        return depth == 0 ? value : (float) halve(depth - 1, value) / 2 + depth;
    }

    static int fail(int depth, int[] finished) {
        try {
            if (depth > 0) return fail(depth - 1, finished) + 1;
            Thread.yield();
            throw new IllegalStateException();
        } finally {
            if (depth % 9 == 0) Thread.yield();
            finished[0]++;
        }
    }

    static class Shape { int sides() { return 1; } }
    static class Square extends Shape { int sides() { return 4; } }
    static Shape shape = new Shape();

    /** Compiled, it assumes that nothing overrides the method. */
    static int sidesAfter(boolean parks) {
        if (parks) LockSupport.park(); else Thread.yield();
        return shape.sides();
    }

    /** Only the frames since its last yield count against the stack's size. */
    static int deep(int depth, int yieldsEvery) {
        if (depth % yieldsEvery == 1) Thread.yield();
        return depth == 0 ? 0 : deep(depth - 1, yieldsEvery) + 1;
    }

    static void nap(int depth) {
        if (depth > 0) nap(depth - 1); else LockSupport.park();
    }

    static class Initializer {
        static final boolean KEPT_CARRIER;
        static {
            String before = Thread.currentThread().toString();
            for (int round = 0; round < 20; round++) LockSupport.parkNanos(100_000);
            KEPT_CARRIER = before.equals(Thread.currentThread().toString());
        }
    }

    public static class Sleeper implements Runnable {
        public void run() { LockSupport.park(); }
    }

    static long countOf(String method, StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(frame -> frame.getMethodName().equals(method)).count();
    }

    public static void main(String[] args) throws Exception {
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            Callable<String> task = () -> descend(40, 1, 2.5, "c", 3, 4, 5, 6, 7f, new int[] {8, 9}, 10, 1.5) + " " + halve(30, 1e9);
            var results = new HashSet<String>();
            for (int round = 0; round < 6; round++) {
                var futures = new ArrayList<Future<String>>();
                for (int number = 0; number < 40; number++) futures.add(executor.submit(task));
                System.gc();
                for (var future : futures) results.add(future.get());
            }
            System.out.println(results + " " + results.contains(task.call()));
        }

        System.out.println("thrown through frozen frames: " + call(() -> {
            int[] finished = {0};
            long frames = 0;
            for (int round = 0; round < 100; round++) {
                try {
                    fail(50, finished);
                } catch (IllegalStateException e) {
                    frames += countOf("fail", e.getStackTrace());
                    Check.same("frames of the carrier", 0, countOf("runWorker", e.getStackTrace()));
                }
            }
            return finished[0] + " " + frames;
        }));

        var sides = new FutureTask<>(() -> {
            int sum = 0;
            for (int round = 0; round <= 3000; round++) {
                if (round % 100 == 0) Thread.currentThread().interrupt();
                sum += sidesAfter(round % 100 == 0);
                Thread.interrupted();
            }
            Thread.yield();
            while (shape.getClass() == Shape.class && sidesAfter(true) == 1) continue;
            return sum + " " + sidesAfter(false);
        });
        Thread counter = parked(sides);
        shape = (Shape) Class.forName("VirtualFrames$Square").getDeclaredConstructor().newInstance();
        System.gc();
        LockSupport.unpark(counter);
        System.out.println("after a class has overridden a method: " + sides.get());

        System.out.println(call(() -> {
            int depth = deep(100_000, 50);
            try {
                return "returned " + deep(Integer.MAX_VALUE - 1, Integer.MAX_VALUE);
            } catch (StackOverflowError e) {
                return depth + " deep, and then overflowed";
            }
        }));

        Thread napper = parked(() -> nap(30));
        StackTraceElement[] trace = napper.getStackTrace();
        System.out.println(trace[0].getMethodName() + " " + countOf("nap", trace) + " " + trace[trace.length - 1].getMethodName());
        LockSupport.unpark(napper);

        System.out.println("a class initialiser keeps its carrier: " + call(() -> Initializer.KEPT_CARRIER));

        ScopedValue<String> name = ScopedValue.newInstance();
        System.out.println(call(() -> ScopedValue.where(name, "outer").call(() -> {
            String inner = ScopedValue.where(name, "inner").call(() -> { Thread.sleep(1); return name.get(); });
            Thread.yield();
            return inner + " " + name.get();
        })));

        // Only the frozen frame refers to the loader's class.
        var path = new java.net.URL[] {VirtualFrames.class.getProtectionDomain().getCodeSource().getLocation()};
        var loader = new WeakReference<ClassLoader>(new java.net.URLClassLoader(path, null));
        var box = new Runnable[] {(Runnable) loader.get().loadClass("VirtualFrames$Sleeper").getConstructor().newInstance()};
        Thread sleeper = parked(() -> Arrays.asList(box).set(0, null).run());
        System.gc();
        System.out.println("loaded while frozen: " + (loader.get() != null));
        LockSupport.unpark(sleeper);
        sleeper.join();
        for (int round = 0; round < 5 && loader.get() != null; round++) System.gc();
        System.out.println("loaded afterwards: " + (loader.get() != null));
    }
}

// Expected:
//|[7675289514815815506 58.93132019042969] true
//|thrown through frozen frames: 5100 5100
//|after a class has overridden a method: 3001 4
//|100000 deep, and then overflowed
//|park 31 run
//|a class initialiser keeps its carrier: true
//|inner outer
//|loaded while frozen: true
//|loaded afterwards: false

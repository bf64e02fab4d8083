// modes: default
// unlike HotSpot: it ends the process when the system refuses its own allocations
import java.lang.invoke.MethodHandles;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;

/** When the system refuses to map more, the program gets OutOfMemoryError, and the VM goes on working. */
public class MappingLimits {
    static int depth;

    static void dive() {
        synchronized (MappingLimits.class) {
            depth++;
            dive();
        }
    }

    /** Needs the collectors, the compiler, new classes and a deep stack. */
    static void work() {
        Map<Integer, String> names = new HashMap<>();
        for (int i = 0; i < 300_000; i++) names.put(i, String.valueOf(i));
        System.gc();
        depth = 0;
        try {
            dive();
        } catch (StackOverflowError expected) {
            System.out.printf("%d names, deep enough: %b%n", names.size(), depth > 10_000);
        }
    }

    public static class Threads {
        public static void main(String[] args) throws Exception {
            for (int round = 0; round < 2; round++) {
                Semaphore gate = new Semaphore(0);
                List<Thread> started = new ArrayList<>();
                try {
                    while (true) {
                        Thread thread = new Thread(gate::acquireUninterruptibly);
                        thread.setDaemon(true);
                        thread.start();
                        started.add(thread);
                    }
                } catch (OutOfMemoryError e) {
                    System.out.println(e.getMessage().split(":")[0] + ", enough have started: " + (started.size() > 300));
                }
                work();
                gate.release(started.size());
                for (Thread thread : started) thread.join();
            }
        }
    }

    /** Every thread that could start keeps as deep a stack as it can get. */
    public static class Stacks {
        static final Semaphore gate = new Semaphore(0), overflowed = new Semaphore(0);

        static long recurse(long number) { return recurse(number + 1) * 3; }

        public static void main(String[] args) {
            int count = 0;
            try {
                for (; ; count++) {
                    Thread thread = new Thread(() -> {
                        gate.acquireUninterruptibly();
                        try {
                            recurse(0);
                        } catch (StackOverflowError e) {
                            overflowed.release();
                        }
                        new Semaphore(0).acquireUninterruptibly();
                    });
                    thread.setDaemon(true);
                    thread.start();
                }
            } catch (OutOfMemoryError e) {
                gate.release(count);
            }
            overflowed.acquireUninterruptibly(count);
            System.gc();
            System.out.println("all have overflowed");
        }
    }

    public static class Classes {
        static class Empty {}

        public static void main(String[] args) throws Exception {
            byte[] file = Classes.class.getResourceAsStream("MappingLimits$Classes$Empty.class").readAllBytes();
            List<Object> hoard = new ArrayList<>();
            try {
                while (true) hoard.add(MethodHandles.lookup().defineHiddenClass(file, true));
            } catch (OutOfMemoryError e) {
                hoard = null;
                System.out.println(e.getMessage());
            }
            System.out.println("defined again: " + MethodHandles.lookup().defineHiddenClass(file, true).lookupClass().isHidden());
        }
    }

    public static class Buffers {
        public static void main(String[] args) {
            List<ByteBuffer> hoard = new ArrayList<>();
            for (int bytes = 1 << 24; bytes >= 1 << 12; bytes >>= 4) {
                try {
                    while (true) hoard.add(ByteBuffer.allocateDirect(bytes));
                } catch (OutOfMemoryError full) {
                    continue;
                }
            }
            work();
            System.out.println("still held: " + !hoard.isEmpty());
        }
    }

    public static class Objects {
        public static void main(String[] args) {
            for (int bytes : new int[] {10_000, 1_000_000, 10_000}) {
                List<byte[]> hoard = new ArrayList<>();
                try {
                    while (true) hoard.add(new byte[bytes]);
                } catch (OutOfMemoryError e) {
                    long held = (long) hoard.size() * bytes;
                    hoard = null;
                    System.out.println(e.getMessage() + ", over 100 MB held: " + (held > 100 << 20));
                }
            }
            work();
        }
    }

    public static void main(String[] args) throws Exception {
        Child.show("ulimit -v 1200000; java -XX:ActiveProcessorCount=2 -Xmx64m -cp \"$CORPUS\" 'MappingLimits$Threads'");
        Child.show("ulimit -d 800000; java -XX:ActiveProcessorCount=2 -Xmx64m -cp \"$CORPUS\" 'MappingLimits$Threads'");
        Child.show("ulimit -v 750000; java -XX:ActiveProcessorCount=2 -Xmx64m -cp \"$CORPUS\" 'MappingLimits$Stacks'");
        Child.show("ulimit -v 600000; java -XX:ActiveProcessorCount=2 -Xmx256m -cp \"$CORPUS\" 'MappingLimits$Classes'");
        Child.show("ulimit -v 750000; java -XX:ActiveProcessorCount=2 -Xmx64m -XX:MaxDirectMemorySize=8g -cp \"$CORPUS\" 'MappingLimits$Buffers'");
        Child.show("ulimit -v 750000; java -XX:ActiveProcessorCount=2 -Xmx8g -cp \"$CORPUS\" 'MappingLimits$Objects'");
    }
}

// Expected:
//|$ ulimit -v 1200000; java -XX:ActiveProcessorCount=2 -Xmx64m -cp "$CORPUS" 'MappingLimits$Threads'
//|unable to create native thread, enough have started: true
//|300000 names, deep enough: true
//|unable to create native thread, enough have started: true
//|300000 names, deep enough: true
//|$ ulimit -d 800000; java -XX:ActiveProcessorCount=2 -Xmx64m -cp "$CORPUS" 'MappingLimits$Threads'
//|unable to create native thread, enough have started: true
//|300000 names, deep enough: true
//|unable to create native thread, enough have started: true
//|300000 names, deep enough: true
//|$ ulimit -v 750000; java -XX:ActiveProcessorCount=2 -Xmx64m -cp "$CORPUS" 'MappingLimits$Stacks'
//|all have overflowed
//|$ ulimit -v 600000; java -XX:ActiveProcessorCount=2 -Xmx256m -cp "$CORPUS" 'MappingLimits$Classes'
//|Metaspace
//|defined again: true
//|$ ulimit -v 750000; java -XX:ActiveProcessorCount=2 -Xmx64m -XX:MaxDirectMemorySize=8g -cp "$CORPUS" 'MappingLimits$Buffers'
//|300000 names, deep enough: true
//|still held: true
//|$ ulimit -v 750000; java -XX:ActiveProcessorCount=2 -Xmx8g -cp "$CORPUS" 'MappingLimits$Objects'
//|Java heap space, over 100 MB held: true
//|Java heap space, over 100 MB held: true
//|Java heap space, over 100 MB held: true
//|300000 names, deep enough: true

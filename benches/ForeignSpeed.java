import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.lang.management.ManagementFactory;
import java.util.Random;

/** Prints the CPU time of calls between Java and the C library, in the best of many warm rounds. Needs JDK 22 or later. */
public class ForeignSpeed {
    static final int CALLS = 1000, SORTED = 150;
    static final Linker LINKER = Linker.nativeLinker();
    static final FunctionDescriptor UNARY = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
    static final AddressLayout INT_POINTER = ADDRESS.withTargetLayout(JAVA_INT);
    static final FunctionDescriptor COMPARISON = FunctionDescriptor.of(JAVA_INT, INT_POINTER, INT_POINTER);
    static final MethodHandle ABS = link("abs", UNARY);
    static final MethodHandle CRITICAL_ABS = link("abs", UNARY, Linker.Option.critical(false));
    static final MethodHandle SEARCH = link("lfind", FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG, ADDRESS));
    static final MethodHandle SORT = link("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
    static final MethodHandle DIVIDE =
        link("ldiv", FunctionDescriptor.of(MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG), JAVA_LONG, JAVA_LONG));
    static long sink;

    interface Round { void run() throws Throwable; }

    static MethodHandle link(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), descriptor, options);
    }

    static MemorySegment stub(String name, FunctionDescriptor descriptor) throws Exception {
        MethodHandle handle = MethodHandles.lookup().findStatic(ForeignSpeed.class, name, descriptor.toMethodType());
        return LINKER.upcallStub(handle, descriptor, Arena.global());
    }

    static int differ(long key, long element) { return 1; }

    static int compare(MemorySegment a, MemorySegment b) { return Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0)); }

    static void time(String name, int calls, Round round) throws Throwable {
        var clock = ManagementFactory.getThreadMXBean();
        long best = Long.MAX_VALUE;
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
            long start = clock.getCurrentThreadCpuTime();
            for (int i = 0; i < 100; i++) round.run();
            best = Math.min(best, clock.getCurrentThreadCpuTime() - start);
        }
        System.out.printf("%-24s%10.1f ns%n", name, best / 100.0 / calls);
    }

    public static void main(String[] args) throws Throwable {
        Arena arena = Arena.global();
        MemorySegment numbers = arena.allocateFrom(JAVA_INT, new Random(1).ints(CALLS).toArray());
        MemorySegment count = arena.allocateFrom(JAVA_LONG, CALLS), copy = arena.allocate(JAVA_INT, SORTED);
        MemorySegment differ = stub("differ", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG));
        MemorySegment compare = stub("compare", COMPARISON);
        SegmentAllocator reuse = SegmentAllocator.prefixAllocator(arena.allocate(JAVA_LONG, 2));
        time("downcall", CALLS, () -> { for (int i = 0; i < CALLS; i++) sink += (int) ABS.invokeExact(i); });
        time("critical downcall", CALLS, () -> { for (int i = 0; i < CALLS; i++) sink += (int) CRITICAL_ABS.invokeExact(i); });
        time("struct as the result", CALLS, () -> {
            for (long i = 0; i < CALLS; i++) sink += ((MemorySegment) DIVIDE.invokeExact(reuse, i, 7L)).get(JAVA_LONG, 8);
        });
        time("upcall", CALLS, () -> sink += ((MemorySegment) SEARCH.invokeExact(copy, numbers, count, 4L, differ)).address());
        time("qsort of 150", 1, () -> {
            MemorySegment.copy(numbers, 0, copy, 0, copy.byteSize());
            SORT.invokeExact(copy, (long) SORTED, 4L, compare);
        });
    }
}

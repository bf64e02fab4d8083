// since: 22
// pass: intrinsics
// graph: fail gains Downcall { captures_errno: true }
// graph: scale gains Leaf(Foreign)
// graph: apply gains Downcall { captures_errno: false }
// flags: --enable-native-access=ALL-UNNAMED
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.nio.file.Path;
import java.util.*;
import java.util.function.LongUnaryOperator;

/** The foreign-function linker: the C library, `errno`, arrays in critical calls, and upcalls amid collections and on C's threads. */
public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final SymbolLookup LIBRARY = SymbolLookup.libraryLookup(
        Path.of(System.getProperty("java.class.path"), "libForeignCalls.so"), Arena.global()).or(LINKER.defaultLookup());
    static final FunctionDescriptor UNARY = FunctionDescriptor.of(JAVA_LONG, JAVA_LONG);
    static final FunctionDescriptor APPLYING = FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_LONG);
    static final Linker.Option ERRNO = Linker.Option.captureCallState("errno");
    static final MethodHandle APPLY = link("apply", APPLYING);
    static final MethodHandle STRLEN = link("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
    static final MethodHandle FAIL = link("fail_with", FunctionDescriptor.of(JAVA_INT, JAVA_INT), ERRNO);
    static final MethodHandle SCALE = link("scale", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_DOUBLE), Linker.Option.critical(true));
    static final MethodHandle MISUSE = link("misuse_frames", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
    static final int ROUNDS = 6000;

    static MethodHandle link(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LIBRARY.find(name).orElseThrow(), descriptor, options);
    }

    static MemorySegment stub(LongUnaryOperator function, Arena arena) throws Exception {
        MethodHandle handle = MethodHandles.lookup().findVirtual(LongUnaryOperator.class, "applyAsLong", UNARY.toMethodType());
        return LINKER.upcallStub(handle.bindTo(function), UNARY, arena);
    }

    static long apply(MemorySegment function, long argument) {
        try {
            return (long) APPLY.invokeExact(function, argument);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static int compare(MemorySegment a, MemorySegment b) {
        return Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0));
    }

    static void library(Arena arena) throws Throwable {
        MemorySegment text = arena.allocate(64), numbers = arena.allocateFrom(JAVA_INT, 5, -3, 9, 0, 2);
        var printing = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE, ADDRESS);
        link("snprintf", printing, Linker.Option.firstVariadicArg(3)).invoke(text, 64, arena.allocateFrom("%d %.2f %s"), 7, 2.5, arena.allocateFrom("word"));
        System.out.println(text.getString(0) + ", " + (long) STRLEN.invokeExact(text));
        var comparing = FunctionDescriptor.of(JAVA_INT, ADDRESS.withTargetLayout(JAVA_INT), ADDRESS.withTargetLayout(JAVA_INT));
        MemorySegment order = LINKER.upcallStub(MethodHandles.lookup().findStatic(ForeignCalls.class, "compare", comparing.toMethodType()), comparing, arena);
        link("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS)).invoke(numbers, 5, 4, order);
        System.out.println(Arrays.toString(numbers.toArray(JAVA_INT)));
    }

    static int fail(MemorySegment state, int code) throws Throwable {
        return (int) FAIL.invokeExact(state, code) + state.get(JAVA_INT, 0);
    }

    static double scale(double[] numbers, MemorySegment outside) throws Throwable {
        SCALE.invokeExact(MemorySegment.ofArray(numbers).asSlice(8), 2, 0.5);
        SCALE.invokeExact(outside, 1, -1.0);
        return numbers[0] + numbers[1] + numbers[2] + outside.get(JAVA_DOUBLE, 0);
    }

    /** The arrays are new, so that collections move them between the calls. */
    static void hotCalls(Arena arena) throws Throwable {
        MemorySegment state = arena.allocate(Linker.Option.captureStateLayout()), outside = arena.allocateFrom(JAVA_DOUBLE, 1);
        long codes = 0, shared = 0;
        double sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            codes += fail(state, round & 63);
            shared += (int) MISUSE.invokeExact(1) + (int) MISUSE.invokeExact(0);
            sum += scale(new double[] {1, 2, round}, outside);
        }
        System.out.println("errno " + codes + ", arrays " + sum + ", frames of references shared " + shared);
    }

    static void upcalls(Arena arena) throws Throwable {
        MemorySegment[] self = {null};
        self[0] = stub(depth -> depth == 0 ? 0 : apply(self[0], depth - 1) + Long.toString(depth).length(), arena);
        System.out.println("nested: " + apply(self[0], 30));

        MemorySegment collecting = stub(round -> {
            if (round % 2000 == 1999) System.gc();
            return round == ROUNDS - 1 ? StackWalker.getInstance().walk(frames -> frames.filter(it -> it.getMethodName().equals("upcalls")).count()) : 0;
        }, arena);
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            int[] kept = {round};
            self[0] = MemorySegment.ofArray(kept);
            sum += apply(collecting, round) + kept[0];
        }
        System.out.println("through collections: " + sum);

        Set<Thread> threads = new HashSet<>();
        MemorySegment noting = stub(_ -> threads.add(Thread.currentThread()) ? 1 : 0, arena);
        for (int i = 0; i < 2; i++) link("in_new_thread", FunctionDescriptor.ofVoid(ADDRESS)).invokeExact(noting);
        threads.forEach(thread -> System.out.println("daemon " + thread.isDaemon() + ", alive " + thread.isAlive()));
    }

    /** A thread in C holds up no collection. */
    static void blocking() throws Throwable {
        MemorySegment flag = Arena.global().allocate(JAVA_INT);
        Thread collector = Thread.ofPlatform().start(() -> {
            while ((int) JAVA_INT.varHandle().getVolatile(flag, 0L) == 0) Thread.yield();
            System.gc();
            JAVA_INT.varHandle().setVolatile(flag, 0L, 2);
        });
        link("await", FunctionDescriptor.ofVoid(ADDRESS)).invokeExact(flag);
        collector.join();
    }

    static class Throwing {
        public static void main(String[] args) throws Exception {
            apply(stub(number -> 1 / number, Arena.global()), 0);
        }
    }

    static class Threaded {
        public static void main(String[] args) throws Throwable {
            link("in_new_thread", FunctionDescriptor.ofVoid(ADDRESS)).invokeExact(stub(number -> number, Arena.global()));
        }
    }

    public static void main(String[] args) throws Throwable {
        MemorySegment closed;
        try (Arena arena = Arena.ofConfined()) {
            library(arena);
            hotCalls(arena);
            upcalls(arena);
            closed = arena.allocateFrom("gone");
        }
        blocking();
        Check.showFailure("a closed segment", () -> (long) STRLEN.invokeExact(closed));
        Child.show("java --enable-native-access=ALL-UNNAMED -cp $CORPUS 'ForeignCalls$Throwing'", "java.*|Unrec.*");
        if (System.getProperty("java.vm.name").startsWith("Brolga")) {
            Process traced = Child.start("java trace --method link -cp $CORPUS 'ForeignCalls$Threaded' >/dev/null 2>&1");
            Check.that("a traced program outlives C's threads", traced.waitFor() == 0);
        }
    }
}

// Expected:
//|7 2.50 word, 11
//|[-3, 0, 2, 5, 9]
//|errno 182616, arrays 9010500.0, frames of references shared 0
//|nested: 51
//|through collections: 17997001
//|daemon true, alive false
//|daemon true, alive false
//|a closed segment: java.lang.IllegalStateException
//|$ java --enable-native-access=ALL-UNNAMED -cp $CORPUS 'ForeignCalls$Throwing'
//|java.lang.ArithmeticException: / by zero
//|Unrecoverable uncaught exception encountered. The VM will now exit
//|status 1

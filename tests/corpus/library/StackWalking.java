import java.lang.StackWalker.Option;
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;

/** Stack traces of throwables and of other threads, and {@code StackWalker}. */
public class StackWalking {
    static class Custom extends RuntimeException {
        Custom() { this(0); }
        Custom(int unused) {}
        @Override public Throwable fillInStackTrace() { return super.fillInStackTrace(); }
    }

    static <T> T nest(int depth, Supplier<T> action) {
        return depth == 0 ? action.get() : nest(depth - 1, action);
    }

    static Class<?> caller() {
        return StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).getCallerClass();
    }

    static class Other {
        static Class<?> direct() { return caller(); }
        static Object reflective() throws Exception { return StackWalking.class.getDeclaredMethod("caller").invoke(null); }
        static Object handle() throws Throwable {
            return MethodHandles.lookup().findStatic(StackWalking.class, "caller", MethodType.methodType(Class.class)).invoke();
        }
    }

    static String walk(int depth, Option... options) {
        return nest(depth, () -> StackWalker.getInstance(Set.of(options)).walk(frames -> {
            var nested = frames.filter(frame -> frame.getMethodName().equals("nest")).toList();
            var last = nested.get(nested.size() - 1);
            return nested.size() + " " + last + " " + last.getByteCodeIndex() + " " + last.getFileName();
        }));
    }

    public static void main(String[] args) throws Exception {
        Check.show("constructors are left out", () -> nest(1, Custom::new).getStackTrace()[0]);
        Check.show("depth is limited", () -> nest(2000, Throwable::new).getStackTrace().length);
        Check.show("a native frame", () -> {
            try {
                return new StackWalking().clone();
            } catch (CloneNotSupportedException e) {
                StackTraceElement top = e.getStackTrace()[0];
                return top + " " + top.isNativeMethod() + " " + top.getModuleName() + " " + top.getClassLoaderName();
            }
        });
        Check.show("the loader", () -> new Throwable().getStackTrace()[0].getClassLoaderName());
        for (int depth : new int[] {0, 5, 6, 7, 100, 1500}) Check.show("walk " + depth, () -> walk(depth));
        Check.show("hidden frames", () -> walk(3, Option.SHOW_HIDDEN_FRAMES));
        Check.show("types", () -> nest(0, () -> StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE)
                .walk(frames -> frames.skip(1).findFirst().map(it -> it.getDeclaringClass() + " " + it.getMethodType()))));
        Check.show("callers", () -> List.of(Other.direct(), Other.reflective(), Other.handle()));

        CountDownLatch never = new CountDownLatch(1);
        Thread waiter = new Thread(() -> nest(2, () -> Check.outcome(() -> { never.await(); return null; })));
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.yield();
        for (var trace : List.of(waiter.getStackTrace(), Thread.getAllStackTraces().get(waiter))) {
            System.out.println(trace[0].getMethodName() + " " + Arrays.stream(trace).filter(it -> it.getMethodName().equals("nest")).count());
        }
        waiter.interrupt();
        waiter.join();
        System.out.println(waiter.getStackTrace().length + " " + waiter.getState());
    }
}

// Expected:
//|constructors are left out: StackWalking.nest(StackWalking.java:16)
//|depth is limited: 1024
//|a native frame: java.base/java.lang.Object.clone(Native Method) true java.base null
//|the loader: app
//|walk 0: 1 StackWalking.nest(StackWalking.java:16) 5 StackWalking.java
//|walk 5: 6 StackWalking.nest(StackWalking.java:16) 17 StackWalking.java
//|walk 6: 7 StackWalking.nest(StackWalking.java:16) 17 StackWalking.java
//|walk 7: 8 StackWalking.nest(StackWalking.java:16) 17 StackWalking.java
//|walk 100: 101 StackWalking.nest(StackWalking.java:16) 17 StackWalking.java
//|walk 1500: 1501 StackWalking.nest(StackWalking.java:16) 17 StackWalking.java
//|hidden frames: 4 StackWalking.nest(StackWalking.java:16) 17 StackWalking.java
//|types: Optional[class StackWalking (int,Supplier)Object]
//|callers: [class StackWalking$Other, class StackWalking$Other, class StackWalking$Other]
//|park 3
//|park 3
//|0 TERMINATED

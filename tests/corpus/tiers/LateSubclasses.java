import java.lang.invoke.*;

/** Code that assumed a method had one implementation, while it is running here or on another thread. */
public class LateSubclasses {
    static final int HOT = 100_000;

    static class Base { int value() { return 1; } }
    static class Late extends Base { int value() { return 100; } }
    interface Service { default int value() { return 1; } }
    static class Only implements Service {}
    static class Second implements Service { public int value() { return 100; } }
    static abstract class Abstract { abstract boolean done(); }
    static class Never extends Abstract { boolean done() { return false; } }
    static class Now extends Abstract { boolean done() { return true; } }
    static class Root { int value() { return 1; } }
    static class Middle extends Root {}
    static class Leaf extends Middle { int value() { return 100; } }

    static volatile Abstract watched = new Never();
    static volatile long spins;
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle INVOKER = SITE.dynamicInvoker();

    /** By name, so that verifying this class does not load the subclass. */
    @SuppressWarnings("unchecked")
    static <T> T make(String name) throws Exception {
        return (T) Class.forName("LateSubclasses$" + name).getDeclaredConstructor().newInstance();
    }

    static <T> T swap(T current, int i, String name) throws Exception { return i == HOT ? make(name) : current; }

    static long inTheSameFrame() throws Exception {
        Base base = new Base();
        Service service = new Only();
        long sum = 0;
        for (int i = 0; i < 3 * HOT; i++) {
            base = swap(base, i, "Late");
            service = swap(service, i - HOT, "Second");
            sum += base.value() + service.value();
        }
        return sum;
    }

    static Root root = new Middle();

    static int inEveryFrame(int depth, boolean load) throws Exception {
        if (depth > 0) return inEveryFrame(depth - 1, load) + root.value();
        if (load) root = make("Leaf");
        return 0;
    }

    public static void main(String[] args) throws Throwable {
        System.out.println(inTheSameFrame());

        for (int i = 0; i < 5000; i++) inEveryFrame(10, false);
        System.out.println(inEveryFrame(10, true));

        Thread spinner = new Thread(() -> { while (!watched.done()) spins++; });
        spinner.start();
        while (spins < 2_000_000) Thread.yield();
        watched = make("Now");
        spinner.join();

        long sum = 0;
        for (int i = 0; i < 2 * HOT; i++) {
            if (i == HOT) SITE.setTarget(MethodHandles.constant(int.class, 100));
            sum += (int) INVOKER.invokeExact();
        }
        System.out.println(sum);
    }
}

// Expected:
//|30300000
//|1000
//|10100000

import java.lang.invoke.MethodHandles;
import java.nio.file.*;
import java.util.function.IntUnaryOperator;

/** Makes and drops threads, loaders, hidden classes, interned strings and hot code, and prints the resident size. */
public class Churn {
    public static class Plugin implements IntUnaryOperator {
        public int applyAsInt(int seed) {
            for (int step = 0; step < 100; step++) seed = seed * 31 + step;
            return seed;
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static void use(Class<?> plugin, int calls) {
        try {
            var operator = (IntUnaryOperator) plugin.getConstructor().newInstance();
            for (int call = 0; call < calls; call++) operator.applyAsInt(call);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** Takes the number of minutes. */
    public static void main(String[] args) throws Exception {
        byte[] bytes = Churn.class.getResourceAsStream("Churn$Plugin.class").readAllBytes();
        long start = System.nanoTime(), round = 0;
        for (int minute = 1; minute <= Integer.parseInt(args[0]); minute++) {
            long peak = 0;
            for (; System.nanoTime() - start < minute * 60_000_000_000L; round++) {
                Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
                Thread[] threads = new Thread[8];
                for (int index = 0; index < threads.length; index++) {
                    Class<?> plugin = index == 0 ? hidden : new Loader().define(bytes);
                    int calls = index < 2 ? 2000 : 1;
                    (threads[index] = new Thread(() -> use(plugin, calls))).start();
                }
                for (int index = 0; index < 500; index++) (round + "/" + index).intern();
                for (Thread thread : threads) thread.join();
                peak = Math.max(peak, Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]));
                Thread.sleep(20);
            }
            System.out.println("minute " + minute + ": " + round + " rounds, at most " + peak / 256 + " MB resident");
        }
    }
}

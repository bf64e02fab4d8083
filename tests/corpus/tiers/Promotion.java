// modes: default
// unlike HotSpot: it reads brolga's log of compilations
import java.io.*;
import java.lang.invoke.MethodHandles;
import java.util.function.IntUnaryOperator;

/** Hot code goes through counting to the second level, and stays right when its receivers change and are unloaded. */
public class Promotion {
    public static class Tripler implements IntUnaryOperator {
        public int applyAsInt(int n) { return 3 * n; }
    }

    /** Runs one phase for each byte of its input. */
    public static class Work {
        static int apply(IntUnaryOperator function, int n) { return n % 2 == 0 ? function.applyAsInt(n) : 1; }

        static long sum(IntUnaryOperator first, IntUnaryOperator second) {
            long sum = 0;
            for (int n = 0; n < 1000; n++) sum += apply(first, n) + apply(second, n);
            return sum;
        }

        /** An instance of a class that can be unloaded. */
        static IntUnaryOperator newTripler() throws Exception {
            byte[] bytes = Work.class.getResourceAsStream("Promotion$Tripler.class").readAllBytes();
            Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            return (IntUnaryOperator) hidden.getConstructor().newInstance();
        }

        public static void main(String[] args) throws Exception {
            IntUnaryOperator same = n -> n;
            long deadline = System.nanoTime() + 60_000_000_000L;
            do {
                IntUnaryOperator tripler = newTripler();
                while (System.in.available() == 0) {
                    for (int round = 0; round < 1000; round++) Check.same("the sum", 999_000, sum(same, tripler));
                    Check.that("the code is promoted", System.nanoTime() < deadline);
                }
                Check.same("the swapped sum", 999_000, sum(tripler, same));
                tripler = null;
                System.gc();
            } while (System.in.read() == '+');
        }
    }

    static void await(BufferedReader log, String text) {
        System.out.println(text + ": " + log.lines().anyMatch(line -> line.contains("Work::sum") && line.contains(text)));
    }

    public static void main(String[] args) throws Exception {
        Process work = Child.start("java -XX:-ReuseCode -XX:SecondLevelDelay=0 -XX:+PrintCompilation "
            + "'-XX:CompileOnly=Promotion$Work.sum' -cp \"$CORPUS\" 'Promotion$Work'");
        BufferedReader log = work.inputReader();
        String[][] phases = {{"for counting", "at the second level"}, {"at the second level"}};
        for (String[] steps : phases) {
            for (String step : steps) await(log, step);
            work.getOutputStream().write(steps == phases[0] ? '+' : '.');
            work.getOutputStream().flush();
        }
        log.transferTo(Writer.nullWriter());
        System.out.println("status " + work.waitFor());
    }
}

// Expected:
//|for counting: true
//|at the second level: true
//|at the second level: true
//|status 0

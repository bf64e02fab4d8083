import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The programs that the tools' tests examine. The first argument chooses one. */
public class Subjects {
    static final String MARKUP = "</script><img src=x onerror=\"document.title='run'\">\u001b[2J";

    record Node(Node next, long value) {}

    static int markup() {
        // </script><img src=x onerror="document.title='run'"><!--
        String text = "</script><img src=x>";
        return text.length();
    }

    static synchronized int shapes(int key, boolean flag, char letter) {
        long[] cells = {1};
        long old = cells[0]++;
        key += 1000;
        switch (key) {
            case 1001: key = (int) old; break;
            case 5000: key = 2; break;
            default:
        }
        List.of(key).forEach(item -> cells[0] += item);
        return (int) cells[0];
    }

    /** The verifier's view of the slot, after the two ways meet, is that it holds nothing. */
    static void merged(boolean isTaken) {
        if (isTaken) {
            int[] kept = new int[3];
            kept[0] = 1;
        }
        System.gc();
    }

    static long spin(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += i ^ sum >> 3;
        return sum;
    }

    static double nests(int rounds) {
        double[][] rows = new double[200][200];
        double[] sums = new double[200];
        for (int round = 0; round < rounds; round++) sumColumns(rows, sums);
        return sums[0] + spin(20_000 * rounds);
    }

    static void sumColumns(double[][] rows, double[] sums) {
        for (int column = 0; column < sums.length; column++) {
            double sum = 0;
            for (double[] row : rows) sum += row[column];
            sums[column] = sum;
        }
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static void copy(byte[] from, byte[] to) {
        System.arraycopy(from, 0, to, 0, from.length);
    }

    public static class Plugin implements Runnable {
        static long sum;

        public void run() {
            for (int i = 0; i < 2_000_000; i++) sum += i ^ sum >> 3;
        }
    }

    private static String typed(int a, long b, double c, boolean d, char e, String f, int[] g, TimeUnit h) {
        if (a != -1 || b != 1L << 40 || c != 0.5 || !d || e != 'x' || !f.equals("two words")
                || !Arrays.equals(g, new int[] {1, 2}) || h != TimeUnit.DAYS) throw new AssertionError();
        return f;
    }

    static Object allocate(int length) {
        return new long[length];
    }

    static int overloaded(int value) { return value; }

    static int overloaded(long value) { return 0; }

    static String property(String name) {
        return System.getProperty(name);
    }

    public static void main(String[] args) throws Throwable {
        switch (args[0]) {
            case "markup" -> {
                // It ends the process, so the last look at the stacks finds it, however short the run.
                Thread thread = new Thread(() -> { System.out.println(markup()); System.exit(0); }, MARKUP);
                thread.start();
                thread.join();
            }
            case "shapes" -> System.out.println(shapes(1, true, 'é'));
            case "merged" -> merged(true);
            case "spin" -> System.out.println(spin(Integer.parseInt(args[1])));
            case "nests" -> System.out.println(nests(10_000));
            case "recurse" -> recurse(0);
            case "hoard" -> {
                for (Node list = null; ; ) list = new Node(list, 0);
            }
            case "copy" -> {
                byte[] from = new byte[1 << 16], to = from.clone();
                for (int i = 0; i < 200_000; i++) copy(from, to);
            }
            case "unload" -> {
                byte[] bytes;
                try (InputStream in = Subjects.class.getResourceAsStream("Subjects$Plugin.class")) {
                    bytes = in.readAllBytes();
                }
                for (int i = 0; i < 20; i++) {
                    Class<?> plugin = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
                    ((Runnable) plugin.getConstructor().newInstance()).run();
                    System.gc();
                }
            }
            case "cross" -> {
                System.out.println(ProcessHandle.current().pid());
                long sum = 0;
                for (int i = 0; i < 40_000_000; i++) sum += spin(2);
                System.err.print(sum);
            }
            case "flood" -> {
                for (int i = 0; i < 2000; i++) System.out.write(new byte[1 << 16]);
            }
            case "property" -> System.out.println(property(args[1]));
            case "fork" -> {
                String java = System.getProperty("java.home") + "/bin/java", path = System.getProperty("java.class.path");
                new ProcessBuilder(java, "-cp", path, "Subjects", "property", "java.vm.name").inheritIO().start().waitFor();
            }
            default -> System.exit(Integer.parseInt(args[0]));
        }
    }
}

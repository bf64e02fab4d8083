// pass: parallelization
// graph: product gains Share
// graph: escapes gains Share
// graph: energy gains Share
// graph: primes gains Share
// graph: prefixSums lacks Share
// graph: small lacks Share
// modes: default eager
// also with: -Xbatch -XX:CompileThreshold=200 -XX:+ShareLoopsEagerly
// also with: -Xbatch -XX:CompileThreshold=200 -XX:+ShareLoopsEagerly -XX:DisablePasses=hoisting,range-checks,vectorization
import java.util.Arrays;
import java.util.function.IntToLongFunction;

/** Loops that several threads share. Each runs until it is compiled, and then meets its awkward input. */
public class Parallelization {
    static final int ROUNDS = 120;

    static double[][] matrix(int rows, int columns) {
        double[][] matrix = new double[rows][columns];
        for (int i = 0; i < rows; i++) for (int j = 0; j < columns; j++) matrix[i][j] = (i * 31 + j * 17) % 23 / 7.0 - 1;
        return matrix;
    }

    static void show(String name, IntToLongFunction round) {
        long digest = 0;
        for (int number = 0; number < ROUNDS; number++) digest = digest * 31 + round.applyAsLong(number);
        System.out.println(name + ": " + digest);
    }

    /** The number of one of the last rounds among those, or -1. */
    static int late(int round) {
        return Math.max(-1, round - (ROUNDS - 24));
    }

    /** With the class of any exception, so that partial results count. */
    static long outcome(Runnable loop, Object[] results) {
        try {
            loop.run();
            return Arrays.deepHashCode(results);
        } catch (RuntimeException e) {
            return Arrays.deepHashCode(results) + 31L * e.getClass().getName().hashCode();
        }
    }

    static void product(double[][] a, double[][] b, double[][] c) {
        for (int i = 0; i < a.length; i++)
            for (int j = 0; j < b.length; j++) {
                double sum = 0;
                for (int k = 0; k < b.length; k++) sum += a[i][k] * b[k][j];
                c[i][j] += sum;
            }
    }

    /** Rows of the result that are missing, short, the same, or also an operand's. */
    static long awkwardProduct(int round) {
        double[][] a = matrix(40, 40), b = matrix(40, 40), c = matrix(40, 40);
        int row = 1 + 3 * late(round) / 2;
        switch (late(round) % 6) {
            case 0 -> c[row] = c[row + 3];
            case 1 -> c[row] = a[row + 2];
            case 2 -> c[row] = b[7];
            case 3 -> c[row] = new double[29];
            case 4 -> a[row] = null;
            case 5 -> c[row] = null;
            default -> {}
        }
        return outcome(() -> product(a, b, c), c);
    }

    /** With a stride below the width, rows overlap. */
    static int[] escapes(int width, int height, int stride) {
        int[] pixels = new int[width * height];
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++) {
                double re = 3.0 * x / width - 1.5, im = 2.0 * y / height - 1;
                int steps = 0;
                for (; steps < 40 && re * re + im * im <= 4; steps++) {
                    double next = re * re - im * im - 0.8;
                    im = 2 * re * im + 0.156;
                    re = next;
                }
                pixels[y * stride + x] = 3 * pixels[y * stride + x] + steps;
            }
        return pixels;
    }

    /** Sums and a hash, whose order matters, from an inner loop of varying length. */
    static long energy(double[] x) {
        double potential = 0;
        float rough = 0;
        long hash = 1;
        for (int i = 0; i < x.length; i++)
            for (int j = i + 1; j < x.length; j++) {
                double distance = Math.abs(x[i] - x[j]);
                if (distance > 0.5) potential -= 1 / Math.sqrt(distance);
                rough += (float) distance;
                hash = hash * 31 - (long) (100 * distance);
            }
        return Double.doubleToLongBits(potential) + Float.floatToIntBits(rough) + hash;
    }

    static long primes(long from, long to) {
        long count = 0, largest = 0;
        for (long n = from; n <= to; n++) {
            long divisor = 2;
            while (divisor * divisor <= n && n % divisor != 0) divisor++;
            if (divisor * divisor > n) {
                count++;
                largest = Math.max(largest, n);
            }
        }
        return count * 31 + largest;
    }

    /** A record that is seldom broken. */
    static long longestChain(int count) {
        int longest = 0, start = 0;
        for (int n = count; n > 0; n -= 2) {
            int steps = 0;
            for (long value = n; value != 1; steps++) value = (value & 1) == 0 ? value >> 1 : 3 * value + 1;
            if (steps > longest) {
                longest = steps;
                start = n;
            }
        }
        return longest * 100_000L + start;
    }

    /** The iterations after the one that throws would never end. */
    static void spin(int[] steps, int[] divisors, int[] out) {
        for (int i = 0; i < out.length; i++) {
            int value = 1, rounds = 0;
            do {
                value = (value + steps[i]) & 255;
                rounds++;
            } while (value != 0);
            out[i] += rounds / divisors[i];
        }
    }

    static long hiddenException(int round) {
        int[] steps = new int[200], divisors = new int[200], out = new int[200];
        Arrays.fill(steps, 1);
        Arrays.fill(divisors, 3);
        if (late(round) >= 0) {
            divisors[8 * late(round)] = 0;
            Arrays.fill(steps, 8 * late(round) + 1, 200, 2);
        }
        return outcome(() -> spin(steps, divisors, out), new Object[] {out});
    }

    static class Body {
        double x, v;
    }

    static class Other {
        long a = 5, b = 7;
    }

    /** `things` has objects of another class too, and may have one twice. */
    static void pull(Object[] things, Body[] sources) {
        for (Object thing : things) {
            if (!(thing instanceof Body body)) continue;
            for (Body source : sources) body.v += (source.x - body.x) / 8 - body.v / 64;
        }
    }

    static long bodies(int round) {
        Body[] all = new Body[60];
        Object[] things = new Object[60];
        for (int i = 0; i < 60; i++) {
            (all[i] = new Body()).x = i * i % 17;
            things[i] = i % 7 == 3 ? new Other() : all[i];
        }
        if (late(round) >= 0) things[2 * late(round)] = all[59];
        pull(things, all);
        return Arrays.stream(all).mapToLong(body -> Double.doubleToLongBits(body.v)).reduce(0, (a, b) -> a * 31 + b);
    }

    /** The row that all iterations read is one that they write. */
    static double[][] relax(double[][] d) {
        for (int k = 0; k < d.length; k += 5)
            for (int i = 0; i < d.length; i++) for (int j = 0; j < d.length; j++) d[i][j] = d[i][j] / 2 + d[k][j] / 4 + i;
        return d;
    }

    static double[][] prefixSums(double[][] a) {
        for (int i = 1; i < a.length; i++) for (int j = 0; j < a.length; j++) a[i][j] += a[i - 1][j];
        return a;
    }

    static int small(int[] a) {
        int sum = 0;
        for (int i = 0; i < 3; i++) for (int j = 0; j < 30; j++) sum += a[i] ^ j;
        return sum;
    }

    /** The counter ends next to the greatest `int`. */
    static long nearTheEnd(int count, int step) {
        long sum = 0;
        for (int i = Integer.MAX_VALUE - count; i < Integer.MAX_VALUE - 2; i += 3) for (int j = 0; j < step; j++) sum += i % (j + 1);
        return sum;
    }

    /** The first test never fails while the loop is profiled, and is all that protects the body. */
    static long quotients(int from, int to, int[] a) {
        long sum = 0;
        for (int i = from; i != 0 && i < to; i++) for (int j = 0; j < 200; j++) sum += (1000 + j) / i;
        for (int i = 0; i < a.length && i < to; i++) for (int j = 0; j < 200; j++) a[i] = a[i] * 3 + j;
        return sum;
    }

    static long guardedTests(int round) {
        int[] a = new int[late(round) < 0 ? 600 : 100 + round], next = new int[600];
        return quotients(late(round) < 0 ? 1 : -16 * late(round), 512, a) + Arrays.hashCode(a) + Arrays.hashCode(next);
    }

    /** `k` would wrap around if the loop went on. */
    static long secondCounter(int[] a, int offset, int end) {
        long sum = 0;
        for (int i = 0, k = offset & Integer.MAX_VALUE; i < 400; i++, k++) {
            if (k >= end) break;
            if (k < a.length) sum += a[k];
            for (int j = 0; j < 200; j++) sum += i ^ j;
        }
        return sum;
    }

    /** Subtraction leaves the sign of a NaN as it is. */
    static long difference(double[] terms) {
        double sum = 0;
        for (int i = 0; i < 100; i++) for (int j = 0; j < 100; j++) sum -= terms[i + j];
        return Double.doubleToRawLongBits(sum);
    }

    /** Another thread keeps collecting, which ends a batch wherever it is, and moves the rows. */
    static long whileCollecting() {
        Thread collector = new Thread(() -> {
            for (int i = 0; i < 15; i++) {
                java.util.concurrent.locks.LockSupport.parkNanos(2_000_000);
                System.gc();
            }
        });
        collector.start();
        double[][] a = matrix(90, 90), b = matrix(90, 90), c = matrix(90, 90);
        for (int round = 0; round < 150; round++) product(a, b, c);
        return Arrays.deepHashCode(c);
    }

    public static void main(String[] args) {
        show("product", Parallelization::awkwardProduct);
        show("escapes", round -> Arrays.hashCode(escapes(48, 40, late(round) < 0 ? 48 : 48 - late(round) % 3)));
        show("energy", round -> energy(matrix(1, late(round) == 3 ? 700 : 60 + round % 5)[0]));
        show("primes", round -> primes(1_000_000_000L + round, 1_000_000_040L + round));
        show("longestChain", round -> longestChain(600 + round));
        show("hiddenException", Parallelization::hiddenException);
        show("bodies", Parallelization::bodies);
        show("relax", round -> Arrays.deepHashCode(relax(matrix(50, 50))));
        show("prefixSums", round -> Arrays.deepHashCode(prefixSums(matrix(150, 150))));
        show("small", round -> small(new int[] {round, 2, 3}) + small(new int[] {4, round, 6}));
        show("nearTheEnd", round -> nearTheEnd(200 + round, 50));
        show("guardedTests", Parallelization::guardedTests);
        int[] table = new int[300];
        Arrays.setAll(table, i -> i * i);
        show("secondCounter", round -> secondCounter(table, late(round) < 0 ? round : Integer.MAX_VALUE - round, Integer.MAX_VALUE - round % 2));
        show("difference", round -> {
            double[] terms = matrix(1, 200)[0];
            if (late(round) >= 0) terms[7 * late(round)] = Double.NaN;
            return difference(terms);
        });
        System.out.println("whileCollecting: " + whileCollecting());
    }
}

// Expected:
//|product: 520615327701289865
//|escapes: -1574724167405411968
//|energy: 3123763215020687754
//|primes: -7560968263473238250
//|longestChain: 6878645099091366738
//|hiddenException: -7275247062248782720
//|bodies: -4379721244658692777
//|relax: 1560807965800921984
//|prefixSums: 730993833811550976
//|small: 7384393160299795200
//|nearTheEnd: -6459930664518952431
//|guardedTests: -974110088990037957
//|secondCounter: 5021095999279945440
//|difference: -7263627709616409088
//|whileCollecting: -1117383130

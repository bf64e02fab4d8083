// pass: parallelization
// graph: product gains Share
// graph: escapes gains Share
// graph: energy gains Share
// graph: primes gains Share
// graph: relax gains rehearsal
// graph: follow lacks rehearsal
// graph: nearest gains Share
// graph: nearest lacks rehearsal
// graph: prefixSums lacks Share
// graph: small lacks Share
// modes: default eager
// also with: -Xbatch -XX:CompileThreshold=200 -XX:+ShareLoopsEagerly
// also with: -Xbatch -XX:CompileThreshold=200 -XX:+ShareLoopsEagerly -XX:DisablePasses=hoisting,range-checks,vectorization
import java.util.Arrays;

/** Loops that several threads share. Each runs until it is compiled, and then meets its awkward input. */
public class Parallelization {
    static final Rounds ROUNDS = new Rounds(120, 24);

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
        double[][] a = Rounds.matrix(40, 40, -1), b = Rounds.matrix(40, 40, -1), c = Rounds.matrix(40, 40, -1);
        int row = 1 + 3 * ROUNDS.late(round) / 2;
        switch (ROUNDS.late(round) % 6) {
            case 0 -> c[row] = c[row + 3];
            case 1 -> c[row] = a[row + 2];
            case 2 -> c[row] = b[7];
            case 3 -> c[row] = new double[29];
            case 4 -> a[row] = null;
            case 5 -> c[row] = null;
            default -> {}
        }
        return Rounds.outcome(() -> product(a, b, c), c);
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
        if (ROUNDS.late(round) >= 0) {
            divisors[8 * ROUNDS.late(round)] = 0;
            Arrays.fill(steps, 8 * ROUNDS.late(round) + 1, 200, 2);
        }
        return Rounds.outcome(() -> spin(steps, divisors, out), new Object[] {out});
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
        if (ROUNDS.late(round) >= 0) things[2 * ROUNDS.late(round)] = all[59];
        pull(things, all);
        return Arrays.stream(all).mapToLong(body -> Double.doubleToLongBits(body.v)).reduce(0, (a, b) -> a * 31 + b);
    }

    /** The row that all iterations read is one that they write. */
    static double[][] relax(double[][] d) {
        for (int k = 0; k < d.length; k += 5)
            for (int i = 0; i < d.length; i++) for (int j = 0; j < d.length; j++) d[i][j] = d[i][j] / 2 + d[k][j] / 4 + i;
        return d;
    }

    /** Its checks can all be made ahead, so it saves nothing for undoing. */
    static void sweep(double[][] rows, double[] pivot, int skipped) {
        for (int i = 0; i < rows.length; i++) {
            if (i == skipped) continue;
            double factor = rows[i][0];
            for (int j = 0; j < pivot.length; j++) rows[i][j] -= factor * pivot[j];
        }
    }

    /** The last check is of what the iteration has stored. */
    static void follow(int[][] rows, int length) {
        for (int[] row : rows) {
            for (int j = 0; j < length; j++) row[j] += j;
            row[row[7]]++;
        }
    }

    /** It stores so little that saving costs less than making its checks ahead. */
    static void nearest(double[][] points, double[][] centres, int[] owner) {
        for (int p = 0; p < points.length; p++) {
            double[] point = points[p];
            double best = Double.MAX_VALUE;
            int found = 0;
            for (int c = 0; c < centres.length; c++) {
                double sum = 0;
                for (int d = 0; d < point.length; d++) sum += Math.abs(point[d] - centres[c][d]);
                if (sum < best) {
                    best = sum;
                    found = c;
                }
            }
            owner[p] = found;
        }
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
        int[] a = new int[ROUNDS.late(round) < 0 ? 600 : 100 + round], next = new int[600];
        return quotients(ROUNDS.late(round) < 0 ? 1 : -16 * ROUNDS.late(round), 512, a) + Arrays.hashCode(a) + Arrays.hashCode(next);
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
        double[][] a = Rounds.matrix(90, 90, -1), b = Rounds.matrix(90, 90, -1), c = Rounds.matrix(90, 90, -1);
        for (int round = 0; round < 150; round++) product(a, b, c);
        return Arrays.deepHashCode(c);
    }

    public static void main(String[] args) {
        ROUNDS.show("product", Parallelization::awkwardProduct);
        ROUNDS.show("escapes", round -> Arrays.hashCode(escapes(48, 40, ROUNDS.late(round) < 0 ? 48 : 48 - ROUNDS.late(round) % 3)));
        ROUNDS.show("energy", round -> energy(Rounds.matrix(1, ROUNDS.late(round) == 3 ? 700 : 60 + round % 5, -1)[0]));
        ROUNDS.show("primes", round -> primes(1_000_000_000L + round, 1_000_000_040L + round));
        ROUNDS.show("longestChain", round -> longestChain(600 + round));
        ROUNDS.show("hiddenException", Parallelization::hiddenException);
        ROUNDS.show("bodies", Parallelization::bodies);
        ROUNDS.show("relax", round -> Arrays.deepHashCode(relax(Rounds.matrix(50, 50, -1))));
        ROUNDS.show("sweep", round -> {
            double[][] rows = Rounds.matrix(150, 300, -1);
            int late = ROUNDS.late(round);
            if (late >= 0) rows[6 * late] = late % 2 == 0 ? null : new double[late];
            return Rounds.outcome(() -> sweep(rows, Rounds.matrix(1, 300, 0)[0], 12), rows);
        });
        ROUNDS.show("follow", round -> {
            int[][] rows = new int[150][300];
            if (ROUNDS.late(round) >= 0) rows[6 * ROUNDS.late(round)][7] = 295;
            return Rounds.outcome(() -> follow(rows, 300), rows);
        });
        ROUNDS.show("nearest", round -> {
            int[] owner = new int[150];
            nearest(Rounds.matrix(150, 24, -1), Rounds.matrix(16, 24, -1), owner);
            return Arrays.hashCode(owner);
        });
        ROUNDS.show("prefixSums", round -> Arrays.deepHashCode(prefixSums(Rounds.matrix(150, 150, -1))));
        ROUNDS.show("small", round -> small(new int[] {round, 2, 3}) + small(new int[] {4, round, 6}));
        ROUNDS.show("nearTheEnd", round -> nearTheEnd(200 + round, 50));
        ROUNDS.show("guardedTests", Parallelization::guardedTests);
        int[] table = new int[300];
        Arrays.setAll(table, i -> i * i);
        ROUNDS.show("secondCounter", round -> secondCounter(table, ROUNDS.late(round) < 0 ? round : Integer.MAX_VALUE - round, Integer.MAX_VALUE - round % 2));
        ROUNDS.show("difference", round -> {
            double[] terms = Rounds.matrix(1, 200, -1)[0];
            if (ROUNDS.late(round) >= 0) terms[7 * ROUNDS.late(round)] = Double.NaN;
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
//|sweep: 3431838169649315899
//|follow: -6938393010900468864
//|nearest: 6532917293753619584
//|prefixSums: 730993833811550976
//|small: 7384393160299795200
//|nearTheEnd: -6459930664518952431
//|guardedTests: -974110088990037957
//|secondCounter: 5021095999279945440
//|difference: -7263627709616409088
//|whileCollecting: -1117383130

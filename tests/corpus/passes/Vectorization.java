// pass: vectorization
// modes: default eager
// also with UseAVX: 0 1 2
// brolga flags: -XX:DisablePasses=wide-vectorization
// graph: axpy gains Routine
// graph: widen gains Routine
// graph: narrow gains Routine
// graph: largest gains Routine
// graph: ramp gains Routine
// graph: clamp gains Routine
// graph: Loops.smear gains Routine
// graph: count gains Routine
// graph: Loops.knapsack gains Routine
// graph: Loops.backwards gains Routine
// graph: Loops.peak gains Routine
// graph: Loops.floatSum lacks Routine
// graph: prefix lacks Routine
import java.util.Arrays;

/** Maps and reductions, with every length of tail and every overlap. */
public class Vectorization {
    static void axpy(double[] y, double[] x, double a, int n) {
        for (int i = 0; i < n; i++) y[i] += a * x[i];
    }

    static long widen(byte[] bytes, char[] chars, int n) {
        long sum = 5;
        for (int i = 0; i < n; i++) sum += bytes[i] * chars[i] - (bytes[i] & 0xff);
        return sum;
    }

    static void narrow(byte[] bytes, int[] a, int n) {
        for (int i = 0; i < n; i++) bytes[i] = (byte) ((a[i] >> 5) + bytes[i]);
    }

    static int largest(int[] a, int n) {
        int largest = -7;
        for (int i = 0; i < n; i++) largest = Math.max(largest, a[i] >>> 3 ^ a[i]);
        return largest;
    }

    static void ramp(char[] chars, int start, int n) {
        for (int i = 0; i < n; i++) chars[i] = (char) (start + 1001 * i);
    }

    static void clamp(int[] to, int[] from, int n) {
        for (int i = 0; i < n; i++) {
            int value = from[i];
            to[i] = value < 0 ? 1 : value + 2;
        }
    }

    static int count(char[] chars, int n) {
        int count = 0;
        for (int i = 0; i < n; i++) if ((chars[i] & 15) == 3) count++;
        return count;
    }

    static void prefix(int[] a, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) a[i] = sum += a[i];
    }

    public static void main(String[] args) {
        int[] random = Warm.ints(160), a = Warm.ints(160);
        double[] x = Arrays.stream(random).asDoubleStream().map(it -> it / 7).toArray(), y = new double[160];
        byte[] bytes = new byte[160];
        char[] chars = new char[160];
        Warm.up("axpy", n -> { axpy(y, x, 0.1 * n, n % 140); return Arrays.hashCode(y); });
        Warm.up("narrow", n -> { narrow(bytes, random, n % 140); return Arrays.hashCode(bytes); });
        Warm.up("ramp", n -> { ramp(chars, n * 77, n % 140); return Arrays.hashCode(chars); });
        Warm.up("widen", n -> widen(bytes, chars, n % 140));
        Warm.up("count", n -> count(chars, n % 140));
        Warm.up("largest", n -> largest(random, n % 140));
        Warm.up("clamp", n -> { clamp(a, random, n % 140); return Arrays.hashCode(a); });
        Warm.up("smear", n -> { Loops.smear(a, n % 5 == 0 ? random : a, n % 41 - 20, n % 140); return Arrays.hashCode(a); });
        Warm.up("knapsack", n -> { Loops.knapsack(a, n % 23, n, n % 140); return Arrays.hashCode(a); });
        Warm.up("backwards", n -> { Loops.backwards(a, n % 5 == 0 ? random : a, n % 41 - 20, n % 140); return Arrays.hashCode(a); });
        Warm.up("peak", n -> Double.doubleToLongBits(Loops.peak(x, n % 7 == 0 ? Double.NaN : n % 3 - 1, n % 140)));
        Warm.up("floatSum", n -> Double.doubleToLongBits(Loops.floatSum(x, n % 140)));
        Warm.up("prefix", n -> { prefix(a, n % 140); return Arrays.hashCode(a); });
    }
}

// Expected:
//|axpy: 1624615710949906820
//|narrow: 7880196644476234405
//|ramp: -7588542683621378340
//|widen: 7213966686341339626
//|count: 1320804063541822433
//|largest: -6198422295569572930
//|clamp: -7771492839627493828
//|smear: 1985335920790062975
//|knapsack: -894500486744614460
//|backwards: 5806100345539405067
//|peak: -4457723430086101197
//|floatSum: 5282057696170770858
//|prefix: -6153086869444386131

// pass: vectorization
// modes: default eager
// also with UseAVX: 0 1 2
// graph: axpy gains Routine
// graph: bytes gains Routine
// graph: chars gains Routine
// graph: widen gains Routine
// graph: narrow gains Routine
// graph: largest gains Routine
// graph: mix gains Routine
// graph: shifts gains Routine
// graph: divide gains Routine
// graph: toIntegers gains Routine
// graph: fromIntegers gains Routine
// graph: extremes gains Routine
// graph: rounding gains Routine
// graph: choose gains Routine
// graph: Loops.smear gains Routine
// graph: Loops.knapsack gains Routine
// graph: Loops.backwards gains Routine
// graph: Loops.peak gains Routine
// graph: Loops.floatSum lacks Routine
import java.util.*;
import java.util.function.IntUnaryOperator;

/** Each kind of lane and of operation, at the edges of its type, with every length, alignment and overlap. */
public class WideVectorization {
    static final int LENGTH = 400;
    static final double[] EDGES = {
        Double.NaN, 0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 1 / 0.0, -1 / 0.0, 0x1p31, -0x1p31, 0x1p31 - 1, -0x1p31 - 1, 0x1p63,
        -0x1p63, 0x1p62, -1, 1e-320, 12345.678
    };

    static void axpy(double[] y, double[] x, double a, int from, int to) {
        for (int i = from; i < to; i++) y[i] += a * x[i];
    }

    static void bytes(byte[] a, byte[] b, int key, int n) {
        for (int i = 0; i < n; i++) a[i] = (byte) (-(a[i] ^ key) + b[i]);
    }

    static void chars(char[] a, int from, int to) {
        for (int i = from; i < to; i++) a[i] = (char) (a[i] * 31 - 7);
    }

    static long widen(byte[] bytes, char[] chars, int n) {
        long sum = 5;
        for (int i = 0; i < n; i++) sum += bytes[i] * chars[i] - (bytes[i] & 0xff) + (short) (chars[i] * 3);
        return sum;
    }

    static void narrow(byte[] bytes, long[] a, int n) {
        for (int i = 0; i < n; i++) bytes[i] = (byte) ((char) (a[i] >> 5) >> 9);
    }

    static int largest(int[] a, int from, int to) {
        int largest = -7;
        for (int i = from; i < to; i++) largest = Math.max(largest, Math.abs(a[i]) ^ i);
        return largest;
    }

    static void mix(long[] a, int start, int n) {
        for (int i = 0, k = start; i < n; i++, k -= 3) {
            long z = k * 0x9e3779b97f4a7c15L;
            a[i] = Long.rotateLeft(z ^ z >>> 31, 7) + Long.bitCount(z) + Long.numberOfLeadingZeros(z >>> 9);
        }
    }

    static long shifts(long[] a, int[] by, int n) {
        long bits = 0;
        for (int i = 0; i < n; i++) bits ^= (a[i] << by[i]) + (a[i] >> by[i]) + (by[i] >>> by[i]);
        return bits;
    }

    static int divide(int[] a, int by, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += a[i] / by + a[i] % 1000;
        return sum;
    }

    static void toIntegers(long[] to, double[] d, float[] f, int n) {
        for (int i = 0; i < n; i++) to[i] = (long) d[i] + (int) f[i];
    }

    static void fromIntegers(float[] to, long[] l, int[] a, int n) {
        for (int i = 0; i < n; i++) to[i] = (float) l[i] + a[i] + (float) (l[i] / (double) a[i]);
    }

    static void extremes(double[] to, double[] d, float[] f, int n) {
        for (int i = 0; i < n; i++) to[i] = Math.min(d[i], -Math.max(f[i], f[i + 1]));
    }

    static void rounding(double[] to, double[] d, int n) {
        for (int i = 0; i < n; i++) to[i] = Math.fma(Math.floor(d[i]), Math.ceil(d[i]), Math.rint(Math.sqrt(Math.abs(d[i]))));
    }

    static void choose(int[] to, double[] d, int[] a, int n) {
        for (int i = 0; i < n; i++) {
            int value = a[i];
            to[i] = d[i] < 1 ? value : 3;
        }
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        int[] ints = Warm.ints(LENGTH), a = Warm.ints(LENGTH);
        ints[3] = Integer.MIN_VALUE;
        long[] longs = random.longs(LENGTH).toArray(), l = new long[LENGTH];
        double[] x = random.doubles(LENGTH).toArray(), y = new double[LENGTH];
        double[] edges = random.ints(LENGTH, 0, EDGES.length).mapToDouble(i -> EDGES[i]).toArray();
        float[] floats = new float[LENGTH], f = new float[LENGTH];
        for (int i = 0; i < LENGTH; i++) floats[i] = (float) edges[i * 7 % LENGTH];
        byte[] noise = new byte[LENGTH], bytes = new byte[LENGTH];
        random.nextBytes(noise);
        char[] chars = new char[LENGTH];
        for (int i = 0; i < LENGTH; i++) chars[i] = (char) ints[i];
        IntUnaryOperator upTo = n -> n % 379;
        Warm.up("axpy", n -> { axpy(y, x, 0.1 * n, n % 11, upTo.applyAsInt(n)); return Arrays.hashCode(y); });
        Warm.up("bytes", n -> { bytes(bytes, noise, n, upTo.applyAsInt(n)); return Arrays.hashCode(bytes); });
        Warm.up("chars", n -> { chars(chars, n % 37, upTo.applyAsInt(n)); return Arrays.hashCode(chars); });
        Warm.up("widen", n -> widen(noise, chars, upTo.applyAsInt(n)));
        Warm.up("narrow", n -> { narrow(bytes, longs, upTo.applyAsInt(n)); return Arrays.hashCode(bytes); });
        Warm.up("largest", n -> largest(ints, n % 17, upTo.applyAsInt(n)));
        Warm.up("mix", n -> { mix(l, n * 1000003, upTo.applyAsInt(n)); return Arrays.hashCode(l); });
        Warm.up("shifts", n -> shifts(longs, ints, upTo.applyAsInt(n)));
        Warm.up("divide", n -> divide(ints, n % 7 == 0 ? -1 : n * n - 50, upTo.applyAsInt(n)));
        Warm.up("toIntegers", n -> { toIntegers(l, edges, floats, upTo.applyAsInt(n)); return Arrays.hashCode(l); });
        Warm.up("fromIntegers", n -> { fromIntegers(f, longs, ints, upTo.applyAsInt(n)); return Arrays.hashCode(f); });
        Warm.up("extremes", n -> { extremes(y, edges, floats, upTo.applyAsInt(n)); return Arrays.hashCode(y); });
        Warm.up("rounding", n -> { rounding(y, edges, upTo.applyAsInt(n)); return Arrays.hashCode(y); });
        Warm.up("choose", n -> { choose(a, edges, ints, upTo.applyAsInt(n)); return Arrays.hashCode(a); });
        Warm.up("smear", n -> { Loops.smear(a, n % 5 == 0 ? ints : a, n % 41 - 20, upTo.applyAsInt(n)); return Arrays.hashCode(a); });
        Warm.up("knapsack", n -> { Loops.knapsack(a, n % 23, n, upTo.applyAsInt(n)); return Arrays.hashCode(a); });
        Warm.up("backwards", n -> { Loops.backwards(a, n % 5 == 0 ? ints : a, n % 41 - 20, upTo.applyAsInt(n)); return Arrays.hashCode(a); });
        Warm.up("peak", n -> Double.doubleToLongBits(Loops.peak(x, n % 7 == 0 ? Double.NaN : n % 3 - 1, upTo.applyAsInt(n))));
        Warm.up("floatSum", n -> Double.doubleToLongBits(Loops.floatSum(x, upTo.applyAsInt(n))));
    }
}

// Expected:
//|axpy: -3810467504675761383
//|bytes: 3850595987126677638
//|chars: -5206483213603339205
//|widen: -6017963364020996266
//|narrow: -5791283224407898692
//|largest: 4966835284644484370
//|mix: 8739713345857702763
//|shifts: -1496829169758926687
//|divide: 9055749367616170218
//|toIntegers: -7238614966372732379
//|fromIntegers: -714802663001060071
//|extremes: -2260582202437415491
//|rounding: -1695925827108233079
//|choose: -5303092913167575223
//|smear: 4545873152157474643
//|knapsack: 7179234389153289720
//|backwards: -776706849047038858
//|peak: 5616270746523032849
//|floatSum: -1604211438590793624

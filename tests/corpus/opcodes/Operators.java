/** Each operator, comparison and conversion by itself, with variable and with constant operands. */
public class Operators {
    static final int[] INTS = {0, 1, -1, 7, -8, 33, 255, 65536, Integer.MIN_VALUE, Integer.MAX_VALUE};
    static final long[] LONGS = {0, 1, -1, 7, -8, 65, 1L << 32, (1L << 53) + 1, Long.MIN_VALUE, Long.MAX_VALUE};
    static final double[] REALS = {0.0, -0.0, 1, -2.5, 0.1, 3e9, -1e19, 1e39, 1e-45, Double.NaN, Double.POSITIVE_INFINITY};

    static int bits(boolean... conditions) {
        int bits = 0;
        for (boolean condition : conditions) bits = bits * 2 + (condition ? 1 : 0);
        return bits;
    }

    static int[] ints(int a, int b) {
        return new int[] {
            a + b, a - b, a * b, b == 0 ? 0 : a / b, b == 0 ? 0 : a % b, -a, ~a, a << b, a >> b, a >>> b, a & b, a | b, a ^ b,
            a + 1, 5 - a, a * 0, a * -4, a * 9, a / 1, a / -1, a / 4, a / -8, a / 7, a / Integer.MIN_VALUE, a % 2, a % -1, a % 10,
            a << 33, a >> -1, a >>> 0, a & 0xff, a | -1, 1 << a, (byte) a, (short) a, (char) a, a - a, a ^ a,
            bits(a == b, a != b, a < b, a >= b, a > b, a <= b, a == 0, a != 0, a < 0, a >= 0, a > 0, a <= 0, a < 7, 255 <= a),
        };
    }

    static long[] longs(long a, long b) {
        return new long[] {
            a + b, a - b, a * b, b == 0 ? 0 : a / b, b == 0 ? 0 : a % b, -a, a << b, a >> b, a >>> b, a & b, a | b, a ^ b,
            a + 0x1_0000_0000L, 1 - a, a * 1024, a / -1, a / 16, a / 1_000_000_007, a % 16, a % -1, a % 1_000_000_007, a << 64, a >> 65,
            a >>> 63, a & 0xffff_ffffL, (int) a, (long) (int) a + (int) b, Float.floatToIntBits(a), Double.doubleToLongBits(a),
            Float.floatToIntBits((int) a), Double.doubleToLongBits((int) a), bits(a == b, a != b, a < b, a >= b, a > b, a <= b, a < 0, a == 1),
        };
    }

    static float[] floats(float a, float b) {
        return new float[] {
            a + b, a - b, a * b, a / b, a % b, -a, a + 0f, a * 1f, a * 2f, 0f - a, a - a, a / 3f, (int) a, (long) a, (byte) a, (float) (double) a,
            bits(a == b, a != b, a < b, a >= b, a > b, a <= b, !(a < b), !(a > b), a == a),
        };
    }

    static double[] doubles(double a, double b) {
        return new double[] {
            a + b, a - b, a * b, a / b, a % b, -a, a + 0.0, a * 0.0, a * b + 1.0, 0.0 - a, a / 4, a / 10, (int) a, (long) a, (short) a, (float) a,
            bits(a == b, a != b, a < b, a >= b, a > b, a <= b, !(a <= b), !(a >= b), a != a),
        };
    }

    public static void main(String[] args) {
        for (int a : INTS) {
            int hash = 0;
            for (int b : INTS) hash = hash * 31 + java.util.Arrays.hashCode(ints(a, b));
            System.out.println("int " + a + ": " + hash);
        }
        for (long a : LONGS) {
            int hash = 0;
            for (long b : LONGS) hash = hash * 31 + java.util.Arrays.hashCode(longs(a, b));
            System.out.println("long " + a + ": " + hash);
        }
        for (int i = 0; i < REALS.length; i++) {
            int single = 0, twice = 0;
            for (double b : REALS) {
                single = single * 31 + java.util.Arrays.hashCode(floats((float) REALS[i], (float) b));
                twice = twice * 31 + java.util.Arrays.hashCode(doubles(REALS[i], b));
            }
            System.out.println("real " + i + ": " + single + " " + twice);
        }
        Check.show("int division", () -> INTS[1] / INTS[0]);
        Check.show("int remainder", () -> INTS[1] % INTS[0]);
        Check.show("long division", () -> LONGS[1] / LONGS[0]);
        Check.show("long remainder", () -> LONGS[1] % 0);
    }
}

// Expected:
//|int 0: 1641029412
//|int 1: -126036942
//|int -1: -267294248
//|int 7: 210633118
//|int -8: 248130295
//|int 33: -270178324
//|int 255: 263760353
//|int 65536: 485936689
//|int -2147483648: -1128722701
//|int 2147483647: -1027989468
//|long 0: -798618418
//|long 1: -1757112021
//|long -1: -1391876370
//|long 7: -594543994
//|long -8: -663123224
//|long 65: 199404434
//|long 4294967296: -1301979124
//|long 9007199254740993: -1835138811
//|long -9223372036854775808: -88501965
//|long 9223372036854775807: 1800974487
//|real 0: -1002486689 -1606338689
//|real 1: 1144996959 -1606338689
//|real 2: -709112486 864138949
//|real 3: 1265275598 1591682025
//|real 4: 146416794 -727060886
//|real 5: 423023710 -422507334
//|real 6: 1710437833 1874097858
//|real 7: -212948289 565704037
//|real 8: -14788838 -2053587687
//|real 9: 987867839 1052281535
//|real 10: -212948289 -2058805282
//|int division: java.lang.ArithmeticException: / by zero
//|int remainder: java.lang.ArithmeticException: / by zero
//|long division: java.lang.ArithmeticException: / by zero
//|long remainder: java.lang.ArithmeticException: / by zero

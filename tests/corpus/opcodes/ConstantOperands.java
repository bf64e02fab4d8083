// modes: interpreted eager compiled

/** Division, multiplication and rotation by constants, which the compiler turns into other operations. */
public class ConstantOperands {
    static long mix(long... values) {
        long hash = 0;
        for (long value : values) hash = hash * 1_000_003 + value;
        return hash;
    }

    static long ints(int n) {
        int positive = n >>> 1;
        return mix(n / 2, n / 3, n / 7, n / 16, n / 641, n / (1 << 30), n / Integer.MAX_VALUE, n / -3, n / -16,
            n / Integer.MIN_VALUE, n % 2, n % 7, n % -10, n % Integer.MAX_VALUE, n % Integer.MIN_VALUE, positive / 7,
            positive % 1021, n * 3, n * 31, n * 33, n * Integer.MAX_VALUE, n * Integer.MIN_VALUE, n * -1,
            n << 7 | n >>> 25, (n >>> 3) + (n << 29), n << 32 ^ n >>> 0, n << n | n >>> -n, n << n ^ n >>> 32 - n);
    }

    static long longs(long n) {
        long positive = n >>> 1;
        return mix(n / 2, n / 3, n / 10, n / (1L << 40), n / ((1L << 40) + 1), n / Long.MAX_VALUE, n / -5, n / -8,
            n / Long.MIN_VALUE, n % 7, n % -8, n % Long.MAX_VALUE, n % Long.MIN_VALUE, positive / 7, positive % 1021,
            n * 9, n * 63, n * Long.MAX_VALUE, n << 7 | n >>> 57, n << 7 | n >>> 25);
    }

    static long doubles(double x) {
        double[] results = {x / 4, x / -0.5, x / 0x1p1023, x / Double.MIN_VALUE, x / 3, x % 3, x % -3, x % 0};
        return java.util.Arrays.hashCode(results);
    }

    public static void main(String[] args) {
        java.util.Random random = new java.util.Random(1);
        long hash = 0;
        for (int round = 0; round < 2000; round++) {
            long edge = (round % 2 == 0 ? 1L : -1L) << round / 2 % 64, n = round < 1000 ? edge + round / 128 - 3 : random.nextLong();
            hash = mix(hash, ints((int) n), longs(n), doubles((int) n % 100), doubles(Double.longBitsToDouble(n)));
        }
        System.out.println(hash);
    }
}

// Expected:
//|4146484133772332391

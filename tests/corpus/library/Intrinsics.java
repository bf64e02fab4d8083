import java.util.*;

/** Library methods that the VM may replace, compared with plain Java. */
public class Intrinsics {
    static void bits(long x, int distance) {
        for (int width : new int[] {32, 64}) {
            int ones = 0, leading = width, trailing = width;
            long reversed = 0, swapped = 0, rotated = 0;
            for (int i = 0; i < width; i++) {
                if ((x >>> i & 1) == 0) continue;
                ones++;
                leading = width - 1 - i;
                if (trailing == width) trailing = i;
                reversed |= 1L << width - 1 - i;
                swapped |= 1L << (i ^ width - 8);
                rotated |= 1L << (i + distance & width - 1);
            }
            boolean wide = width == 64;
            int i = (int) x;
            Check.same("bitCount", ones, wide ? Long.bitCount(x) : Integer.bitCount(i));
            Check.same("leading zeros", leading, wide ? Long.numberOfLeadingZeros(x) : Integer.numberOfLeadingZeros(i));
            Check.same("trailing zeros", trailing, wide ? Long.numberOfTrailingZeros(x) : Integer.numberOfTrailingZeros(i));
            Check.same("reverse", reversed, wide ? Long.reverse(x) : Integer.reverse(i) & 0xffff_ffffL);
            Check.same("reverseBytes", swapped, wide ? Long.reverseBytes(x) : Integer.reverseBytes(i) & 0xffff_ffffL);
            Check.same("rotate", rotated, wide ? Long.rotateLeft(x, distance) : Integer.rotateRight(i, -distance) & 0xffff_ffffL);
        }
        Check.same("short bytes", (short) (x << 8 | x >> 8 & 0xff), Short.reverseBytes((short) x));
        Check.same("char bytes", (char) (x << 8 | x >> 8 & 0xff), Character.reverseBytes((char) x));
    }

    static void integers(long a, long b) {
        int i = (int) a, j = (int) b;
        java.math.BigInteger product = java.math.BigInteger.valueOf(a).multiply(java.math.BigInteger.valueOf(b));
        Check.same("multiplyHigh", product.shiftRight(64).longValue(), Math.multiplyHigh(a, b));
        Check.same("min and max", (a < b ? a : b) - (i > j ? i : j), Math.min(a, b) - Math.max(i, j));
        Check.same("abs", (a < 0 ? -a : a) + (i < 0 ? -i : i), Math.abs(a) + Math.abs(i));
        Check.same("compareUnsigned", Long.compare(i & 0xffff_ffffL, j & 0xffff_ffffL), Integer.compareUnsigned(i, j));
        if (j != 0) Check.same("divideUnsigned", (int) ((i & 0xffff_ffffL) / (j & 0xffff_ffffL)), Integer.divideUnsigned(i, j));
        try {
            Check.same("addExact", (long) i + j, Math.addExact(i, j));
        } catch (ArithmeticException e) {
            Check.that("addExact threw", (long) i + j != i + j);
        }
        try {
            Check.that("multiplyExact", product.equals(java.math.BigInteger.valueOf(Math.multiplyExact(a, b))));
        } catch (ArithmeticException e) {
            Check.that("multiplyExact threw", product.bitLength() > 63);
        }
    }

    static void close(String name, double exact, double actual) {
        Check.that(name, Double.compare(exact, actual) == 0 || exact != 0 && Math.abs(exact - actual) <= 2 * Math.ulp(exact));
    }

    static long reals(double a, double b) {
        close("sin", StrictMath.sin(a), Math.sin(a));
        close("cos", StrictMath.cos(a), Math.cos(a));
        close("tan", StrictMath.tan(a), Math.tan(a));
        close("exp", StrictMath.exp(a), Math.exp(a));
        close("log", StrictMath.log(a), Math.log(a));
        close("log10", StrictMath.log10(a), Math.log10(a));
        close("cbrt", StrictMath.cbrt(a), Math.cbrt(a));
        close("tanh", StrictMath.tanh(a), Math.tanh(a));
        close("pow", StrictMath.pow(a, b), Math.pow(a, b));
        return Arrays.hashCode(new double[] {
            Math.sqrt(a), Math.abs(a), Math.abs((float) a), Math.floor(a), Math.ceil(a), Math.rint(a), Math.round(a), Math.round((float) a), Math.signum(a),
            Math.min(a, b), Math.max(a, b), Math.min((float) a, (float) b), Math.copySign(1, a == a ? a : 1), Math.fma(a, b, 0.1),
            Double.longBitsToDouble(Double.doubleToRawLongBits(a)), Float.intBitsToFloat(Float.floatToRawIntBits((float) a)),
        });
    }

    static long rounded(double a) {
        return Math.round(a) * 31 + Math.round(-a) * 7 + Math.round((float) a) * 3L + StrictMath.round((float) -a);
    }

    /** Next to a half, where adding one would itself round, and where the result no longer fits. */
    static long rounding(int n) {
        double[] edges = {0, 0.5, 1.5, 2.5, 0x1p23 - 0.5, 0x1p23 + 1, 0x1p31 - 0.5, 0x1p52 - 0.5, 0x1p52 + 1, 0x1p63, 1 / 0.0, 0 / 0.0};
        double edge = edges[n % edges.length];
        long near = rounded(Math.nextUp(edge)) * 5 + rounded(Math.nextDown(edge)) * 11;
        return rounded(edge) + near + rounded(Math.nextUp((float) edge)) * 13 + rounded(Math.nextDown((float) edge)) * 17;
    }

    /** Each function rises, or falls, all the way from 0 to 1.5, so it must not turn between neighbouring doubles. */
    static void monotonic(double x) {
        List<java.util.function.DoubleUnaryOperator> rising = List.of(
            Math::sin, y -> -Math.cos(y), Math::tan, Math::exp, Math::log, Math::log10, Math::cbrt, y -> Math.pow(y, 0.3));
        for (var function : rising) {
            Check.that("monotonic", function.applyAsDouble(x) <= function.applyAsDouble(Math.nextUp(x)));
        }
    }

    static void exactCases() {
        long power = 1;
        for (int n = 0; n < 19; n++, power *= 10) {
            Check.that("log10 of a power of ten", Math.log10(power) == n && Math.pow(10, n) == power);
            Check.that("cbrt of a cube", Math.cbrt(-n * n * n) == -n);
        }
    }

    static void text(char[] letters, int at) {
        String whole = new String(letters);
        int hash = 0, first = -1;
        for (int i = 0; i < letters.length; i++) {
            hash = hash * 31 + letters[i];
            if (first < 0 && letters[i] == letters[at]) first = i;
        }
        Check.same("hashCode", hash, whole.hashCode());
        Check.same("indexOf", first, whole.indexOf(letters[at]));
        Check.that("indexOf text", whole.startsWith(whole.substring(at), whole.indexOf(whole.substring(at))));
        Check.that("round trip", Arrays.equals(letters, new String(whole.getBytes(java.nio.charset.StandardCharsets.UTF_8), java.nio.charset.StandardCharsets.UTF_8).toCharArray()));
        char[] changed = letters.clone();
        changed[at] += 2;
        Check.same("mismatch", at, Arrays.mismatch(letters, changed));
        Check.same("compareTo", -2, whole.compareTo(new String(changed)));
        Check.that("equals", whole.equals(new String(letters)) && !whole.equals(new String(changed)));
    }

    public static void main(String[] args) {
        exactCases();
        new Random(2).doubles(2000, 0, 1.5).forEach(Intrinsics::monotonic);
        Random random = new Random(1);
        long[] edges = {0, 1, -1, 1L << 31, 1L << 32, Integer.MAX_VALUE, Integer.MIN_VALUE, Long.MAX_VALUE, Long.MIN_VALUE};
        double[] reals = {0.0, -0.0, 0.5, -0.5, 1, -1, 2, 2.5, -3.5, 0.49999999999999994, 1e22, Double.MIN_VALUE, Double.NaN, 1 / 0.0, -1 / 0.0};
        long hash = 0;
        for (int i = 0; i < 3000; i++) {
            long a = i % 3 == 0 ? edges[random.nextInt(edges.length)] : random.nextLong() >> random.nextInt(64);
            bits(a, random.nextInt());
            integers(a, i % 2 == 0 ? edges[random.nextInt(edges.length)] : random.nextInt());
            hash = hash * 31 + rounding(i) + reals(i % 4 == 0 ? random.nextDouble() * 20 : reals[random.nextInt(reals.length)], reals[random.nextInt(reals.length)]);
            char[] letters = new char[1 + i % 70];
            for (int j = 0; j < letters.length; j++) letters[j] = (char) ("a\u00e0\u0430".charAt(random.nextInt(1 + i % 3)) + random.nextInt(9));
            text(letters, random.nextInt(letters.length));
        }
        System.out.println(hash);
    }
}

// Expected:
//|-2913820635838305954

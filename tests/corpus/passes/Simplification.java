// pass: simplification
// modes: default eager
// graph: reread loses Load Element
// graph: difference loses Below
// graph: clobbered keeps Load Element
// graph: counted loses Rem
// graph: fitting lacks MulHigh
// graph: overflowing keeps MulHigh

/** Loads whose value is at hand, and tests whose outcome is known. */
public class Simplification {
    static int reread(int[] a, int i, int value) {
        a[i] = value;
        return a[i];
    }

    static int clobbered(int[] a, int[] b, int i) {
        a[i] = 1;
        b[i] = 2;
        return a[i];
    }

    /** The call keeps the loop from getting a guard on its length. */
    static int difference(int[] a) {
        int sum = 0;
        for (int i = 0; i < a.length; i++) {
            sum -= a[i];
            System.nanoTime();
        }
        return sum;
    }

    static int counted(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += i % 8;
        return sum;
    }

    static long fitting(long a, long b) { return Math.multiplyExact(a >> 32, b >> 32); }

    /** Only the product of the two least values is too large. */
    static long overflowing(long a, long b) { return Math.multiplyExact(a >> 31, b >> 32); }

    public static void main(String[] args) {
        int[] a = Warm.ints(4), b = Warm.ints(5), c = Warm.ints(3);
        Warm.up("reread", n -> reread(a, n % 4, n));
        Warm.up("clobbered", n -> clobbered(a, n % 2 == 0 ? a : b, n % 4));
        Warm.up("difference", n -> difference(c));
        Warm.up("counted", n -> counted(n % 12));
        Warm.up("fitting", n -> fitting(Long.MIN_VALUE * n, ~n * 0x9e3779b97f4a7c15L));
        Warm.up("overflowing", n -> overflowing(Long.MIN_VALUE * n, ~n * 0x9e3779b97f4a7c15L));
        Check.show("least", () -> overflowing(Long.MIN_VALUE, Long.MIN_VALUE));
    }
}

// Expected:
//|reread: -8533519100157989412
//|clobbered: -184274339889115228
//|difference: 3601025778715453568
//|counted: -4322345373352556180
//|fitting: 2961129678552694784
//|overflowing: 5922259357105389568
//|least: java.lang.ArithmeticException: long overflow

// pass: if-conversion
// modes: default eager
// graph: unpredictable gains Select
// graph: smaller gains Min
// graph: predictable lacks Select

/** Branches that only choose between values. */
public class IfConversion {
    static int unpredictable(int n) {
        return 3 * ((n & 4) == 0 ? n + 1 : 7);
    }

    static int smaller(int a, int b) {
        return 3 * (a < b ? a : b);
    }

    static int predictable(int n) {
        return 3 * (n % 100 != 0 ? n + 1 : 7);
    }

    public static void main(String[] args) {
        Warm.up("unpredictable", n -> unpredictable(n));
        Warm.up("smaller", n -> smaller(n % 7, n % 8));
        Warm.up("predictable", n -> predictable(n));
    }
}

// Expected:
//|unpredictable: 3184770359855509962
//|smaller: 7569474913661128416
//|predictable: -216148185401908292

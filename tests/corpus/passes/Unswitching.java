// pass: unswitching
// modes: default eager
// graph: either gains Routine(1)

/** A loop with a branch that goes the same way in every iteration. */
public class Unswitching {
    static void either(int[] a, boolean clears) {
        for (int i = 0; i < a.length; i++) {
            if (clears) a[i] = i;
            else a[i] *= 3;
        }
    }

    static int last(int[] a, boolean adds) {
        int value = 0, i = 0;
        for (; i < a.length; i++) {
            if (adds) a[i] += value;
            value = a[i];
            if (value == 12) break;
        }
        return value + i;
    }

    public static void main(String[] args) {
        int[] a = Warm.ints(64);
        Warm.up("either", n -> {
            either(a, n % 3 == 0);
            return a[n % 64];
        });
        Warm.up("last", n -> {
            a[20] = n % 20;
            return last(a, n % 3 == 0);
        });
    }
}

// Expected:
//|either: 7829974161501010052
//|last: 5781086175315496530

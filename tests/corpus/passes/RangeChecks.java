// pass: range-checks
// modes: default eager
// graph: shifted loses Below in loops
// graph: backwards loses Below in loops
// graph: iterate loses Below in loops
// graph: indirect keeps Below in loops

/** Checks of indices that move in step with a loop. */
public class RangeChecks {
    static int shifted(int[] a, int from, int to) {
        int hash = 0;
        for (int i = from; i < to; i++) hash = hash * 31 + a[2 * i + 1];
        return hash;
    }

    static int backwards(int[] a, int from) {
        int hash = 0;
        for (int i = from; i >= 1; i -= 2) hash = hash * 31 + a[i - 1];
        return hash;
    }

    static int indirect(int[] a, int n) {
        int hash = 0;
        for (int i = 0; i < n; i++) hash = hash * 31 + a[i * i & 31];
        return hash;
    }

    static int iterate(java.util.ArrayList<Integer> list) {
        int hash = 0;
        for (int element : list) hash = hash * 31 + element;
        return hash;
    }

    static int wrapping(int from, int to) {
        int hash = 0;
        for (int i = from; i != to; i++) hash = hash * 31 + i;
        return hash;
    }

    static int fill(int[] a, int to) {
        for (int i = 0; i < to; i++) a[i] = to;
        return a[0];
    }

    public static void main(String[] args) {
        int[] a = Warm.ints(32);
        Warm.up("shifted", n -> shifted(a, n % 3, 16));
        Warm.up("backwards", n -> backwards(a, 30 + n % 3));
        Warm.up("indirect", n -> indirect(a, 12));
        var list = new java.util.ArrayList<>(java.util.Arrays.stream(a).boxed().toList());
        Warm.up("iterate", n -> iterate(list));
        Warm.up("wrapping", n -> wrapping(n, n + 9));
        System.out.println(wrapping(Integer.MAX_VALUE - 2, Integer.MIN_VALUE + 2));
        Warm.up("fill", n -> fill(a, 12));
        System.out.println(Check.outcome(() -> fill(a, 33)) + " " + a[31]);
    }
}

// Expected:
//|shifted: -7129238975756480384
//|backwards: -329517792972522240
//|indirect: -6763701878203226880
//|iterate: 9026335638094878336
//|wrapping: 5553329769467866588
//|2144652543
//|fill: 8539384252618967552
//|java.lang.ArrayIndexOutOfBoundsException: Index 32 out of bounds for length 32 33

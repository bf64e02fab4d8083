import java.util.Arrays;

/** Loops whose range checks and loads a compiler would like to hoist, run at the edges where it may not. */
public class CountedLoops {
    static int count(int from, int to, int step) {
        int trips = 0;
        for (int i = from; i < to && trips < 100; i += step) trips++;
        return trips;
    }

    static int inclusive(int from, int to) {
        int trips = 0;
        for (int i = from; i <= to; i++) if (++trips == 100) break;
        return trips;
    }

    static void up(int[] a, int from, int to, int offset) { for (int i = from; i < to; i++) a[i + offset] += i; }
    static void down(int[] a, int from, int to) { for (int i = from; i >= to; i -= 2) a[i] = i; }
    static void scaled(int[] a, int n, int scale) { for (int i = 0; i < n; i++) a[i * scale] = 1; }
    static void smear(int[] to, int[] from) { for (int i = 1; i < to.length; i++) to[i] = from[i - 1] + 1; }
    static void guarded(int[] a, int n) { for (int i = 0; i < n; i++) if (i < 3) a[i] = 9; }
    static void invariant(int[] a, int[] b, int n, int d) { for (int i = 0; i < n; i++) { a[i] = 1; a[i] = b[0] / d; } }

    static float sum(float[] values) {
        float sum = 0;
        for (float value : values) sum += value;
        return sum;
    }

    interface Loop { void over(int[] array); }

    static void show(String name, Loop loop) {
        Check.show(name, () -> {
            int[] array = new int[9];
            return Check.outcome(() -> { loop.over(array); return "done"; }) + " " + Arrays.toString(array);
        });
    }

    public static void main(String[] args) {
        int max = Integer.MAX_VALUE;
        Check.show("plain", () -> count(0, 50, 3) + " " + inclusive(1, 50));
        Check.show("empty", () -> count(5, 5, 1) + " " + inclusive(max, -max));
        Check.show("wrapping", () -> count(max - 5, max, 4) + " " + inclusive(max - 5, max));
        show("up", a -> up(a, 0, 9, 0));
        show("up, past the end", a -> up(a, 0, 9, 3));
        show("up, before the start", a -> up(a, 2, 9, -3));
        show("up, index wraps", a -> up(a, Integer.MIN_VALUE, Integer.MIN_VALUE + 4, Integer.MIN_VALUE));
        show("up, no trip", a -> up(null, 4, 4, 100));
        show("down", a -> down(a, 8, 0));
        show("down, before the start", a -> down(a, 7, -5));
        show("scaled", a -> scaled(a, 5, 2));
        show("scaled, wraps", a -> scaled(a, 5, 1 << 30));
        show("distinct", a -> smear(a, new int[9]));
        show("aliased", a -> smear(a, a));
        show("short source", a -> smear(a, new int[4]));
        show("guarded", a -> guarded(a, 1000));
        show("invariant", a -> invariant(a, new int[] {8}, 9, 2));
        show("invariant, aliased", a -> invariant(a, a, 9, -1));
        show("invariant, null", a -> invariant(a, null, 9, 2));
        show("invariant, zero", a -> invariant(a, a, 9, 0));
        float[] values = new float[100];
        for (int i = 0; i < values.length; i++) values[i] = i % 3 == 0 ? 1e8f : i % 3 == 1 ? 1 : -1e8f;
        Check.show("sum in order", () -> Float.floatToIntBits(sum(values)));
    }
}

// Expected:
//|plain: 17 50
//|empty: 0 0
//|wrapping: 100 100
//|up: done [0, 1, 2, 3, 4, 5, 6, 7, 8]
//|up, past the end: java.lang.ArrayIndexOutOfBoundsException: Index 9 out of bounds for length 9 [0, 0, 0, 0, 1, 2, 3, 4, 5]
//|up, before the start: java.lang.ArrayIndexOutOfBoundsException: Index -1 out of bounds for length 9 [0, 0, 0, 0, 0, 0, 0, 0, 0]
//|up, index wraps: done [-2147483648, -2147483647, -2147483646, -2147483645, 0, 0, 0, 0, 0]
//|up, no trip: done [0, 0, 0, 0, 0, 0, 0, 0, 0]
//|down: done [0, 0, 2, 0, 4, 0, 6, 0, 8]
//|down, before the start: java.lang.ArrayIndexOutOfBoundsException: Index -1 out of bounds for length 9 [0, 1, 0, 3, 0, 5, 0, 7, 0]
//|scaled: done [1, 0, 1, 0, 1, 0, 1, 0, 1]
//|scaled, wraps: java.lang.ArrayIndexOutOfBoundsException: Index 1073741824 out of bounds for length 9 [1, 0, 0, 0, 0, 0, 0, 0, 0]
//|distinct: done [0, 1, 1, 1, 1, 1, 1, 1, 1]
//|aliased: done [0, 1, 2, 3, 4, 5, 6, 7, 8]
//|short source: java.lang.ArrayIndexOutOfBoundsException: Index 4 out of bounds for length 4 [0, 1, 1, 1, 1, 0, 0, 0, 0]
//|guarded: done [9, 9, 9, 0, 0, 0, 0, 0, 0]
//|invariant: done [4, 4, 4, 4, 4, 4, 4, 4, 4]
//|invariant, aliased: done [-1, 1, 1, 1, 1, 1, 1, 1, 1]
//|invariant, null: java.lang.NullPointerException: Cannot load from int array because "b" is null [1, 0, 0, 0, 0, 0, 0, 0, 0]
//|invariant, zero: java.lang.ArithmeticException: / by zero [1, 0, 0, 0, 0, 0, 0, 0, 0]
//|sum in order: 1287568416

// pass: hoisting
// modes: default eager
// graph: scaled loses Hoisting.factor in loops
// graph: scaled loses Null in loops
// graph: spread loses Load Element in loops
// graph: overwritten keeps Load Field in loops

/** What does not change leaves the loop, and a check that has left it still throws in the right iteration. */
public class Hoisting {
    int factor = 3;
    static int done;

    static int scaled(Hoisting by, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            done = i;
            sum += i * by.factor;
        }
        return sum;
    }

    static int overwritten(Hoisting a, Hoisting b, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += a.factor;
            b.factor = i;
        }
        return sum;
    }

    static int spread(int[] to, int[] from, int k) {
        for (int i = 0; i < to.length; i++) to[i] = from[k] + i;
        return to[to.length - 1];
    }

    static int failing(Hoisting by, int n) {
        for (int i = 0; i < n; i++) done = ++done + by.factor;
        return done;
    }

    /** Only the test of the array says what `first` is, so nothing may be read from it before the loop. */
    static int stored(Object[] array, Object first, int n) {
        int sum = first.getClass() == Long.class ? 1 : 0;
        array[0] = first;
        for (int i = 0; i < n; i++) sum = sum * 31 + (array instanceof String[] strings ? strings[0].length() : 7);
        return sum;
    }

    /** Here the stored value has a class, which is not the one that the loop would read. */
    static int storedNumber(Object[] array, Long first, int n) {
        return first.hashCode() + stored(array, first, n);
    }

    public static void main(String[] args) {
        Hoisting a = new Hoisting(), b = new Hoisting();
        Warm.up("scaled", n -> scaled(a, 10));
        Warm.up("overwritten", n -> overwritten(a, n % 2 == 0 ? a : b, 10));
        Warm.up("failing", n -> failing(a, 10));
        int[] to = new int[12], from = Warm.ints(12);
        Warm.up("spread", n -> spread(to, from, n % 12));
        Warm.up("stored", n -> n % 4 == 0 ? stored(new Object[1], -1000, 9) : stored(new String[1], "text", 9));
        Object[] objects = new Object[1];
        Warm.up("storedNumber", n -> storedNumber(objects, -1000L - n, 5 + n % 9));
        System.out.println("the same array: " + spread(to, to, 5));
        done = 0;
        System.out.println(failing(null, 0) + " " + Check.outcome(() -> failing(null, 5)).contains("NullPointer") + " " + done);
    }
}

// Expected:
//|scaled: 8446038491843014784
//|overwritten: -4055151627764605070
//|failing: 514643380766977904
//|spread: -3464579914129623150
//|stored: -6623002285683591562
//|storedNumber: -266434378514622067
//|the same array: 224611766
//|0 true 1

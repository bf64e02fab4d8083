// pass: escape-analysis
// modes: default eager
// graph: distance loses Allocate
// graph: accumulate loses Allocate
// graph: accumulate loses Fence in loops
// graph: choose loses Allocate
// graph: boxes loses Box
// graph: narrowBoxes loses Box
// graph: iterate loses Allocate
// graph: small loses Allocate
// graph: locked loses Lock
// graph: published keeps Allocate
// graph: aliased keeps Allocate
import java.util.*;

/** Objects that stay within a method, and those that are built after all when it deoptimises. */
public class EscapeAnalysis {
    record Point(int x, int y) {
        Point plus(Point other) { return new Point(x + other.x, y + other.y); }
    }

    static Object sink;

    static int distance(int x, int y) {
        Point sum = new Point(x, y).plus(new Point(y, 1));
        return sum.x * sum.y;
    }

    static int accumulate(int n) {
        Point total = new Point(0, 0);
        for (int i = 0; i < n; i++) total = total.plus(new Point(i, 2));
        return total.x - total.y;
    }

    static int choose(int n) {
        Point point = n % 3 == 0 ? new Point(n, 1) : new Point(2, n);
        return point.x * 3 + point.y;
    }

    static long boxes(int n) {
        Long total = 0L;
        for (Integer i = 0; i < n; i++) total += i * 1000;
        return total;
    }

    static int iterate(ArrayList<String> words) {
        int letters = 0;
        for (String word : words) letters += word.length();
        return letters;
    }

    static int small(int n) {
        int[] pair = {n, n + 1};
        pair[1] += pair[0];
        return pair[1];
    }

    static int locked(int n) {
        synchronized (new Object()) {
            return n + 1;
        }
    }

    static int published(int n) {
        sink = new Point(n, n);
        return n;
    }

    static int aliased(int n) {
        int[] first = {1}, either = n % 2 == 0 ? first : new int[1];
        either[0] = 5;
        return first[0];
    }

    /** The last branch is first taken after the method has been compiled. */
    static int rebuilt(int n, int rare) {
        Integer box = n;
        Point point = new Point(n, 7);
        return rare == 0 ? box + point.y : (box == Integer.valueOf(n) ? 100 : 200) + (sink = point).hashCode();
    }

    /** As above, for the classes whose caches have other ranges. */
    static int narrowBoxes(int n, int rare) {
        Short number = (short) n;
        Character letter = (char) n;
        Byte octet = (byte) n;
        if (rare == 0) return number + letter + octet;
        int shared = (number == Short.valueOf((short) n) ? 1 : 0) + (letter == Character.valueOf((char) n) ? 10 : 0);
        return shared + (octet == Byte.valueOf((byte) n) ? 100 : 0) + 1000 * (number + letter);
    }

    public static void main(String[] args) {
        ArrayList<String> words = new ArrayList<>(List.of("a", "bc", "def"));
        Warm.up("distance", n -> distance(n, 3));
        Warm.up("accumulate", n -> accumulate(n % 9));
        Warm.up("choose", n -> choose(n));
        Warm.up("boxes", n -> boxes(n % 9));
        Warm.up("iterate", n -> iterate(words));
        Warm.up("small", n -> small(n));
        Warm.up("locked", n -> locked(n));
        Warm.up("published", n -> published(n));
        Warm.up("aliased", n -> aliased(n));
        Warm.up("rebuilt", n -> rebuilt(n, 0));
        System.out.println(rebuilt(127, 1) + " " + rebuilt(128, 1));
        Warm.up("narrowBoxes", n -> narrowBoxes(n * 37 - 300, 0));
        for (int n : new int[] {127, 128, 0, -1, -128, -129}) System.out.println(narrowBoxes(n, 1));
    }
}

// Expected:
//|distance: -7147948074303438480
//|accumulate: 446467813169735927
//|choose: 5935100107450636052
//|boxes: -5185670523356698776
//|iterate: -4953679910545292032
//|small: 3628549900587616056
//|locked: -6284675072963946148
//|published: -8533519100157989412
//|aliased: -7483629441138590704
//|rebuilt: 7208389090200313436
//|4044 4175
//|narrowBoxes: -940920140731235740
//|254111
//|256100
//|111
//|65534101
//|65280101
//|65278100

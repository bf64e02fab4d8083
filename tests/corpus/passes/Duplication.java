// pass: duplication
// modes: default eager
// brolga flags: -XX:SecondLevelDelay=0
// graph: optional loses Allocate
// graph: either loses Allocate
// graph: stored keeps Allocate
/** Paths that meet, and are at once told apart again. */
public class Duplication {
    record Box(int content) {}

    static final Box SHARED = new Box(7);
    static Box last = SHARED;
    static int total;

    static Box find(int n) { return n % 3 == 0 ? null : new Box(n * 5); }

    static int optional(int n) {
        Box box = find(n);
        total += n;
        return box == null ? -1 : box.content;
    }

    /** The new object escapes only by meeting one from the heap. */
    static int either(int n) {
        Box box = n % 3 == 0 ? last : new Box(n * 5);
        return box.content + n;
    }

    static int stored(int n) {
        Box box = n % 3 == 0 ? SHARED : new Box(n * 5);
        last = box;
        return box.content + n;
    }

    static Object seen;

    /** The copied block has the class that the loop tests, before it reads from the object. */
    static int tested(Object subject, int sign, int n) {
        int size = 0;
        if (sign > 0) total++;
        else total -= size = sign;
        seen = subject.getClass();
        if (size == 0) total += 3;
        else last = SHARED;
        int sum = 0;
        for (int i = 0; i < n; i++) sum = sum * 31 + (subject instanceof String text ? text.length() : 7);
        return sum;
    }

    public static void main(String[] args) {
        Warm.up("optional", n -> optional(n) + total);
        Warm.up("either", n -> either(n));
        Warm.up("stored", n -> stored(n) + last.content);
        Warm.up("tested", n -> tested(n % 4 == 0 ? (Object) (-1000) : "text", n % 3 - 1, 9));
    }
}

// Expected:
//|optional: 4074109198304008144
//|either: 801936315410968924
//|stored: -8309352342729624356
//|tested: -6623002285683591562

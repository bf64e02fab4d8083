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

    public static void main(String[] args) {
        Warm.up("optional", n -> optional(n) + total);
        Warm.up("either", n -> either(n));
        Warm.up("stored", n -> stored(n) + last.content);
    }
}

// Expected:
//|optional: 4074109198304008144
//|either: 801936315410968924
//|stored: -8309352342729624356

/** Compiled code meets a path that it never saw, and the interpreter finishes with the same state and no effect repeated. */
public class Deoptimisation {
    static final int HOT = 30_000;
    static int effects;

    static class Box { long value; Box inner; int[] array; }
    static class Unloaded { static int value = ++effects; int get() { return value; } }
    interface Shape { int sides(); }
    record Triangle() implements Shape { public int sides() { return 3; } }
    record Square() implements Shape { public int sides() { return 4; } }
    record Line() implements Shape { public int sides() { return 1; } }

    static double innermost(int i, float f) {
        effects++;
        return i == HOT ? f * 1000 : f;
    }

    static double inner(long j, int i, String s) { return j + s.length() * innermost(i, i * 0.5f); }
    static double withOperands(int i) { return (i * 3L) - (2.5 * inner(1L << 33, i, "four")) / (i + 1f); }

    static synchronized boolean lockedInner(Object lock, int i) {
        synchronized (lock) {
            return i == HOT && Thread.holdsLock(lock) && Thread.holdsLock(Deoptimisation.class);
        }
    }

    static boolean withLocks(int i) {
        Object lock = new Object();
        return lockedInner(lock, i) && !Thread.holdsLock(lock);
    }

    static Box unescaped(int i) {
        Box outer = new Box(), inner = new Box();
        outer.inner = inner;
        inner.inner = outer;
        inner.value = i;
        outer.array = inner.array = new int[] {i, -i};
        return i == HOT ? outer : null;
    }

    static class Built {
        final int before, after;
        Built(int i) { before = i; after = i == HOT ? -1 : 1; }
    }

    static int constructing(int i) { return new Built(i == HOT + 1 ? 5 : i).after; }
    static int unresolved(int i) { return i < HOT ? 0 : new Unloaded().get(); }
    static int receiver(Shape shape) { return effects++ * 0 + shape.sides(); }

    static int manyBets(int i) {
        int stage = i / 3000, result = 0;
        if (stage > 0) result += 1;
        if (stage > 1) result += 2;
        if (stage > 2) result *= 3;
        if (stage > 3) result ^= i;
        if (stage > 4) result -= 5;
        if (stage > 5) result <<= 1;
        if (stage > 6) result |= 7;
        if (stage > 7) result = -result;
        return result;
    }

    public static void main(String[] args) {
        double real = 0;
        long sum = 0;
        Box box = null;
        for (int i = 0; i <= HOT + 1; i++) {
            real += withOperands(i);
            Box made = unescaped(i);
            if (made != null) box = made;
            sum += (withLocks(i) ? 1_000_000 : 0) + constructing(i) + unresolved(i) + manyBets(i);
            sum += receiver(i < HOT / 2 ? new Triangle() : i < HOT ? new Square() : new Line());
        }
        System.out.println((long) real + " " + sum + " " + effects);
        System.out.println(box.inner.value + " " + (box.inner.inner == box) + " " + (box.array == box.inner.array) + " " + box.array[1]);
    }
}

// Expected:
//|-232430494128 19143984 60005
//|30000 true true -30000

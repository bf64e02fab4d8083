/** Exception tables: order, nesting, finally, locals at the point of the throw, and locks released on the way out. */
public class Handlers {
    static class Mild extends RuntimeException {}
    static class Severe extends Mild {}

    static void raise(int kind) throws Exception {
        switch (kind) {
            case 1: throw new Severe();
            case 2: throw new Mild();
            case 3: throw new Exception();
            case 4: throw new Error();
            case 5: throw null;
        }
    }

    static String nested(int kind) {
        StringBuilder path = new StringBuilder();
        try {
            try {
                try {
                    raise(kind);
                    path.append("none ");
                } catch (Severe e) {
                    path.append("severe ");
                    raise(3);
                } finally {
                    path.append("finally ");
                }
            } catch (Mild | NullPointerException e) {
                path.append(e.getClass().getSimpleName()).append(' ');
            }
        } catch (Exception e) {
            path.append("outer ");
        } catch (Throwable e) {
            path.append("throwable ");
        }
        return path.append("end").toString();
    }

    static String localsAtThrow(int[] array, int divisor) {
        int step = 0;
        long wide = 1;
        double real = 0.5;
        Object object = "first";
        try {
            step = 1; wide <<= 40;
            step += array.length; real *= 3; object = "second";
            step += array[1]; wide++;
            step /= divisor; object = "third";
            raise(divisor);
            real = -real;
        } catch (Exception e) {
            step = -step;
        }
        return step + " " + wide + " " + real + " " + object;
    }

    @SuppressWarnings("finally")
    static int overruled(int kind) throws Exception {
        try { raise(kind); return 1; } finally { if (kind != 0) return 2; }
    }

    synchronized void lockedMethod(Object other, int kind) throws Exception {
        synchronized (other) { raise(kind); }
    }

    static String unlocked(int kind) {
        Handlers first = new Handlers();
        Object second = new Object();
        synchronized (second) {
            try { first.lockedMethod(second, kind); } catch (Throwable e) { kind = -kind; }
            return kind + " " + Thread.holdsLock(first) + " " + Thread.holdsLock(second);
        }
    }

    static int deep(int depth, int catcher) {
        if (depth == 0) throw new Mild();
        if (depth != catcher) return deep(depth - 1, catcher) + 1;
        try { return deep(depth - 1, catcher); } catch (Mild e) { return 1000 * depth; }
    }

    static int inLoop(int[] array) {
        int sum = 0;
        for (int i = -2; i < 40; i++) {
            try { sum += 100 / array[i]; } catch (ArithmeticException e) { sum += 3; } catch (IndexOutOfBoundsException e) { sum *= 2; }
        }
        return sum;
    }

    public static void main(String[] args) {
        for (int i = 0; i <= 5; i++) {
            int kind = i;
            Check.show("kind " + kind, () -> nested(kind) + ", " + overruled(kind) + ", " + unlocked(kind));
        }
        Check.show("no throw", () -> localsAtThrow(new int[] {1, 40}, 7));
        Check.show("call", () -> localsAtThrow(new int[] {1, 40}, 2));
        Check.show("division", () -> localsAtThrow(new int[] {1, 40}, 0));
        Check.show("bounds", () -> localsAtThrow(new int[1], 7));
        Check.show("null", () -> localsAtThrow(null, 7));
        Check.show("deep", () -> deep(40, 17));
        Check.show("uncaught", () -> deep(40, -1));
        Check.show("in a loop", () -> inLoop(java.util.Arrays.copyOf(new int[] {1, 2, 0, 4}, 36)));
    }
}

// Expected:
//|kind 0: none finally end, 1, 0 false true
//|kind 1: severe finally outer end, 2, -1 false true
//|kind 2: finally Mild end, 2, -2 false true
//|kind 3: finally outer end, 2, -3 false true
//|kind 4: finally throwable end, 2, -4 false true
//|kind 5: finally NullPointerException end, 2, -5 false true
//|no throw: 6 1099511627777 -1.5 third
//|call: -21 1099511627777 1.5 third
//|division: -43 1099511627777 1.5 second
//|bounds: -2 1099511627776 1.5 second
//|null: -1 1099511627776 0.5 first
//|deep: 17023
//|uncaught: Handlers$Mild
//|in a loop: 4384

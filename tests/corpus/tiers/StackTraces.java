/** A stack trace, with its lines, is the same whether its frames are interpreted, compiled or inlined. */
public class StackTraces {
    static class Node {
        Node next;
        Node(int depth) {
            if (depth < 0)
                throw new IllegalArgumentException("negative");
        }
    }

    static int leaf(int kind, int[] array, Object object) {
        if (kind == 1)
            return array[kind];
        if (kind == 2)
            return 10 / array[0];
        if (kind == 3)
            return ((String) object).length();
        if (kind == 4)
            return new Node(0).next.hashCode();
        if (kind == 5)
            return new Node(-1).hashCode();
        if (kind == 6)
            System.arraycopy(array, 0, array, 1, 1);
        if (kind == 7)
            return new int[-kind].length;
        return 0;
    }

    static int middle(int kind) {
        int[] array = new int[1];
        return 1 +
            leaf(kind, array, array);
    }

    static synchronized int outer(int kind, int depth) {
        if (depth > 0)
            return outer(kind, depth - 1);
        return middle(kind);
    }

    static String here() { return Check.trace(new Throwable()); }
    static String walked() { return StackWalker.getInstance().walk(s -> s.limit(2).map(f -> f.getMethodName() + ":" + f.getLineNumber()).toList()).toString(); }
    static String caller() {
        return here()
            + " " + walked();
    }

    public static void main(String[] args) {
        for (int i = 0; i < 20_000; i++) outer(0, 2);
        for (int i = 1; i <= 7; i++) {
            int kind = i;
            Check.show("kind " + kind, () -> {
                try {
                    return outer(kind, 2);
                } catch (RuntimeException e) {
                    return e.getClass().getSimpleName() + " " + Check.trace(e);
                }
            });
        }
        Check.show("without a throw", () -> caller());
        outer(5, 1);
    }
}

// Expected:
//|kind 1: ArrayIndexOutOfBoundsException leaf:13 < middle:32 < outer:38 < outer:37 < outer:37
//|kind 2: ArithmeticException leaf:15 < middle:32 < outer:38 < outer:37 < outer:37
//|kind 3: ClassCastException leaf:17 < middle:32 < outer:38 < outer:37 < outer:37
//|kind 4: NullPointerException leaf:19 < middle:32 < outer:38 < outer:37 < outer:37
//|kind 5: IllegalArgumentException <init>:7 < leaf:21 < middle:32 < outer:38 < outer:37 < outer:37
//|kind 6: ArrayIndexOutOfBoundsException arraycopy:-2 < leaf:23 < middle:32 < outer:38 < outer:37 < outer:37
//|kind 7: NegativeArraySizeException leaf:25 < middle:32 < outer:38 < outer:37 < outer:37
//|without a throw: here:41 < caller:44 [walked:42, caller:45]
//|[standard error]
//|Exception in thread "main" java.lang.IllegalArgumentException: negative
//|	at StackTraces$Node.<init>(StackTraces.java:7)
//|	at StackTraces.leaf(StackTraces.java:21)
//|	at StackTraces.middle(StackTraces.java:32)
//|	at StackTraces.outer(StackTraces.java:38)
//|	at StackTraces.outer(StackTraces.java:37)
//|	at StackTraces.main(StackTraces.java:61)
//|[exit status: 1]

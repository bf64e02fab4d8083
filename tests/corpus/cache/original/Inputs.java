/** A hot call that has eight receivers on one input, and one on another. */
public class Inputs {
    enum Operation {
        A { int apply(int x) { return x + 1; } }, B { int apply(int x) { return x * 3; } },
        C { int apply(int x) { return x ^ 5; } }, D { int apply(int x) { return x - 7; } },
        E { int apply(int x) { return x >> 1; } }, F { int apply(int x) { return ~x; } },
        G { int apply(int x) { return x | 1; } }, H { int apply(int x) { return -x; } };

        abstract int apply(int x);
    }

    static int sum(Operation operation, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += operation.apply(i);
        return sum;
    }

    static void exitAtEndOfInput() {
        new Thread(() -> {
            new java.util.Scanner(System.in).hasNext();
            System.exit(0);
        }).start();
    }

    /** With the name of an operation, it uses only that one, until its input ends. */
    public static void main(String[] args) {
        Operation[] operations = Operation.values();
        for (int i = 0; i < 5000 && args.length == 0; i++) sum(operations[i % 8], 20);
        if (args.length == 0) return;
        exitAtEndOfInput();
        while (true) {
            if (sum(Operation.valueOf(args[0]), 4000) != -7998000) throw new AssertionError();
        }
    }
}

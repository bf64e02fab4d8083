// pass: strides
// modes: default eager
// graph: mark loses Below in loops
// graph: mark loses LoopEntry in loops
// graph: column loses Below in loops
// graph: shifted keeps Below in loops

/** Loops whose counter rises by a variable stride keep their results, and throw in the right iteration. */
public class Strides {
    static final int MAX = Integer.MAX_VALUE;

    static int mark(int[] a, int from, int to, int stride) {
        int count = 0;
        for (int j = from; j < to; j += stride) a[j] += ++count;
        return count;
    }

    static int column(int[] a, int from, int last, int stride) {
        int hash = 0;
        for (int j = from; j <= last; j += stride) hash = hash * 31 + a[j];
        return hash;
    }

    static int shifted(int[] a, int shift, int to, int stride) {
        int hash = 0;
        for (int j = 0; j < to; j += stride) hash = hash * 31 + a[j + shift];
        return hash;
    }

    static void tryMarking(int from, int to, int stride) {
        int[] a = new int[200];
        try {
            System.out.print(mark(a, from, to, stride));
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.print(e.getMessage());
        }
        System.out.println(" " + java.util.Arrays.hashCode(a));
    }

    public static void main(String[] args) {
        int[] a = Warm.ints(200), large = new int[3_000_001];
        Warm.up("mark", n -> mark(a, n % 5, 200, 1 + n % 3));
        Warm.up("column", n -> column(a, n % 5, 199, 1 + n % 3));
        Warm.up("shifted", n -> shifted(a, n % 5, 190, 1 + n % 3));
        System.out.println(mark(large, 1, large.length, 2) + " " + column(large, 0, 3_000_000, 3));
        System.out.println(column(a, 0, 200, 7));
        tryMarking(0, 201, 4);
        tryMarking(100, 200, -7);
        tryMarking(100, 200, MAX - 50);
        tryMarking(-1, 200, 3);
    }
}

// Expected:
//|mark: -661703803291460608
//|column: 4488191283150311680
//|shifted: 3038552791077533568
//|1500000 -1866589328
//|-1572593952
//|Index 200 out of bounds for length 200 -254537562
//|Index -5 out of bounds for length 200 -353440775
//|Index -2147483599 out of bounds for length 200 -35154080
//|Index -1 out of bounds for length 200 1163581185

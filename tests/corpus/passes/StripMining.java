// pass: strip-mining
// modes: default eager
// graph: tiny loses LoopEntry
// graph: alwaysShort loses LoopEntry
// graph: alwaysShort gains ReturnPoll
// graph: usuallyShort loses LoopEntry in loops
// graph: usuallyShort keeps LoopEntry
// graph: up loses LoopEntry in loops
// graph: up keeps LoopEntry
// graph: down loses LoopEntry in loops
// graph: calling keeps LoopEntry in loops
// graph: copying keeps LoopEntry in loops

/** Loops keep their results across strips, and at the ends of the range of their counters. */
public class StripMining {
    static final int MIN = Integer.MIN_VALUE, MAX = Integer.MAX_VALUE;

    static int tiny(int seed) {
        for (int i = 0; i < 100; i++) seed = seed * 31 + i;
        return seed;
    }

    static int alwaysShort(int from, int to) {
        int hash = 0;
        for (int i = from; i < to; i++) hash = hash * 31 + i;
        return hash;
    }

    static int usuallyShort(int from, int to) {
        int hash = 0;
        for (int i = from; i < to; i++) hash = hash * 31 + i;
        return hash;
    }

    static int up(int from, int to) {
        int hash = 0;
        for (int i = from; i < to; i++) hash = hash * 31 + i;
        return hash;
    }

    static int down(int from, int to) {
        int hash = 0;
        for (int i = from; i >= to; i -= 3) hash = hash * 31 + i;
        return hash;
    }

    /** With a limit of MAX, the counter wraps around and only the count ends the loop. */
    static int wrapping(int from, int to, int most) {
        int hash = 0;
        for (int i = from; i <= to; i += 2) {
            hash = hash * 31 + i;
            if (--most == 0) break;
        }
        return hash;
    }

    static long sum(int[] a, int n) {
        long sum = 0;
        for (int i = 0; i < n; i++) sum += a[i] += i;
        return sum;
    }

    static int calling(int[] a) {
        int count = 0;
        for (int i = 0; i < a.length; i++) count += System.nanoTime() == a[i] ? 0 : 1;
        return count;
    }

    static int copying(int[] a, int[] b) {
        for (int i = 0; i < a.length; i++) System.arraycopy(a, i, b, 0, a.length - i);
        return b[0];
    }

    public static void main(String[] args) {
        int[] a = Warm.ints(32), b = new int[32], large = new int[1_000_003];
        Warm.up("tiny", n -> tiny(n));
        Warm.up("alwaysShort", n -> alwaysShort(n, n + 20));
        Warm.up("usuallyShort", n -> usuallyShort(n, n + 20));
        Warm.up("up", n -> up(n, n + 1500));
        Warm.up("down", n -> down(n, n - 4500));
        Warm.up("wrapping", n -> wrapping(n, n + 3000, 1000 + n));
        Warm.up("sum", n -> sum(large, 1500));
        Warm.up("calling", n -> calling(a));
        Warm.up("copying", n -> copying(a, b));
        System.out.println(usuallyShort(0, 3_000_000) + " " + usuallyShort(MAX - 5, MAX));
        Warm.up("usuallyShort again", n -> usuallyShort(n, n + 20));
        System.out.println(up(-2_000_000, 1_000_001) + " " + up(MAX - 1_000_000, MAX) + " " + up(MIN, MIN + 1_000_000));
        System.out.println(down(2_000_000, -1_000_001) + " " + down(MIN + 1_000_000, MIN + 3) + " " + down(MAX, MAX - 1_000_000));
        System.out.println(wrapping(MAX - 1_000_000, MAX, 2_000_000) + " " + wrapping(MAX - 1, MAX - 1, 1_000_000));
        System.out.println(sum(large, large.length) + " " + large[large.length - 1]);
    }
}

// Expected:
//|tiny: -5806384508348870948
//|alwaysShort: 6984503642670835200
//|usuallyShort: 6984503642670835200
//|up: 3704167767443874304
//|down: -8747871514163893796
//|wrapping: 662993229418321050
//|sum: -248691189158722216
//|calling: -1823967424628822016
//|copying: -5066594410713467904
//|637018976 2141789628
//|usuallyShort again: 6984503642670835200
//|184650464 -828654304 2028822816
//|-1324190432 -1207350942 -118382209
//|1498561664 -1709606336
//|503375250003 1000002

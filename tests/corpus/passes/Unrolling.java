// pass: unrolling
// modes: default eager
// graph: hash gains +3
// graph: brief lacks +1
// graph: filter gains +3
// graph: search gains +3
// graph: everyOther lacks +3

/** Loops that run often enough do four iterations at a time, whatever is left over. */
public class Unrolling {
    static int hash(int[] a, int length) {
        int hash = 0;
        for (int i = 0; i < length; i++) hash = hash * 31 + a[i];
        return hash;
    }

    static int brief(int[] a) {
        int hash = 0;
        for (int i = 0; i < 3; i++) hash = hash * 31 + a[i];
        return hash;
    }

    static long upToTheEdge(int from) {
        long hash = 0;
        for (int i = from; i < Integer.MAX_VALUE; i++) hash = hash * 31 + i;
        return hash;
    }

    static int filter(int[] a, int length, int[] kept) {
        int count = 0;
        for (int i = 0; i < length; i++) if ((a[i] & 15) == 0) kept[count++] = i;
        return count * 31 + kept[count / 2];
    }

    /** Any copy may be the one that leaves, with its own counter and hash. */
    static int search(int[] a, int length, int wanted) {
        int hash = 0, i = 0;
        for (; i < length; i++) {
            hash = hash * 31 + a[i];
            if ((hash & 63) == wanted) break;
        }
        return hash + 1000 * i;
    }

    /** The first copy's index may be negative where a later copy's is not. */
    static int everyOther(int[] a, int from, int[] out) {
        int count = 0;
        for (int i = from; i < 70; i++) if (i >= 0 && (i & 1) != 0) count = out[count & 7] += a[i];
        return count;
    }

    public static void main(String[] args) {
        int[] a = Warm.ints(80);
        Warm.up("hash", n -> hash(a, n % 81));
        Warm.up("brief", n -> brief(a));
        Warm.up("upToTheEdge", n -> upToTheEdge(Integer.MAX_VALUE - n % 70));
        Warm.up("filter", n -> filter(a, n % 81, new int[80]));
        Warm.up("search", n -> search(a, n % 81, n % 64));
        Warm.up("everyOther", n -> everyOther(a, -(n % 9), new int[8]));
    }
}

// Expected:
//|hash: 937462333993928761
//|brief: -5788386942907446656
//|upToTheEdge: 1066097371601485638
//|filter: 7039351266657613942
//|search: 1226155552621121473
//|everyOther: -4822395860644529664

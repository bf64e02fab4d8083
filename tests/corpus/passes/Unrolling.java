// pass: unrolling
// modes: default eager
// graph: hash gains +3
// graph: brief lacks +1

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

    public static void main(String[] args) {
        int[] a = Warm.ints(80);
        Warm.up("hash", n -> hash(a, n % 81));
        Warm.up("brief", n -> brief(a));
        Warm.up("upToTheEdge", n -> upToTheEdge(Integer.MAX_VALUE - n % 70));
    }
}

// Expected:
//|hash: 937462333993928761
//|brief: -5788386942907446656
//|upToTheEdge: 1066097371601485638

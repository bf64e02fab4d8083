// pass: peeling
// modes: default eager
// graph: total loses Allocate
// graph: neighbours gains Add v1, -3
// graph: unbounded keeps Branch

/** Loops whose few iterations are known. */
public class Peeling {
    static int sum(int... values) {
        int sum = 0;
        for (int value : values) sum = sum * 3 + value;
        return sum;
    }

    static int total(int n) {
        return sum(n, 2, n * n);
    }

    static int neighbours(int n) {
        int found = 0, i = 3;
        for (; i >= -3; i -= 2) {
            if ((n + i) % 7 == 0) break;
            found += i * n;
        }
        return found + i;
    }

    static int unbounded(int n) {
        int hash = 0;
        for (int i = 0; i < n; i++) hash = hash * 31 + i;
        return hash;
    }

    public static void main(String[] args) {
        Warm.up("total", n -> total(n));
        Warm.up("neighbours", n -> neighbours(n));
        Warm.up("unbounded", n -> unbounded(n % 4));
    }
}

// Expected:
//|total: -2313400631663504256
//|neighbours: 3779008388023760791
//|unbounded: -7780540962444584064

import java.util.*;

/** Loops over long: modular powers, a radix sort, a knapsack and a bit set. */
public class Numbers implements Workload {
    public long run(int size) {
        SplittableRandom random = new SplittableRandom(71);
        long sum = 0;
        for (int pass = 0; pass < size; pass++) {
            long[] keys = new long[4000];
            for (int i = 0; i < keys.length; i++) keys[i] = power(random.nextInt(1 << 30), 65_537, 1_000_000_007 + 2 * pass);
            sum += sort(keys)[99] + knapsack(keys);
            BitSet seen = new BitSet();
            for (long n = pass; n < 40_000; n += 3) seen.set((int) (n * n % 65_521));
            sum += seen.cardinality();
        }
        return sum;
    }

    static long power(long base, long exponent, long modulus) {
        long result = 1;
        for (; exponent > 0; exponent >>= 1, base = base * base % modulus) if ((exponent & 1) == 1) result = result * base % modulus;
        return result;
    }

    static long[] sort(long[] keys) {
        long[] other = new long[keys.length];
        for (int shift = 0; shift < 32; shift += 8) {
            int[] starts = new int[257];
            for (long key : keys) starts[(int) (key >>> shift & 255) + 1]++;
            for (int digit = 0; digit < 256; digit++) starts[digit + 1] += starts[digit];
            for (long key : keys) other[starts[(int) (key >>> shift & 255)]++] = key;
            long[] spare = keys;
            keys = other;
            other = spare;
        }
        return keys;
    }

    static int knapsack(long[] items) {
        int[] best = new int[3000];
        for (int item = 0; item < 150; item++) {
            int weight = (int) (items[item] % 200) + 1, value = (int) (items[item] % 999);
            for (int room = best.length - 1; room >= weight; room--) best[room] = Math.max(best[room], best[room - weight] + value);
        }
        return best[best.length - 1];
    }
}

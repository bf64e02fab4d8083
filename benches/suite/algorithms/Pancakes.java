/** Permutations of a tiny array: short loops with unpredictable ends. */
public class Pancakes implements Workload {
    public long run(int size) {
        long total = 0;
        for (int pass = 0; pass < size; pass++) total += flipAll(8);
        return total;
    }

    static int flipAll(int n) {
        int[] order = new int[n], stack = new int[n], turns = new int[n];
        for (int i = 0; i < n; i++) order[i] = i;
        int flips = 0;
        for (int level = 1; level < n; ) {
            if (turns[level] == level) {
                turns[level++] = 0;
                continue;
            }
            swap(order, level % 2 == 0 ? 0 : turns[level], level);
            turns[level]++;
            level = 1;
            System.arraycopy(order, 0, stack, 0, n);
            for (int top; (top = stack[0]) != 0; flips++) {
                for (int i = 0, j = top; i < j; i++, j--) swap(stack, i, j);
            }
        }
        return flips;
    }

    static void swap(int[] a, int i, int j) {
        int held = a[i];
        a[i] = a[j];
        a[j] = held;
    }
}

/** Loops that are tried with vectors of each width. */
class Loops {
    static void smear(int[] to, int[] from, int distance, int n) {
        for (int i = 20; i < n; i++) to[i] = from[i + distance] + 1;
    }

    static void knapsack(int[] best, int weight, int value, int top) {
        for (int c = top; c >= weight; c--) best[c] = Math.max(best[c], best[c - weight] + value);
    }

    static void backwards(int[] to, int[] from, int distance, int n) {
        for (int i = n; i >= 20; i--) to[i] = from[i + distance] + 3 * i;
    }

    static double peak(double[] x, double shift, int n) {
        double peak = -0.0;
        for (int i = 0; i < n; i++) peak = Math.max(peak, x[i] * shift);
        return peak;
    }

    static double floatSum(double[] x, int n) {
        double sum = 0;
        for (int i = 0; i < n; i++) sum += x[i];
        return sum;
    }
}

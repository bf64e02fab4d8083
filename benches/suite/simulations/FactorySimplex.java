import java.util.Random;

/** Production plans by the tableau simplex method; size = plans solved. */
public class FactorySimplex implements Workload {
    static final double EPS = 1e-9;
    static int m = 150, n = 250;
    static double[][] a;

    static int enteringColumn() {
        int best = -1;
        for (int j = 0; j < n + m; j++)
            if (a[m][j] < -EPS && (best < 0 || a[m][j] < a[m][best])) best = j;
        return best;
    }

    static int leavingRow(int col) {
        int best = -1;
        double smallest = Double.POSITIVE_INFINITY;
        for (int i = 0; i < m; i++) {
            if (a[i][col] > EPS && a[i][n + m] / a[i][col] < smallest) {
                smallest = a[i][n + m] / a[i][col];
                best = i;
            }
        }
        return best;
    }

    static void pivot(int row, int col) {
        double p = a[row][col];
        for (int j = 0; j <= n + m; j++) a[row][j] /= p;
        for (int i = 0; i <= m; i++) {
            if (i == row) continue;
            double factor = a[i][col];
            for (int j = 0; j <= n + m; j++) a[i][j] -= factor * a[row][j];
        }
    }

    public long run(int size) {
        Random random = new Random(1947);
        long h = 0;
        for (int plan = 0; plan < size; plan++) {
            a = new double[m + 1][n + m + 1];
            for (int i = 0; i < m; i++) {
                for (int j = 0; j < n; j++) a[i][j] = random.nextDouble() * 10;
                a[i][n + i] = 1;
                a[i][n + m] = 900 + random.nextInt(200);
            }
            for (int j = 0; j < n; j++) a[m][j] = -(20 + random.nextDouble() * 5);
            for (int col = enteringColumn(); col >= 0; col = enteringColumn()) pivot(leavingRow(col), col);
            h = h * 31 + Double.doubleToLongBits(a[m][n + m]);
        }
        return h;
    }
}

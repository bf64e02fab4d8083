import java.util.Random;

/** QR by modified Gram-Schmidt, then a least squares fit; size = columns. */
public class LeastSquaresQR implements Workload {
    public long run(int size) {
        int n = size, m = 2 * size;
        Random rnd = new Random(4);
        double[][] a = new double[m][n];
        double[] b = new double[m];
        for (int i = 0; i < m; i++) {
            for (int j = 0; j < n; j++) a[i][j] = rnd.nextDouble() - 0.5;
            b[i] = rnd.nextDouble();
        }
        double[][] q = new double[m][n], r = new double[n][n];
        for (int k = 0; k < n; k++) {
            double norm = 0;
            for (int i = 0; i < m; i++) norm += a[i][k] * a[i][k];
            r[k][k] = Math.sqrt(norm);
            for (int i = 0; i < m; i++) q[i][k] = a[i][k] / r[k][k];
            for (int j = k + 1; j < n; j++) {
                for (int i = 0; i < m; i++) r[k][j] += q[i][k] * a[i][j];
                for (int i = 0; i < m; i++) a[i][j] -= q[i][k] * r[k][j];
            }
        }
        double[] x = new double[n];
        for (int k = n - 1; k >= 0; k--) {
            for (int i = 0; i < m; i++) x[k] += q[i][k] * b[i];
            for (int j = k + 1; j < n; j++) x[k] -= r[k][j] * x[j];
            x[k] /= r[k][k];
        }
        long h = 0;
        for (double d : x) h = h * 31 + Double.doubleToLongBits(d);
        return h;
    }
}

import java.util.Random;

/** 3-D Yee scheme in a metal cavity with a random dielectric; size = time steps. */
public class MaxwellCavity implements Workload {
    static int NX = 40, NY = 36, NZ = 44;
    static double[][][] ex, ey, ez, hx, hy, hz, eps;
    static double courant = 0.5;

    static double[][][] field() { return new double[NX][NY][NZ]; }

    static void updateH() {
        for (int i = 0; i < NX - 1; i++)
            for (int j = 0; j < NY - 1; j++)
                for (int k = 0; k < NZ - 1; k++) {
                    hx[i][j][k] += courant * (ey[i][j][k + 1] - ey[i][j][k] - ez[i][j + 1][k] + ez[i][j][k]);
                    hy[i][j][k] += courant * (ez[i + 1][j][k] - ez[i][j][k] - ex[i][j][k + 1] + ex[i][j][k]);
                    hz[i][j][k] += courant * (ex[i][j + 1][k] - ex[i][j][k] - ey[i + 1][j][k] + ey[i][j][k]);
                }
    }

    static void updateE() {
        for (int i = 1; i < NX - 1; i++)
            for (int j = 1; j < NY - 1; j++)
                for (int k = 1; k < NZ - 1; k++) {
                    double c = courant / eps[i][j][k];
                    ex[i][j][k] += c * (hz[i][j][k] - hz[i][j - 1][k] - hy[i][j][k] + hy[i][j][k - 1]);
                    ey[i][j][k] += c * (hx[i][j][k] - hx[i][j][k - 1] - hz[i][j][k] + hz[i - 1][j][k]);
                    ez[i][j][k] += c * (hy[i][j][k] - hy[i - 1][j][k] - hx[i][j][k] + hx[i][j - 1][k]);
                }
    }

    public long run(int size) {
        ex = field(); ey = field(); ez = field();
        hx = field(); hy = field(); hz = field(); eps = field();
        Random rnd = new Random(2);
        for (double[][] plane : eps) for (double[] line : plane) java.util.Arrays.fill(line, 1 + rnd.nextDouble());
        for (int t = 0; t < size; t++) {
            updateH();
            updateE();
            if (t < 40) ez[NX / 2][NY / 2][NZ / 2] += (t - 19.5) / 20;
        }
        long h = 0;
        for (double[][][] f : new double[][][][] {ex, ey, ez})
            for (double[][] plane : f) for (double[] line : plane) for (double v : line) h = h * 31 + Double.doubleToLongBits(v);
        return h;
    }
}

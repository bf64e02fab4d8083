import java.util.Random;

/** The Lorenz-96 atmosphere, integrated by Runge-Kutta; size = time steps. */
public class LorenzWeather implements Workload {
    static final int K = 360;
    static double forcing = 8.0;

    static double[] tendency(double[] x) {
        int n = x.length;
        double[] dx = new double[n];
        for (int i = 0; i < n; i++) dx[i] = (x[(i + 1) % n] - x[(i - 2 + n) % n]) * x[(i - 1 + n) % n] - x[i] + forcing;
        return dx;
    }

    static double[] addScaled(double[] x, double h, double[] k) {
        double[] result = new double[x.length];
        for (int i = 0; i < x.length; i++) result[i] = x[i] + h * k[i];
        return result;
    }

    public long run(int size) {
        Random rnd = new Random(20);
        double dt = 0.01;
        double[] x = new double[K], climate = new double[K];
        for (int i = 0; i < K; i++) x[i] = forcing + rnd.nextDouble() - 0.5;
        for (int step = 0; step < size; step++) {
            double[] k1 = tendency(x);
            double[] k2 = tendency(addScaled(x, dt / 2, k1));
            double[] k3 = tendency(addScaled(x, dt / 2, k2));
            double[] k4 = tendency(addScaled(x, dt, k3));
            for (int i = 0; i < K; i++) {
                x[i] += dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
                climate[i] += x[i] / size;
            }
        }
        long h = 0;
        for (int i = 0; i < K; i++) h = (h * 31 + Double.doubleToLongBits(x[i])) * 31 + Double.doubleToLongBits(climate[i]);
        return h;
    }
}

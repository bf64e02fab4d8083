import java.util.Random;

/** Expectation-maximisation for a mixture of Gaussians with diagonal covariance; size = iterations. */
public class GeyserMixture implements Workload {
    static final int N = 5000, D = 4, K = 5;

    static double logDensity(double[] x, double[] mean, double[] variance) {
        double sum = 0;
        for (int d = 0; d < x.length; d++) sum += Math.log(2 * Math.PI * variance[d]) + Math.pow(x[d] - mean[d], 2) / variance[d];
        return -0.5 * sum;
    }

    public long run(int size) {
        Random random = new Random(1977);
        double[][] data = new double[N][D], mean = new double[K][D], variance = new double[K][D], share = new double[N][K];
        double[] weight = new double[K];
        for (int i = 0; i < N; i++)
            for (int d = 0; d < D; d++) data[i][d] = 1.5 * ((i % K) * (d + 1) % K) + random.nextGaussian();
        for (int k = 0; k < K; k++) {
            weight[k] = 1.0 / K;
            mean[k] = data[k].clone();
            java.util.Arrays.fill(variance[k], 4);
        }
        double likelihood = 0;
        for (int iteration = 0; iteration < size; iteration++) {
            likelihood = 0;
            for (int i = 0; i < N; i++) {
                double total = 0;
                for (int k = 0; k < K; k++) {
                    share[i][k] = weight[k] * Math.exp(logDensity(data[i], mean[k], variance[k]));
                    total += share[i][k];
                }
                for (int k = 0; k < K; k++) share[i][k] /= total;
                likelihood += Math.log(total);
            }
            for (int k = 0; k < K; k++) {
                double count = 0;
                for (int i = 0; i < N; i++) count += share[i][k];
                weight[k] = count / N;
                for (int d = 0; d < D; d++) {
                    double sum = 0, squares = 0;
                    for (int i = 0; i < N; i++) {
                        sum += share[i][k] * data[i][d];
                        squares += share[i][k] * data[i][d] * data[i][d];
                    }
                    mean[k][d] = sum / count;
                    variance[k][d] = squares / count - mean[k][d] * mean[k][d];
                }
            }
        }
        long h = Math.round(likelihood * 100);
        for (double[] row : mean)
            for (double v : row) h = h * 31 + Math.round(v * 1e4);
        return h;
    }
}

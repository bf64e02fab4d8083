import java.util.Random;

/** Pearson correlation between every pair of genes; size = genes. */
public class GeneCorrelation implements Workload {
    static double mean(double[] values) {
        double sum = 0;
        for (double v : values) sum += v;
        return sum / values.length;
    }

    static double pearson(double[] x, double[] y) {
        if (x.length != y.length) throw new IllegalArgumentException("lengths differ");
        double mx = mean(x), my = mean(y);
        double sxy = 0, sxx = 0, syy = 0;
        for (int i = 0; i < x.length; i++) {
            sxy += (x[i] - mx) * (y[i] - my);
            sxx += Math.pow(x[i] - mx, 2);
            syy += Math.pow(y[i] - my, 2);
        }
        return sxy / Math.sqrt(sxx * syy);
    }

    public long run(int size) {
        Random rnd = new Random(5);
        double[][] expression = new double[size][300];
        for (int g = 0; g < size; g++)
            for (int s = 0; s < expression[g].length; s++) expression[g][s] = rnd.nextDouble() + (g % 7) * 0.001 * s;
        double[][] corr = new double[size][size];
        for (int i = 0; i < size; i++)
            for (int j = i; j < size; j++) corr[i][j] = corr[j][i] = pearson(expression[i], expression[j]);
        long h = 0;
        for (double[] row : corr) for (double c : row) h = h * 31 + Math.round(c * 1e7);
        return h;
    }
}

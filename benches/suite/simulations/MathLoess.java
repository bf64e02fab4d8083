import java.util.Random;
import org.apache.commons.math3.analysis.interpolation.LoessInterpolator;

/** Commons Math's LOESS smoother; size = points. */
public class MathLoess implements Workload {
    public long run(int size) {
        Random random = new Random(4);
        double[] x = new double[size], y = new double[size];
        for (int i = 0; i < size; i++) {
            x[i] = (i + 0.9 * random.nextDouble()) / size;
            y[i] = 20 * x[i] * (x[i] - 0.4) * (x[i] - 0.9) + random.nextDouble();
        }
        long h = 0;
        for (double v : new LoessInterpolator().smooth(x, y)) h = h * 31 + Double.doubleToLongBits(v);
        return h;
    }
}

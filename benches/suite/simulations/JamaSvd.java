import Jama.Matrix;
import java.util.Random;

/** JAMA's singular value decomposition; size = columns (rows are half as many again). */
public class JamaSvd implements Workload {
    public long run(int size) {
        Random random = new Random(1);
        double[][] a = new double[size * 3 / 2][size];
        for (double[] row : a)
            for (int j = 0; j < size; j++) row[j] = random.nextDouble() - 0.5;
        long h = 0;
        for (double s : new Matrix(a).svd().getSingularValues()) h = h * 31 + Math.round(s * 1e6);
        return h;
    }
}

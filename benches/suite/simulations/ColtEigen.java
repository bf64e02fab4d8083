import cern.colt.matrix.DoubleMatrix2D;
import cern.colt.matrix.impl.DenseDoubleMatrix2D;
import cern.colt.matrix.linalg.EigenvalueDecomposition;
import java.util.Random;

/** Colt's eigenvalue decomposition of a symmetric matrix; size = its order. */
public class ColtEigen implements Workload {
    public long run(int size) {
        Random random = new Random(2);
        DoubleMatrix2D a = new DenseDoubleMatrix2D(size, size);
        for (int i = 0; i < size; i++)
            for (int j = 0; j <= i; j++) {
                double v = random.nextDouble() - 0.5;
                a.set(i, j, v);
                a.set(j, i, v);
            }
        long h = 0;
        for (double e : new EigenvalueDecomposition(a).getRealEigenvalues().toArray()) h = h * 31 + Math.round(e * 1e6);
        return h;
    }
}

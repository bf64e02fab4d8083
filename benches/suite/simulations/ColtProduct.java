import cern.colt.matrix.DoubleMatrix1D;
import cern.colt.matrix.DoubleMatrix2D;
import cern.colt.matrix.impl.DenseDoubleMatrix1D;
import cern.colt.matrix.impl.RCDoubleMatrix2D;
import java.util.Random;

/** Colt's row-compressed matrix times a vector, stepping a Markov chain; size = steps. */
public class ColtProduct implements Workload {
    public long run(int size) {
        Random random = new Random(3);
        int n = 1000, links = 16;
        DoubleMatrix2D chain = new RCDoubleMatrix2D(n, n);
        for (int i = 0; i < n; i++)
            for (int k = 0; k < links; k++) {
                int j = random.nextInt(n);
                chain.set(i, j, chain.get(i, j) + 1.0 / links);
            }
        DoubleMatrix1D x = new DenseDoubleMatrix1D(n);
        for (int i = 0; i < n; i++) x.set(i, random.nextDouble());
        long h = 0;
        for (int step = 0; step < size; step++) {
            x = chain.zMult(x, null);
            h = h * 31 + Double.doubleToLongBits(x.get(step % n));
        }
        return h;
    }
}

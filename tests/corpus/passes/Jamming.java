// pass: jamming
// graph: eliminate gains iterations in one pass
// modes: default eager
// also with UseAVX: 0 2
import java.util.Arrays;

/** Outer loops whose iterations share one pass of the inner loop. In the last rounds, they must not. */
public class Jamming {
    static final Rounds ROUNDS = new Rounds(400, 40);

    static void addRows(double[] sum, double[] factors, double[][] rows) {
        for (int k = 0; k < rows.length; k++) {
            double factor = factors[k];
            double[] row = rows[k];
            for (int j = 0; j < row.length; j++) sum[j] += factor * row[j];
        }
    }

    static long awkwardRows(int round) {
        double[][] rows = Rounds.matrix(9 + round % 4, 40, 1);
        double[] sum = Rounds.matrix(1, 40, 1)[0], factors = Rounds.matrix(2, 40, 1)[1];
        int row = ROUNDS.late(round) / 5;
        switch (ROUNDS.late(round) % 5) {
            case 0 -> rows[row] = sum;
            case 1 -> factors = sum;
            case 2 -> rows[row] = Arrays.copyOf(rows[row], 11);
            case 3 -> rows[row] = new double[41];
            case 4 -> rows[row] = null;
            default -> {}
        }
        try {
            addRows(sum, factors, rows);
            return Arrays.hashCode(sum);
        } catch (RuntimeException e) {
            return Arrays.hashCode(sum) + 31L * e.getClass().getName().hashCode();
        }
    }

    /** With a stride below the length, rows overlap. The pivot's row may be one of the others. */
    static double[] eliminate(double[] a, int rows, int length, int stride, int pivot) {
        for (int i = 1; i < rows; i++) {
            double factor = a[i * stride] / 16;
            for (int j = 0; j < length; j++) a[pivot + j] -= factor * a[i * stride + j];
        }
        return a;
    }

    /** What follows the inner loop reads what that has stored. */
    static double running(double[] sum, double[][] rows, double[] watched) {
        double total = 0;
        for (int k = 0; k < rows.length; k++) {
            double[] row = rows[k];
            for (int j = 0; j < 32; j++) sum[j] += row[j];
            total = total / 2 + watched[5];
        }
        return total;
    }

    public static void main(String[] args) {
        ROUNDS.show("addRows", Jamming::awkwardRows);
        ROUNDS.show("eliminate", round -> {
            int stride = ROUNDS.late(round) < 20 ? 30 : 50 - ROUNDS.late(round), pivot = ROUNDS.late(round) % 2 == 0 ? 3 * ROUNDS.late(round) : 0;
            return Arrays.hashCode(eliminate(Rounds.matrix(1, 400, 1)[0], 10 + round % 3, 30, stride, pivot));
        });
        ROUNDS.show("running", round -> {
            double[] sum = new double[32];
            return Double.hashCode(running(sum, Rounds.matrix(10, 32, 1), ROUNDS.late(round) < 0 ? Rounds.matrix(1, 6, 1)[0] : sum));
        });
    }
}

// Expected:
//|addRows: -5690011680627070124
//|eliminate: -5303063610854788411
//|running: -3059469392201299712

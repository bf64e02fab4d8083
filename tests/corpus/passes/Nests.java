// pass: vectorization
// modes: default eager
// also with UseAVX: 0 1 2
// graph: product gains Routine
// graph: escapes gains Routine
// graph: pulls gains Routine
// graph: relaxes gains Routine
// graph: finds gains Routine
// graph: recurs lacks Routine
import java.util.Arrays;

/** Nests whose outer loops run in lanes, and loops with branches and exits. Some rows alias, are short, or are null. */
public class Nests {
    static final int N = 37;

    static void product(double[][] c, double[][] a, double[][] b) {
        for (int i = 0; i < 2; i++) {
            for (int j = 0; j < N; j++) {
                double sum = 0;
                for (int k = 0; k < N; k++) sum += a[i][k] * b[k][j];
                c[i][j] = sum;
            }
        }
    }

    static void rowSums(double[] sums, double[][] rows, double[] weights) {
        for (int i = 0; i < rows.length; i++) {
            double sum = 0;
            for (int k = 0; k < weights.length; k++) sum += rows[i][k] * weights[k];
            sums[i] = sum;
        }
    }

    static void escapes(int[] counts, double shift) {
        for (int i = 0; i < counts.length; i++) {
            double c = 0.25 + shift + i * 1e-4, z = 0;
            int count = 0;
            while (count < 60 && z < 2) {
                z = z * z + c;
                count++;
            }
            counts[i] = count;
        }
    }

    static void pulls(double[] forces, double[] places) {
        for (int i = 0; i < places.length; i++) {
            double force = 0;
            for (int j = 0; j < places.length; j++) {
                if (i == j) continue;
                double distance = places[j] - places[i];
                force += distance / Math.sqrt(distance * distance + 0.01);
            }
            forces[i] = force;
        }
    }

    static void relaxes(int[] row, int[] via, int k) {
        for (int j = 0; j < row.length; j++) if (row[k] + via[j] < row[j]) row[j] = row[k] + via[j];
    }

    static int finds(int[] values, int key) {
        for (int i = 0; i < values.length; i++) if (values[i] == key) return i;
        return -1;
    }

    static void recurs(double[] values) {
        for (int i = 1; i < values.length; i++) values[i] = values[i - 1] * 0.5 + values[i];
    }

    /** After the warm-up, one call in eight gets a matrix that is awkward in some way. */
    static double[][] matrix(int call) {
        double[][] rows = new double[N][N];
        for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) rows[i][j] = (i * 7 - j * 3 + call % 11) / 13.0;
        if (call < 2500) return rows;
        switch (call % 32) {
            case 0 -> rows[call / 32 % N] = null;
            case 8 -> rows[call / 32 % N] = new double[call / 32 % 29];
            case 16 -> rows[call / 32 % N] = rows[1];
            case 24 -> rows[call / 32 % N][5] = Double.NaN;
            default -> { }
        }
        return rows;
    }

    static long outcome(Runnable action, Object[] arrays) {
        long thrown = 0;
        try {
            action.run();
        } catch (NullPointerException | ArrayIndexOutOfBoundsException e) {
            thrown = e.getClass().getName().length();
        }
        return Arrays.deepHashCode(arrays) + thrown;
    }

    public static void main(String[] args) {
        int[] random = Warm.ints(300), counts = new int[70];
        Warm.up("product", n -> {
            double[][] b = matrix(n), c = n > 2500 && n % 16 == 0 ? b : new double[2][N];
            return outcome(() -> product(c, matrix(1), b), c);
        });
        Warm.up("rowSums", n -> {
            double[][] rows = matrix(n);
            double[] sums = n > 2500 && n % 32 == 16 ? rows[20] : new double[N];
            return outcome(() -> rowSums(sums, rows, rows[1] == null ? sums : rows[1]), new Object[] {sums});
        });
        Warm.up("escapes", n -> { escapes(counts, n % 50 * 1e-4); return Arrays.hashCode(counts); });
        Warm.up("pulls", n -> {
            double[] places = matrix(n % 11)[n % N], forces = n > 2500 && n % 5 == 0 ? places : new double[N];
            pulls(forces, places);
            return Arrays.hashCode(forces);
        });
        Warm.up("relaxes", n -> {
            int[] row = Arrays.copyOf(random, 200);
            relaxes(row, n % 9 == 0 ? row : Arrays.copyOfRange(random, n % 100, 300), n % 200);
            return Arrays.hashCode(row);
        });
        Warm.up("finds", n -> finds(random, n % 7 == 0 ? n : random[n % 300]));
        Warm.up("recurs", n -> { double[] row = matrix(n % 11)[3]; recurs(row); return Arrays.hashCode(row); });
    }
}

// Expected:
//|product: 3574464232721763901
//|rowSums: -5358650098161894921
//|escapes: -7179986846986665672
//|pulls: 4347081395575407034
//|relaxes: -4578116180482183624
//|finds: 1816047486598594747
//|recurs: 4217353464684812431

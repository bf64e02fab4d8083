// pass: vectorization
// graph: reflect gains ClaimHeap
// graph: shade gains ClaimHeap
// graph: normalize gains ClaimHeap
// graph: relax lacks ClaimHeap
// modes: default eager
// also with: -Xbatch -XX:CompileThreshold=100 -XX:DisablePasses=parallelization
// also with UseAVX: 0 2

/** Nests that walk down columns, or along a short row for each iteration, and store as they go. */
public class Interchange {
    static final Rounds ROUNDS = new Rounds(300, 24);

    /** One step of a QR decomposition. */
    static void reflect(double[][] a, int k, int first, int columns) {
        for (int j = first; j < columns; j++) {
            double sum = 0;
            for (int i = k; i < a.length; i++) sum += a[i][k] * a[i][j];
            for (int i = k; i < a.length; i++) a[i][j] -= sum / 64 * a[i][k];
        }
    }

    /** Each pixel needs the one above it. */
    static void shade(int[] pixels, int pitch, int width, int height) {
        for (int x = 0; x < width; x++)
            for (int y = 1; y < height; y++) pixels[y * pitch + x] += pixels[(y - 1) * pitch + x] * 3 + x;
    }

    static void normalize(double[][] rows, double[] points, int length) {
        for (int i = 0; i < rows.length; i++) {
            double total = 0;
            for (int k = 0; k < length; k++) {
                rows[i][k] += Math.sqrt(points[i] + k) / (k + points[i]);
                total += rows[i][k];
            }
            for (int k = 0; k < length; k++) rows[i][k] /= total;
        }
    }

    /** Each column needs the one before. */
    static void relax(double[][] a, int columns) {
        for (int j = 1; j < columns; j++) for (int i = 0; i < a.length; i++) a[i][j] += a[i][j - 1] / 2;
    }

    /** The two matrices may have a row in common. */
    static void blur(double[][] to, double[][] from, int columns) {
        for (int j = 1; j < columns - 1; j++)
            for (int i = 0; i < to.length; i++) to[i][j] = from[i][j - 1] + from[i][j + 1];
    }

    /** The divisor is what the loop has just stored, so its check cannot be made ahead. */
    static void countDown(int[][] a, int columns) {
        for (int j = 0; j < columns; j++)
            for (int i = 1; i < a.length; i++) a[i][j] = a[i - 1][j] - 1 + 0x7fff / a[i - 1][j] / 0x10000;
    }

    /** A lane's next elements must not be read ahead. */
    static void runningSums(double[][] rows, int length) {
        for (int i = 0; i < rows.length; i++) for (int k = 1; k < length; k++) rows[i][k] += rows[i][k - 1];
    }

    /** In late rounds, some row is missing, short, or also another. */
    static double[][] flawed(double[][] rows, double[][] others, int round) {
        int late = ROUNDS.late(round);
        if (late >= 0 && late % 4 == 0) rows[late] = null;
        if (late % 4 == 1) rows[late] = new double[late];
        if (late % 4 == 2) rows[late] = others[late + 1];
        return rows;
    }

    public static void main(String[] args) {
        ROUNDS.show("reflect", round -> {
            double[][] a = Rounds.matrix(30, 80, -1);
            // The pivot's column is then among those that change.
            int first = ROUNDS.late(round) % 4 == 3 ? 0 : 3;
            return Rounds.outcome(() -> reflect(flawed(a, a, round), 2, first, 80 - round % 3), a);
        });
        ROUNDS.show("shade", round -> {
            int[] pixels = Warm.ints(3000);
            int late = ROUNDS.late(round), pitch = late < 0 ? 100 : new int[] {99, 70, 63, 15, 1, 0, -3, 160}[late % 8];
            return Rounds.outcome(() -> shade(pixels, pitch, 100, 20), new Object[] {pixels});
        });
        ROUNDS.show("normalize", round -> {
            double[][] rows = Rounds.matrix(50, 6, 1);
            return Rounds.outcome(() -> normalize(flawed(rows, rows, round), Rounds.matrix(1, 50, 1)[0], 6), rows);
        });
        ROUNDS.show("relax", round -> {
            double[][] a = Rounds.matrix(30, 70, 0);
            return Rounds.outcome(() -> relax(a, 70), a);
        });
        ROUNDS.show("blur", round -> {
            double[][] to = Rounds.matrix(30, 70, 0), from = Rounds.matrix(30, 70, 1);
            return Rounds.outcome(() -> blur(flawed(to, from, round), from, 70), to);
        });
        ROUNDS.show("countDown", round -> {
            int[][] a = new int[20][70];
            for (int[] row : a) java.util.Arrays.fill(row, 50);
            a[0][40] = ROUNDS.late(round) < 0 ? 50 : ROUNDS.late(round);
            return Rounds.outcome(() -> countDown(a, 70), a);
        });
        ROUNDS.show("runningSums", round -> {
            double[][] rows = Rounds.matrix(40, 12, -1);
            return Rounds.outcome(() -> runningSums(flawed(rows, rows, round), 12), rows);
        });
    }
}
// Expected:
//|reflect: -1519509497910487382
//|shade: 7853312848738868488
//|normalize: -7356855389242237348
//|relax: 8384132468368288960
//|blur: 2805452293838767924
//|countDown: 8336270039881168581
//|runningSums: 3220461476548213018

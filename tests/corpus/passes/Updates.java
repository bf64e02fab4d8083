// pass: vectorization
// graph: product gains Routine
// graph: attract gains Routine
// graph: deposit gains Routine
// graph: decode gains Routine
// modes: default eager
// also with: -Xbatch -XX:CompileThreshold=100 -XX:DisablePasses=parallelization
// also with UseAVX: 0 2

/** Loops in which several iterations store to one place. */
public class Updates {
    static final Rounds ROUNDS = new Rounds(300, 24);
    static double potential;

    /** The total may be one of the elements that are read. */
    static void product(double[] totals, int at, double[] row, double[] x) {
        for (int j = 0; j < row.length; j++) totals[at] -= row[j] / x[j];
    }

    /** Each update builds on the one before, and finding that out must not take twice as long for each. */
    static void unrolled(double[] total, double[] row) {
        for (double x : row) {
            total[0] += x * 2.5; total[0] += x * 3.5; total[0] += x * 4.5; total[0] += x * 5.5; total[0] += x * 6.5;
            total[0] += x * 10.5; total[0] += x * 11.5; total[0] += x * 12.5; total[0] += x * 13.5; total[0] += x * 14.5;
            total[0] += x * 18.5; total[0] += x * 19.5; total[0] += x * 20.5; total[0] += x * 21.5; total[0] += x * 22.5;
            total[0] += x * 26.5; total[0] += x * 27.5; total[0] += x * 28.5; total[0] += x * 29.5; total[0] += x * 30.5;
            total[0] += x * 34.5; total[0] += x * 35.5; total[0] += x * 36.5; total[0] += x * 37.5; total[0] += x * 38.5;
            total[0] += x * 42.5; total[0] += x * 43.5; total[0] += x * 44.5; total[0] += x * 45.5; total[0] += x * 46.5;
            total[0] += x * 50.5; total[0] += x * 51.5; total[0] += x * 52.5; total[0] += x * 53.5; total[0] += x * 54.5;
            total[0] += x * 58.5; total[0] += x * 59.5; total[0] += x * 60.5; total[0] += x * 61.5; total[0] += x * 62.5;
            total[0] += x * 66.5; total[0] += x * 67.5; total[0] += x * 68.5; total[0] += x * 69.5; total[0] += x * 70.5;
        }
    }

    static class Body {
        double x, force;
    }

    static void attract(Body a, Body[] others) {
        for (Body b : others) {
            double distance = a.x - b.x, pull = distance / Math.sqrt(distance * distance + 1) / (distance * distance + 2);
            if (distance > -9) {
                a.force += pull;
                b.force -= pull;
                potential += pull * distance;
            }
        }
    }

    /** Neighbouring particles share cells, and each adds to two. */
    static void deposit(double[] cells, double[] positions) {
        for (double position : positions) {
            double at = Math.sqrt(position) / 0.3;
            int cell = (int) at;
            cells[cell] += (cell + 1 - at) / position;
            cells[cell + 1] += (at - cell) / position;
        }
    }

    /** A step of Viterbi's algorithm, whose second store is seldom reached. */
    static void decode(double[][] scores, int[][] from, double[][] moves, int t) {
        for (int s = 0; s < moves.length; s++) {
            scores[t][s] = Double.NEGATIVE_INFINITY;
            for (int p = 0; p < moves.length; p++) {
                double candidate = scores[t - 1][p] + moves[p][s];
                if (candidate > scores[t][s]) {
                    scores[t][s] = candidate;
                    from[t][s] = p;
                }
            }
        }
    }

    public static void main(String[] args) {
        ROUNDS.show("product", round -> {
            double[][] a = Rounds.matrix(3, 100, 1);
            int late = ROUNDS.late(round);
            return Rounds.outcome(() -> product(a[late < 0 ? 0 : late % 3], 5 * late + 5, a[1], a[2]), a);
        });
        ROUNDS.show("unrolled", round -> {
            double[][] a = Rounds.matrix(2, 100, round);
            return Rounds.outcome(() -> unrolled(a[0], a[1]), a);
        });
        ROUNDS.show("attract", round -> {
            Body[] all = new Body[80], others = new Body[79];
            for (int i = 0; i < all.length; i++) (all[i] = new Body()).x = i * 37 % 29 / 2.3;
            System.arraycopy(all, 1, others, 0, others.length);
            int late = ROUNDS.late(round);
            if (late >= 0) others[3 * late] = late % 3 == 0 ? null : all[late % 3 == 1 ? 0 : 3 * late];
            long digest = Rounds.outcome(() -> attract(all[0], others), new Object[0]) + Double.hashCode(potential);
            for (Body body : all) digest = digest * 31 + Double.hashCode(body.force);
            return digest;
        });
        ROUNDS.show("deposit", round -> {
            double[][] a = Rounds.matrix(2, 100, 1);
            int late = ROUNDS.late(round);
            if (late >= 0 && late % 2 == 0) a[1][4 * late] = 890;
            return Rounds.outcome(() -> deposit(a[late % 4 == 1 ? 1 : 0], a[1]), a);
        });
        ROUNDS.show("decode", round -> {
            double[][] scores = Rounds.matrix(2, 40, round % 5), moves = Rounds.matrix(40, 40, 0);
            int[][] from = {null, ROUNDS.late(round) % 2 == 1 ? new int[ROUNDS.late(round)] : new int[40]};
            return Rounds.outcome(() -> decode(scores, from, moves, 1), new Object[] {scores, from});
        });
    }
}
// Expected:
//|product: -8608322812071073691
//|unrolled: 7092433787466262962
//|attract: 5821017475366708352
//|deposit: 6917203503888580420
//|decode: 6280405364420867086

// pass: predictive-commoning
// graph: smooth loses Load Element(Double) in loops
// graph: column loses Load Element(Long) in loops
// graph: sometimes keeps Load Element(Double) in loops
// modes: default eager

/** Loops in which an iteration loads what the one before has stored. */
public class PredictiveCommoning {
    static final Rounds ROUNDS = new Rounds(3000, 12);

    static void smooth(double[] a) {
        for (int j = 1; j < a.length; j++) a[j] = a[j - 1] * 0.75 + j;
    }

    static void column(long[] flat, int pitch, int rows) {
        for (int y = 1; y < rows; y++) flat[y * pitch + 2] = flat[(y - 1) * pitch + 2] * 31 + y;
    }

    /** An iteration that does not store leaves the next to find the old value. */
    static void sometimes(double[] a) {
        for (int j = 1; j < a.length; j++) if (j % 3 != 0) a[j] = a[j - 1] * 0.75 + j;
    }

    /** The two tables may be one. */
    static void align(int[] scores, int[] gaps, int[] letters, int first) {
        for (int j = first; j < scores.length; j++) {
            if (letters[j] % 3 == 0) scores[j] = letters[j] >> 20;
            else scores[j] = scores[j - 1] - 1;
            gaps[j] = j;
        }
    }

    public static void main(String[] args) {
        ROUNDS.show("smooth and sometimes", round -> {
            double[][] a = Rounds.matrix(2, 40 + round % 3, 1);
            smooth(a[0]);
            return Rounds.outcome(() -> sometimes(a[1]), a);
        });
        ROUNDS.show("column", round -> {
            long[] flat = new long[200];
            flat[2] = round;
            return Rounds.outcome(() -> column(flat, ROUNDS.late(round) < 0 ? 5 : ROUNDS.late(round), 30), new Object[] {flat});
        });
        ROUNDS.show("align", round -> {
            int late = ROUNDS.late(round);
            int[] scores = new int[40], gaps = late > 8 ? scores : new int[40];
            return Rounds.outcome(() -> align(scores, gaps, Warm.ints(40 + round % 7), late < 0 ? 1 : 0), new Object[] {scores, gaps});
        });
    }
}
// Expected:
//|smooth and sometimes: 6873212409755837696
//|column: 8667044319327647669
//|align: -1163731480463385083

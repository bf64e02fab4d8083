import java.util.Arrays;
import java.util.function.IntToLongFunction;

/** Runs a loop's test so many times. The first rounds get it compiled, and the last few give it awkward input. */
record Rounds(int count, int awkward) {
    /** Prints a hash of the results for 0, 1, 2 and so on. */
    void show(String name, IntToLongFunction round) {
        long digest = 0;
        for (int number = 0; number < count; number++) digest = digest * 31 + round.applyAsLong(number);
        System.out.println(name + ": " + digest);
    }

    /** The number of an awkward round among those, or -1. */
    int late(int round) {
        return Math.max(-1, round - (count - awkward));
    }

    /** A hash of the results, with the class of any exception, so that partial results count. */
    static long outcome(Runnable loop, Object[] results) {
        try {
            loop.run();
            return Arrays.deepHashCode(results);
        } catch (RuntimeException e) {
            return Arrays.deepHashCode(results) + 31L * e.getClass().getName().hashCode();
        }
    }

    /** Its elements are from `least` up, and their sums depend on the order. */
    static double[][] matrix(int rows, int columns, int least) {
        double[][] matrix = new double[rows][columns];
        for (int i = 0; i < rows; i++) for (int j = 0; j < columns; j++) matrix[i][j] = (i * 31 + j * 17) % 23 / 7.0 + least;
        return matrix;
    }
}

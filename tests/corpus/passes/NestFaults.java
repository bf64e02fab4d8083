// modes: default eager
// also with: -Xbatch -XX:DisablePasses=range-checks
// also with UseAVX: 0 1 2
import java.util.Arrays;

/** Nests that are easy to vectorise wrongly. Each runs until it is compiled, and then meets its awkward input. */
public class NestFaults {
    static final Rounds ROUNDS = new Rounds(400, 8);

    static int[] numbers(int count) {
        int[] numbers = new int[count];
        for (int i = 0; i < count; i++) numbers[i] = i * i * 0x9e3779b9 >> 20;
        return numbers;
    }

    static int[][] rows(int count, int length) {
        int[][] rows = new int[count][];
        for (int i = 0; i < count; i++) rows[i] = Arrays.copyOfRange(numbers(length + i), i, length + i);
        return rows;
    }

    /** The rows get shorter than one transposed block. */
    static int[] shortRows(int[] flat, int[] vector, int count, int length) {
        int[] products = new int[count];
        for (int i = 0; i < count; i++) {
            int sum = 0;
            for (int j = 0; j < length; j++) sum += flat[i * 40 + j] * (vector[j] ^ i);
            products[i] = sum;
        }
        return products;
    }

    /** The store's index comes from the inner counter's last value, and not from the one that each load sees. */
    static int[] storeAfterLoop(int[] a, int count, int length) {
        for (int i = 0; i < count; i++) {
            int j = 0, sum = 1;
            do {
                sum = sum * 3 + a[i + j + 5];
            } while (++j < length);
            a[i + j] = sum;
        }
        return a;
    }

    /** Two lanes have one row, and the store's index has not been computed when the row is read. */
    static int[][] twinRows(int[][] rows, int count, int length) {
        for (int i = 0; i < count; i++) {
            int[] row = rows[i];
            int sum = 1;
            for (int j = 0; j < length; j++) sum = sum * 3 + row[j];
            row[-i + 63] = sum;
        }
        return rows;
    }

    /** All lanes load one element, at an index that is a comparison, and the first lane does not. */
    static int[] comparisonAsIndex(int[] a, int[] table, float[] limits, int length) {
        int[] sums = new int[a.length];
        for (int i = 0; i < a.length; i++) {
            int sum = 0;
            for (int j = 0; j < length; j++) {
                if ((a[i] >> j & 1) != 0) sum += table[limits[j] < 0.5f ? 1 : 0] * 7;
            }
            sums[i] = sum;
        }
        return sums;
    }

    /** As below, where that test has never failed, and so is a guard at the end of the iteration before. */
    static long guardedTest(int[] row, int rows, int count) {
        int[][] table = new int[rows][];
        int[] after = new int[512];
        Arrays.fill(table, row);
        Arrays.fill(after, -2);
        long sum = 0;
        for (int i = 0; Integer.compareUnsigned(i, table.length) < 0 && i < count; i++) {
            double x = table[i][1] + i;
            sum += (long) Math.sqrt(Math.sqrt(x * x * x) / (x + 1) / (x + 2) * 1e9);
        }
        return sum + Arrays.hashCode(after);
    }

    /** The loop's test is all that keeps the index within the table. What follows the table is no reference. */
    static long beyondTheEnd(int[] row) {
        int[][] table = new int[7002][];
        int[] after = new int[512];
        Arrays.fill(table, row);
        Arrays.fill(after, -2);
        long sum = 0;
        for (long i = 0; i < 7002; i += 7) {
            double x = table[(int) i][1] + i;
            sum += (long) Math.sqrt(Math.sqrt(x * x * x) / (x + 1) / (x + 2) * 1e9);
        }
        return sum + Arrays.hashCode(after);
    }

    /** The store's index uses each of its intermediate values twice. */
    static int[][] deepIndex(int[][] rows, int count, int length) {
        int[] first = rows[0];
        for (int i = 0; i < count; i++) {
            int sum = 0, h = i;
            for (int j = 0; j < length; j++) sum += rows[j][i];
            h += h << 1; h += h << 2; h += h << 3; h += h << 4;
            h += h << 5; h += h << 6; h += h << 7; h += h << 1;
            h += h << 2; h += h << 3; h += h << 4; h += h << 5;
            h += h << 6; h += h << 7; h += h << 1; h += h << 2;
            h += h << 3; h += h << 4; h += h << 5; h += h << 6;
            h += h << 7; h += h << 1; h += h << 2; h += h << 3;
            h += h << 4; h += h << 5; h += h << 6; h += h << 7;
            h += h << 1; h += h << 2; h += h << 3; h += h << 4;
            h += h << 5; h += h << 6; h += h << 7; h += h << 1;
            h += h << 2; h += h << 3; h += h << 4; h += h << 5;
            first[h * count << 31] = sum;
        }
        return rows;
    }

    /** Only the low bits matter, so each lane is a byte. */
    static byte[] narrowLanes(byte[] a, byte[] b, int count) {
        for (int i = 0; i < count; i++) a[i] = (byte) (a[i] - b[i] ^ count);
        return a;
    }

    public static void main(String[] args) {
        int[] flat = numbers(64 * 40);
        ROUNDS.show("shortRows", round -> Arrays.hashCode(shortRows(flat, flat, 64, ROUNDS.late(round) >= 0 ? round & 3 : 32)));
        ROUNDS.show("storeAfterLoop", round -> Arrays.hashCode(storeAfterLoop(numbers(200), 128, 12)));
        ROUNDS.show("twinRows", round -> {
            int[][] rows = rows(64, 64);
            if (ROUNDS.late(round) >= 0) rows[41] = rows[40];
            return Arrays.deepHashCode(twinRows(rows, 64, 32));
        });
        float[] limits = {0, 1, 1, 0, 1, 0, 0, 1};
        ROUNDS.show("comparisonAsIndex", round -> Arrays.hashCode(comparisonAsIndex(numbers(128), new int[] {3, 5}, limits, 8)));
        ROUNDS.show("beyondTheEnd", round -> beyondTheEnd(new int[] {1, round}));
        ROUNDS.show("guardedTest", round -> guardedTest(new int[] {1, round}, ROUNDS.late(round) >= 0 ? round : 900, 800));
        ROUNDS.show("deepIndex", round -> Arrays.deepHashCode(deepIndex(rows(8, 64), 64, 8)));
        byte[] text = Arrays.toString(numbers(300)).getBytes();
        ROUNDS.show("narrowLanes", round -> Arrays.hashCode(narrowLanes(Arrays.copyOfRange(text, 7, 807), text, 800 - round)));
    }
}

// Expected:
//|shortRows: 2355609369560016904
//|storeAfterLoop: 1777392034962993664
//|twinRows: 2995945450273599360
//|comparisonAsIndex: 5748831765543385088
//|beyondTheEnd: -2902041803239517091
//|guardedTest: -7321417580943766799
//|deepIndex: -4059621234241816832
//|narrowLanes: 8556524244763001505

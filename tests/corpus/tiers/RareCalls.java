// modes: default eager collecting
import java.util.Arrays;

/** Values of every kind that live across calls which a loop seldom makes, and across an exit after one. */
public class RareCalls {
    static final Rounds ROUNDS = new Rounds(1500, 12);

    static int depth(int n) {
        return n == 0 ? 0 : 1 + depth(n - 1);
    }

    static long gather(int count, float step, int divisor) {
        int[] kept = new int[1];
        long product = 1;
        double sum = 0.5;
        float place = 0;
        for (int i = 0; i < count; i++) {
            int square = i * i;
            boolean isOdd = i % 2 != 0;
            if (i == kept.length) kept = Arrays.copyOf(kept, 8 * i);
            if (i == 50) sum += depth(5) / divisor + sum % 7;
            kept[i] = square;
            product = product * 31 + (isOdd ? square : 1);
            place += step;
            sum += place;
        }
        return product + Double.doubleToLongBits(sum) + Arrays.hashCode(kept);
    }

    public static void main(String[] args) {
        ROUNDS.show("gather", round -> {
            try {
                return gather(100 + round % 5, round / 7f, ROUNDS.late(round) == 6 ? 0 : 2);
            } catch (ArithmeticException e) {
                return -1;
            }
        });
    }
}

// Expected:
//|gather: 7261482970267316127

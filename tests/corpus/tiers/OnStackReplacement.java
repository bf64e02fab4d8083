/** Methods that run once and get hot in a loop, with every kind of state to carry into compiled code. */
public class OnStackReplacement {
    static final int HOT = 200_000;

    static String everyKind() {
        int i = 0; long j = 1; float f = 0; double d = 1; byte b = 0; String untouched = "kept"; int[] array = new int[4]; Object late = null;
        for (; i < HOT; i++) {
            j = j * 3 + i; f += 0.25f; d = d / 2 + i; b += 7; array[i & 3] += b;
            if (i == HOT - 5) late = new StringBuilder(untouched).reverse();
        }
        return i + " " + j + " " + f + " " + d + " " + b + " " + untouched + " " + array[3] + " " + late;
    }

    static long nested() {
        long sum = 0;
        rows:
        for (int row = 0; row < 20; row++) {
            for (int column = 0; column < 50; column++) {
                for (int k = 0; k < 500; k++) {
                    if (row == 15 && k == 7) continue rows;
                    sum += row ^ column * k;
                }
                sum ^= column;
            }
            sum *= 3;
        }
        return sum;
    }

    static long consecutive() {
        long sum = 0;
        for (int i = 0; i < HOT; i++) sum += i;
        for (double d = 0; d < HOT; d++) sum ^= (long) d << 3;
        for (long j = Long.MAX_VALUE - HOT; j > 0; j++) sum += j;
        return sum;
    }

    static synchronized String locked(Object lock) {
        int sum = 0;
        synchronized (lock) {
            for (int i = 0; i < HOT; i++) synchronized (lock) { sum += i; }
            Check.that("still locked", Thread.holdsLock(lock) && Thread.holdsLock(OnStackReplacement.class));
        }
        return sum + " " + Thread.holdsLock(lock);
    }

    static int leftByException() {
        int[] array = new int[HOT];
        int i = 0;
        try {
            while (true) array[i] = i++;
        } catch (ArrayIndexOutOfBoundsException e) {
            return i + array[HOT - 1];
        }
    }

    static void throwsOut() {
        for (int i = HOT, sum = 0; ; i--)
            sum += HOT / i;
    }

    static long operandsBelow(long first) {
        return first + switch ((int) first) {
            default -> {
                long sum = 0;
                for (int i = 0; i < HOT; i++) sum += i % 7;
                yield sum;
            }
        };
    }

    static class Initialiser {
        static int total;
        static { for (int i = 0; i < HOT; i++) total += i; }
    }

    public static void main(String[] args) {
        System.out.println(everyKind());
        System.out.println(nested() + " " + consecutive() + " " + leftByException() + " " + operandsBelow(5) + " " + Initialiser.total);
        System.out.println(locked(new Object()) + " " + Thread.holdsLock(OnStackReplacement.class));
        try { throwsOut(); } catch (ArithmeticException e) { System.out.println(Check.trace(e)); }
    }
}

// Expected:
//|200000 -3563081906164833631 50000.0 399996.0 -64 kept -100000 tpek
//|266431036794535476 9223372036854375807 400000 599999 -1474936480
//|-1474936480 false false
//|throwsOut:59 < main:81

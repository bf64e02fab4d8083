/** Textbook cases of frames, for `brolga trace --method Frames.NAME examples/Frames.java`. */
public class Frames {
    /** Twelve steps, with `this` in slot 0. */
    int add() {
        int i = 1;
        int j = 2;
        int result = i + j;
        return result + 10;
    }

    /** A stack of two, and three locals. */
    static int add(int k) {
        int i = 1;
        int j = 2;
        return i + j + k;
    }

    /** A long takes two slots, so `times` is in slot 3. */
    long scale(long value, int times) {
        return value * times;
    }

    /** The array outlives its variable's scope, until its slot is used again. */
    static int reuse() {
        {
            byte[] large = new byte[64 << 20];
            large[0] = 1;
        }
        System.gc();
        int small = 0;
        System.gc();
        return small;
    }

    static int divide(int dividend, int divisor) {
        return dividend / divisor;
    }

    /** The exception leaves the frame of `divide`, and this method's exception table catches it. */
    static int recover(int divisor) {
        try {
            return 1 + divide(42, divisor);
        } catch (ArithmeticException failure) {
            return -1;
        }
    }

    public static void main(String[] args) {
        Frames frames = new Frames();
        long total = frames.add() + add(3) + frames.scale(1L << 40, 2) + reuse() + recover(0);
        System.out.println(total);
    }
}

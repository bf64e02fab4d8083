import java.lang.reflect.Array;
import java.util.Arrays;

/** System.arraycopy and its relatives: every element type, overlap in both directions, and every failure. */
public class ArrayCopy {
    static Object[] copy(Object from, int start, Object to, int at, int length) {
        return new Object[] {Check.outcome(() -> { System.arraycopy(from, start, to, at, length); return "copied"; }), to};
    }

    static void overlapping(int start, int at, int length) {
        int size = length + 20;
        byte[] bytes = new byte[size]; char[] chars = new char[size]; int[] ints = new int[size]; long[] longs = new long[size]; Integer[] boxes = new Integer[size];
        for (int i = 0; i < size; i++) bytes[i] = (byte) (longs[i] = boxes[i] = ints[i] = chars[i] = (char) i);
        System.arraycopy(bytes, start, bytes, at, length);
        System.arraycopy(chars, start, chars, at, length);
        System.arraycopy(ints, start, ints, at, length);
        System.arraycopy(longs, start, longs, at, length);
        System.arraycopy(boxes, start, boxes, at, length);
        for (int i = 0; i < size; i++) {
            int expected = i >= at && i < at + length ? i - at + start : i;
            Check.that("element", bytes[i] == (byte) expected && chars[i] == expected && ints[i] == expected && longs[i] == expected && boxes[i] == expected);
        }
    }

    public static void main(String[] args) {
        for (int length = 0; length <= 70; length++) for (int start = 0; start < 8; start++) for (int at = 0; at < 8; at += 3) overlapping(start, at, length);
        for (int length = 126; length < 146; length++) for (int at = 0; at < 20; at++) overlapping(length % 3 * 9, at, length);
        for (int misfit : new int[] {0, 16_383, 16_384, 39_999, 40_000}) {
            Object[] objects = new Object[40_001];
            Arrays.fill(objects, "a");
            objects[misfit] = 1;
            String[] texts = new String[40_000];
            Check.outcome(() -> { System.arraycopy(objects, 0, texts, 0, texts.length); return "copied"; });
            Check.that("a long copy stops at the misfit", Arrays.stream(texts).filter("a"::equals).count() == misfit);
        }
        Check.show("floats", () -> copy(new float[] {1, 2}, 0, new float[3], 1, 2));
        Check.show("booleans", () -> copy(new boolean[] {true}, 0, new boolean[2], 1, 1));
        Check.show("widening", () -> copy(new String[] {"a", "b"}, 0, new Object[2], 0, 2));
        Check.show("narrowing", () -> copy(new Object[] {"a", null, "c"}, 0, new String[3], 0, 3));
        Check.show("stops at a misfit", () -> copy(new Object[] {"a", 1, "c"}, 0, new String[3], 0, 3));
        Check.show("unrelated", () -> copy(new Integer[] {null, 1}, 0, new String[2], 0, 2));
        Check.show("empty at the end", () -> copy(new int[1], 1, new int[1], 1, 0));
        Check.show("empty past the end", () -> copy(new int[1], 2, new int[1], 0, 0));
        Check.show("negative source", () -> copy(new int[1], -1, new int[1], 0, 1));
        Check.show("negative target", () -> copy(new Object[1], 0, new Object[1], -1, 1));
        Check.show("negative length", () -> copy(new byte[1], 0, new byte[1], 0, -1));
        Check.show("overflow", () -> copy(new long[2], 0, new long[2], Integer.MAX_VALUE, 2));
        Check.show("source is no array", () -> copy("s", 0, new int[1], 0, 0));
        Check.show("target is no array", () -> copy(new int[1], 0, "s", 0, 0));
        Check.show("primitives to references", () -> copy(new int[1], 0, new Object[1], 0, 0));
        Check.show("references to primitives", () -> copy(new Object[1], 0, new byte[1], 0, 0));
        Check.show("null", () -> copy(null, 0, new int[1], 0, 0));
        Check.show("copyOf", () -> new Object[] {Arrays.copyOf(new String[] {"a"}, 2), Arrays.copyOfRange(new short[] {1, 2, 3}, 1, 5)});
        Check.showFailure("copyOf a misfit", () -> Arrays.copyOf(new Object[] {1}, 1, String[].class));
        Check.show("newInstance", () -> Array.newInstance(int.class, 1, 2));
    }
}

// Expected:
//|floats: [copied, [0.0, 1.0, 2.0]]
//|booleans: [copied, [false, true]]
//|widening: [copied, [a, b]]
//|narrowing: [copied, [a, null, c]]
//|stops at a misfit: [java.lang.ArrayStoreException: arraycopy: element type mismatch: can not cast one of the elements of java.lang.Object[] to the type of the destination array, java.lang.String, [a, null, null]]
//|unrelated: [java.lang.ArrayStoreException: arraycopy: type mismatch: can not copy java.lang.Integer[] into java.lang.String[], [null, null]]
//|empty at the end: [copied, [0]]
//|empty past the end: [java.lang.ArrayIndexOutOfBoundsException: arraycopy: last source index 2 out of bounds for int[1], [0]]
//|negative source: [java.lang.ArrayIndexOutOfBoundsException: arraycopy: source index -1 out of bounds for int[1], [0]]
//|negative target: [java.lang.ArrayIndexOutOfBoundsException: arraycopy: destination index -1 out of bounds for object array[1], [null]]
//|negative length: [java.lang.ArrayIndexOutOfBoundsException: arraycopy: length -1 is negative, [0]]
//|overflow: [java.lang.ArrayIndexOutOfBoundsException: arraycopy: last destination index 2147483649 out of bounds for long[2], [0, 0]]
//|source is no array: [java.lang.ArrayStoreException: arraycopy: source type java.lang.String is not an array, [0]]
//|target is no array: [java.lang.ArrayStoreException: arraycopy: destination type java.lang.String is not an array, s]
//|primitives to references: [java.lang.ArrayStoreException: arraycopy: type mismatch: can not copy int[] into object array[], [null]]
//|references to primitives: [java.lang.ArrayStoreException: arraycopy: type mismatch: can not copy object array[] into byte[], [0]]
//|null: [java.lang.NullPointerException, [0]]
//|copyOf: [[a, null], [2, 3, 0, 0]]
//|copyOf a misfit: java.lang.ArrayStoreException
//|newInstance: [[0, 0]]

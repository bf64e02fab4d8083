/** Loads and stores of every type, in fields, statics and arrays, with the exceptions that they raise. */
public class FieldsAndArrays {
    static class Base { byte b; long j; Object o; }
    static class Derived extends Base { boolean z; char c; short s; int i; float f; double d; byte b; volatile long vj; volatile Object vo; volatile byte vb; }

    static boolean z; static byte b; static char c; static short s; static int i; static long j; static float f; static double d; static Object o;
    static volatile double vd; static volatile char vc;
    static final long CONSTANT = 1L << 40;

    static Object[] fields(Derived x, int n) {
        x.z = n < 0; x.b = (byte) n; ((Base) x).b = (byte) ~n; x.c = (char) n; x.s = (short) n; x.i = n; x.j = n * CONSTANT;
        x.f = n; x.d = n / 2.0; x.o = "o"; x.vj += n; x.vo = x.o; x.vb = (byte) n;
        return new Object[] {x.z, x.b, ((Base) x).b, (int) x.c, x.s, x.i++, ++x.j, x.f, x.d, x.o, x.vj, x.vo, x.vb};
    }

    static Object[] statics(int n) {
        z = n < 0; b = (byte) n; c = vc = (char) n; s = (short) n; i = n; j = n * CONSTANT; f = n; d = vd = n / 2.0; o = "o";
        return new Object[] {z, b, (int) c, s, i++, j--, f, d, o, vd, (int) vc};
    }

    static Object[] elements(int n, int at) {
        boolean[] z = new boolean[3]; byte[] b = new byte[3]; char[] c = {'a', 'b', 'c'}; short[] s = new short[3]; int[] i = new int[3];
        long[] j = new long[3]; float[] f = new float[3]; double[] d = new double[3]; String[] o = new String[3];
        z[at] = true; b[at] += n; c[at] = (char) n; s[at] -= n; i[at] = n; j[at] = n * CONSTANT; f[at] = n; d[at]++; o[at] = "o";
        return new Object[] {z, b, (int) c[at], s, i, j, f, d, o, z[at], b[at], s[at], i[at], j[at], f[at], d[at], o[at]};
    }

    static int aliased(Derived first, Derived second, int[] left, int[] right) {
        first.i = 1; left[0] = 10;
        second.i = 2; right[0] = 20;
        return first.i + left[0];
    }

    static Object store(Object[] array, int at, Object value) { return array[at] = value; }

    public static void main(String[] args) {
        Check.show("fields", () -> fields(new Derived(), -32129));
        Check.show("statics", () -> statics(-32129));
        Check.show("elements", () -> elements(-32129, 1));
        Check.show("past the end", () -> elements(1, 3));
        Check.show("before the start", () -> elements(1, Integer.MIN_VALUE));
        Check.show("null fields", () -> fields(null, 0));
        Check.show("distinct", () -> aliased(new Derived(), new Derived(), new int[1], new int[1]));
        Derived one = new Derived();
        int[] same = new int[1];
        Check.show("aliased", () -> aliased(one, one, same, same));
        Check.show("null array", () -> aliased(one, one, same, null));
        Check.show("store", () -> store(new Number[1], 0, 1));
        Check.show("store null", () -> store(new Runnable[1], 0, null));
        Check.show("store an array", () -> store(new Comparable<?>[1][], 0, new String[] {"s"}));
        Check.show("store the wrong class", () -> store(new Number[1], 0, "s"));
        Check.show("bounds come before the class", () -> store(new Number[1], 1, "s"));
        Check.show("dimensions", () -> new Object[] {new int[2][1][2], new String[2][0][5], new long[1][2][]});
        for (int length : new int[] {0, -1}) {
            Check.show("primitives of " + length, () -> new double[length]);
            Check.show("references of " + length, () -> new String[length]);
            Check.show("dimensions of " + length, () -> new byte[0][length]);
        }
        Check.show("clone", () -> new Object[] {new long[] {1, 2, 3}.clone(), new String[][] {{"a"}, null}.clone(), new byte[0].clone()});
    }
}

// Expected:
//|fields: [true, 127, -128, 33407, -32129, -32129, -35326209088815103, -32129.0, -16064.5, o, -32129, o, 127]
//|statics: [true, 127, 33407, -32129, -32129, -35326209088815104, -32129.0, -16064.5, o, -16064.5, 33407]
//|elements: [[false, true, false], [0, 127, 0], 33407, [0, 32129, 0], [0, -32129, 0], [0, -35326209088815104, 0], [0.0, -32129.0, 0.0], [0.0, 1.0, 0.0], [null, o, null], true, 127, 32129, -32129, -35326209088815104, -32129.0, 1.0, o]
//|past the end: java.lang.ArrayIndexOutOfBoundsException: Index 3 out of bounds for length 3
//|before the start: java.lang.ArrayIndexOutOfBoundsException: Index -2147483648 out of bounds for length 3
//|null fields: java.lang.NullPointerException: Cannot assign field "z" because "x" is null
//|distinct: 11
//|aliased: 22
//|null array: java.lang.NullPointerException: Cannot store to int array because "right" is null
//|store: 1
//|store null: null
//|store an array: [s]
//|store the wrong class: java.lang.ArrayStoreException: java.lang.String
//|bounds come before the class: java.lang.ArrayIndexOutOfBoundsException: Index 1 out of bounds for length 1
//|dimensions: [[[[0, 0]], [[0, 0]]], [[], []], [[null, null]]]
//|primitives of 0: []
//|references of 0: []
//|dimensions of 0: []
//|primitives of -1: java.lang.NegativeArraySizeException: -1
//|references of -1: java.lang.NegativeArraySizeException: -1
//|dimensions of -1: java.lang.NegativeArraySizeException: -1
//|clone: [[1, 2, 3], [[a], null], []]

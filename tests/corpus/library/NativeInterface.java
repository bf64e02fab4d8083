// flags: --enable-native-access=ALL-UNNAMED
import java.nio.ByteBuffer;
import java.util.*;

/** JNI, through NativeInterface.c. */
public class NativeInterface {
    static class Base {
        boolean Z = true; byte B = -2; char C = '\uff00'; short S = -4; int I = -5; long J = -6L << 33; float F = 7.5f; double D;
        static boolean staticZ; static byte staticB = 1; static char staticC = 1; static short staticS = 1;
        static int staticI = 1; static long staticJ = 1; static float staticF = 1; static double staticD = 1;
        boolean echo(boolean x) { return x; }
        byte echo(byte x) { return x; }
        char echo(char x) { return x; }
        short echo(short x) { return x; }
        int echo(int x) { return x + 1; }
        long echo(long x) { return x; }
        float echo(float x) { return x; }
        double echo(double x) { return x; }
        public String toString() {
            return List.of(Z, B, (int) C, S, I, J, F, D, staticZ, staticB, (int) staticC, staticS, staticI, staticJ, staticF, staticD).toString();
        }
    }
    static class Derived extends Base {
        Derived(double d) { D = d; }
        int echo(int x) { return x * 100; }
    }

    static native int registered(int x);
    static native void register(String name);
    static native void unimplemented(int x);
    static native Object relay(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object l, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5, long j2);
    static native Object echoFields(Class<?> base, Class<?> derived);
    static native Object slice(double[] array, int start, int count);
    static native Object edit(short[] array);
    static native void addCritically(int[] from, int[] to);
    static native Object store(Object[] array, int index, Object value);
    static native String substring(String text, int start, int count);
    static native String reverse(String text);
    static native Object caught(Runnable action);
    static native Object attempt(int which);
    static native Object reflect(Object member, boolean isField);
    static native Object define(ClassLoader loader, byte[] file);
    static native ByteBuffer wrap(Object buffer);
    static native boolean holdsLock(Object object);
    static native int references();
    static native Object leapfrog(Object object, int steps);
    static native void recurse();
    static native Object onOwnThread(boolean isDaemon);

    static String list(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object l, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5, long j2) {
        return List.of(z, b, c, s, i, j, f, d, l, f2, d2, f3, d3, f4, d4, f5, d5, j2).toString();
    }
    static int plain(int x) { return x; }
    static String describeThread() {
        Thread thread = Thread.currentThread();
        return thread.getName() + " " + thread.isDaemon() + " " + thread.getThreadGroup().getName();
    }
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        System.load(System.getProperty("java.class.path") + "/libNativeInterface.so");
        Check.show("registered", () -> registered(41));
        for (String name : List.of("plain", "absent")) Check.show("register " + name, () -> { register(name); return null; });
        Check.show("unimplemented", () -> { unimplemented(0); return null; });
        Check.show("arguments", () -> relay(true, (byte) -1, 'c', (short) -3, -4, 5L << 40, 6.5f, 7.5, "o", 1, 2, 3, 4, 5, 6, 7, 8, -9));
        System.out.println(echoFields(Base.class, Derived.class));

        for (int[] range : new int[][] {{1, 2}, {3, 0}, {2, 2}, {-1, 1}, {0, -1}}) {
            Check.show("regions " + Arrays.toString(range), () -> slice(new double[] {1, 2, 3}, range[0], range[1]));
            Check.show("substring", () -> substring("a\0\u20ac", range[0], range[1]).chars().toArray());
        }
        Check.show("elements", () -> edit(new short[] {1, 2, 3}));
        Check.show("store", () -> store(new String[2], 1, "s"));
        Check.show("store outside", () -> store(new String[2], 2, "s"));
        Check.show("store mistyped", () -> store(new String[2][], 1, 1));
        Check.show("reverse", () -> reverse("a\u00e9\u20ac").chars().toArray());
        Check.show("caught", () -> caught(() -> { throw new IllegalStateException("from Java"); }));
        for (int which = 0; which < 9; which++) {
            int chosen = which;
            Check.show("attempt " + which, () -> attempt(chosen));
        }
        Check.showFailure("not the owner", () -> attempt(9));
        Check.showFailure("no method", () -> attempt(10));
        Check.show("method", () -> reflect(NativeInterface.class.getDeclaredMethod("plain", int.class), false));
        Check.show("field", () -> reflect(NativeInterface.class.getDeclaredField("garbage"), true));
        Check.show("define", () -> define(new Assembler.Loader(), new Assembler("Defined").bytes()));
        ByteBuffer direct = ByteBuffer.allocateDirect(4).putInt(0, 0x01020304);
        Check.show("buffers", () -> wrap(direct) + " " + wrap(direct).get(0) + " " + wrap(ByteBuffer.allocate(1)));
        Check.show("monitor", () -> holdsLock(direct) + " " + Thread.holdsLock(direct));
        System.out.println(Integer.toBinaryString(references()) + " " + leapfrog("last", 5_000_000));
        System.out.println(Check.outcome(() -> { recurse(); return null; }));
        System.out.println(onOwnThread(false) + ", " + onOwnThread(true));

        Thread collector = new Thread(() -> { for (int i = 0; i < 100_000; i++) garbage = new byte[1000]; });
        collector.start();
        for (int length : new int[] {100, 1_000_000}) {
            int[] ones = new int[length], sums = new int[length];
            Arrays.fill(ones, 1);
            for (int round = 0; round < 10_000_000 / length; round++) addCritically(ones, sums);
            System.out.println(sums[0] + " " + sums[length - 1]);
        }
    }
}

// Expected:
//|registered: 42
//|register plain: java.lang.NoSuchMethodError: Method 'int NativeInterface.plain(int)' is not declared as native
//|register absent: java.lang.NoSuchMethodError: Method 'int NativeInterface.absent(int)' name or signature does not match
//|unimplemented: java.lang.UnsatisfiedLinkError: 'void NativeInterface.unimplemented(int)'
//|arguments: [[true, -1, c, -3, -4, 5497558138880, 6.5, 7.5, o, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, -9], [true, -1, c, -3, -4, 5497558138880, 6.5, 7.5, o, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, -9]]
//|[true, -2, 65280, -4, -499, -51539607552, 7.5, 2.5, true, -1, 65281, -3, -499, -51539607551, 8.5, 3.5]
//|regions [1, 2]: [2.0, 3.0]
//|substring: [0, 8364]
//|regions [3, 0]: []
//|substring: []
//|regions [2, 2]: java.lang.ArrayIndexOutOfBoundsException: Array region 2..4 out of bounds for length 3
//|substring: java.lang.StringIndexOutOfBoundsException
//|regions [-1, 1]: java.lang.ArrayIndexOutOfBoundsException: Array region -1..0 out of bounds for length 3
//|substring: java.lang.StringIndexOutOfBoundsException
//|regions [0, -1]: java.lang.ArrayIndexOutOfBoundsException: Length -1 is negative
//|substring: java.lang.StringIndexOutOfBoundsException
//|elements: [-1, 2, 3]
//|store: s
//|store outside: java.lang.ArrayIndexOutOfBoundsException: Index 2 out of bounds for length 2
//|store mistyped: java.lang.ArrayStoreException: type mismatch: can not store java.lang.Integer to java.lang.String[1][]
//|reverse: [8364, 233, 97, 54]
//|caught: java.lang.IllegalStateException: from Java
//|attempt 0: java.io.IOException: from C
//|attempt 1: java.lang.NoClassDefFoundError: no/Such
//|attempt 2: java.lang.NoSuchFieldError: NativeInterface.absent I
//|attempt 3: java.lang.NoSuchFieldError: absent
//|attempt 4: java.lang.InstantiationException: java.lang.Number
//|attempt 5: java.lang.NegativeArraySizeException: -1
//|attempt 6: null
//|attempt 7: class java.lang.Object
//|attempt 8: module java.base
//|not the owner: java.lang.IllegalMonitorStateException
//|no method: java.lang.NoSuchMethodError
//|method: static int NativeInterface.plain(int)
//|field: static volatile java.lang.Object NativeInterface.garbage
//|define: class Defined
//|buffers: java.nio.DirectByteBuffer[pos=0 lim=3 cap=3] 2 null
//|monitor: true false
//|1111111 last
//|java.lang.StackOverflowError
//|from C false main, from C true main
//|100000 100000
//|10 10

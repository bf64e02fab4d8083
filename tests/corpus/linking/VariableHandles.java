import java.lang.invoke.*;
import java.nio.*;

/** Var handles in each access mode, over fields, elements and byte views. They reach most of Unsafe. */
public class VariableHandles {
    boolean flag; byte small; short medium; int count; long total; float ratio; Object object;
    static double shared;

    static VarHandle field(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(VariableHandles.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static final VarHandle FLAG = field("flag", boolean.class), SMALL = field("small", byte.class), MEDIUM = field("medium", short.class),
        COUNT = field("count", int.class), TOTAL = field("total", long.class), RATIO = field("ratio", float.class), OBJECT = field("object", Object.class),
        STRINGS = MethodHandles.arrayElementVarHandle(String[].class), LONGS = MethodHandles.arrayElementVarHandle(long[].class),
        BIG = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN), LITTLE = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    public static void main(String[] args) throws Exception {
        Check.show("int", () -> {
            VariableHandles o = new VariableHandles();
            COUNT.setRelease(o, 5);
            while (!COUNT.weakCompareAndSet(o, 5, 6)) {}
            return new Object[] {(int) COUNT.getAndAdd(o, -10), COUNT.compareAndSet(o, 0, 1), (int) COUNT.compareAndExchange(o, -4, 12), (int) COUNT.getAndBitwiseXor(o, 5), (int) COUNT.getAcquire(o)};
        });
        Check.show("long", () -> {
            VariableHandles o = new VariableHandles();
            TOTAL.setOpaque(o, 1L << 40);
            VarHandle.fullFence();
            return new Object[] {(long) TOTAL.getAndSet(o, -1L), TOTAL.compareAndSet(o, 0xffff_ffffL, 0L), (long) TOTAL.getAndAdd(o, 3L), (long) TOTAL.getVolatile(o)};
        });
        Check.show("narrow", () -> {
            VariableHandles o = new VariableHandles();
            return new Object[] {FLAG.compareAndSet(o, false, true), (byte) SMALL.getAndAdd(o, (byte) -3), (short) MEDIUM.getAndSet(o, (short) -2), (float) RATIO.getAndAdd(o, 1.5f), o.flag, o.small, o.medium, o.ratio};
        });
        Check.show("reference", () -> {
            VariableHandles o = new VariableHandles();
            return new Object[] {OBJECT.compareAndSet(o, null, "a"), OBJECT.compareAndExchange(o, "x", "b"), OBJECT.getAndSet(o, null), OBJECT.getVolatile(o)};
        });
        VarHandle shared = MethodHandles.lookup().findStaticVarHandle(VariableHandles.class, "shared", double.class);
        Check.show("static", () -> { shared.setVolatile(2.0); return (double) shared.getAndAdd(0.5) + VariableHandles.shared; });
        Check.show("elements", () -> {
            String[] strings = {"a", "b"};
            long[] longs = {1, 2};
            return new Object[] {STRINGS.compareAndSet(strings, 1, "b", "c"), (long) LONGS.getAndAdd(longs, 1, 40L), strings, longs};
        });
        Check.show("views", () -> {
            byte[] bytes = new byte[11];
            BIG.set(bytes, 3, 0x8102_0304);
            return new Object[] {bytes, (long) LITTLE.get(bytes, 1)};
        });
        try {
            VarHandle.class.getMethod("get", Object[].class).invoke(COUNT, (Object) new Object[0]);
        } catch (java.lang.reflect.InvocationTargetException e) {
            // Older releases of HotSpot depart from the specification.
            Check.that("reflection", e.getCause() instanceof UnsupportedOperationException || Runtime.version().feature() < 25);
        }
        Check.showFailure("bounds", () -> (long) LONGS.get(new long[1], 1));
        Check.showFailure("view bounds", () -> (int) BIG.get(new byte[4], 1));
        Check.showFailure("null", () -> (int) COUNT.get((VariableHandles) null));
        Check.showFailure("element class", () -> STRINGS.getAndSet(new String[1], 0, (Object) 1));
    }
}

// Expected:
//|int: [6, false, -4, 12, 9]
//|long: [1099511627776, false, -1, 2]
//|narrow: [true, 0, 0, 0.0, true, -3, -2, 1.5]
//|reference: [true, a, a, null]
//|static: 4.5
//|elements: [true, 2, [a, c], [1, 42]]
//|views: [[0, 0, 0, -127, 2, 3, 4, 0, 0, 0, 0], 4410973421568]
//|bounds: java.lang.ArrayIndexOutOfBoundsException
//|view bounds: java.lang.ArrayIndexOutOfBoundsException
//|null: java.lang.NullPointerException
//|element class: java.lang.ClassCastException

// modes: interpreted default eager
// also with UseAVX: 0 2
import java.lang.invoke.*;

/** Converts every 16-bit float, and the floats around each point at which rounding changes, beside a plain reference. */
public class HalfFloats {
    static final MethodHandle WIDEN = find("float16ToFloat", MethodType.methodType(float.class, short.class));
    static final MethodHandle NARROW = find("floatToFloat16", MethodType.methodType(short.class, float.class));

    /** Before JDK 20, the reference stands in. */
    static MethodHandle find(String name, MethodType type) {
        try {
            return MethodHandles.lookup().findStatic(Runtime.version().feature() < 20 ? HalfFloats.class : Float.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static float float16ToFloat(short half) {
        int exponent = half >> 10 & 31, fraction = half & 1023;
        float finite = exponent == 0 ? Math.scalb((float) fraction, -24) : Math.scalb(1024f + fraction, exponent - 25);
        return Math.copySign(exponent < 31 ? finite : fraction == 0 ? Float.POSITIVE_INFINITY : Float.NaN, half);
    }

    static short floatToFloat16(float value) {
        int sign = Float.floatToRawIntBits(value) >>> 31 << 15, exponent = Math.max(Math.getExponent(value), -14);
        double steps = Math.rint(Math.scalb((double) Math.abs(value), 10 - exponent));
        return (short) (sign | (Float.isNaN(value) ? 0x7e00 : (int) Math.min((exponent + 14) * 1024 + steps, 0x7c00)));
    }

    static void widen(short[] halves, float[] floats) throws Throwable {
        for (int i = 0; i < halves.length; i++) floats[i] = (float) WIDEN.invokeExact(halves[i]);
    }

    static void narrow(float[] floats, short[] halves) throws Throwable {
        for (int i = 0; i < floats.length; i++) halves[i] = (short) NARROW.invokeExact(floats[i]);
    }

    public static void main(String[] args) throws Throwable {
        short[] halves = new short[1 << 16];
        float[] floats = new float[halves.length];
        for (int i = 0; i < halves.length; i++) halves[i] = (short) i;
        int wrong = 0;
        for (int round = 0; round < 8; round++) widen(halves, floats);
        for (int i = 0; i < halves.length; i++) if (Float.compare(floats[i], float16ToFloat(halves[i])) != 0) wrong++;
        System.out.println("widened wrongly: " + wrong);

        wrong = 0;
        for (int low : new int[] {0, 1, 0xfff, 0x1000, 0x1001, 0x2fff, 0x3000, 0x3001, 0x4000, 0x8000, 0xffff}) {
            for (int i = 0; i < floats.length; i++) floats[i] = Float.intBitsToFloat(i << 16 | low);
            narrow(floats, halves);
            for (int i = 0; i < floats.length; i++) {
                boolean isRight = Float.isNaN(floats[i]) ? (halves[i] & 0x7fff) > 0x7c00 : halves[i] == floatToFloat16(floats[i]);
                if (!isRight) wrong++;
            }
        }
        System.out.println("narrowed wrongly: " + wrong);
    }
}

// Expected:
//|widened wrongly: 0
//|narrowed wrongly: 0

// flags: --add-modules=jdk.incubator.vector
// modes: interpreted default
// also with: -Xbatch -XX:CompileThreshold=100
// also with: -Xbatch -XX:CompileThreshold=100 -XX:UseAVX=2
// also with: -Xbatch -XX:CompileThreshold=100 -XX:UseAVX=1
import static jdk.incubator.vector.VectorOperators.*;

import java.util.Arrays;
import jdk.incubator.vector.*;

/** Loops that use the Vector API. No result depends on the preferred species, or on the order of a reduction. */
public class VectorApi {
    static final Rounds ROUNDS = new Rounds(100, 20);
    static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
    static final VectorSpecies<Double> DOUBLES = DoubleVector.SPECIES_PREFERRED;
    static final VectorSpecies<Integer> INTS = IntVector.SPECIES_PREFERRED;
    static final VectorSpecies<Long> LONGS = LongVector.SPECIES_256;
    static final VectorSpecies<Short> SHORTS = ShortVector.SPECIES_128;
    static final VectorSpecies<Byte> BYTES = ByteVector.SPECIES_128;

    static int[] ints(int length, int round) {
        int[] all = new int[length];
        for (int i = 0; i < length; i++) all[i] = (i + round) * 0x9e3779b9 >> i % 29;
        return all;
    }

    /** Small whole numbers, whose sums are exact. */
    static float[] floats(int length, int round) {
        float[] all = new float[length];
        for (int i = 0; i < length; i++) all[i] = (i * 7 + round) % 19 - 9;
        return all;
    }

    static double[] doubles(int length, int round) {
        double[] all = Arrays.stream(ints(length, round)).mapToDouble(it -> it / 1000.0).toArray();
        if (round > ROUNDS.count() - 20) all[round] = round % 2 == 0 ? Double.NaN : -0.0;
        return all;
    }

    static float dot(float[] a, float[] b) {
        FloatVector sum = FloatVector.zero(FLOATS);
        for (int i = 0; i < a.length; i += FLOATS.length())
            sum = FloatVector.fromArray(FLOATS, a, i).fma(FloatVector.fromArray(FLOATS, b, i), sum);
        return sum.reduceLanes(ADD);
    }

    static double[] lengths(double[] x, double[] y) {
        for (int i = 0; i < DOUBLES.loopBound(x.length); i += DOUBLES.length()) {
            DoubleVector a = DoubleVector.fromArray(DOUBLES, x, i), b = DoubleVector.fromArray(DOUBLES, y, i);
            a.mul(a).add(b.mul(b)).sqrt().max(b.neg()).min(a.abs().div(3)).intoArray(y, i);
        }
        return y;
    }

    /** The last vector is not full. */
    static float[] clamp(float[] a, float limit) {
        for (int i = 0; i < a.length; i += FLOATS.length()) {
            VectorMask<Float> within = FLOATS.indexInRange(i, a.length);
            FloatVector v = FloatVector.fromArray(FLOATS, a, i, within);
            v.blend(limit, v.compare(GT, limit)).sub(1, v.lt(0).and(v.eq(-3).not())).intoArray(a, i, within);
        }
        return a;
    }

    static long mix(int[] a, int distance) {
        IntVector hash = IntVector.broadcast(INTS, 0);
        int count = 0;
        for (int i = 0; i < a.length; i += INTS.length()) {
            IntVector v = IntVector.fromArray(INTS, a, i);
            v = v.lanewise(XOR, v.lanewise(LSHR, distance)).mul(0x85ebca6b).lanewise(ROL, 7).or(v.lanewise(ASHR, v));
            count += v.compare(LE, 5000).trueCount();
            hash = hash.add(v);
            v.intoArray(a, i);
        }
        return hash.reduceLanes(ADD) + 31L * count + Arrays.hashCode(a);
    }

    static int find(int[] a, int wanted) {
        for (int i = 0; i < a.length; i += INTS.length()) {
            VectorMask<Integer> matches = IntVector.fromArray(INTS, a, i).eq(wanted);
            if (matches.anyTrue()) return i + matches.firstTrue();
        }
        return -1;
    }

    /** Each vector is stored `distance` further on, and the last may not fit. */
    static long shifted(long[] a, int distance) {
        try {
            for (int i = 0; i < a.length - 8; i += LONGS.length()) {
                LongVector.fromArray(LONGS, a, i).mul(3).lanewise(LSHL, i).add(i).intoArray(a, i + distance);
                LongVector.fromArray(LONGS, a, i + 2).neg().intoArray(a, i);
            }
        } catch (IndexOutOfBoundsException e) {
            a[0]++;
        }
        return Arrays.hashCode(a);
    }

    static long narrow(int[] source) {
        byte[] bytes = new byte[source.length];
        short[] shorts = new short[source.length];
        for (int i = 0; i < source.length; i++) bytes[i] = (byte) (shorts[i] = (short) source[i]);
        long total = 0;
        for (int i = 0; i < bytes.length; i += BYTES.length()) {
            ByteVector v = ByteVector.fromArray(BYTES, bytes, i);
            v.add((byte) 100).lanewise(LSHR, 3).max(v.abs()).intoArray(bytes, i);
            total += v.reduceLanes(ADD) + v.lane(3) + v.lt((byte) 0).toLong();
        }
        for (int i = 0; i < shorts.length; i += SHORTS.length())
            ShortVector.fromArray(SHORTS, shorts, i).mul((short) 321).lanewise(ASHR, 17).withLane(2, (short) i).intoArray(shorts, i);
        return total + Arrays.hashCode(bytes) + Arrays.hashCode(shorts);
    }

    static int[] converted(float[] a) {
        int[] out = new int[a.length];
        for (int i = 0; i < a.length; i += FLOATS.length()) {
            FloatVector v = FloatVector.fromArray(FLOATS, a, i).mul(4e8f);
            ((IntVector) v.convert(F2I, 0)).add(v.reinterpretAsInts()).intoArray(out, i);
        }
        return out;
    }

    /** Two species in one method, and a vector of which some lanes were loaded before the loop overwrote them. */
    static long mixed(int[] a, int[] out, int count) {
        IntVector first = IntVector.fromArray(IntVector.SPECIES_128, a, 0);
        for (int i = 0; i < a.length; i += 4) first.withLane(3, a[3]).add(1).intoArray(a, i);
        long lanes = 0;
        for (int i = 0; i < count; i += 8) {
            VectorMask<Integer> within = IntVector.SPECIES_256.indexInRange(i, count);
            lanes += within.trueCount();
            IntVector.fromArray(IntVector.SPECIES_256, a, i).add(1, within).intoArray(out, i);
        }
        return lanes + Arrays.hashCode(out);
    }

    public static void main(String[] args) {
        ROUNDS.show("dot", round -> (long) dot(floats(512, round), floats(512, 3)));
        ROUNDS.show("lengths", round -> Arrays.hashCode(lengths(doubles(256, round), doubles(256, round + 1))));
        ROUNDS.show("clamp", round -> Arrays.hashCode(clamp(floats(300 + round, round), round % 7)));
        ROUNDS.show("mix", round -> mix(ints(256, round), round));
        ROUNDS.show("find", round -> find(ints(512, 0), ints(600, 0)[round * 37 % 600]));
        ROUNDS.show("shifted", round -> shifted(Arrays.stream(ints(200, round)).asLongStream().toArray(), round < ROUNDS.count() - 20 ? 0 : ROUNDS.count() - 5 - round));
        ROUNDS.show("narrow", round -> narrow(ints(256, round)));
        ROUNDS.show("mixed", round -> mixed(ints(256, round), new int[256], 150 + round));
        System.out.println(FloatVector.zero(FloatVector.SPECIES_256).lanewise(COS) + " " + DoubleVector.zero(DOUBLES).lanewise(EXP).lane(1));
        ROUNDS.show("converted", round -> Arrays.hashCode(converted(floats(256, round))));
    }
}

// Expected:
//|dot: 377203599771334449
//|lengths: -4852082525295307448
//|clamp: 2603961393435732764
//|mix: 6193828603410323628
//|find: -1390534427422196551
//|shifted: -4429040127476199663
//|narrow: 6816598353590028051
//|mixed: 8077930022782751106
//|[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0] 1.0
//|converted: -3661016129052279939
//|[standard error]
//|WARNING: Using incubator modules: jdk.incubator.vector

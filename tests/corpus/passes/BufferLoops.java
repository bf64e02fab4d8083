// pass: vectorization
// graph: scale gains Routine
// graph: sum gains Routine
// graph: swapped gains Routine
// graph: length lacks Routine
// modes: default eager
// also with UseAVX: 0 2
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;

/** Vector loops over buffers. In the last rounds, views of the same bytes overlap at every distance. */
public class BufferLoops {
    static final Rounds ROUNDS = new Rounds(500, 300);

    static ByteBuffer bytes(boolean isDirect) {
        ByteBuffer bytes = isDirect ? ByteBuffer.allocateDirect(2000) : ByteBuffer.allocate(2000);
        for (int i = 0; i < 2000; i++) bytes.put(i, (byte) (i * i >> 3 & 63));
        return bytes;
    }

    static ByteBuffer from(ByteBuffer bytes, int start) {
        return bytes.slice(start, 1000).order(ByteOrder.nativeOrder());
    }

    /** How far the source is behind the target. */
    static int distance(int round) {
        return round < ROUNDS.count() - 300 ? -700 : round - (ROUNDS.count() - 290);
    }

    static void scale(FloatBuffer from, FloatBuffer to, int count) {
        for (int i = 0; i < count; i++) to.put(i, from.get(i) * 0.5f + 0x1p-100f);
    }

    static long sum(IntBuffer ints, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += ints.get(i);
        return sum;
    }

    /** A byte buffer is big-endian, unless it is told otherwise. */
    static void swapped(ByteBuffer from, ByteBuffer to, int count) {
        for (int i = 0; i < count; i++) to.putInt(4 * i, from.getInt(4 * i) + i);
    }

    /** Nothing says that there is memory after the zero. */
    static int length(ByteBuffer text) {
        int length = 0;
        while (length < 2000 && text.get(length) != 0) length++;
        return length;
    }

    public static void main(String[] args) {
        ROUNDS.show("scale", round -> {
            ByteBuffer bytes = bytes(true);
            scale(from(bytes, 300 - (distance(round) & ~3)).asFloatBuffer(), from(bytes, 300).asFloatBuffer(), 160 + round % 17);
            return bytes.hashCode();
        });
        ROUNDS.show("sum", round -> {
            try {
                return sum(from(bytes(true), round % 7).asIntBuffer(), round < ROUNDS.count() - 20 ? 200 + round % 33 : round - 240);
            } catch (IndexOutOfBoundsException e) {
                return -round;
            }
        });
        ByteBuffer text = bytes(true);
        for (int i = 0; i < 2000; i++) text.put(i, (byte) 'a');
        ROUNDS.show("length", round -> length(text.put(1999 - round, (byte) 0)));
        ROUNDS.show("swapped", round -> {
            ByteBuffer bytes = bytes(false);
            swapped(bytes.slice(300 - distance(round), 1000), bytes.slice(300, 1000), 160 + round % 17);
            return bytes.hashCode();
        });
    }
}

// Expected:
//|scale: -2286969635566090398
//|sum: 4642353499258781099
//|length: 5568327404535896006
//|swapped: 7127919033148556870

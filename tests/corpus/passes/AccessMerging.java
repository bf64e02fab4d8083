// pass: access-merging
// graph: littleInt gains Load Raw
// graph: bigLong gains ReverseBytes
// graph: pack gains Store Raw
// graph: signedByte lacks Load Raw
// graph: storeBetween lacks Load Raw
// graph: locked lacks Load Raw
// graph: put lacks Store Raw
import java.util.Arrays;

/** Numbers that go into a `byte[]` and come out of it, a byte at a time. */
public class AccessMerging {
    static int littleInt(byte[] b, int p) {
        return b[p] & 255 | (b[p + 1] & 255) << 8 | (b[p + 2] & 255) << 16 | b[p + 3] << 24;
    }

    static long bigLong(byte[] b, int p) {
        return ((long) b[p] << 56) + ((b[p + 1] & 255L) << 48) + ((long) (b[p + 2] & 255) << 40) + ((b[p + 3] & 255L) << 32)
            + ((b[p + 4] & 255L) << 24) + ((b[p + 5] & 255L) << 16) + ((b[p + 6] & 255L) << 8) + (b[p + 7] & 255L);
    }

    static int signedByte(byte[] b, int p) {
        return b[p] & 255 | b[p + 1] << 8 | (b[p + 2] & 255) << 16 | b[p + 3] << 24;
    }

    /** The bytes have to be read while the monitor is held. */
    static int locked(byte[] b, int p) {
        int first, second, third, fourth;
        synchronized (b) {
            first = b[p];
            second = b[p + 1];
            third = b[p + 2];
            fourth = b[p + 3];
        }
        return first & 255 | (second & 255) << 8 | (third & 255) << 16 | fourth << 24;
    }

    static int storeBetween(byte[] b, int p, int q) {
        int low = b[p] & 255 | (b[p + 1] & 255) << 8;
        b[q]++;
        return low | (b[p + 2] & 255) << 16 | b[p + 3] << 24;
    }

    static void pack(byte[] b, int from, int count, int x) {
        for (int i = 0; i < count; i++, x = x * 77 + i) {
            int p = from + 4 * i;
            b[p] = (byte) (x >>> 24);
            b[p + 1] = (byte) (x >> 16);
            b[p + 2] = (byte) (x >> 8 & 255);
            b[p + 3] = (byte) x;
        }
    }

    /** It may throw after some of its stores. */
    static void put(byte[] b, int p, int x) {
        b[p] = (byte) x;
        b[p + 1] = (byte) (x >> 8);
        b[p + 2] = (byte) (x >> 16);
        b[p + 3] = (byte) (x >> 24);
    }

    public static void main(String[] args) {
        byte[] b = new byte[64];
        long digest = 0;
        for (int round = 0; round < 5000; round++) {
            int p = round % 56;
            pack(b, round % 5, 14, round * 0x9e3779b9);
            put(b, p, round * round * 977);
            digest = digest * 31 + littleInt(b, p) + bigLong(b, p) + signedByte(b, p) + storeBetween(b, p, p + round % 4);
            digest += locked(b, p);
        }
        System.out.println(digest);
        for (Runnable beyond : new Runnable[] {
            () -> littleInt(b, 61), () -> bigLong(b, -1), () -> put(b, 62, 0x01020304), () -> pack(b, 7, 15, -5),
        }) {
            try {
                beyond.run();
            } catch (ArrayIndexOutOfBoundsException e) {
                System.out.println(e.getMessage() + " " + Arrays.hashCode(b));
            }
        }
    }
}

// Expected:
//|7541327216302928593
//|Index 64 out of bounds for length 64 1965976103
//|Index -1 out of bounds for length 64 1965976103
//|Index 64 out of bounds for length 64 1965976230
//|Index 64 out of bounds for length 64 -726519793

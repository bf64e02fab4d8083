import java.util.Random;

/** Reed-Solomon parity shards over GF(256) with a Cauchy matrix; size = stripes encoded. */
public class ErasureShards implements Workload {
    static final int DATA = 10, PARITY = 4, LENGTH = 16384;
    static final int[] EXP = new int[510], LOG = new int[256];

    static {
        int x = 1;
        for (int i = 0; i < 255; i++) {
            EXP[i] = EXP[i + 255] = x;
            LOG[x] = i;
            x <<= 1;
            if (x > 255) x ^= 0x11d;
        }
    }

    static byte multiply(byte a, byte b) {
        if (a == 0 || b == 0) return 0;
        return (byte) EXP[LOG[a & 0xff] + LOG[b & 0xff]];
    }

    static byte[][] encode(byte[][] matrix, byte[][] shards) {
        byte[][] parity = new byte[matrix.length][shards[0].length];
        for (int p = 0; p < parity.length; p++)
            for (int d = 0; d < shards.length; d++)
                for (int i = 0; i < shards[d].length; i++) parity[p][i] ^= multiply(matrix[p][d], shards[d][i]);
        return parity;
    }

    public long run(int size) {
        Random random = new Random(1960);
        byte[][] matrix = new byte[PARITY][DATA], shards = new byte[DATA][LENGTH];
        for (int p = 0; p < PARITY; p++)
            for (int d = 0; d < DATA; d++) matrix[p][d] = (byte) EXP[255 - LOG[(DATA + p) ^ d]];
        for (byte[] shard : shards) random.nextBytes(shard);
        long h = 0;
        for (int stripe = 0; stripe < size; stripe++) {
            random.nextBytes(shards[stripe % DATA]);
            for (byte[] shard : encode(matrix, shards))
                for (byte b : shard) h = h * 31 + b;
        }
        return h;
    }
}

import java.util.Random;

/** Polynomial products modulo a prime by number-theoretic transform; size = products. */
public class PolynomialNtt implements Workload {
    static final int MOD = 998244353, N = 1 << 13;

    static long power(long b, long e) {
        long r = 1;
        for (; e > 0; e >>= 1, b = b * b % MOD) if ((e & 1) == 1) r = r * b % MOD;
        return r;
    }

    static void ntt(long[] a, boolean invert) {
        int n = a.length;
        for (int i = 1, j = 0; i < n; i++) {
            int bit = n >> 1;
            for (; (j & bit) != 0; bit >>= 1) j ^= bit;
            j ^= bit;
            if (i < j) { long t = a[i]; a[i] = a[j]; a[j] = t; }
        }
        for (int len = 2; len <= n; len <<= 1) {
            long root = power(3, (MOD - 1) / len);
            if (invert) root = power(root, MOD - 2);
            for (int i = 0; i < n; i += len) {
                long w = 1;
                for (int j = 0; j < len / 2; j++) {
                    long u = a[i + j], v = a[i + j + len / 2] * w % MOD;
                    a[i + j] = (u + v) % MOD;
                    a[i + j + len / 2] = (u - v + MOD) % MOD;
                    w = w * root % MOD;
                }
            }
        }
        if (invert) {
            long inverse = power(n, MOD - 2);
            for (int i = 0; i < n; i++) a[i] = a[i] * inverse % MOD;
        }
    }

    public long run(int size) {
        Random rnd = new Random(17);
        long h = 0;
        for (int round = 0; round < size; round++) {
            long[] a = new long[N], b = new long[N];
            for (int i = 0; i < N / 2; i++) { a[i] = rnd.nextInt(1000); b[i] = rnd.nextInt(1000); }
            ntt(a, false);
            ntt(b, false);
            for (int i = 0; i < N; i++) a[i] = a[i] * b[i] % MOD;
            ntt(a, true);
            for (long c : a) h = h * 31 + c;
        }
        return h;
    }
}

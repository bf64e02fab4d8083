import java.util.*;

/** Goldbach's comet: the ways to write each even number as two primes; size = how many evens. */
public class GoldbachComet implements Workload {
    static boolean[] isPrime;
    static int[] primes;

    static void sieve(int limit) {
        isPrime = new boolean[limit + 1];
        Arrays.fill(isPrime, 2, limit + 1, true);
        for (int i = 2; i * i <= limit; i++)
            if (isPrime[i])
                for (int j = i * i; j <= limit; j += i) isPrime[j] = false;
        int count = 0;
        for (boolean b : isPrime) if (b) count++;
        primes = new int[count];
        for (int i = 0, k = 0; i <= limit; i++) if (isPrime[i]) primes[k++] = i;
    }

    static int partitions(int n) {
        int ways = 0;
        for (int p : primes) {
            if (p > n / 2) break;
            if (isPrime[n - p]) ways++;
        }
        return ways;
    }

    public long run(int size) {
        int first = 1000 + 2 * new Random(16).nextInt(500);
        sieve(first + 2 * size);
        long h = 0;
        for (int i = 0; i < size; i++) h = h * 31 + partitions(first + 2 * i);
        return h;
    }
}

import java.util.Random;

/** Metropolis simulation of the 2-D Ising model, all in one method; size = sweeps per temperature. */
public class IsingMagnet implements Workload {
    public long run(int size) {
        int n = 64;
        Random random = new Random(1925);
        int[][] spin = new int[n][n];
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) spin[i][j] = random.nextBoolean() ? 1 : -1;
        long h = 0;
        for (double temperature = 3.0; temperature > 1.6; temperature -= 0.25) {
            long sumM = 0, sumE = 0;
            for (int sweep = 0; sweep < size; sweep++) {
                for (int i = 0; i < n; i++) {
                    for (int j = 0; j < n; j++) {
                        int around = spin[(i + 1) % n][j] + spin[(i + n - 1) % n][j] + spin[i][(j + 1) % n] + spin[i][(j + n - 1) % n];
                        int dE = 2 * spin[i][j] * around;
                        if (dE <= 0 || random.nextFloat() < Math.exp(-dE / temperature)) spin[i][j] = -spin[i][j];
                    }
                }
                int m = 0, e = 0;
                for (int i = 0; i < n; i++) {
                    for (int j = 0; j < n; j++) {
                        m += spin[i][j];
                        e -= spin[i][j] * (spin[(i + 1) % n][j] + spin[i][(j + 1) % n]);
                    }
                }
                sumM += Math.abs(m);
                sumE += e;
            }
            h = (h * 31 + sumM) * 31 + sumE;
        }
        return h;
    }
}

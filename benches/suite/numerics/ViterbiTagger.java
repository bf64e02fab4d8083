import java.util.Random;

/** Viterbi decoding of a hidden Markov model given as costs; size = observations. */
public class ViterbiTagger implements Workload {
    public long run(int size) {
        int states = 90, symbols = 40;
        Random rnd = new Random(15);
        double[][] trans = new double[states][states], emit = new double[states][symbols];
        for (int s = 0; s < states; s++) {
            for (int p = 0; p < states; p++) trans[s][p] = -8 * rnd.nextDouble();
            for (int o = 0; o < symbols; o++) emit[s][o] = -6 * rnd.nextDouble();
        }
        int[] obs = new int[size];
        for (int t = 0; t < size; t++) obs[t] = rnd.nextInt(symbols);
        double[][] v = new double[size][states];
        int[][] from = new int[size][states];
        for (int s = 0; s < states; s++) v[0][s] = emit[s][obs[0]];
        for (int t = 1; t < size; t++) {
            for (int s = 0; s < states; s++) {
                v[t][s] = Double.NEGATIVE_INFINITY;
                for (int p = 0; p < states; p++) {
                    double candidate = v[t - 1][p] + trans[p][s] + emit[s][obs[t]];
                    if (candidate > v[t][s]) {
                        v[t][s] = candidate;
                        from[t][s] = p;
                    }
                }
            }
        }
        int state = 0;
        for (int s = 1; s < states; s++) if (v[size - 1][s] > v[size - 1][state]) state = s;
        long h = Double.doubleToLongBits(v[size - 1][state]);
        for (int t = size - 1; t >= 0; t--) {
            h = h * 31 + state;
            state = from[t][state];
        }
        return h;
    }
}

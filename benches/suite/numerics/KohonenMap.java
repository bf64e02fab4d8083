import java.util.Random;

/** Kohonen's self-organising map; size = training steps. */
public class KohonenMap implements Workload {
    private static final int SIDE = 24, FEATURES = 16;
    private float[][][] nodes;

    private static double distance(float[] a, float[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
        return Math.sqrt(sum);
    }

    private int[] bestMatch(float[] sample) {
        int[] best = null;
        double least = Double.MAX_VALUE;
        for (int x = 0; x < SIDE; x++) {
            for (int y = 0; y < SIDE; y++) {
                double d = distance(nodes[x][y], sample);
                if (d < least) { least = d; best = new int[] {x, y}; }
            }
        }
        return best;
    }

    public long run(int size) {
        Random rnd = new Random(10);
        nodes = new float[SIDE][SIDE][FEATURES];
        for (float[][] row : nodes) for (float[] node : row) for (int f = 0; f < FEATURES; f++) node[f] = rnd.nextFloat();
        float[] sample = new float[FEATURES];
        for (int t = 0; t < size; t++) {
            for (int f = 0; f < FEATURES; f++) sample[f] = rnd.nextFloat();
            int[] winner = bestMatch(sample);
            float left = 1 - (float) t / size, radius = 1 + 10 * left;
            for (int x = 0; x < SIDE; x++) {
                for (int y = 0; y < SIDE; y++) {
                    int d2 = (x - winner[0]) * (x - winner[0]) + (y - winner[1]) * (y - winner[1]);
                    if (d2 > radius * radius) continue;
                    float pull = 0.2f * left * (1 - d2 / (radius * radius));
                    for (int f = 0; f < FEATURES; f++) nodes[x][y][f] += pull * (sample[f] - nodes[x][y][f]);
                }
            }
        }
        long h = 0;
        for (float[][] row : nodes) for (float[] node : row) for (float v : node) h = h * 31 + Float.floatToIntBits(v);
        return h;
    }
}

import java.util.Random;

/** An island height map from octaves of gradient noise; size = map side. */
public class IslandTerrain implements Workload {
    static int[] perm = new int[512];
    static final float[][] GRADIENTS = {{1, 1}, {-1, 1}, {1, -1}, {-1, -1}, {1, 0}, {-1, 0}, {0, 1}, {0, -1}};

    static float fade(float t) { return t * t * t * (t * (t * 6 - 15) + 10); }
    static float lerp(float a, float b, float t) { return a + t * (b - a); }

    static float corner(int ix, int iy, float dx, float dy) {
        float[] g = GRADIENTS[perm[perm[ix & 255] + (iy & 255)] % 8];
        return g[0] * dx + g[1] * dy;
    }

    static float noise(float x, float y) {
        int ix = (int) Math.floor(x), iy = (int) Math.floor(y);
        float dx = x - ix, dy = y - iy;
        float top = lerp(corner(ix, iy, dx, dy), corner(ix + 1, iy, dx - 1, dy), fade(dx));
        float bottom = lerp(corner(ix, iy + 1, dx, dy - 1), corner(ix + 1, iy + 1, dx - 1, dy - 1), fade(dx));
        return lerp(top, bottom, fade(dy));
    }

    public long run(int size) {
        Random rnd = new Random(13);
        for (int i = 0; i < 256; i++) perm[i] = perm[i + 256] = rnd.nextInt(256);
        float[][] map = new float[size][size];
        for (int x = 0; x < size; x++) {
            for (int y = 0; y < size; y++) {
                float amplitude = 1, frequency = 0.005f;
                for (int octave = 0; octave < 8; octave++) {
                    map[x][y] += amplitude * noise(x * frequency, y * frequency);
                    amplitude *= 0.5f;
                    frequency *= 2;
                }
                float cx = 2f * x / size - 1, cy = 2f * y / size - 1;
                map[x][y] += 0.6f - (float) Math.sqrt(cx * cx + cy * cy);
            }
        }
        long h = 0;
        for (float[] column : map) for (float v : column) h = h * 31 + Float.floatToIntBits(v);
        return h;
    }
}

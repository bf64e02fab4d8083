import java.util.Random;

/** Error of 8x8 DCT coding of a grey picture at several qualities; size = qualities tried. */
public class JpegQuality implements Workload {
    static final int WIDTH = 512, HEIGHT = 384;
    static final float[][] BASIS = new float[8][8];

    static {
        for (int u = 0; u < 8; u++)
            for (int x = 0; x < 8; x++)
                BASIS[u][x] = (float) (Math.sqrt(u == 0 ? 0.125 : 0.25) * Math.cos((2 * x + 1) * u * Math.PI / 16));
    }

    static float[][] multiply(float[][] a, float[][] b) {
        float[][] c = new float[8][8];
        for (int i = 0; i < 8; i++)
            for (int j = 0; j < 8; j++)
                for (int k = 0; k < 8; k++) c[i][j] += a[i][k] * b[k][j];
        return c;
    }

    static int clamp(int v) {
        return Math.max(0, Math.min(255, v));
    }

    public long run(int size) {
        Random random = new Random(92);
        byte[] picture = new byte[WIDTH * HEIGHT];
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                picture[y * WIDTH + x] = (byte) clamp((x * x + y * y) / 300 % 200 + random.nextInt(40));
        float[][] transposed = new float[8][8], block = new float[8][8];
        for (int i = 0; i < 8; i++)
            for (int j = 0; j < 8; j++) transposed[i][j] = BASIS[j][i];
        long h = 0;
        for (int quality = 1; quality <= size; quality++) {
            long error = 0, kept = 0;
            for (int by = 0; by < HEIGHT; by += 8) {
                for (int bx = 0; bx < WIDTH; bx += 8) {
                    for (int y = 0; y < 8; y++)
                        for (int x = 0; x < 8; x++) block[y][x] = (picture[(by + y) * WIDTH + bx + x] & 0xff) - 128;
                    float[][] coef = multiply(multiply(BASIS, block), transposed);
                    for (int u = 0; u < 8; u++) {
                        for (int v = 0; v < 8; v++) {
                            int step = 1 + (1 + u + v) * quality;
                            int level = Math.round(coef[u][v] / step);
                            if (level != 0) kept++;
                            coef[u][v] = level * step;
                        }
                    }
                    float[][] back = multiply(multiply(transposed, coef), BASIS);
                    for (int y = 0; y < 8; y++) {
                        for (int x = 0; x < 8; x++) {
                            int d = clamp(Math.round(back[y][x]) + 128) - (picture[(by + y) * WIDTH + bx + x] & 0xff);
                            error += d * d;
                        }
                    }
                }
            }
            h = (h * 31 + error) * 31 + kept;
        }
        return h;
    }
}

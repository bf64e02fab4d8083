import java.util.Random;

/** Content-aware narrowing of a packed RGB picture; size = seams removed (under 600). */
public class SeamCarver implements Workload {
    private int[][] pixels;
    private int width, height;

    private static int difference(int a, int b) {
        int r = (a >> 16 & 255) - (b >> 16 & 255), g = (a >> 8 & 255) - (b >> 8 & 255), bl = (a & 255) - (b & 255);
        return r * r + g * g + bl * bl;
    }

    private double energy(int x, int y) {
        if (x == 0 || y == 0 || x == width - 1 || y == height - 1) return 1000;
        return Math.sqrt(difference(pixels[y][x - 1], pixels[y][x + 1]) + difference(pixels[y - 1][x], pixels[y + 1][x]));
    }

    private int[] findSeam() {
        double[][] cost = new double[height][width];
        int[][] from = new int[height][width];
        for (int y = 1; y < height; y++) {
            for (int x = 0; x < width; x++) {
                int best = x;
                if (x > 0 && cost[y - 1][x - 1] < cost[y - 1][best]) best = x - 1;
                if (x < width - 1 && cost[y - 1][x + 1] < cost[y - 1][best]) best = x + 1;
                cost[y][x] = cost[y - 1][best] + energy(x, y);
                from[y][x] = best;
            }
        }
        int end = 0;
        for (int x = 1; x < width; x++)
            if (cost[height - 1][x] < cost[height - 1][end]) end = x;
        int[] seam = new int[height];
        for (int y = height - 1; y >= 0; y--) {
            seam[y] = end;
            end = from[y][end];
        }
        return seam;
    }

    public long run(int size) {
        Random random = new Random(2007);
        width = 600;
        height = 340;
        pixels = new int[height][width];
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                pixels[y][x] = (x / 3 + random.nextInt(16)) << 16 | (y / 2 + random.nextInt(16)) << 8 | (x / 40 + y / 50) % 3 * 90;
        long h = 0;
        for (int i = 0; i < size; i++) {
            int[] seam = findSeam();
            for (int y = 0; y < height; y++) {
                for (int x = seam[y]; x < width - 1; x++) pixels[y][x] = pixels[y][x + 1];
                h = h * 31 + seam[y];
            }
            width--;
        }
        return h;
    }
}

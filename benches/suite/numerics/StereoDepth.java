import java.util.Random;

/** Stereo depth by block matching on grey bytes; size = image height. */
public class StereoDepth implements Workload {
    public long run(int size) {
        int w = 320, h = size, radius = 3, maxDisparity = 32;
        Random rnd = new Random(8);
        byte[][] left = new byte[h][w], right = new byte[h][w];
        for (int y = 0; y < h; y++) {
            rnd.nextBytes(right[y]);
            for (int x = 0; x < w; x++) left[y][x] = (byte) (right[y][Math.max(0, x - 4 - (x + y) / 25)] ^ rnd.nextInt(8));
        }
        int[][] depth = new int[h][w], cost = new int[h][w];
        for (int y = radius; y < h - radius; y++) {
            for (int x = radius; x < w - radius; x++) {
                cost[y][x] = Integer.MAX_VALUE;
                for (int d = 0; d < maxDisparity && x - d - radius >= 0; d++) {
                    int sad = 0;
                    for (int v = -radius; v <= radius; v++)
                        for (int u = -radius; u <= radius; u++)
                            sad += Math.abs((left[y + v][x + u] & 0xff) - (right[y + v][x + u - d] & 0xff));
                    if (sad < cost[y][x]) {
                        cost[y][x] = sad;
                        depth[y][x] = d;
                    }
                }
            }
        }
        long digest = 0;
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) digest = (digest * 31 + depth[y][x]) * 31 + cost[y][x];
        return digest;
    }
}

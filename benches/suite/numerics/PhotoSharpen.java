import java.util.Random;

/** Unsharp mask on packed RGB pixels; size = photos. */
public class PhotoSharpen implements Workload {
    static final int[][] KERNEL = {{1, 4, 6, 4, 1}, {4, 16, 24, 16, 4}, {6, 24, 36, 24, 6}, {4, 16, 24, 16, 4}, {1, 4, 6, 4, 1}};
    int width = 400, height = 300;

    static int clamp(int v) { return v < 0 ? 0 : v > 255 ? 255 : v; }

    int[] blur(int[] src) {
        int[] dst = new int[src.length];
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                int r = 0, g = 0, b = 0, total = 0;
                for (int ky = -2; ky <= 2; ky++) {
                    for (int kx = -2; kx <= 2; kx++) {
                        if (x + kx < 0 || x + kx >= width || y + ky < 0 || y + ky >= height) continue;
                        int p = src[(y + ky) * width + x + kx], w = KERNEL[ky + 2][kx + 2];
                        r += w * ((p >> 16) & 0xff);
                        g += w * ((p >> 8) & 0xff);
                        b += w * (p & 0xff);
                        total += w;
                    }
                }
                dst[y * width + x] = (r / total) << 16 | (g / total) << 8 | b / total;
            }
        }
        return dst;
    }

    public long run(int size) {
        Random rnd = new Random(7);
        int[] photo = new int[width * height];
        for (int i = 0; i < photo.length; i++) photo[i] = 0x404040 + (rnd.nextInt() & 0x3f3f3f);
        long h = 0;
        for (int n = 0; n < size; n++) {
            int[] soft = blur(photo);
            for (int i = 0; i < photo.length; i++) {
                int result = 0;
                for (int shift = 0; shift < 24; shift += 8) {
                    int p = (photo[i] >> shift) & 0xff, s = (soft[i] >> shift) & 0xff;
                    result |= clamp((int) (p + 0.1 * (p - s) + 0.5)) << shift;
                }
                photo[i] = result;
            }
        }
        for (int p : photo) h = h * 31 + p;
        return h;
    }
}

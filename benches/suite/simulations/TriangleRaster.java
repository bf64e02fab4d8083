import java.util.Arrays;
import java.util.Random;

/** A software rasteriser with a depth buffer and Gouraud shading; size = frames. */
public class TriangleRaster implements Workload {
    static class Vertex {
        float x, y, z, light;
    }

    private final int width = 480, height = 320;
    private final int[] screen = new int[width * height];
    private final float[] depth = new float[width * height];

    static float edge(Vertex a, Vertex b, float px, float py) {
        return (b.x - a.x) * (py - a.y) - (b.y - a.y) * (px - a.x);
    }

    void draw(Vertex a, Vertex b, Vertex c, int colour) {
        float area = edge(a, b, c.x, c.y);
        if (area <= 0) return;
        int minX = Math.max(0, (int) Math.floor(Math.min(a.x, Math.min(b.x, c.x))));
        int maxX = Math.min(width - 1, (int) Math.ceil(Math.max(a.x, Math.max(b.x, c.x))));
        int minY = Math.max(0, (int) Math.floor(Math.min(a.y, Math.min(b.y, c.y))));
        int maxY = Math.min(height - 1, (int) Math.ceil(Math.max(a.y, Math.max(b.y, c.y))));
        for (int y = minY; y <= maxY; y++) {
            for (int x = minX; x <= maxX; x++) {
                float w0 = edge(b, c, x + 0.5f, y + 0.5f) / area;
                float w1 = edge(c, a, x + 0.5f, y + 0.5f) / area;
                float w2 = 1 - w0 - w1;
                if (w0 < 0 || w1 < 0 || w2 < 0) continue;
                float z = w0 * a.z + w1 * b.z + w2 * c.z;
                if (z < depth[y * width + x]) {
                    depth[y * width + x] = z;
                    float light = w0 * a.light + w1 * b.light + w2 * c.light;
                    int red = (int) ((colour >> 16 & 255) * light), green = (int) ((colour >> 8 & 255) * light), blue = (int) ((colour & 255) * light);
                    screen[y * width + x] = red << 16 | green << 8 | blue;
                }
            }
        }
    }

    public long run(int size) {
        Random random = new Random(1971);
        Vertex[][] mesh = new Vertex[900][3];
        int[] colours = new int[mesh.length];
        for (int t = 0; t < mesh.length; t++) {
            int cx = random.nextInt(width), cy = random.nextInt(height);
            colours[t] = random.nextInt(1 << 24);
            for (int k = 0; k < 3; k++) {
                Vertex v = mesh[t][k] = new Vertex();
                v.x = cx + random.nextFloat() * 100 - 50;
                v.y = cy + random.nextFloat() * 100 - 50;
                v.z = 1 + random.nextFloat() * 9;
                v.light = random.nextFloat();
            }
        }
        long h = 0;
        for (int frame = 0; frame < size; frame++) {
            Arrays.fill(screen, 0);
            Arrays.fill(depth, Float.MAX_VALUE);
            for (int t = 0; t < mesh.length; t++) {
                for (Vertex v : mesh[t]) v.x += 0.5f / v.z;
                draw(mesh[t][0], mesh[t][1], mesh[t][2], colours[t]);
            }
            for (int i = frame % 97; i < screen.length; i += 97) h = h * 31 + screen[i];
        }
        return h;
    }
}

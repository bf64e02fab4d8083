import java.util.ArrayList;
import java.util.List;

/** A flag in the wind: Verlet points joined by sticks; size = frames. */
public class ClothFlag implements Workload {
    static class Point {
        float x, y, z, oldX, oldY, oldZ;
        boolean pinned;

        Point(float x, float y) {
            this.x = oldX = x;
            this.y = oldY = y;
        }

        void move(float ax, float ay, float az, float dt) {
            if (pinned) return;
            float vx = (x - oldX) * 0.99f, vy = (y - oldY) * 0.99f, vz = (z - oldZ) * 0.99f;
            oldX = x;
            oldY = y;
            oldZ = z;
            x += vx + ax * dt * dt;
            y += vy + ay * dt * dt;
            z += vz + az * dt * dt;
        }
    }

    static class Stick {
        final Point a, b;
        final float length;

        Stick(Point a, Point b, float length) {
            this.a = a;
            this.b = b;
            this.length = length;
        }

        void relax() {
            float dx = b.x - a.x, dy = b.y - a.y, dz = b.z - a.z;
            float distance = (float) Math.sqrt(dx * dx + dy * dy + dz * dz);
            float k = (distance - length) / distance * 0.5f;
            if (!a.pinned) {
                a.x += dx * k;
                a.y += dy * k;
                a.z += dz * k;
            }
            if (!b.pinned) {
                b.x -= dx * k;
                b.y -= dy * k;
                b.z -= dz * k;
            }
        }
    }

    public long run(int size) {
        int cols = 48, rows = 32;
        float gap = 0.05f;
        Point[] points = new Point[cols * rows];
        List<Stick> sticks = new ArrayList<>();
        for (int r = 0; r < rows; r++) {
            for (int c = 0; c < cols; c++) {
                Point p = points[r * cols + c] = new Point(c * gap, -r * gap);
                p.pinned = c == 0;
                if (c > 0) sticks.add(new Stick(points[r * cols + c - 1], p, gap));
                if (r > 0) sticks.add(new Stick(points[(r - 1) * cols + c], p, gap));
            }
        }
        for (int frame = 0; frame < size; frame++) {
            float gust = Math.abs(frame % 80 - 40) / 20f - 1;
            for (Point p : points) p.move(12 + 3 * gust, -9.8f, 4 * gust - 2 * p.z + p.y, 1 / 60f);
            for (int pass = 0; pass < 8; pass++)
                for (Stick s : sticks) s.relax();
        }
        long h = 0;
        for (Point p : points) h = h * 31 + Float.floatToIntBits(p.x + p.y + p.z);
        return h;
    }
}

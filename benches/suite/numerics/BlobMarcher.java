import java.util.Random;

/** Sphere tracing of blended blobs over a floor; size = image side. */
public class BlobMarcher implements Workload {
    record Vec(double x, double y, double z) {
        Vec plus(Vec o) { return new Vec(x + o.x, y + o.y, z + o.z); }
        Vec minus(Vec o) { return new Vec(x - o.x, y - o.y, z - o.z); }
        Vec times(double s) { return new Vec(x * s, y * s, z * s); }
        double dot(Vec o) { return x * o.x + y * o.y + z * o.z; }
        double length() { return Math.sqrt(dot(this)); }
        Vec unit() { return times(1 / length()); }
    }
    record Blob(Vec centre, double radius) {}

    Blob[] blobs = new Blob[6];

    static double smoothMin(double a, double b, double k) {
        double h = Math.max(k - Math.abs(a - b), 0) / k;
        return Math.min(a, b) - h * h * k / 4;
    }

    double scene(Vec p) {
        double d = p.y() + 1.5;
        for (Blob b : blobs) d = smoothMin(d, p.minus(b.centre()).length() - b.radius(), 0.5);
        return d;
    }

    double shade(Vec eye, Vec dir) {
        double t = 0;
        for (int i = 0; i < 64 && t < 30; i++) {
            Vec p = eye.plus(dir.times(t));
            double d = scene(p);
            if (d < 0.002) {
                Vec n = new Vec(scene(p.plus(new Vec(0.001, 0, 0))) - d, scene(p.plus(new Vec(0, 0.001, 0))) - d,
                        scene(p.plus(new Vec(0, 0, 0.001))) - d).unit();
                return 0.1 + 0.9 * Math.max(0, n.dot(new Vec(1, 2, -1).unit()));
            }
            t += d;
        }
        return 0.3;
    }

    public long run(int size) {
        Random rnd = new Random(12);
        for (int i = 0; i < blobs.length; i++)
            blobs[i] = new Blob(new Vec(rnd.nextDouble() * 4 - 2, rnd.nextDouble() * 2 - 1, rnd.nextDouble() * 2), 0.4 + rnd.nextDouble() / 2);
        long h = 0;
        for (int y = 0; y < size; y++)
            for (int x = 0; x < size; x++) {
                Vec dir = new Vec((double) x / size - 0.5, 0.5 - (double) y / size, 1).unit();
                h = h * 31 + Double.doubleToLongBits(shade(new Vec(0, 0, -5), dir));
            }
        return h;
    }
}

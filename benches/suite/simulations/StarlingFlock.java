import java.util.Random;

/** Boids with an immutable vector class; size = frames. */
public class StarlingFlock implements Workload {
    record Vec(double x, double y) {
        static final Vec ZERO = new Vec(0, 0);

        Vec plus(Vec o) { return new Vec(x + o.x, y + o.y); }
        Vec minus(Vec o) { return new Vec(x - o.x, y - o.y); }
        Vec times(double k) { return new Vec(x * k, y * k); }
        double length() { return Math.sqrt(x * x + y * y); }

        Vec limit(double max) {
            double len = length();
            return len > max ? times(max / len) : this;
        }
    }

    static class Bird {
        Vec position, velocity;

        Vec steer(Bird[] flock) {
            Vec apart = Vec.ZERO, heading = Vec.ZERO, centre = Vec.ZERO;
            int seen = 0;
            for (Bird other : flock) {
                if (other == this) continue;
                Vec offset = position.minus(other.position);
                double d = offset.length();
                if (d > 60) continue;
                if (d > 0 && d < 20) apart = apart.plus(offset.times(1 / (d * d)));
                heading = heading.plus(other.velocity);
                centre = centre.plus(other.position);
                seen++;
            }
            if (seen == 0) return Vec.ZERO;
            Vec align = heading.times(1.0 / seen).minus(velocity).times(0.05);
            Vec gather = centre.times(1.0 / seen).minus(position).times(0.002);
            return apart.times(2).plus(align).plus(gather).limit(0.3);
        }
    }

    public long run(int size) {
        Random random = new Random(1986);
        Bird[] flock = new Bird[400];
        for (int i = 0; i < flock.length; i++) {
            flock[i] = new Bird();
            flock[i].position = new Vec(random.nextDouble() * 800, random.nextDouble() * 600);
            flock[i].velocity = new Vec(random.nextDouble() * 4 - 2, random.nextDouble() * 4 - 2);
        }
        for (int frame = 0; frame < size; frame++) {
            for (Bird b : flock) b.velocity = b.velocity.plus(b.steer(flock)).limit(4);
            for (Bird b : flock) {
                Vec p = b.position.plus(b.velocity);
                b.position = new Vec((p.x() + 800) % 800, (p.y() + 600) % 600);
            }
        }
        long h = 0;
        for (Bird b : flock) h = h * 31 + Double.doubleToLongBits(b.position.x() + b.position.y());
        return h;
    }
}

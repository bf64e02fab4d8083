import java.util.*;

/** Lennard-Jones argon in a periodic box; size = time steps. */
public class ArgonGas implements Workload {
    static class Atom { double x, y, z, vx, vy, vz, fx, fy, fz; }

    List<Atom> atoms;
    double box = 8.4, cutoff = 2.5, dt = 0.004, potential;

    double nearestImage(double d) { return d - box * Math.round(d / box); }

    void computeForces() {
        potential = 0;
        for (Atom a : atoms) a.fx = a.fy = a.fz = 0;
        for (int i = 0; i < atoms.size(); i++) {
            Atom a = atoms.get(i);
            for (int j = i + 1; j < atoms.size(); j++) {
                Atom b = atoms.get(j);
                double dx = nearestImage(a.x - b.x), dy = nearestImage(a.y - b.y), dz = nearestImage(a.z - b.z);
                double r2 = dx * dx + dy * dy + dz * dz;
                if (r2 < cutoff * cutoff) {
                    double inv6 = 1 / (r2 * r2 * r2);
                    double f = 24 * inv6 * (2 * inv6 - 1) / r2;
                    a.fx += f * dx; a.fy += f * dy; a.fz += f * dz;
                    b.fx -= f * dx; b.fy -= f * dy; b.fz -= f * dz;
                    potential += 4 * inv6 * (inv6 - 1);
                }
            }
        }
    }

    public long run(int size) {
        Random rnd = new Random(11);
        atoms = new ArrayList<>();
        for (int i = 0; i < 343; i++) {
            Atom a = new Atom();
            a.x = i % 7 * 1.2; a.y = i / 7 % 7 * 1.2; a.z = i / 49 * 1.2;
            a.vx = rnd.nextDouble() * 2 - 1; a.vy = rnd.nextDouble() * 2 - 1; a.vz = rnd.nextDouble() * 2 - 1;
            atoms.add(a);
        }
        for (int step = 0; step < size; step++) {
            computeForces();
            for (Atom a : atoms) {
                a.vx += a.fx * dt; a.vy += a.fy * dt; a.vz += a.fz * dt;
                a.x += a.vx * dt; a.y += a.vy * dt; a.z += a.vz * dt;
            }
        }
        long h = Double.doubleToLongBits(potential);
        for (Atom a : atoms)
            for (double d : new double[] {a.x, a.y, a.z, a.vx, a.vy, a.vz}) h = h * 31 + Double.doubleToLongBits(d);
        return h;
    }
}

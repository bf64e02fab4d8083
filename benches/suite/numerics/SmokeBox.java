import java.util.Random;

/** Smoke for a game: diffuse and advect a density through a swirl; size = frames. */
public class SmokeBox implements Workload {
    int n = 126;
    float dt = 0.1f, diffusion = 0.0001f;
    float[] density, previous, u, v;

    int IX(int x, int y) { return x + (n + 2) * y; }

    void walls(float[] f) {
        for (int i = 1; i <= n; i++) {
            f[IX(0, i)] = f[IX(1, i)];
            f[IX(n + 1, i)] = f[IX(n, i)];
            f[IX(i, 0)] = f[IX(i, 1)];
            f[IX(i, n + 1)] = f[IX(i, n)];
        }
    }

    void diffuse(float[] x, float[] x0) {
        float a = dt * diffusion * n * n;
        for (int k = 0; k < 8; k++) {
            for (int i = 1; i <= n; i++)
                for (int j = 1; j <= n; j++)
                    x[IX(i, j)] = (x0[IX(i, j)] + a * (x[IX(i - 1, j)] + x[IX(i + 1, j)] + x[IX(i, j - 1)] + x[IX(i, j + 1)])) / (1 + 4 * a);
            walls(x);
        }
    }

    void advect(float[] d, float[] d0) {
        for (int i = 1; i <= n; i++) {
            for (int j = 1; j <= n; j++) {
                float x = i - dt * n * u[IX(i, j)], y = j - dt * n * v[IX(i, j)];
                if (x < 0.5f) x = 0.5f;
                if (x > n + 0.5f) x = n + 0.5f;
                if (y < 0.5f) y = 0.5f;
                if (y > n + 0.5f) y = n + 0.5f;
                int i0 = (int) x, j0 = (int) y;
                float s = x - i0, t = y - j0;
                d[IX(i, j)] = (1 - s) * ((1 - t) * d0[IX(i0, j0)] + t * d0[IX(i0, j0 + 1)])
                        + s * ((1 - t) * d0[IX(i0 + 1, j0)] + t * d0[IX(i0 + 1, j0 + 1)]);
            }
        }
        walls(d);
    }

    public long run(int size) {
        int cells = (n + 2) * (n + 2);
        density = new float[cells]; previous = new float[cells]; u = new float[cells]; v = new float[cells];
        Random rnd = new Random(3);
        for (int i = 0; i < cells; i++) {
            density[i] = rnd.nextFloat();
            u[i] = (i / (n + 2) - n / 2) * 0.002f;
            v[i] = (n / 2 - i % (n + 2)) * 0.002f;
        }
        for (int frame = 0; frame < size; frame++) {
            density[IX(n / 3, n / 2)] += 20;
            diffuse(previous, density);
            advect(density, previous);
        }
        long h = 0;
        for (float f : density) h = h * 31 + Float.floatToIntBits(f);
        return h;
    }
}

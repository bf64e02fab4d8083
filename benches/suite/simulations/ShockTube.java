/** Sod's shock tube with Rusanov fluxes, all in one method; size = cells. */
public class ShockTube implements Workload {
    public long run(int size) {
        int n = size;
        double gamma = 1.4, dx = 1.0 / n, t = 0;
        double[] rho = new double[n], mom = new double[n], energy = new double[n];
        double[] u = new double[n], p = new double[n], c = new double[n];
        double[][] flux = new double[3][n - 1];
        for (int i = 0; i < n; i++) {
            rho[i] = i < n / 2 ? 1.0 : 0.125;
            energy[i] = (i < n / 2 ? 1.0 : 0.1) / (gamma - 1);
            mom[i] = 0.1 * rho[i];
        }
        while (t < 0.2) {
            double fastest = 0;
            for (int i = 0; i < n; i++) {
                u[i] = mom[i] / rho[i];
                p[i] = (gamma - 1) * (energy[i] - 0.5 * rho[i] * u[i] * u[i]);
                c[i] = Math.sqrt(gamma * p[i] / rho[i]);
                fastest = Math.max(fastest, Math.abs(u[i]) + c[i]);
            }
            double dt = 0.8 * dx / fastest;
            for (int i = 0; i < n - 1; i++) {
                double s = Math.max(Math.abs(u[i]) + c[i], Math.abs(u[i + 1]) + c[i + 1]);
                flux[0][i] = 0.5 * (mom[i] + mom[i + 1]) - 0.5 * s * (rho[i + 1] - rho[i]);
                flux[1][i] = 0.5 * (mom[i] * u[i] + p[i] + mom[i + 1] * u[i + 1] + p[i + 1]) - 0.5 * s * (mom[i + 1] - mom[i]);
                flux[2][i] = 0.5 * (u[i] * (energy[i] + p[i]) + u[i + 1] * (energy[i + 1] + p[i + 1])) - 0.5 * s * (energy[i + 1] - energy[i]);
            }
            for (int i = 1; i < n - 1; i++) {
                rho[i] -= dt / dx * (flux[0][i] - flux[0][i - 1]);
                mom[i] -= dt / dx * (flux[1][i] - flux[1][i - 1]);
                energy[i] -= dt / dx * (flux[2][i] - flux[2][i - 1]);
            }
            t += dt;
        }
        long h = 0;
        for (int i = 0; i < n; i++) h = h * 31 + Double.doubleToLongBits(rho[i]);
        return h;
    }
}

/** Lattice Boltzmann (D2Q9) flow past a cylinder; size = time steps. */
public class KarmanStreet implements Workload {
    static final int NX = 160, NY = 60;
    static final int[] CX = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    static final int[] CY = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    static final int[] OPPOSITE = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    static final double[] W = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

    double[][][] f, next;
    boolean[][] solid;
    double tau = 0.6, inflow = 0.08;

    static double equilibrium(int k, double rho, double ux, double uy) {
        double cu = CX[k] * ux + CY[k] * uy;
        return W[k] * rho * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
    }

    void collide() {
        for (int x = 0; x < NX; x++) {
            for (int y = 0; y < NY; y++) {
                if (solid[x][y]) continue;
                double rho = 0, ux = 0, uy = 0;
                for (int k = 0; k < 9; k++) {
                    rho += f[x][y][k];
                    ux += CX[k] * f[x][y][k];
                    uy += CY[k] * f[x][y][k];
                }
                ux /= rho;
                uy /= rho;
                for (int k = 0; k < 9; k++) f[x][y][k] += (equilibrium(k, rho, ux, uy) - f[x][y][k]) / tau;
            }
        }
    }

    void stream() {
        for (int x = 0; x < NX; x++) {
            for (int y = 0; y < NY; y++) {
                if (solid[x][y]) continue;
                for (int k = 0; k < 9; k++) {
                    int tx = (x + CX[k] + NX) % NX, ty = (y + CY[k] + NY) % NY;
                    if (solid[tx][ty]) next[x][y][OPPOSITE[k]] = f[x][y][k];
                    else next[tx][ty][k] = f[x][y][k];
                }
            }
        }
        double[][][] tmp = f;
        f = next;
        next = tmp;
    }

    public long run(int size) {
        f = new double[NX][NY][9];
        next = new double[NX][NY][9];
        solid = new boolean[NX][NY];
        for (int x = 0; x < NX; x++)
            for (int y = 0; y < NY; y++) {
                solid[x][y] = (x - 40) * (x - 40) + (y - 28) * (y - 28) < 64;
                for (int k = 0; k < 9; k++) f[x][y][k] = equilibrium(k, 1, inflow, 0);
            }
        for (int t = 0; t < size; t++) {
            for (int y = 0; y < NY; y++)
                for (int k = 0; k < 9; k++) f[0][y][k] = equilibrium(k, 1, inflow, 0);
            collide();
            stream();
        }
        long h = 0;
        for (double[][] column : f)
            for (double[] cell : column) h = h * 31 + Double.doubleToLongBits(cell[1] - cell[3]);
        return h;
    }
}

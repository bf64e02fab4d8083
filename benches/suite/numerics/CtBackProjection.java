import java.util.Random;

/** Unfiltered back projection of a CT sinogram; size = angles. */
public class CtBackProjection implements Workload {
    int n = 256, detectors = 300;
    double[][] sinogram, image;

    double sample(int angle, double position) {
        int bin = (int) Math.floor(position);
        if (bin < 0 || bin >= detectors - 1) return 0;
        double fraction = position - bin;
        return (1 - fraction) * sinogram[angle][bin] + fraction * sinogram[angle][bin + 1];
    }

    void backProject() {
        for (int a = 0; a < sinogram.length; a++) {
            double theta = Math.PI * (a + 0.37) / sinogram.length;
            double cos = Math.cos(theta), sin = Math.sin(theta);
            for (int row = 0; row < n; row++)
                for (int col = 0; col < n; col++)
                    image[row][col] += sample(a, (col - n / 2) * cos + (row - n / 2) * sin + detectors / 2.0);
        }
    }

    public long run(int size) {
        Random rnd = new Random(19);
        sinogram = new double[size][detectors];
        image = new double[n][n];
        for (int a = 0; a < size; a++)
            for (int d = 1; d < detectors - 1; d++)
                sinogram[a][d] = Math.sqrt(Math.max(0, 1 - (d - 150) * (d - 150) / 12000.0)) + 0.05 * rnd.nextDouble();
        backProject();
        long h = 0;
        for (double[] row : image) for (double v : row) h = h * 31 + Math.round(v * 1e3);
        return h;
    }
}

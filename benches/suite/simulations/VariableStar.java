import java.util.Random;

/** Lomb-Scargle periodogram of an unevenly sampled light curve, all in one method; size = frequencies. */
public class VariableStar implements Workload {
    public long run(int size) {
        Random random = new Random(1976);
        int n = 800;
        double[] time = new double[n], mag = new double[n];
        double day = 0, mean = 0;
        for (int i = 0; i < n; i++) {
            day += random.nextDouble();
            time[i] = day;
            mag[i] = 12 + 0.4 * Math.sin(2 * Math.PI * day / 5.366) + 0.3 * (random.nextDouble() - 0.5);
            mean += mag[i] / n;
        }
        long h = 0;
        for (int k = 1; k <= size; k++) {
            double omega = 2 * Math.PI * k / size;
            double s2 = 0, c2 = 0;
            for (int i = 0; i < n; i++) {
                s2 += Math.sin(2 * omega * time[i]);
                c2 += Math.cos(2 * omega * time[i]);
            }
            double tau = Math.atan2(s2, c2) / (2 * omega);
            double yc = 0, ys = 0, cc = 0, ss = 0;
            for (int i = 0; i < n; i++) {
                double c = Math.cos(omega * (time[i] - tau)), s = Math.sin(omega * (time[i] - tau));
                yc += (mag[i] - mean) * c;
                ys += (mag[i] - mean) * s;
                cc += c * c;
                ss += s * s;
            }
            double power = 0.5 * (Math.pow(yc, 2) / cc + Math.pow(ys, 2) / ss);
            h = h * 31 + Math.round(power * 1000);
        }
        return h;
    }
}

import java.util.Arrays;
import java.util.SplittableRandom;

/** Multiplies matrices as the textbook does, and prints a hash that changes with any bit of the products. */
public class Matrices {
    static double[][] multiply(double[][] a, double[][] b) {
        double[][] c = new double[a.length][b[0].length];
        for (int i = 0; i < a.length; i++) {
            for (int j = 0; j < b[0].length; j++) {
                double sum = 0;
                for (int k = 0; k < b.length; k++) sum += a[i][k] * b[k][j];
                c[i][j] = sum;
            }
        }
        return c;
    }

    public static void main(String[] args) {
        int size = args.length > 0 ? Integer.parseInt(args[0]) : 400;
        int powers = args.length > 1 ? Integer.parseInt(args[1]) : 10;
        SplittableRandom random = new SplittableRandom(1);
        double[][] base = new double[size][];
        Arrays.setAll(base, row -> random.doubles(size, 0, 2.0 / size).toArray());
        double[][] power = base;
        for (int i = 0; i < powers; i++) power = multiply(power, base);
        System.out.println(Arrays.deepHashCode(power));
    }
}

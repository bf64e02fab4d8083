/** Online k-means: float arithmetic, and sums that must stay in order. */
public class Clusters implements Workload {
    public long run(int size) {
        java.util.Random random = new java.util.Random(61);
        float[][] points = new float[2000][24], centres = new float[12][];
        for (float[] point : points) for (int d = 0; d < point.length; d++) point[d] = random.nextFloat();
        for (int k = 0; k < centres.length; k++) centres[k] = points[k].clone();
        long hash = 0;
        for (int pass = 0; pass < size; pass++) {
            for (float[] point : points) {
                int nearest = 0;
                float least = Float.MAX_VALUE;
                for (int k = 0; k < centres.length; k++) {
                    float distance = distance(point, centres[k]);
                    if (distance < least) {
                        least = distance;
                        nearest = k;
                    }
                }
                float[] centre = centres[nearest];
                for (int d = 0; d < centre.length; d++) centre[d] += 0.01f * Math.max(-0.3f, point[d] - centre[d]);
                hash = hash * 3 + nearest + (int) (least * 100);
            }
        }
        return hash;
    }

    static float distance(float[] a, float[] b) {
        float sum = 0;
        for (int d = 0; d < a.length; d++) sum += (a[d] - b[d]) * (a[d] - b[d]);
        return sum;
    }
}

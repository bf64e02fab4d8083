/** Digits of pi by a mixed-radix spigot, all in one method; size = groups of four digits. */
public class PiSpigot implements Workload {
    public long run(int size) {
        int terms = size * 14;
        int[] remainder = new int[terms];
        for (int i = 0; i < terms; i++) remainder[i] = 2000;
        int[] groups = new int[size];
        for (int g = 0; g < size; g++) {
            long carry = 0;
            for (int i = terms - 1; i > 0; i--) {
                long value = remainder[i] * 10000L + carry;
                remainder[i] = (int) (value % (2 * i + 1));
                carry = value / (2 * i + 1) * i;
            }
            long top = remainder[0] * 10000L + carry;
            groups[g] = (int) (top / 10000);
            remainder[0] = (int) (top % 10000);
            for (int k = g; k > 0 && groups[k] >= 10000; k--) {
                groups[k - 1] += groups[k] / 10000;
                groups[k] %= 10000;
            }
        }
        long h = 0;
        for (int group : groups) h = h * 10007 + group;
        return h;
    }
}

import java.util.Random;

/** Local DNA alignment with affine gaps; size = reads. */
public class ReadAligner implements Workload {
    int match = 2, mismatch = -3, gapOpen = 5, gapExtend = 2;

    int score(char a, char b) { return a == b ? match : mismatch; }

    long align(String read, String gene) {
        int n = read.length(), m = gene.length();
        int[][] H = new int[n + 1][m + 1], E = new int[n + 1][m + 1], F = new int[n + 1][m + 1];
        int best = 0, bestI = 0, bestJ = 0;
        for (int i = 1; i <= n; i++) {
            for (int j = 1; j <= m; j++) {
                E[i][j] = Math.max(E[i][j - 1] - gapExtend, H[i][j - 1] - gapOpen);
                F[i][j] = Math.max(F[i - 1][j] - gapExtend, H[i - 1][j] - gapOpen);
                int diagonal = H[i - 1][j - 1] + score(read.charAt(i - 1), gene.charAt(j - 1));
                H[i][j] = Math.max(Math.max(0, diagonal), Math.max(E[i][j], F[i][j]));
                if (H[i][j] > best) { best = H[i][j]; bestI = i; bestJ = j; }
            }
        }
        return (best * 1000L + bestI) * 10000 + bestJ;
    }

    public long run(int size) {
        Random rnd = new Random(14);
        StringBuilder sb = new StringBuilder();
        for (int i = 0; i < 1000; i++) sb.append("ACGT".charAt(rnd.nextInt(4)));
        String gene = sb.toString();
        long h = 0;
        for (int r = 0; r < size; r++) {
            int start = rnd.nextInt(850);
            StringBuilder read = new StringBuilder(gene.substring(start, start + 150));
            for (int k = 0; k < 10; k++) read.setCharAt(rnd.nextInt(150), "ACGT".charAt(rnd.nextInt(4)));
            read.deleteCharAt(rnd.nextInt(150));
            h = h * 31 + align(read.toString(), gene);
        }
        return h;
    }
}

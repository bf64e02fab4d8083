/** A cellular automaton on a torus: arrays of arrays, and remainders by a variable. */
public class Life implements Workload {
    public long run(int size) {
        java.util.Random random = new java.util.Random(59);
        boolean[][] grid = new boolean[90][110];
        for (boolean[] row : grid) for (int x = 0; x < row.length; x++) row[x] = random.nextInt(3) == 0;
        long alive = 0;
        for (int generation = 0; generation < size; generation++) {
            grid = step(grid);
            for (boolean[] row : grid) for (boolean cell : row) if (cell) alive++;
        }
        return alive;
    }

    static boolean[][] step(boolean[][] grid) {
        int height = grid.length, width = grid[0].length;
        boolean[][] next = new boolean[height][width];
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                int near = 0;
                for (int dy = -1; dy <= 1; dy++) {
                    for (int dx = -1; dx <= 1; dx++) {
                        if ((dx != 0 || dy != 0) && grid[(y + dy + height) % height][(x + dx + width) % width]) near++;
                    }
                }
                next[y][x] = near == 3 || near == 2 && grid[y][x];
            }
        }
        return next;
    }
}

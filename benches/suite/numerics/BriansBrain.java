import java.util.Random;

/** Brian's Brain on a torus; size = generations. */
public class BriansBrain implements Workload {
    static final byte OFF = 0, ON = 1, DYING = 2;
    private int rows = 150, cols = 200;
    private byte[][] board;

    private int firingNeighbours(int r, int c) {
        int count = 0;
        for (int dr = -1; dr <= 1; dr++) {
            for (int dc = -1; dc <= 1; dc++) {
                if (dr == 0 && dc == 0) continue;
                if (board[(r + dr + rows) % rows][(c + dc + cols) % cols] == ON) count++;
            }
        }
        return count;
    }

    private void tick() {
        byte[][] next = new byte[rows][cols];
        for (int r = 0; r < rows; r++) {
            for (int c = 0; c < cols; c++) {
                switch (board[r][c]) {
                    case ON -> next[r][c] = DYING;
                    case DYING -> next[r][c] = OFF;
                    default -> next[r][c] = firingNeighbours(r, c) == 2 ? ON : OFF;
                }
            }
        }
        board = next;
    }

    public long run(int size) {
        Random rnd = new Random(1);
        board = new byte[rows][cols];
        for (byte[] row : board)
            for (int c = 0; c < cols; c++) row[c] = rnd.nextInt(5) == 0 ? ON : OFF;
        for (int g = 0; g < size; g++) tick();
        long h = 0;
        for (byte[] row : board) for (byte b : row) h = h * 31 + b;
        return h;
    }
}

// pass: cursors
// graph: put loses Below in loops
// modes: default eager

/** A loop that keeps its index in a field, as streams and buffers do. */
public class Cursors {
    static final Rounds ROUNDS = new Rounds(3000, 12);

    int position;

    /** The array may end before the loop does. */
    void put(byte[] buffer, int count) {
        for (int i = 0; i < count; i++) {
            buffer[position++] = (byte) i;
            buffer[position++] = (byte) (i >> 2);
        }
    }

    public static void main(String[] args) {
        Cursors one = new Cursors();
        ROUNDS.show("put", round -> {
            byte[] buffer = new byte[100];
            one.position = ROUNDS.late(round) < 0 ? round % 8 : 3 * ROUNDS.late(round) - 2;
            return Rounds.outcome(() -> one.put(buffer, 40), new Object[] {buffer}) + one.position;
        });
    }
}

// Expected:
//|put: -34216301693485068

// pass: cursors
// graph: put loses Below in loops
// graph: putInts gains Store Raw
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

    /** Once its checks are gone, the four stores become one. */
    void putInts(byte[] buffer, int count) {
        for (int i = 0; i < count; i++) {
            int number = i * 0x1234567;
            buffer[position++] = (byte) (number >> 24);
            buffer[position++] = (byte) (number >> 16);
            buffer[position++] = (byte) (number >> 8);
            buffer[position++] = (byte) number;
        }
    }

    public static void main(String[] args) {
        Cursors one = new Cursors();
        ROUNDS.show("put", round -> {
            byte[] buffer = new byte[100];
            one.position = ROUNDS.late(round) < 0 ? round % 8 : 3 * ROUNDS.late(round) - 2;
            return Rounds.outcome(() -> one.put(buffer, 40), new Object[] {buffer}) + one.position;
        });
        ROUNDS.show("putInts", round -> {
            byte[] buffer = new byte[100];
            one.position = ROUNDS.late(round) < 0 ? round % 8 : 15 + ROUNDS.late(round);
            return Rounds.outcome(() -> one.putInts(buffer, 20), new Object[] {buffer}) + one.position;
        });
    }
}

// Expected:
//|put: -34216301693485068
//|putInts: 5043854685960796741

// pass: second-level
// modes: default eager
// brolga flags: -XX:SecondLevelDelay=0
// graph: occasional loses Call
// graph: occasional loses Allocate
// graph: lengthy lacks Call
/** A call that the first level finds too rare for its length, although inlining it saves an object too. */
public class SecondLevel {
    record Point(int x, int y) {}

    static int distance(Point point, boolean isManhattan) {
        int x = Math.abs(point.x), y = Math.abs(point.y);
        if (isManhattan) return x + y;
        int longer = Math.max(x, y), shorter = Math.min(x, y);
        return longer + shorter / 2 - (longer + shorter) / 16 + shorter / 64;
    }

    static int occasional(int n) {
        return n % 10 == 0 ? distance(new Point(n, -3 * n), n % 20 == 0) : n;
    }

    static Point origin(int n) { return new Point(n % 7 + n / 13 - n % 17 * 3, n % 11 - n % 5 + (n % 19 ^ n % 23) + n / 29); }

    /** The call takes almost none of the time, but the loop reads its object. */
    static int lengthy(int n) {
        Point origin = origin(n);
        int sum = 0;
        for (int i = 0; i < 200; i++) for (int j = 0; j < 200; j++) sum = origin.x + (sum * 31 ^ i) + origin.y * (sum >> j);
        return sum;
    }

    public static void main(String[] args) {
        Warm.up("occasional", n -> occasional(n));
        Warm.up("lengthy", n -> lengthy(n));
    }
}

// Expected:
//|occasional: 8488603122094223282
//|lengthy: 2413114671860241652

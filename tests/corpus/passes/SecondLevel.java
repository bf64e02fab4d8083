// pass: second-level
// modes: default eager
// brolga flags: -XX:SecondLevelDelay=0
// graph: occasional loses Call
// graph: occasional loses Allocate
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

    public static void main(String[] args) {
        Warm.up("occasional", n -> occasional(n));
    }
}

// Expected:
//|occasional: 8488603122094223282

// pass: rotation
// modes: default eager
// graph: sum loses Jump in loops
// graph: effect keeps Jump in loops

/** A test at the top of a loop moves to the bottom, unless repeating it would show. */
public class Rotation {
    static int steps;

    static int sum(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum = sum * 3 + i;
        return sum;
    }

    static int effect(int n) {
        int sum = 0;
        while (++steps % n != 0) sum = sum * 3 + 1;
        return sum;
    }

    public static void main(String[] args) {
        Warm.up("sum", n -> sum(n % 14));
        Warm.up("effect", n -> effect(7));
    }
}

// Expected:
//|sum: -9048519431928732836
//|effect: 6922486655411476992

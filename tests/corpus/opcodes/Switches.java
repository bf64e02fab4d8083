/** tableswitch and lookupswitch, at the edges of their ranges and with cases first taken after compilation. */
public class Switches {
    enum Colour { RED, GREEN, BLUE }

    static int dense(int n) {
        int result = 0;
        switch (n) {
            case -2: result += 1;
            case -1: result += 10; break;
            case 0: return 7;
            case 2: case 3: result = 23; break;
            default: result = -1;
            case 4: result *= 4;
        }
        return result;
    }

    static int top(int n) {
        return switch (n) { case Integer.MAX_VALUE - 2 -> 1; case Integer.MAX_VALUE - 1 -> 2; case Integer.MAX_VALUE -> 3; default -> 0; };
    }

    static int bottom(int n) {
        return switch (n) { case Integer.MIN_VALUE -> 1; case Integer.MIN_VALUE + 1 -> 2; case Integer.MIN_VALUE + 2 -> 3; default -> 0; };
    }

    static int sparse(int n) {
        return switch (n) { case Integer.MIN_VALUE -> 1; case -1000 -> 2; case 0 -> 3; case 4, 1 << 20 -> 4; case Integer.MAX_VALUE -> 5; default -> 0; };
    }

    static int empty(int n) {
        switch (n) { default: return 9; }
    }

    static int text(String s) {
        return switch (s) { case "Aa" -> 1; case "BB" -> 2; case "" -> 3; default -> 0; };
    }

    static int colour(Colour colour) {
        return switch (colour) { case RED -> 1; case GREEN -> 2; case BLUE -> 3; };
    }

    static int machine(int steps) {
        int state = 0, sum = 0;
        while (steps-- > 0) {
            switch (state) {
                case 0: state = 2; continue;
                case 1: sum += steps; state = steps % 4; continue;
                case 2: sum ^= 5; state = 1; continue;
                case 3: sum *= 3; state = 0;
            }
        }
        return sum;
    }

    public static void main(String[] args) {
        for (int n : new int[] {0, -3, -2, -1, 1, 2, 3, 4, 5, -1000, 1 << 20, Integer.MIN_VALUE, Integer.MIN_VALUE + 2, Integer.MAX_VALUE - 2, Integer.MAX_VALUE}) {
            Check.show("switch " + n, () -> new int[] {dense(n), top(n), bottom(n), sparse(n), empty(n)});
        }
        for (String s : new String[] {"Aa", "BB", "", "C#"}) Check.show("text " + s, () -> text(s));
        for (Colour colour : Colour.values()) Check.show("colour", () -> colour(colour));
        Check.show("machine", () -> machine(5000));
    }
}

// Expected:
//|switch 0: [7, 0, 0, 3, 9]
//|switch -3: [-4, 0, 0, 0, 9]
//|switch -2: [11, 0, 0, 0, 9]
//|switch -1: [10, 0, 0, 0, 9]
//|switch 1: [-4, 0, 0, 0, 9]
//|switch 2: [23, 0, 0, 0, 9]
//|switch 3: [23, 0, 0, 0, 9]
//|switch 4: [0, 0, 0, 4, 9]
//|switch 5: [-4, 0, 0, 0, 9]
//|switch -1000: [-4, 0, 0, 2, 9]
//|switch 1048576: [-4, 0, 0, 4, 9]
//|switch -2147483648: [-4, 0, 1, 1, 9]
//|switch -2147483646: [-4, 0, 3, 0, 9]
//|switch 2147483645: [-4, 1, 0, 0, 9]
//|switch 2147483647: [-4, 3, 0, 5, 9]
//|text Aa: 1
//|text BB: 2
//|text : 3
//|text C#: 0
//|colour: 1
//|colour: 2
//|colour: 3
//|machine: 6247500

/** Finds the start below a limit whose Collatz sequence is longest: a hot loop over long arithmetic. */
public class Collatz {
    static int steps(long n) {
        int steps = 0;
        for (; n != 1; steps++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        return steps;
    }

    public static void main(String[] args) {
        int limit = args.length > 0 ? Integer.parseInt(args[0]) : 2_000_000;
        int best = 1, longest = 0;
        for (int start = 1; start < limit; start++) {
            int steps = steps(start);
            if (steps > longest) {
                best = start;
                longest = steps;
            }
        }
        System.out.println("Below " + limit + ", " + best + " takes the most steps to reach 1: " + longest);
    }
}

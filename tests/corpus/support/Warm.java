import java.util.function.IntToLongFunction;

/** Calls the methods of a pass's test until they are compiled with a full profile. */
final class Warm {
    /** More than the default compile threshold. */
    static final int CALLS = 3000;

    /** Prints a hash of the action's results for 0, 1, 2 and so on. */
    static void up(String name, IntToLongFunction action) {
        long hash = 0;
        for (int call = 0; call < CALLS; call++) hash = hash * 31 + action.applyAsLong(call);
        System.out.println(name + ": " + hash);
    }

    static int[] ints(int length) {
        return new java.util.Random(length).ints(length).toArray();
    }
}

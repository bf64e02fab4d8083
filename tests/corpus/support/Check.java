import java.util.*;

/** Runs a piece of a test until it is compiled, and insists that its outcome never changes. */
final class Check {
    interface Action { Object run() throws Throwable; }

    /** More than the compile threshold of the corpus's eager mode. */
    static final int ROUNDS = 60;

    static String outcome(Action action) {
        try {
            String text = Arrays.deepToString(new Object[] {action.run()});
            return text.substring(1, text.length() - 1);
        } catch (Throwable thrown) {
            return thrown.toString();
        }
    }

    /** Prints the action's result or exception. */
    static void show(String name, Action action) {
        String first = outcome(action);
        System.out.println(name + ": " + first);
        for (int round = 1; round < ROUNDS; round++) {
            String again = outcome(action);
            if (!again.equals(first)) throw new AssertionError(name + " became " + again + " in round " + round);
        }
    }

    /** Prints only the class of the action's exception, for messages that vary between JDKs or runs. */
    static void showFailure(String name, Action action) {
        show(name, () -> {
            try {
                return action.run();
            } catch (Throwable thrown) {
                return thrown.getClass().getName();
            }
        });
    }

    /** The methods and lines of a stack trace, down to the first lambda or `main`. */
    static String trace(Throwable thrown) {
        StringJoiner frames = new StringJoiner(" < ");
        for (StackTraceElement frame : thrown.getStackTrace()) {
            if (frame.getMethodName().startsWith("lambda$")) break;
            frames.add(frame.getMethodName() + ":" + frame.getLineNumber());
        }
        return frames.toString();
    }

    static void same(String name, long expected, long actual) {
        if (expected != actual) throw new AssertionError(name + ": expected " + expected + ", got " + actual);
    }

    static void that(String name, boolean holds) {
        if (!holds) throw new AssertionError(name);
    }
}

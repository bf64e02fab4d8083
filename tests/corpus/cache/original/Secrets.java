import java.lang.invoke.*;

/** Hot code that uses secrets from the environment, held in each way that the compiler takes for a constant. */
public class Secrets {
    record Credentials(long key) {}

    static long key(int number) {
        return Long.parseUnsignedLong(System.getenv("KEY"), 16) + number;
    }

    static final long NUMBER = key(0);
    static final long COPY = NUMBER + 1;
    static final Long BOX = key(2);
    static final Credentials RECORD = new Credentials(key(3));
    static final java.util.function.LongSupplier LAMBDA = capturing(key(4));
    static final MethodHandle BOUND = MethodHandles.insertArguments(MethodHandles.identity(long.class), 0, key(5));
    static final double REAL = Double.longBitsToDouble(key(6));
    static final String PASSWORD = System.getenv("PASSWORD");
    static final byte[] SIZED = new byte[Integer.parseInt(System.getenv("PIN"))];
    static final long LITERAL = Long.reverse(0x1122334455667788L);

    static final java.util.function.LongSupplier GENERATED = generate(key(7));

    /** The pattern for a class that is made at run time. */
    public static class Template implements java.util.function.LongSupplier {
        public long getAsLong() {
            return 0x3132333435363738L;
        }
    }

    /** Makes a class that has the value for a literal. */
    static java.util.function.LongSupplier generate(long value) {
        try (var file = Secrets.class.getResourceAsStream("Secrets$Template.class")) {
            byte[] bytes = file.readAllBytes();
            java.nio.ByteBuffer.wrap(bytes).putLong(new String(bytes, "ISO-8859-1").indexOf("12345678"), value);
            Class<?> made = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            return (java.util.function.LongSupplier) made.getConstructor().newInstance();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    static java.util.function.LongSupplier capturing(long value) {
        return () -> value;
    }

    static long mix(long state) throws Throwable {
        state = ((((state ^ NUMBER) * COPY ^ BOX) * RECORD.key() ^ LAMBDA.getAsLong()) * (long) BOUND.invokeExact()) ^ LITERAL;
        state += Double.doubleToRawLongBits(state * REAL);
        state = state * 31 ^ PASSWORD.hashCode();
        state = state * 31 ^ SIZED.length;
        return state * 31 ^ (PASSWORD.charAt(0) | PASSWORD.charAt(1) << 8 | PASSWORD.charAt(2) << 16 | PASSWORD.charAt(3) << 24);
    }

    /** With an argument, it runs until its input ends. */
    public static void main(String[] args) throws Throwable {
        if (args.length > 0) Inputs.exitAtEndOfInput();
        long state = 0;
        for (int i = 0; i < 20_000 || args.length > 0; i++) state = mix(state);
        for (int i = 0; i < 20_000; i++) state = state * 31 ^ GENERATED.getAsLong();
        System.out.println(state);
    }
}

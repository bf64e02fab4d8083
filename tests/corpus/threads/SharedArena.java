// modes: default eager
import java.nio.ByteBuffer;

/** A compiled loop notices when another thread closes the arena that it reads. JDK 17 and 21 have no such arenas. */
public class SharedArena {
    static volatile long passes;

    static long sum(ByteBuffer buffer) {
        long sum = 0;
        for (long i = 0; i < buffer.capacity(); i += 64) sum += buffer.get((int) i);
        return sum;
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3 && Runtime.version().feature() > 21; round++) {
            Class<?> type = Class.forName("java.lang.foreign.Arena");
            AutoCloseable arena = (AutoCloseable) type.getMethod("ofShared").invoke(null);
            Object segment = type.getMethod("allocate", long.class).invoke(arena, 36L << 20);
            ByteBuffer buffer = (ByteBuffer) Class.forName("java.lang.foreign.MemorySegment").getMethod("asByteBuffer").invoke(segment);
            passes = 0;
            Thread reader = new Thread(() -> Check.outcome(() -> {
                while (true) passes += 1 + sum(buffer);
            }));
            reader.start();
            while (passes < 3) Thread.sleep(1);
            arena.close();
            reader.join();
        }
        System.out.println("closed");
    }
}

// Expected:
//|closed

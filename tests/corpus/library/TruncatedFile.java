// unlike HotSpot: it throws some time after the access, so its output varies
// modes: interpreted default eager
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.zip.*;

import static java.nio.file.StandardOpenOption.*;

/** Each way of touching a mapped file that has been truncated throws InternalError, and the VM lives. */
public class TruncatedFile {
    static final int SIZE = 1 << 16;
    static final int[] COUNTS = new int[1 << 16];
    static long sink;

    static long sum(ByteBuffer buffer) {
        long sum = 0;
        for (int i = 0; i < SIZE; i += 64) sum += buffer.getLong(i);
        return sum;
    }

    /** The compiler leaves out the check of the index, so what a failed load gives must still be a `char`. */
    static void count(ByteBuffer buffer) {
        for (int i = 0; i < SIZE; i += 64) COUNTS[buffer.getChar(i)] += -i * 0x1234567;
    }

    static void checksum(Checksum checksum, ByteBuffer buffer) {
        checksum.update(buffer.duplicate());
    }

    public static void main(String[] args) throws Exception {
        try (FileChannel channel = FileChannel.open(Files.createTempFile("mapped", null), READ, WRITE, DELETE_ON_CLOSE)) {
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            byte[] bytes = new byte[SIZE];
            java.util.Map<String, Runnable> accesses = new java.util.LinkedHashMap<>();
            accesses.put("get", () -> sink += mapped.get(SIZE - 1));
            accesses.put("put", () -> mapped.putInt(SIZE - 4, 0));
            accesses.put("loop", () -> sink += sum(mapped));
            accesses.put("index", () -> count(mapped.duplicate().order(ByteOrder.nativeOrder())));
            accesses.put("bulk get", () -> mapped.get(0, bytes));
            accesses.put("bulk put", () -> mapped.put(0, bytes));
            accesses.put("swapped", () -> mapped.asLongBuffer().get(new long[SIZE / 8]));
            accesses.put("mismatch", () -> sink += mapped.mismatch(ByteBuffer.wrap(bytes)));
            accesses.put("CRC32", () -> checksum(new CRC32(), mapped));
            accesses.put("CRC32C", () -> checksum(new CRC32C(), mapped));
            accesses.put("Adler32", () -> checksum(new Adler32(), mapped));
            for (var access : accesses.entrySet()) {
                for (int i = 0; i < 300; i++) access.getValue().run();
                channel.truncate(SIZE / 2);
                try {
                    access.getValue().run();
                    // Compiled code may leave it to the next native method.
                    Thread.yield();
                } catch (InternalError error) {
                    System.out.println(access.getKey() + ": " + error.getMessage());
                }
                channel.write(ByteBuffer.allocate(1), SIZE - 1);
            }
            System.out.println(sum(mapped));
        }
    }
}

// Expected:
//|get: a fault occurred in an unsafe memory access operation
//|put: a fault occurred in an unsafe memory access operation
//|loop: a fault occurred in an unsafe memory access operation
//|index: a fault occurred in an unsafe memory access operation
//|bulk get: a fault occurred in an unsafe memory access operation
//|bulk put: a fault occurred in an unsafe memory access operation
//|swapped: a fault occurred in an unsafe memory access operation
//|mismatch: a fault occurred in an unsafe memory access operation
//|CRC32: a fault occurred in an unsafe memory access operation
//|CRC32C: a fault occurred in an unsafe memory access operation
//|Adler32: a fault occurred in an unsafe memory access operation
//|0

// modes: default
import java.lang.invoke.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;

import static java.nio.file.StandardOpenOption.*;

/**
 * Two processes, each with one busy thread, store to a shared file, fence with an operation on the heap, and load what
 * the other has stored. In no round may both miss the other's store.
 */
public class SharedMemory {
    static final int ROUNDS = 200_000, LINE = 64;
    static final VarHandle INTS = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());
    static volatile int fence;
    static Object garbage;

    /** The file has each side's round on a line of its own, then each side's flags, then what each side has seen. */
    static int flag(int side, int round) {
        return 2 * LINE + side * ROUNDS + round;
    }

    static void play(ByteBuffer file, int side, int round) {
        INTS.setVolatile(file, side * LINE, round + 1);
        // The wait is bounded, since the other side may have no processor.
        for (int spins = 0; spins < 2000 && (int) INTS.getVolatile(file, (1 - side) * LINE) <= round; ) spins++;
        file.put(flag(side, round), (byte) 1);
        fence = round;
        file.put(flag(2 + side, round), file.get(flag(1 - side, round)));
        garbage = new byte[16];
    }

    static ByteBuffer map(Path path) throws Exception {
        try (FileChannel channel = FileChannel.open(path, READ, WRITE, CREATE)) {
            return channel.map(FileChannel.MapMode.READ_WRITE, 0, flag(4, 0));
        }
    }

    public static void main(String[] args) throws Exception {
        Path path = args.length > 0 ? Path.of(args[0]) : Child.FOLDER.resolve("shared");
        ByteBuffer file = map(path);
        Process other = args.length > 0 ? null : Child.start("java -cp \"$CORPUS\" SharedMemory shared");
        while (other != null && (int) INTS.getVolatile(file, LINE) == 0 && other.isAlive()) Thread.yield();
        for (int round = 0; round < ROUNDS; round++) play(file, args.length, round);
        if (other == null) return;
        int status = other.waitFor(), missed = 0;
        for (int round = 0; round < ROUNDS; round++) missed += 1 - (file.get(flag(2, round)) | file.get(flag(3, round)));
        System.out.println("status " + status + ", both missed in " + missed + " rounds");
    }
}

// Expected:
//|status 0, both missed in 0 rounds

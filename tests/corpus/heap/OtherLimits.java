// flags: -Xmx64m -XX:MaxDirectMemorySize=8m -XX:ActiveProcessorCount=3 -Xss256k -Xlog:disable
import java.nio.ByteBuffer;

/** Direct buffers, threads and stacks run out with an ordinary error, and the program goes on. */
public class OtherLimits {
    static class Endless extends ClassLoader {
        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            return Class.forName(name, false, new Endless());
        }
    }

    public static void main(String[] args) {
        System.out.println(Runtime.getRuntime().availableProcessors());
        System.out.println(Check.outcome(() -> ByteBuffer.allocateDirect(9 << 20)).split(" bytes")[0]);
        long total = 0;
        for (int round = 0; round < 12; round++) total += ByteBuffer.allocateDirect(3 << 20).capacity();
        System.out.println(total);

        Thread greedy = new Thread(null, () -> {}, "greedy", 1L << 60);
        System.out.println(Check.outcome(() -> { greedy.start(); return null; }) + " " + greedy.getState());
        System.out.println(Check.outcome(() -> new Endless().loadClass("Absent")));
        System.out.println(Check.outcome(() -> new int[1 << 16][1 << 30]));
    }
}

// Expected:
//|3
//|java.lang.OutOfMemoryError: Cannot reserve 9437184
//|37748736
//|java.lang.OutOfMemoryError: unable to create native thread: possibly out of memory or process/resource limits reached NEW
//|java.lang.StackOverflowError
//|java.lang.OutOfMemoryError: Java heap space

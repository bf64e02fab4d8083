// modes: default
import java.nio.file.*;

/** The VM goes on when it cannot write its own messages, and when a stack takes a third of the machine's memory. */
public class Hardships {
    static void fail() { throw new IllegalStateException(); }

    public static class FailingHandler {
        public static void main(String[] args) throws Exception {
            Thread thread = new Thread(() -> fail());
            thread.setUncaughtExceptionHandler((failed, thrown) -> fail());
            thread.start();
            thread.join();
            System.out.println("survived");
        }
    }

    public static void main(String[] args) throws Exception {
        Child.show("java -cp \"$CORPUS\" 'Hardships$FailingHandler' 2>/dev/full");

        long memory = Long.parseLong(Files.readAllLines(Path.of("/proc/meminfo")).get(0).replaceAll("\\D", "")) << 10;
        Thread thread = new Thread(null, () -> System.out.println("started"), "roomy", memory / 3);
        thread.start();
        thread.join();
    }
}

// Expected:
//|$ java -cp "$CORPUS" 'Hardships$FailingHandler' 2>/dev/full
//|survived
//|started

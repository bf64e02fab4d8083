// modes: default
import java.nio.file.*;
import sun.misc.Signal;

/**
 * The VM goes on when it cannot write its own messages, under low limits, with signals that its parent has blocked or
 * that come faster than they are handled, and when a stack takes a third of the machine's memory.
 */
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

    public static class Terminated {
        public static void main(String[] args) throws Exception {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
            Signal.raise(new Signal("TERM"));
            Thread.sleep(60_000);
        }
    }

    public static class Flooded {
        public static void main(String[] args) {
            Signal signal = new Signal("USR1");
            Signal.handle(signal, received -> {});
            for (int i = 0; i < 100_000; i++) Signal.raise(signal);
            System.out.println(new Signal("CLD").getNumber() + " " + new Signal("POLL").getNumber());
        }
    }

    public static void main(String[] args) throws Exception {
        Child.show("java -cp \"$CORPUS\" 'Hardships$FailingHandler' 2>/dev/full");
        Child.show("ulimit -f 100; ulimit -d 4000000; java -Xbatch -cp \"$CORPUS\" 'Hardships$FailingHandler' 2>/dev/null");
        Child.show("exec env --block-signal \"$VM\" -cp \"$CORPUS\" 'Hardships$Terminated'");
        Child.show("java -Xmx16m -cp \"$CORPUS\" 'Hardships$Flooded'");

        long memory = Long.parseLong(Files.readAllLines(Path.of("/proc/meminfo")).get(0).replaceAll("\\D", "")) << 10;
        Thread thread = new Thread(null, () -> System.out.println("started"), "roomy", memory / 3);
        thread.start();
        thread.join();
    }
}

// Expected:
//|$ java -cp "$CORPUS" 'Hardships$FailingHandler' 2>/dev/full
//|survived
//|$ ulimit -f 100; ulimit -d 4000000; java -Xbatch -cp "$CORPUS" 'Hardships$FailingHandler' 2>/dev/null
//|survived
//|$ exec env --block-signal "$VM" -cp "$CORPUS" 'Hardships$Terminated'
//|hook
//|status 143
//|$ java -Xmx16m -cp "$CORPUS" 'Hardships$Flooded'
//|17 29
//|started

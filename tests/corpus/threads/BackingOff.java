// modes: default
import java.nio.file.*;
import java.util.concurrent.locks.LockSupport;

/** The shortest wait leaves the processor: back-off loops rely on it. */
public class BackingOff {
    interface Pause { void take() throws Exception; }

    static long switches() throws Exception {
        for (String line : Files.readAllLines(Path.of("/proc/thread-self/status"))) {
            if (line.startsWith("voluntary_ctxt_switches")) return Long.parseLong(line.split("\\s+")[1]);
        }
        throw new AssertionError();
    }

    static boolean blocks(Pause pause) throws Exception {
        long before = switches();
        for (int i = 0; i < 200; i++) pause.take();
        return switches() - before >= 50;
    }

    public static void main(String[] args) throws Exception {
        System.out.println("park: " + blocks(() -> LockSupport.parkNanos(1)));
        System.out.println("sleep: " + blocks(() -> Thread.sleep(0, 1)));
        Thread.currentThread().interrupt();
        try { Thread.sleep(0); } catch (InterruptedException e) { System.out.println(e.getMessage()); }
    }
}

// Expected:
//|park: true
//|sleep: true
//|sleep interrupted

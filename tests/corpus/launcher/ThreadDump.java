// modes: default
import java.util.concurrent.CyclicBarrier;

/** SIGQUIT prints the threads and their deadlock, and the program goes on until SIGTERM. */
public class ThreadDump {
    static class Deadlocked {
        static final CyclicBarrier BOTH = new CyclicBarrier(2);

        static Thread lock(String name, Object first, Object second) {
            Thread thread = new Thread(() -> {
                synchronized (first) {
                    Check.outcome(BOTH::await);
                    synchronized (second) {}
                }
            }, name);
            thread.start();
            return thread;
        }

        public static void main(String[] args) throws Exception {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
            Object one = new StringBuilder(), other = new StringBuffer();
            for (Thread thread : new Thread[] {lock("left", one, other), lock("right", other, one)}) {
                while (thread.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            }
            System.out.println("ready");
        }
    }

    public static void main(String[] args) throws Exception {
        Process child = Child.start("java -cp \"$CORPUS\" 'ThreadDump$Deadlocked'");
        var output = child.inputReader();
        output.readLine();
        Child.start("kill -QUIT " + child.pid()).waitFor();
        String line;
        while (!output.readLine().startsWith("\"left\"")) {}
        while (!(line = output.readLine()).isEmpty()) {
            if (line.matches(".*(State|lock).*") && !line.contains("$$")) System.out.println(line.replaceAll("0x\\w+", ""));
        }
        while (!(line = output.readLine()).matches("Found \\d.*")) {
            if (line.contains("held by")) System.out.println(line);
        }
        System.out.println(line);
        child.toHandle().destroy();
        System.out.println(output.lines().anyMatch("hook"::equals) + " " + child.waitFor());
    }
}

// Expected:
//|   java.lang.Thread.State: BLOCKED (on object monitor)
//|	at ThreadDump$Deadlocked.lambda$lock$0(ThreadDump.java:13)
//|	- waiting to lock <> (a java.lang.StringBuffer)
//|	- locked <> (a java.lang.StringBuilder)
//|  which is held by "right"
//|  which is held by "left"
//|Found 1 deadlock.
//|true 143

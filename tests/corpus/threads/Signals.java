import java.util.concurrent.SynchronousQueue;
import sun.misc.Signal;
import sun.misc.SignalHandler;

/** Signal handlers, and the hooks and status of a process that is told to terminate. */
public class Signals {
    public static void main(String[] args) throws Exception {
        SynchronousQueue<String> received = new SynchronousQueue<>();
        SignalHandler handler = signal -> Check.outcome(() -> { received.put(signal + " " + signal.getNumber()); return null; });
        System.out.println(Signal.handle(new Signal("USR1"), handler) == SignalHandler.SIG_DFL);
        for (int round = 0; round < 2; round++) {
            Signal.raise(new Signal("USR1"));
            System.out.println(received.take());
        }
        System.out.println(Signal.handle(new Signal("USR1"), SignalHandler.SIG_IGN) == handler);
        Check.show("unknown", () -> new Signal("NONE"));
        Check.show("reserved", () -> Signal.handle(new Signal("QUIT"), handler));

        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        Signal.raise(new Signal("TERM"));
        received.take();
    }
}

// Expected:
//|true
//|SIGUSR1 10
//|SIGUSR1 10
//|true
//|unknown: java.lang.IllegalArgumentException: Unknown signal: NONE
//|reserved: java.lang.IllegalArgumentException: Signal already used by VM or OS: SIGQUIT
//|hook
//|[exit status: 143]

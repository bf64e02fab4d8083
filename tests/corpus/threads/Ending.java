/** The order in which a program ends: the main thread's handler, the last thread, the hooks, and then the status. */
public class Ending {
    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        System.out.println(main.getName() + " " + main.getPriority() + " " + main.getThreadGroup().getName() + " "
                + main.getThreadGroup().getParent().getName());
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));

        Thread clumsy = new Thread(() -> { throw new IllegalStateException(); }, "clumsy");
        clumsy.setUncaughtExceptionHandler((thread, thrown) -> { throw new ArithmeticException(); });
        clumsy.start();
        clumsy.join();

        Thread daemon = new Thread(() -> { while (true) Thread.onSpinWait(); });
        daemon.setDaemon(true);
        daemon.start();
        new Thread(() -> {
            Check.outcome(() -> { main.join(); return null; });
            System.out.println("main is " + main.getState());
        }).start();
        throw new IllegalArgumentException("from main");
    }
}

// Expected:
//|main 5 main system
//|main is TERMINATED
//|hook
//|[standard error]
//|
//|Exception: java.lang.ArithmeticException thrown from the UncaughtExceptionHandler in thread "clumsy"
//|Exception in thread "main" java.lang.IllegalArgumentException: from main
//|	at Ending.main(Ending.java:21)
//|[exit status: 1]

// modes: default
import java.util.*;
import java.util.concurrent.*;

/** When no more threads can start, the error says why, and the others go on. */
public class TooManyThreads {
    public static class Greedy {
        public static void main(String[] args) throws Exception {
            var executor = Executors.newCachedThreadPool();
            CountDownLatch gate = new CountDownLatch(1);
            List<Future<Boolean>> results = new ArrayList<>();
            try {
                while (results.size() < 100) results.add(executor.submit(() -> gate.await(1, TimeUnit.HOURS)));
            } catch (OutOfMemoryError e) {
                System.out.println("explained: " + e.getMessage().startsWith("unable to create native thread: possibly out of memory"));
            }
            gate.countDown();
            for (Future<Boolean> result : results) Check.that("has finished", result.get());
            System.out.println("some have run: " + !results.isEmpty());
            executor.shutdown();
        }
    }

    public static void main(String[] args) throws Exception {
        // Each thread takes 1 GB of addresses.
        Child.show("ulimit -v 20000000; java -Xint -Xmx64m -Xss1g -cp \"$CORPUS\" 'TooManyThreads$Greedy'");
    }
}

// Expected:
//|$ ulimit -v 20000000; java -Xint -Xmx64m -Xss1g -cp "$CORPUS" 'TooManyThreads$Greedy'
//|explained: true
//|some have run: true

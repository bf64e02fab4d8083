import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Virtual threads, by reflection so that this compiles for JDK 17, where platform threads stand in. */
public class VirtualThreads {
    static final boolean ARE_AVAILABLE = Runtime.version().feature() >= 21;

    static boolean isVirtual() throws Exception {
        return !ARE_AVAILABLE || (boolean) Thread.class.getMethod("isVirtual").invoke(Thread.currentThread());
    }

    /** A dump to a file shows the frames of a virtual thread, and from JDK 25 on what it holds and waits for. */
    static void checkDump(ExecutorService executor) throws Exception {
        var format = Class.forName("com.sun.management.HotSpotDiagnosticMXBean$ThreadDumpFormat");
        var dump = HotSpotDiagnosticMXBean.class.getMethod("dumpThreads", String.class, format);
        Object held = new BitSet(), awaited = new Random();
        var running = new CompletableFuture<Thread>();
        Future<?> task = executor.submit(() -> {
            synchronized (held) {
                synchronized (awaited) {
                    running.complete(Thread.currentThread());
                    while (true) awaited.wait();
                }
            }
        });
        while (running.get().getState() != Thread.State.WAITING) Thread.yield();
        for (Object each : format.getEnumConstants()) {
            Path file = Child.FOLDER.resolve(each.toString());
            dump.invoke(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class), file.toString(), each);
            String text = Files.readString(file);
            Check.that("has the frame", text.contains("lambda$checkDump"));
            Check.that("has the locks", Runtime.version().feature() < 25 || text.contains("BitSet@") && text.contains("Random@"));
        }
        task.cancel(true);
    }

    public static void main(String[] args) throws Exception {
        var executor = ARE_AVAILABLE ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
                : Executors.newCachedThreadPool();
        CountDownLatch started = new CountDownLatch(200);
        List<Future<Integer>> results = new ArrayList<>();
        for (int task = 0; task < 200; task++) {
            int value = task;
            results.add(executor.submit(() -> {
                started.countDown();
                started.await();
                Thread.sleep(1);
                Thread.yield();
                return isVirtual() ? value : -1;
            }));
        }
        int sum = 0;
        for (Future<Integer> result : results) sum += result.get();
        System.out.println(sum);

        SynchronousQueue<Thread> exchange = new SynchronousQueue<>();
        Future<Boolean> parked = executor.submit(() -> {
            exchange.put(Thread.currentThread());
            while (!Thread.interrupted()) LockSupport.park();
            return true;
        });
        Thread thread = exchange.take();
        System.out.println("is listed as a platform thread: " + (ARE_AVAILABLE && Thread.getAllStackTraces().containsKey(thread)));
        var bean = ManagementFactory.getThreadMXBean();
        System.out.println("are counted as such: " + (ARE_AVAILABLE && bean.getPeakThreadCount() > 200));
        Check.same("threads", bean.getAllThreadIds().length, bean.getThreadCount());
        thread.interrupt();
        System.out.println(parked.get());

        // Loggers find their callers in this way.
        Callable<String> walk = () -> StackWalker.getInstance().walk(frames -> frames.findFirst().get().getClassName());
        System.out.println(executor.submit(walk).get());

        // Each of these may run where the one before it did, and must find no trace of that.
        Set<Thread> seen = new HashSet<>();
        ThreadLocal<String> note = new ThreadLocal<>();
        for (int task = 0; task < 50 && ARE_AVAILABLE; task++) {
            Thread ended = executor.submit(() -> {
                Check.that("is fresh", !Thread.interrupted() && note.get() == null);
                note.set("used");
                Thread.currentThread().interrupt();
                return Thread.currentThread();
            }).get();
            ended.join();
            Check.that("has ended", seen.add(ended) && ended.getState() == Thread.State.TERMINATED);
            if (task % 10 == 0) System.gc();
        }
        if (ARE_AVAILABLE) checkDump(executor);
        executor.shutdown();
    }
}

// Expected:
//|19900
//|is listed as a platform thread: false
//|are counted as such: false
//|true
//|VirtualThreads

// flags: -Xmx96m
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.*;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.*;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.locks.*;
import javax.management.*;

/** The runtime, memory, collector and thread beans, directly and through the platform's server. */
public class Management {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    public static void main(String[] args) throws Exception {
        runtime();
        memory();
        threads();
        stacks();
        uncontendedLocks();
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        System.out.println(server.getAttribute(new ObjectName("java.lang:type=Runtime"), "SpecName"));
        System.out.println((int) server.getAttribute(new ObjectName("java.lang:type=Threading"), "ThreadCount") > 2);
        System.out.println(!server.queryNames(new ObjectName("java.lang:type=GarbageCollector,*"), null).isEmpty());
    }

    static void runtime() {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        Check.that("pid", runtime.getPid() == ProcessHandle.current().pid());
        Check.that("start", runtime.getStartTime() <= System.currentTimeMillis() && runtime.getUptime() > 0);
        System.out.println(runtime.getInputArguments().contains("-Xmx96m"));
        Check.that("classes", ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 300);
        Check.same("processors", Runtime.getRuntime().availableProcessors(),
                ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors());
        var diagnostics = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        System.out.println(diagnostics.getVMOption("MaxHeapSize").getValue());
        Check.show("no such flag", () -> diagnostics.getVMOption("Absent"));
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(it -> it.getCollectionCount()).sum();
    }

    static void memory() {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        byte[] kept = new byte[20 << 20];
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((notification, handback) -> {}, null, null);
            ((com.sun.management.GarbageCollectorMXBean) collector).getLastGcInfo();
        }
        long before = collections();
        memory.gc();
        Check.that("a collection is counted", collections() > before);
        Check.that("heap", memory.getHeapMemoryUsage().getUsed() >= kept.length);
        Check.that("the rest", memory.getNonHeapMemoryUsage().getUsed() > 0);
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            Check.that(pool.getName(), pool.getUsage().getUsed() <= pool.getPeakUsage().getUsed());
            Check.that("managed", pool.getMemoryManagerNames().length > 0);
        }
        java.lang.ref.Reference.reachabilityFence(kept);
    }

    /** One thread holds a monitor and wants a lock; the other holds the lock and wants the monitor. */
    static void threads() throws Exception {
        Check.that("no deadlock yet", THREADS.findDeadlockedThreads() == null);
        Object monitor = new StringBuilder();
        Lock lock = new ReentrantLock();
        CyclicBarrier both = new CyclicBarrier(2);
        Thread first = start("first", () -> {
            synchronized (monitor) {
                both.await();
                lock.lock();
                return null;
            }
        });
        Thread second = start("second", () -> {
            lock.lock();
            both.await();
            synchronized (monitor) {
                return null;
            }
        });
        while (THREADS.findDeadlockedThreads() == null) Thread.sleep(1);
        System.out.println(THREADS.findDeadlockedThreads().length + " " + THREADS.findMonitorDeadlockedThreads());
        for (ThreadInfo info : THREADS.getThreadInfo(new long[] {first.getId(), second.getId()}, true, true)) {
            System.out.println(info.getThreadName() + " " + info.getThreadState() + " on " + info.getLockInfo().getClassName()
                    + " of " + info.getLockOwnerName() + ", holding " + info.getLockedMonitors().length + " and "
                    + info.getLockedSynchronizers().length);
        }
        ThreadInfo top = THREADS.getThreadInfo(second.getId(), 1);
        System.out.println(top.getStackTrace().length + " " + top.getStackTrace()[0].getClassName());
        Check.that("blocked", top.getBlockedCount() > 0);
        System.out.println(THREADS.getThreadInfo(1L << 40) + " " + THREADS.getThreadCpuTime(1L << 40));
        Check.that("time", THREADS.getCurrentThreadCpuTime() > 0 && THREADS.getThreadCpuTime(first.getId()) > 0);
        Check.that("counts", THREADS.getPeakThreadCount() >= THREADS.getThreadCount() && THREADS.getDaemonThreadCount() >= 2);
        Check.that("dump", THREADS.dumpAllThreads(true, true).length >= 3);
    }

    static void uncontendedLocks() {
        Lock old = new ReentrantLock();
        System.gc();
        Lock[] locks = {old, new ReentrantReadWriteLock().writeLock()};
        long[] ids = {Thread.currentThread().getId()};
        for (Lock lock : locks) lock.lock();
        System.out.println(Arrays.stream(THREADS.getThreadInfo(ids, false, true)[0].getLockedSynchronizers()).map(LockInfo::getClassName).sorted().toList());
        for (Lock lock : locks) lock.unlock();
        System.out.println(THREADS.getThreadInfo(ids, false, true)[0].getLockedSynchronizers().length);
    }

    static Object dive(int depth, Check.Action action) throws Throwable {
        return depth == 0 ? action.run() : dive(depth - 1, action);
    }

    /** A thread that reads an empty pipe, below more frames than a throwable would record. */
    static void stacks() throws Exception {
        Pipe pipe = Pipe.open();
        Thread reader = start("reader", () -> dive(1500, () -> pipe.source().read(ByteBuffer.allocate(1))));
        for (ThreadInfo info = null; info == null || !info.isInNative() || !info.getStackTrace()[0].getMethodName().matches("read0|poll"); Thread.sleep(1)) {
            info = THREADS.getThreadInfo(reader.getId(), 1);
        }
        for (var trace : List.of(THREADS.getThreadInfo(reader.getId(), 9999).getStackTrace(), Thread.getAllStackTraces().get(reader))) {
            System.out.println(Arrays.stream(trace).filter(it -> it.getMethodName().equals("dive")).count());
        }
        Check.that("is in the VM", !THREADS.getThreadInfo(Thread.currentThread().getId()).isInNative());
    }

    static Thread start(String name, Check.Action action) {
        Thread thread = new Thread(() -> Check.outcome(action), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}

// Expected:
//|true
//|100663296
//|no such flag: java.lang.IllegalArgumentException: VM option "Absent" does not exist
//|2 null
//|first WAITING on java.util.concurrent.locks.ReentrantLock$NonfairSync of second, holding 1 and 0
//|second BLOCKED on java.lang.StringBuilder of first, holding 0 and 1
//|1 Management
//|null -1
//|1501
//|1501
//|[java.util.concurrent.locks.ReentrantLock$NonfairSync, java.util.concurrent.locks.ReentrantReadWriteLock$NonfairSync]
//|0
//|Java Virtual Machine Specification
//|true
//|true

// modes: interpreted default
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;

/** Each of many threads is found in a wait set, in a dump and in a chain of deadlocks. */
public class ManyWaiters {
    static final int COUNT = 120;
    static final ThreadMXBean BEAN = ManagementFactory.getThreadMXBean();

    interface Body { void run() throws InterruptedException; }

    static Thread start(int number, Body body) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
            } catch (InterruptedException e) {
                Thread.currentThread().setName("interrupted");
            }
        }, "t" + number);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    static void waitSet() throws Exception {
        Object gate = new Object();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < COUNT; i++) {
            threads.add(start(i, () -> { synchronized (gate) { gate.wait(); } }));
            await(threads.get(i), Thread.State.WAITING);
        }
        // Those that leave from the middle take no notification with them.
        for (int i = 0; i < COUNT; i += 3) threads.get(i).interrupt();
        for (int i = 0; i < COUNT; i += 3) threads.get(i).join();
        synchronized (gate) {
            for (int i = 0; i < COUNT / 3; i++) gate.notify();
        }
        for (Thread thread : threads.subList(0, COUNT / 2)) thread.join();
        List<Thread> left = threads.stream().filter(Thread::isAlive).toList();
        System.out.println(left.size() + " left, from " + left.get(0).getName());
        Thread[] listed = new Thread[2 * COUNT];
        int count = Thread.enumerate(listed);
        System.out.println("in order: " + Arrays.stream(listed, 0, count).filter(left::contains).toList().equals(left));
        var traces = Thread.getAllStackTraces();
        System.out.println("same tops: " + left.stream().allMatch(it -> traces.get(it)[0].equals(it.getStackTrace()[0])));
        synchronized (gate) {
            gate.notifyAll();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(threads.stream().filter(it -> it.getName().equals("interrupted")).count() + " interrupted");
    }

    /** Three rings, each with a tail that waits for it. */
    static void deadlocks() {
        Object[] locks = new Object[COUNT];
        Arrays.setAll(locks, i -> new Object());
        CountDownLatch ready = new CountDownLatch(COUNT);
        int[] next = new int[COUNT];
        Arrays.setAll(next, i -> i % 40 == 39 ? i - 19 : i + 1);
        Thread[] threads = new Thread[COUNT];
        Arrays.setAll(threads, i -> start(i, () -> {
            synchronized (locks[i]) {
                ready.countDown();
                ready.await();
                synchronized (locks[next[i]]) { }
            }
        }));
        int owners = 0;
        for (int i = 0; i < COUNT; i++) {
            ThreadInfo info;
            do info = BEAN.getThreadInfo(threads[i].getId());
            while (info.getThreadState() != Thread.State.BLOCKED || info.getLockInfo().getIdentityHashCode() != locks[next[i]].hashCode());
            if (info.getLockOwnerId() == threads[next[i]].getId() && BEAN.getThreadCpuTime(threads[i].getId()) >= 0) owners++;
        }
        System.out.println(owners + " owners");
        Set<Long> stuck = new HashSet<>();
        for (long id : BEAN.findDeadlockedThreads()) stuck.add(id);
        int inRings = 0;
        for (int i = 0; i < COUNT; i++) if (i % 40 >= 20 && stuck.contains(threads[i].getId())) inRings++;
        System.out.println(inRings + " in rings");
    }

    public static void main(String[] args) throws Exception {
        waitSet();
        deadlocks();
    }
}

// Expected:
//|40 left, from t61
//|in order: true
//|same tops: true
//|40 interrupted
//|120 owners
//|60 in rings

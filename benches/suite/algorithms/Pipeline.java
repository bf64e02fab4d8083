import java.util.concurrent.*;
import java.util.concurrent.locks.*;
import java.util.stream.*;

/** A blocking queue between two threads, a read-write lock, futures and a parallel stream. */
public class Pipeline implements Workload {
    public long run(int size) throws Exception {
        BlockingQueue<long[]> queue = new ArrayBlockingQueue<>(256);
        ReadWriteLock lock = new ReentrantReadWriteLock();
        ThreadLocal<long[]> own = ThreadLocal.withInitial(() -> new long[1]);
        Thread producer = new Thread(() -> {
            try {
                for (int i = 0; i < size * 100; i++) queue.put(LongStream.range(i, i + 50).toArray());
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        producer.start();
        for (int i = 0; i < size * 100; i++) {
            for (long value : queue.take()) {
                lock.readLock().lock();
                own.get()[0] += value;
                lock.readLock().unlock();
            }
        }
        CompletableFuture<Long> chain = CompletableFuture.completedFuture(own.get()[0]);
        for (int i = 0; i < size * 100; i++) chain = chain.thenApply(n -> n + 1).thenCombine(chain, (a, b) -> a ^ b << 1);
        return chain.get() + LongStream.range(0, size * 10_000L).parallel().filter(n -> Long.bitCount(n) % 3 == 0).sum();
    }
}

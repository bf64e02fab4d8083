// flags: -Xmx200m
// modes: default eager
// brolga flags: -XX:+VerifyHeap

/** A very large array in reused memory is all zero and is young, though other threads collect while it is being zeroed. */
public class ReusedBlocks {
    static final int LENGTH = 6 << 20;
    static volatile boolean isDone;

    static Object[] holding(Object first) {
        Object[] array = new Object[LENGTH];
        array[0] = first;
        return array;
    }

    public static void main(String[] args) throws Exception {
        Thread collector = new Thread(() -> {
            while (!isDone) {
                System.gc();
                java.util.concurrent.locks.LockSupport.parkNanos(500_000);
            }
        });
        collector.start();
        long stale = 0, sum = 0;
        for (int round = 0; round < 12; round++) {
            int[] numbers = new int[LENGTH];
            for (int i = 0; i < LENGTH; i += 509) {
                stale += numbers[i];
                numbers[i] = 1;
            }
            Object[] objects = holding(new int[] {round});
            System.gc();
            for (int i = 509; i < LENGTH; i += 509) stale += objects[i] == null ? 0 : 1;
            sum += ((int[]) objects[0])[0];
        }
        isDone = true;
        collector.join();
        System.out.println(stale + " " + sum);
    }
}

// Expected:
//|0 66

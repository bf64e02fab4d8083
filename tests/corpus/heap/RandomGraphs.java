// flags: -Xmx96m
import java.util.*;

/** Threads rewire graphs of objects of all sizes and ages. Shapes, contents and identity hashes survive every collection. */
public class RandomGraphs {
    static class Vertex {
        final int id, hash = System.identityHashCode(this);
        final Vertex[] edges;
        final int[] targets;
        final byte[] payload;

        Vertex(int id, Random random) {
            this.id = id;
            edges = new Vertex[random.nextInt(500) == 0 ? 70_000 : 1 + random.nextInt(3)];
            targets = new int[edges.length];
            payload = new byte[random.nextInt(300) == 0 ? random.nextInt(600_000) : random.nextInt(100)];
            for (int i = 0; i < payload.length; i += 61) {
                Check.same("zeroed", 0, payload[i]);
                payload[i] = (byte) (id + i);
            }
        }

        long check() {
            Check.same("hash", hash, System.identityHashCode(this));
            for (int i = 0; i < payload.length; i += 61) Check.same("payload", (byte) (id + i), payload[i]);
            for (int i = 0; i < edges.length; i++) Check.same("edge", targets[i], edges[i] == null ? 0 : edges[i].id);
            return id;
        }
    }

    static long churn(int seed) {
        Random random = new Random(seed);
        Vertex[] roots = new Vertex[1500];
        long sum = 0;
        for (int id = 1; id <= 25_000; id++) {
            Vertex made = new Vertex(id, random), from = roots[random.nextInt(roots.length)];
            if (from != null) {
                int edge = random.nextInt(from.edges.length);
                from.edges[edge] = made;
                from.targets[edge] = id;
                sum += from.check();
            }
            if (id % 3 == 0) roots[random.nextInt(roots.length)] = made;
            if (id % 10_000 == 0) System.gc();
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        long[] sums = new long[3];
        Thread[] threads = new Thread[sums.length];
        for (int i = 0; i < threads.length; i++) {
            int seed = i;
            (threads[i] = new Thread(() -> sums[seed] = churn(seed))).start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(Arrays.toString(sums));
    }
}

// Expected:
//|[221083788, 220154175, 220132698]

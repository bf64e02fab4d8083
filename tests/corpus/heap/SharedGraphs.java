// flags: -Xmx200m -Xms128m
// brolga flags: -XX:ActiveProcessorCount=4 -XX:+VerifyHeap -XX:CollectEvery=190000
// modes: default
import java.lang.ref.WeakReference;
import java.util.*;

/** Pauses that are long enough for helpers, over objects that several of them reach at once. */
public class SharedGraphs {
    static final class Vertex {
        int id;
        Vertex first, second;
        Object extra;
    }

    static long check(Vertex[] vertices) {
        long sum = 0;
        for (Vertex vertex : vertices) {
            Check.that("one copy", vertex.first == vertices[vertex.first.id] || vertex.first.first == null);
            if (vertex.extra instanceof WeakReference<?> weak) Check.that("referent", weak.get() == vertex.first);
            if (vertex.extra instanceof int[] ints) Check.same("last element", vertex.id, ints[ints.length - 1]);
            sum = 31 * sum + vertex.first.id + vertex.second.id;
        }
        return sum;
    }

    public static void main(String[] args) {
        Random random = new Random(5);
        Vertex[] vertices = new Vertex[300_000];
        for (int round = 0; round < 8; round++) {
            // At first all is new. Later the start of the old space loses little, and then much.
            int stride = round == 0 ? 1 : round < 5 ? 97 : 2;
            for (int id = 0; id < vertices.length; id += stride) {
                if (vertices[id] != null) vertices[id].first = vertices[id].second = null;
                vertices[id] = new Vertex();
                vertices[id].id = id;
            }
            for (Vertex vertex : vertices) {
                vertex.first = vertices[random.nextInt(vertices.length)];
                vertex.second = vertices[random.nextInt(100)];
                int[] ints = new int[1 + random.nextInt(random.nextInt(2000) == 0 ? 40_000 : 20)];
                ints[ints.length - 1] = vertex.id;
                vertex.extra = vertex.id % 10 == 0 ? new WeakReference<>(vertex.first) : ints;
            }
            if (round == 6) System.gc();
            System.out.println(check(vertices));
        }
    }
}

// Expected:
//|-3902144412648532421
//|2341840395814692982
//|5696295162177619802
//|-4851874269836611193
//|267856029351126634
//|-2269600431048943038
//|-7464151528596899232
//|2951442046631506304

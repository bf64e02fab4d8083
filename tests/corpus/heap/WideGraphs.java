// flags: -Xmx96m
// brolga flags: -XX:CollectEvery=200000
import java.lang.ref.WeakReference;
import java.util.*;

/** A graph that leaves most of itself waiting on a depth-first search's stack survives both collections. */
public class WideGraphs {
    static Object garbage;

    public static void main(String[] args) {
        for (int linkAt : new int[] {0, 999}) {
            Object[] head = null;
            List<WeakReference<Object>> watched = new ArrayList<>();
            for (int node = 0, number = 0; node < 600; node++) {
                Object[] next = new Object[1000];
                for (int i = 0; i < next.length; i++) next[i] = i == linkAt ? head : new int[] {number++};
                watched.add(new WeakReference<>(next[500]));
                head = next;
            }
            for (int i = 0; i < 2000; i++) garbage = new byte[20_000];
            System.gc();
            long sum = 0;
            for (; head != null; head = (Object[]) head[linkAt]) {
                for (Object element : head) sum += element instanceof int[] number ? number[0] : 0;
                Check.that("still referred to", watched.remove(watched.size() - 1).get() == head[500]);
            }
            System.out.println(sum);
        }
    }
}

// Expected:
//|179639880300
//|179639880300

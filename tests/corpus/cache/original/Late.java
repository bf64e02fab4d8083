import java.lang.ref.*;
import java.util.*;

/** The library reads these properties at first use, and its threads work. */
public class Late {
    public static void main(String[] args) throws InterruptedException {
        System.setProperty("user.timezone", args[0]);
        System.setProperty("java.util.concurrent.ForkJoinPool.common.parallelism", args[1]);
        System.out.println(TimeZone.getDefault().getID() + " " + java.util.concurrent.ForkJoinPool.getCommonPoolParallelism());
        var queue = new ReferenceQueue<Object>();
        var reference = new WeakReference<>(new Object(), queue);
        System.gc();
        System.out.println(queue.remove() == reference);
        System.out.println(new String("main".toCharArray()).intern() == Thread.currentThread().getName().intern());
    }
}

// flags: --add-exports java.base/jdk.internal.misc=ALL-UNNAMED
// modes: default

/** Fields that the JDK marks as contended do not share a cache line with what comes before them. */
public class ContendedFields {
    static long offset(String owner, String field) throws Exception {
        Class<?> type = Class.forName("jdk.internal.misc.Unsafe");
        Object unsafe = type.getMethod("getUnsafe").invoke(null);
        return (long) type.getMethod("objectFieldOffset", Class.class, String.class).invoke(unsafe, Class.forName(owner), field);
    }

    public static void main(String[] args) throws Exception {
        String pool = "java.util.concurrent.ForkJoinPool";
        System.out.println("whole class: " + (offset("java.util.concurrent.atomic.Striped64$Cell", "value") >= 64));
        System.out.println("one field: " + (offset(pool, "ctl") - offset(pool, "queues") >= 64));
        System.out.println("unmarked: " + (offset("java.util.concurrent.atomic.AtomicLong", "value") >= 64));
    }
}

// Expected:
//|whole class: true
//|one field: true
//|unmarked: false

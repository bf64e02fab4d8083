// flags: --add-opens=java.rmi/sun.rmi.transport=ALL-UNNAMED
// modes: interpreted default
import java.lang.reflect.Method;

/** The time since the last full collection, which a thread of RMI's watches while any object is exported. */
public class InspectionAge {
    public static void main(String[] args) throws Exception {
        Method age = Class.forName("sun.rmi.transport.GC").getDeclaredMethod("maxObjectInspectionAge");
        age.setAccessible(true);
        Thread.sleep(50);
        long start = System.nanoTime();
        System.gc();
        Thread.sleep(20);
        long milliseconds = (long) age.invoke(null);
        System.out.println((milliseconds >= 19) + " " + (milliseconds <= (System.nanoTime() - start) / 1_000_000 + 1));
    }
}

// Expected:
//|true true

// flags: -XX:SoftRefLRUPolicyMSPerMB=0
// modes: interpreted default
import java.lang.ref.SoftReference;

/** A soft reference that has outlived its allowance is cleared although there is room, unless it is in use. */
public class SoftAgeing {
    public static void main(String[] args) throws Exception {
        SoftReference<Object> idle = new SoftReference<>(new Object()), used = new SoftReference<>(new Object());
        for (int i = 0; i < 3; i++) {
            Thread.sleep(5);
            used.get();
            System.gc();
        }
        System.out.println("idle is cleared: " + idle.refersTo(null));
        System.out.println("used is cleared: " + used.refersTo(null));
    }
}

// Expected:
//|idle is cleared: true
//|used is cleared: false

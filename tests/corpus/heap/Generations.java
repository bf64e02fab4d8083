// flags: -Xmx64m
import java.lang.reflect.Field;
import java.util.*;
import java.util.concurrent.atomic.*;

/** Every way to store a young object into an old one keeps it alive. */
public class Generations {
    static class Holder implements Cloneable {
        Object plain, reflected;
        volatile Object updated;
        Holder copy() throws CloneNotSupportedException { return (Holder) clone(); }
    }

    static final AtomicReferenceFieldUpdater<Holder, Object> UPDATER = AtomicReferenceFieldUpdater.newUpdater(Holder.class, Object.class, "updated");
    static Object shared, sink;

    static int[] young(int value) { return new int[] {value, ~value}; }

    static void check(String name, int value, Object object) {
        Check.that(name, object instanceof int[] pair && pair[0] == value && pair[1] == ~value);
    }

    public static void main(String[] args) throws Exception {
        Holder old = new Holder();
        Object[] small = new Object[300], large = new Object[300_000];
        AtomicReferenceArray<Object> atomic = new AtomicReferenceArray<>(2);
        Field reflected = Holder.class.getDeclaredField("reflected");
        System.gc();
        for (int round = 0; round < 40; round++) {
            old.plain = young(round);
            shared = young(round);
            reflected.set(old, young(round));
            UPDATER.compareAndSet(old, old.updated, young(round));
            atomic.getAndSet(0, young(round));
            atomic.lazySet(1, young(round));
            small[299] = young(round);
            large[round * 7001] = young(round);
            Object[] fresh = new Object[200];
            for (int i = 0; i < fresh.length; i++) fresh[i] = young(round);
            System.arraycopy(fresh, 0, large, large.length - 200, 200);
            Arrays.fill(small, 0, 150, young(round));
            fresh = null;
            Object[] cloned = large.clone();
            Holder copy = old.copy();

            for (int i = 0; i < 1000; i++) sink = new byte[4000];

            for (Object object : new Object[] {old.plain, shared, old.reflected, old.updated, atomic.get(0), atomic.get(1), small[299], small[149], copy.plain}) check("stored", round, object);
            for (int i = 1; i <= 200; i++) check("copied", round, large[large.length - i]);
            for (int i = 0; i <= round; i++) check("cloned", i, cloned[i * 7001]);
        }
        System.out.println("intact");
    }
}

// Expected:
//|intact

// modes: default eager
// barriers: plainStore             | store                                |
// barriers: cardMark               | store card                           |
// barriers: newObject              | store dmb store store card           |
// barriers: newArray               | store store dmb store card           |
// barriers: newFinal               | store dmb store dmb store card       |
// barriers: newBox                 | store dmb store dmb store card       |
// barriers: newClone               | store dmb store dmb store card       |
// barriers: newOnRarePath          | dmb ; store dmb store dmb store card |
// barriers: volatileLoad           | ldar                                 |
// barriers: volatileLoadUnused     | ldar                                 |
// barriers: volatileLoadDouble     | ldar                                 |
// barriers: volatileLoadReference  | ldar                                 |
// barriers: volatileStore          | store store ; stlr                   | xchg
// barriers: volatileStoreDouble    | ; stlr                               | xchg
// barriers: volatileStoreReference | store card ; stlr                    | xchg
// barriers: acquire                | ldar                                 |
// barriers: release                | store ; stlr                         |
// barriers: compareAndSet          | store card ; atomic                  | lock
// barriers: getAndSet              | store ; atomic                       | xchg
// barriers: getAndAdd              | store ; atomic                       | lock
// barriers: fullFence              | dmb                                  | mfence
// barriers: acquireFence           | dmb                                  |
// barriers: releaseFence           | dmb                                  |
// barriers: storeStoreFence        | dmb                                  |
// barriers: lock                   | store store store ; atomic atomic    | lock lock
// barriers: initialised            | ldar                                 |

import java.lang.invoke.*;

/** The smallest method for each rule of the memory model. barriers.rs reads their machine code. */
public class Barriers {
    static final class Mutable implements Cloneable {
        int value;

        Mutable(int value) { this.value = value; }

        Mutable copy() throws CloneNotSupportedException { return (Mutable) clone(); }
    }

    static final class Frozen {
        final int value;

        Frozen(int value) { this.value = value; }
    }

    /** Its initialiser runs compiled code, which must check whether it has finished. */
    static final class Late {
        static int value = 3;

        static {
            for (int n = 0; n < Warm.CALLS; n++) initialised();
        }
    }

    static final VarHandle PLAIN, SHARED;

    static {
        try {
            PLAIN = MethodHandles.lookup().findVarHandle(Barriers.class, "plain", int.class);
            SHARED = MethodHandles.lookup().findVarHandle(Barriers.class, "shared", Object.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    int plain;
    Object shared;
    volatile int flag;
    volatile double wide;
    volatile Object latest;

    void plainStore(int n) { plain = n; }
    void cardMark(Object object) { shared = object; }

    void newObject(int n) { shared = new Mutable(n); }
    void newArray(int n) { shared = new int[n]; }
    void newFinal(int n) { shared = new Frozen(n); }
    void newBox(int n) { shared = n; }
    void newClone(Mutable original) throws CloneNotSupportedException { shared = original.copy(); }

    int newOnRarePath(int n) {
        Frozen frozen = new Frozen(n);
        if (n % 4 == 0) {
            shared = frozen;
            return 0;
        }
        return frozen.value;
    }

    int volatileLoad() { return flag; }
    void volatileLoadUnused() { int unused = flag; }
    double volatileLoadDouble() { return wide; }
    Object volatileLoadReference() { return latest; }
    void volatileStore(int n) { plain = n; flag = n; }
    void volatileStoreDouble(double n) { wide = n; }
    void volatileStoreReference(Object object) { latest = object; }

    int acquire() { return (int) PLAIN.getAcquire(this); }
    void release(int n) { PLAIN.setRelease(this, n); }
    boolean compareAndSet(Object object) { return SHARED.compareAndSet(this, (Object) null, object); }
    int getAndSet(int n) { return (int) PLAIN.getAndSet(this, n); }
    int getAndAdd(int n) { return (int) PLAIN.getAndAdd(this, n); }

    void fullFence() { VarHandle.fullFence(); }
    void acquireFence() { VarHandle.acquireFence(); }
    void releaseFence() { VarHandle.releaseFence(); }
    void storeStoreFence() { VarHandle.storeStoreFence(); }

    synchronized void lock(int n) { plain = n; }

    static int initialised() { return Late.value; }

    public static void main(String[] args) throws Exception {
        Barriers it = new Barriers();
        long sum = Late.value;
        for (int n = 0; n < Warm.CALLS; n++) {
            it.plainStore(n);
            it.cardMark(it);
            it.newObject(n);
            it.newArray(n % 8);
            it.newFinal(n);
            it.newBox(n + 1000);
            it.newClone(new Mutable(n));
            it.volatileStore(n);
            it.volatileStoreDouble(n);
            it.volatileStoreReference(it);
            it.volatileLoadUnused();
            it.release(n);
            it.lock(n);
            it.fullFence();
            it.acquireFence();
            it.releaseFence();
            it.storeStoreFence();
            sum += it.newOnRarePath(n) + it.volatileLoad() + (long) it.volatileLoadDouble();
            sum += it.acquire() + it.getAndSet(2 * n) + it.getAndAdd(n);
            if (it.volatileLoadReference() == it && !it.compareAndSet(it)) sum++;
        }
        System.out.println(sum);
    }
}

// Expected:
//|30369003

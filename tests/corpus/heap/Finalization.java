// brolga flags: -XX:CollectEvery=100000
import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicIntegerArray;
import sun.misc.Unsafe;
import sun.reflect.ReflectionFactory;

/** An object is finalizable once `Object`'s constructor has run on it, or if it is a clone (JLS §12.6.1). */
public class Finalization {
    static final int ROUNDS = 200;
    static final String[] WAYS = {"never constructed", "constructed", "half constructed", "cloned", "deserialised"};
    static final AtomicIntegerArray FINALIZED = new AtomicIntegerArray(WAYS.length);
    static Object last;

    /** Its constructor is compiled before it meets an object with a finalizer. */
    static class Base implements Cloneable {
        int way;

        Base(int way) {
            this.way = way;
            if (way == 2) throw new IllegalStateException();
        }

        Base copy() throws CloneNotSupportedException { return (Base) clone(); }
    }

    static class Mortal extends Base {
        Mortal(int way) { super(way); }

        @Override protected void finalize() { FINALIZED.incrementAndGet(way); }
    }

    static int fail() { throw new IllegalStateException(); }

    static void make(Unsafe unsafe, java.lang.reflect.Constructor<?> onlyObject) throws Exception {
        try { new Mortal(fail()); } catch (IllegalStateException expected) {}
        try { new Mortal(2); } catch (IllegalStateException expected) {}
        unsafe.allocateInstance(Mortal.class);
        new Mortal(1).copy().way = 3;
        ((Mortal) onlyObject.newInstance()).way = 4;
    }

    static int total() {
        int total = 0;
        for (int way = 1; way < WAYS.length; way++) total += FINALIZED.get(way);
        return total;
    }

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var onlyObject = ReflectionFactory.getReflectionFactory()
                .newConstructorForSerialization(Mortal.class, Object.class.getConstructor());
        for (int i = 0; i < ROUNDS; i++) last = new Base(0);
        for (int i = 0; i < ROUNDS; i++) make((Unsafe) field.get(null), onlyObject);
        for (int tries = 0; tries < 500 && total() < 4 * ROUNDS; tries++) {
            System.gc();
            System.runFinalization();
            Thread.sleep(10);
        }
        for (int way = 0; way < WAYS.length; way++) System.out.println(WAYS[way] + ": " + FINALIZED.get(way));
    }
}

// Expected:
//|never constructed: 0
//|constructed: 200
//|half constructed: 200
//|cloned: 200
//|deserialised: 200

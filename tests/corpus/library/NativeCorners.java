// flags: --enable-native-access=ALL-UNNAMED --add-opens=java.rmi/sun.rmi.transport=ALL-UNNAMED
import java.lang.invoke.*;
import java.net.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** The corners of JNI that libraries rely on, through NativeCorners.c. */
public class NativeCorners {
    static class Base { int first = 1; static int second; private Object own() { return "own"; } }
    interface Constants { int first = 100; default Object greet() { return "default"; } Object absent(); }
    static class Derived extends Base implements Constants { int second = 200; Object own() { return "other"; } public Object absent() { return "present"; } }
    static class Found { static { System.out.println("Found is initialised"); } }
    static class Element { static { System.out.println("Element is initialised"); } }

    static native Object invocation();
    static native int createAnother();
    static native int listTwice();
    static native Object hiddenFields(Object object);
    static native Object find(String name);
    static native Object newArray(Class<?> component);
    static native Object allocate(Class<?> type);
    static native Object relations(Class<?> type, Class<?> other);
    static native Object callNamed(Object object, Class<?> type, String name, String descriptor, boolean isVirtual);
    static native boolean setTruth(int bits);
    static native void enter(Object object);
    static native void exit(Object object);
    static native Object slide(Object object, int steps);
    static native boolean frameEnds();
    static native boolean frameSurvives();
    static native Object popOnly();
    static native Object pushOnly();
    static native Object onOwnThread(int version, int kilobytes);
    static native void stayToTheEnd();

    static boolean truth;
    static volatile double smallest = Double.MIN_VALUE;
    static int add(int a, double b) { return a + (int) b; }
    static Object collect() { System.gc(); return null; }
    static Object describeThread() {
        Callable<String> name = () -> Thread.currentThread().getName().replaceAll("\\d", "");
        return Check.outcome(name::call);
    }
    static Object farewell() { return Check.outcome(() -> "a lambda that is linked late"); }

    static final CountDownLatch UNLOADED = new CountDownLatch(1);
    static Object unloaded() { UNLOADED.countDown(); return null; }

    /** Loads a library on behalf of its own loader. */
    public static class Tenant { public static void load(String path) { System.load(path); } }

    static void loadAndDrop(Path library) throws Exception {
        Path copy = Files.copy(library, Child.FOLDER.resolve("libCopy.so"));
        try (var loader = new URLClassLoader(new URL[] {library.getParent().toUri().toURL()}, null)) {
            loader.loadClass("NativeCorners$Tenant").getMethod("load", String.class).invoke(null, copy.toString());
        }
    }

    static String crossLocks(Object outer, Object inner) {
        synchronized (outer) { enter(inner); }
        String held = Thread.holdsLock(outer) + " " + Thread.holdsLock(inner);
        synchronized (outer) { exit(inner); }
        return held + " " + Thread.holdsLock(outer) + " " + Thread.holdsLock(inner);
    }

    /** What RMI's daemon asks its native library, once an object is exported. */
    static boolean knowsLastCollection() throws Exception {
        var age = Class.forName("sun.rmi.transport.GC").getDeclaredMethod("maxObjectInspectionAge");
        age.setAccessible(true);
        long start = System.nanoTime();
        System.gc();
        long millis = (Long) age.invoke(null);
        return millis >= 0 && millis <= (System.nanoTime() - start) / 1_000_000;
    }

    public static void main(String[] args) throws Exception {
        Path library = Path.of(System.getProperty("java.class.path"), "libNativeCorners.so").toAbsolutePath();
        System.load(library.toString());
        // HotSpot lets a library change Java's arithmetic before JDK 22.
        System.out.println("subnormal: " + (Double.doubleToLongBits(smallest * 2) == 2 || Runtime.version().feature() < 22));
        Check.show("invocation", () -> invocation());
        Check.show("one list twice", () -> listTwice());
        Check.show("hidden fields", () -> hiddenFields(new Derived()));
        for (String name : new String[] {null, "", "java.lang.String", "I", "[V", "[[LNativeCorners$Found;"}) Check.show("find " + name, () -> find(name));
        Check.show("new array", () -> newArray(Element[].class));
        for (Class<?> type : List.of(int.class, int[].class, Runnable.class, Class.class)) {
            Check.show("allocate", () -> allocate(type));
            Check.show("relations", () -> relations(type, type) + ", " + relations(type, Object.class));
        }
        String toObject = "()Ljava/lang/Object;";
        Check.show("private", () -> callNamed(new Derived(), Base.class, "own", toObject, true));
        Check.show("default", () -> callNamed(new Derived(), Derived.class, "greet", toObject, true));
        Check.show("abstract", () -> callNamed(new Derived(), Constants.class, "absent", toObject, true));
        Check.showFailure("abstract, not virtually", () -> callNamed(new Derived(), Constants.class, "absent", toObject, false));
        Check.show("array", () -> callNamed(new int[1], int[].class, "clone", toObject, true));
        MethodHandle handle = MethodHandles.constant(Object.class, 1);
        Check.showFailure("handle", () -> callNamed(handle, MethodHandle.class, "invoke", toObject, true));
        Check.show("handle as declared", () -> callNamed(handle, MethodHandle.class, "invoke", "([Ljava/lang/Object;)Ljava/lang/Object;", true));
        Check.show("truth", () -> setTruth(2) + " " + truth + " " + setTruth(257) + " " + truth);
        Check.show("locks", () -> crossLocks(new Object(), new Object()) + ", " + crossLocks(handle, handle));

        System.out.println(slide("last", 4_300_000) + " " + frameEnds() + " " + frameSurvives());
        System.out.println(onOwnThread(0x10008, 1024) + " " + onOwnThread(0x10001, 1024) + " " + onOwnThread(0x10008, 256));
        loadAndDrop(library);
        for (int tries = 0; tries < 100 && !UNLOADED.await(50, TimeUnit.MILLISECONDS); tries++) System.gc();
        System.out.println("awaiting JNI_OnUnload: " + UNLOADED.getCount());
        System.out.println("last collection: " + knowsLastCollection());
        stayToTheEnd();
        System.out.println("another VM: " + createAnother());
    }
}

// Expected:
//|subnormal: true
//|invocation: 1 1, 0 -1, -1
//|one list twice: 42
//|hidden fields: 1 2
//|find null: java.lang.NoClassDefFoundError: No class name given
//|find : java.lang.NoClassDefFoundError: 
//|find java.lang.String: java.lang.NoClassDefFoundError: java.lang.String
//|find I: java.lang.NoClassDefFoundError: I
//|find [V: java.lang.NoClassDefFoundError: [V
//|find [[LNativeCorners$Found;: class [[LNativeCorners$Found;
//|Element is initialised
//|new array: [null]
//|allocate: java.lang.InstantiationException
//|relations: 1 0 0 1, 0 1 0 1
//|allocate: java.lang.InstantiationException: [I
//|relations: 1 0 1 1, 1 1 1 1
//|allocate: java.lang.InstantiationException: java.lang.Runnable
//|relations: 1 0 0 1, 1 1 0 1
//|allocate: java.lang.IllegalAccessException: java.lang.Class
//|relations: 1 1 1 1, 1 1 1 1
//|private: own
//|default: default
//|abstract: present
//|abstract, not virtually: java.lang.AbstractMethodError
//|array: [0]
//|handle: java.lang.NoSuchMethodError
//|handle as declared: java.lang.UnsupportedOperationException: MethodHandle.invoke cannot be invoked reflectively
//|truth: true false true true
//|locks: false true false false, true true false false
//|last true true
//|named Thread- named
//|awaiting JNI_OnUnload: 0
//|last collection: true
//|another VM: -5
//|at exit: -2 -1 -1

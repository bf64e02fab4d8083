// modes: default eager compiled
import java.lang.invoke.*;
import java.lang.ref.WeakReference;

/** Things that look constant, exact or harmless to a compiler, and are not. */
public class FalseFriends {
    static class Base {}
    static class Runner extends Base implements Runnable { public void run() {} }

    static Object kept;
    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(Object.class));
    static final MethodHandle CALL = SITE.dynamicInvoker();

    static boolean mergedArrays(boolean choice) {
        Object array = choice ? new Runnable[1] : new Runner[1];
        return (kept = array) instanceof Base[];
    }

    static Object call() throws Throwable {
        return (Object) CALL.invokeExact();
    }

    static WeakReference<Object> bindHot() throws Throwable {
        Object bound = new Object();
        SITE.setTarget(MethodHandles.constant(Object.class, bound));
        for (int i = 0; i < 5000; i++) call();
        return new WeakReference<>(bound);
    }

    public static void main(String[] args) throws Throwable {
        Warm.up("merged arrays", n -> mergedArrays(n % 2 == 0) ? 1 : 0);

        Class<?> old = new Assembler.Loader().define(new Assembler(Assembler.PUBLIC, "Old", "java/lang/Object", "java/util/function/IntSupplier", "java/lang/Runnable")
            .field(Assembler.STATIC | java.lang.reflect.Modifier.FINAL, "value", "I")
            .method(Assembler.PUBLIC, "getAsInt", "()I", "getstatic Old value I ireturn")
            .method(Assembler.PUBLIC, "run", "()V", "bipush 7 putstatic Old value I return"));
        var instance = (java.util.function.IntSupplier) old.getConstructor().newInstance();
        Warm.up("an old final", n -> instance.getAsInt());
        ((Runnable) instance).run();
        Warm.up("after a write", n -> instance.getAsInt());

        // Each time round, the loop is compiled, entered and deoptimised again, unless the VM stops trying.
        Class<?> failing = new Assembler.Loader().define(new Assembler(Assembler.PUBLIC, "Failing", "java/lang/Object", "java/lang/Runnable")
            .method(Assembler.PUBLIC, "run", "()V", "sipush 20000 bipush 60 imul istore_1 top: iload_1 bipush 63 iand ifne next "
                + "from: invokestatic Missing call ()V to: goto next caught: pop next: iinc 1 -1 iload_1 ifgt top return catch from to caught any"));
        ((Runnable) failing.getConstructor().newInstance()).run();

        WeakReference<Object> bound = bindHot();
        SITE.setTarget(MethodHandles.constant(Object.class, "another"));
        for (int i = 0; i < 200 && !bound.refersTo(null); i++) {
            System.gc();
            Thread.sleep(i);
        }
        System.out.println("the former target is collected: " + bound.refersTo(null));
    }
}

// Expected:
//|merged arrays: 4681962394277201756
//|an old final: 0
//|after a write: -2704835883351248768
//|the former target is collected: true

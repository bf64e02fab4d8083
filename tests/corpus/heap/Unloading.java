import java.lang.invoke.MethodHandles;
import java.lang.ref.*;
import java.util.*;

/** A loader or hidden class goes when nothing can reach it, even after hot code has seen it, and not before. */
public class Unloading {
    static final int HOT = 20_000;

    static Assembler plugin(int value) {
        return new Assembler(Assembler.PUBLIC, "Plugin", "java/lang/Object", "java/util/function/IntSupplier", "java/lang/Runnable")
            .field(Assembler.STATIC, "kept", "[I")
            // Compiled code has this one built in.
            .field(Assembler.STATIC | java.lang.reflect.Modifier.FINAL, "sole", "Ljava/lang/Object;")
            .method(Assembler.STATIC, "<clinit>", "()V", "sipush " + value + " newarray 10 putstatic Plugin kept [I new Plugin dup invokespecial Plugin <init> ()V putstatic Plugin sole Ljava/lang/Object; return")
            .method(Assembler.PUBLIC, "getAsInt", "()I", "getstatic Plugin sole Ljava/lang/Object; invokevirtual java/lang/Object hashCode ()I pop getstatic Plugin kept [I arraylength ireturn")
            // Only the running frame keeps the class while this collects.
            .method(Assembler.PUBLIC, "run", "()V", "aconst_null astore_0 invokestatic java/lang/System gc ()V getstatic Plugin kept [I arraylength pop return");
    }

    static Class<?> inLoader(int value) { return new Assembler.Loader().define(plugin(value)); }
    static Class<?> hidden(int value) throws Exception { return MethodHandles.lookup().defineHiddenClass(plugin(value).bytes(), true).lookupClass(); }
    static Object instance(Class<?> type) throws Exception { return type.getConstructor().newInstance(); }

    static long use(Object plugin) {
        long sum = 0;
        for (int i = 0; i < HOT; i++) sum += ((java.util.function.IntSupplier) plugin).getAsInt();
        return sum;
    }

    /** A compilation in the background may hold a class for a moment. */
    static boolean isUnloaded(Reference<?> reference) throws InterruptedException {
        for (int i = 0; i < 200 && !reference.refersTo(null); i++) {
            System.gc();
            Thread.sleep(i);
        }
        return reference.refersTo(null);
    }

    static Reference<Class<?>> usedAndDropped(Class<?> type, int value) throws Exception {
        Check.same("sum", (long) value * HOT, use(instance(type)));
        return new WeakReference<>(type);
    }

    public static void main(String[] args) throws Exception {
        // Each new class is likely to get the address of the one before it.
        for (int value = 1; value <= 6; value++) {
            System.out.println("unloaded: " + isUnloaded(usedAndDropped(value % 2 == 0 ? hidden(value) : inLoader(value), value)));
        }

        Class<?>[] types = {inLoader(1), inLoader(2), inLoader(3), hidden(4), inLoader(5)};
        List<Reference<Class<?>>> watched = Arrays.stream(types).<Reference<Class<?>>>map(WeakReference::new).toList();
        Object[] holders = {instance(types[0]), java.lang.reflect.Array.newInstance(types[1], 0, 0), types[2].getClassLoader(), instance(types[3]), types[4].getMethod("getAsInt")};
        Arrays.fill(types, null);
        System.gc();
        for (int i = 0; i < holders.length; i++) {
            System.out.print("held: " + use(instance(watched.get(i).get())));
            holders[i] = null;
            System.out.println(", then unloaded: " + isUnloaded(watched.get(i)));
        }
        ((Runnable) instance(inLoader(1))).run();
    }
}

// Expected:
//|unloaded: true
//|unloaded: true
//|unloaded: true
//|unloaded: true
//|unloaded: true
//|unloaded: true
//|held: 20000, then unloaded: true
//|held: 40000, then unloaded: true
//|held: 60000, then unloaded: true
//|held: 80000, then unloaded: true
//|held: 100000, then unloaded: true

// since: 25
// flags: --add-exports=java.base/jdk.internal.vm=ALL-UNNAMED
import java.lang.reflect.InvocationTargetException;
import java.util.*;

/** Continuations without a scheduler, as libraries of coroutines use them. The class is reached by reflection. */
public class Continuations {
    static final Class<?> CONTINUATION = find("Continuation"), SCOPE = find("ContinuationScope");

    interface Action { void run() throws Exception; }

    static Class<?> find(String name) {
        return Class.forName(Object.class.getModule(), "jdk.internal.vm." + name);
    }

    static Object scope(String name) throws Exception {
        return SCOPE.getConstructor(String.class).newInstance(name);
    }

    static Object create(Object scope, Action action) throws Exception {
        return CONTINUATION.getConstructor(SCOPE, Runnable.class).newInstance(scope, (Runnable) () -> {
            try {
                action.run();
            } catch (Exception e) {
                System.out.println(e instanceof InvocationTargetException ? e.getCause() : e);
            }
        });
    }

    static Object call(Object continuation, String method) throws Exception {
        return CONTINUATION.getMethod(method).invoke(continuation);
    }

    static void leave(Object scope) throws Exception {
        CONTINUATION.getMethod("yield", SCOPE).invoke(null, scope);
    }

    static void innerWork(Object inner, Object outer) throws Exception {
        leave(inner);
        System.out.println("inner goes on");
        leave(outer);
        System.out.println("inner ends");
    }

    static void outerWork(Object outer) throws Exception {
        Object scope = scope("inner"), inner = create(scope, () -> innerWork(scope, outer));
        while (!(boolean) call(inner, "isDone")) call(inner, "run");
    }

    static List<String> ownFrames(Object continuation) throws Exception {
        var frames = Arrays.stream((StackTraceElement[]) call(continuation, "getStackTrace"));
        return frames.map(StackTraceElement::getMethodName).filter(name -> name.endsWith("Work")).toList();
    }

    static Object pinnedScope;

    static class Initializer {
        static {
            try {
                leave(pinnedScope);
            } catch (Exception e) {
                System.out.println(e.getCause());
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Object scope = scope("outer"), outer = create(scope, () -> outerWork(scope));
        call(outer, "run");
        System.out.println("both have yielded, in " + ownFrames(outer));
        call(outer, "run");
        System.out.println("done: " + call(outer, "isDone"));

        pinnedScope = scope;
        call(create(scope, () -> new Initializer()), "run");
        call(create(scope, () -> {
            call(null, "pin");
            leave(scope);
        }), "run");
        call(create(scope, () -> call(null, "unpin")), "run");
    }
}

// Expected:
//|inner goes on
//|both have yielded, in [innerWork, outerWork]
//|inner ends
//|done: true
//|java.lang.IllegalStateException: Pinned: NATIVE
//|java.lang.IllegalStateException: Pinned: CRITICAL_SECTION
//|java.lang.IllegalStateException: pin underflow

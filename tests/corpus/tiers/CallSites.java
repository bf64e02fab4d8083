import java.lang.invoke.*;

/** Compiled code follows a mutable call site's new target at once, even in a frame that is running. */
public class CallSites {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle CALL = SITE.dynamicInvoker();
    static final SwitchPoint POINT = new SwitchPoint();
    static final MethodHandle GUARDED =
        POINT.guardWithTest(MethodHandles.constant(int.class, 10), MethodHandles.constant(int.class, 20));

    static int call() throws Throwable {
        return (int) CALL.invokeExact() + (int) GUARDED.invokeExact();
    }

    static long loop(int rounds, int changeAt) throws Throwable {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            if (i % changeAt == 0) SITE.setTarget(MethodHandles.constant(int.class, i));
            sum += call();
        }
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        System.out.println(loop(60_000, 20_000));
        SwitchPoint.invalidateAll(new SwitchPoint[] {POINT});
        System.out.println(call());
        System.out.println(loop(30_000, 500));
    }
}

// Expected:
//|1200600000
//|40020
//|443100000

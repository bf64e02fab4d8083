import java.lang.invoke.*;
import java.util.*;
import java.util.function.*;

import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

/** Method handles of every kind, their combinators, and the call sites that javac builds on them. */
public class Handles {
    static class Base { String who() { return "base"; } }
    static class Derived extends Base implements IntSupplier {
        static long total;
        double ratio = 0.5;
        String who() { return "derived"; }
        public int getAsInt() { return 7; }
        static MethodHandle superWho() throws Exception { return lookup().findSpecial(Base.class, "who", methodType(String.class), Derived.class); }
    }
    static class Chained implements IntConsumer { public void accept(int value) {} }
    static class Grandchild extends Chained {}
    record Point(int x, double y, String label) {}

    static double mix(int a, long b, float c, double d, String e) { return a + b * c - d + e.length(); }
    static int fail(String message) { throw new IllegalStateException(message); }

    static final MethodHandle MIX, SUM;
    static {
        try {
            MIX = lookup().findStatic(Handles.class, "mix", methodType(double.class, int.class, long.class, float.class, double.class, String.class));
            SUM = lookup().findStatic(Integer.class, "sum", methodType(int.class, int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Throwable {
        Lookup lookup = lookup();
        Derived object = new Derived();
        MethodHandle who = lookup.findVirtual(Base.class, "who", methodType(String.class)), superWho = Derived.superWho();
        MethodHandle supplied = lookup.findVirtual(IntSupplier.class, "getAsInt", methodType(int.class));
        MethodHandle point = lookup.findConstructor(Point.class, methodType(void.class, int.class, double.class, String.class));
        MethodHandle ratio = lookup.findGetter(Derived.class, "ratio", double.class), total = lookup.findStaticSetter(Derived.class, "total", long.class);
        MethodHandle fail = lookup.findStatic(Handles.class, "fail", methodType(int.class, String.class));
        Check.show("static", () -> (double) MIX.invokeExact(1, 2L, 3f, 4.0, "five"));
        Check.show("converted", () -> MIX.invoke((byte) 1, 2, Integer.valueOf(3), 4f, (Object) "five"));
        Check.show("virtual", () -> (String) who.invokeExact(new Base()) + (String) who.invokeExact((Base) object));
        Check.show("special", () -> (String) superWho.invokeExact(object));
        for (Class<?> caller : List.of(Chained.class, Grandchild.class)) {
            Check.showFailure("default of " + caller, () -> privateLookupIn(caller, lookup)
                    .findSpecial(IntConsumer.class, "andThen", methodType(IntConsumer.class, IntConsumer.class), caller));
        }
        Check.show("interface", () -> (int) supplied.invokeExact((IntSupplier) object) + (int) supplied.invoke((IntSupplier) () -> 30));
        Check.show("constructor", () -> point.invokeWithArguments(1, 2.5, "p"));
        Check.show("fields", () -> { total.invokeExact(1L << 40); return (double) ratio.invokeExact(object) + " " + Derived.total; });
        Check.showFailure("null receiver", () -> (String) who.invokeExact((Base) null));
        Check.showFailure("wrong type", () -> (long) SUM.invokeExact(1, 2));
        Check.showFailure("missing", () -> lookup.findStatic(Handles.class, "absent", methodType(void.class)));
        Check.show("thrown", () -> (int) fail.invokeExact("through"));

        MethodHandle caught = catchException(fail, IllegalStateException.class, dropArguments(constant(int.class, -1), 0, Exception.class));
        MethodHandle chosen = guardWithTest(lookup.findVirtual(String.class, "isEmpty", methodType(boolean.class)), caught, lookup.findVirtual(String.class, "length", methodType(int.class)));
        MethodHandle doubled = permuteArguments(SUM, methodType(int.class, int.class), 0, 0);
        MethodHandle combined = filterReturnValue(filterArguments(SUM, 0, chosen, doubled), insertArguments(SUM, 0, 100));
        MethodHandle loop = countedLoop(constant(int.class, 100), constant(int.class, 0), SUM), spread = SUM.asSpreader(int[].class, 2);
        Check.show("combined", () -> (int) combined.invokeExact("", 4) + " " + (int) combined.invokeExact("abc", 4));
        Check.show("loop", () -> (int) loop.invokeExact());
        Check.show("spread", () -> (int) spread.invokeExact(new int[] {3, 4}));
        long sum = 0;
        for (int i = 0; i < 50_000; i++) sum += (int) SUM.invokeExact(i, 1) + (int) combined.invokeExact("ab", i);
        System.out.println(sum);

        long wide = 1L << 35;
        Function<Integer, Supplier<String>> capturing = n -> () -> n + ":" + wide + ':' + object.ratio + null + 1.5f + true;
        Check.show("lambdas", () -> capturing.andThen(Supplier::get).andThen(StringBuilder::new).apply(3));
        Check.show("record", () -> new Point(1, 2, "p").equals(new Point(1, 2, "p")) + " " + new Point(1, 2, "p").hashCode());
    }
}

// Expected:
//|static: 7.0
//|converted: 7.0
//|virtual: basederived
//|special: base
//|default of class Handles$Chained: MethodHandle(Chained,IntConsumer)IntConsumer
//|default of class Handles$Grandchild: java.lang.IllegalAccessException
//|interface: 37
//|constructor: Point[x=1, y=2.5, label=p]
//|fields: 0.5 1099511627776
//|null receiver: java.lang.NullPointerException
//|wrong type: java.lang.invoke.WrongMethodTypeException
//|missing: java.lang.NoSuchMethodException
//|thrown: java.lang.IllegalStateException: through
//|combined: 107 111
//|loop: 4950
//|spread: 7
//|3755075000
//|lambdas: 3:34359738368:0.5null1.5true
//|record: true -1073740751

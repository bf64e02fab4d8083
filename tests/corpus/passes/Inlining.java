// pass: inlining
// modes: default eager
// graph: direct loses Call
// graph: shapes loses Call
// graph: apply loses Call
// graph: handle loses Call
// graph: capture loses Call
import java.lang.invoke.*;
import java.util.function.IntUnaryOperator;

/** Calls whose target is known, assumed, profiled, or behind a method handle. */
public class Inlining {
    interface Shape { int sides(); }
    record Triangle() implements Shape { public int sides() { return 3; } }
    record Square() implements Shape { public int sides() { return 4; } }
    record Hexagon() implements Shape { public int sides() { return 6; } }

    static final MethodHandle TWICE;

    static {
        try {
            TWICE = MethodHandles.lookup().findStatic(Inlining.class, "twice", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int twice(int n) { return 2 * n; }

    static int direct(int n) { return twice(n) + 1; }

    static int shapes(Shape shape) { return shape.sides() + 1; }

    static int apply(IntUnaryOperator function, int n) { return function.applyAsInt(n) + 1; }

    static int capture(int n) {
        IntUnaryOperator plus = other -> other + n;
        return plus.applyAsInt(4);
    }

    static int handle(int n) {
        try {
            return (int) TWICE.invokeExact(n);
        } catch (Throwable thrown) {
            throw new AssertionError(thrown);
        }
    }

    public static void main(String[] args) {
        Shape[] shapes = {new Triangle(), new Square(), new Hexagon()};
        Warm.up("direct", n -> direct(n));
        Warm.up("shapes", n -> shapes(shapes[n % 3]));
        Warm.up("apply", n -> apply(it -> it * it, n));
        Warm.up("capture", n -> capture(n));
        Warm.up("handle", n -> handle(n));
    }
}

// Expected:
//|direct: 3628549900587616056
//|shapes: -8073993562028780288
//|apply: 7903818912659529284
//|capture: 461857008618183644
//|handle: 1379705873393572792

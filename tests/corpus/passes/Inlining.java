// pass: inlining
// modes: default eager
// graph: direct loses Call
// graph: shapes loses Call
// graph: inherited gains Mul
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

    static class Cell {
        int weigh(int n) { return 37 * n; }
    }

    static class Odd extends Cell {
        @Override int weigh(int n) { return n + 1; }
    }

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

    /** No one class is common here, but most of them select one method. */
    static int inherited(Cell cell, int n) { return cell.weigh(n) + 1; }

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
        Cell[] cells = {new Cell() {}, new Cell() {}, new Cell() {}, new Cell() {}, new Cell() {}, new Cell() {}, new Odd()};
        Warm.up("inherited", n -> inherited(cells[n % cells.length], n));
        Warm.up("apply", n -> apply(it -> it * it, n));
        Warm.up("capture", n -> capture(n));
        Warm.up("handle", n -> handle(n));
    }
}

// Expected:
//|direct: 3628549900587616056
//|shapes: -8073993562028780288
//|inherited: 2371361238318066404
//|apply: 7903818912659529284
//|capture: 461857008618183644
//|handle: 1379705873393572792

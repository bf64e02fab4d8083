import java.lang.invoke.*;
import java.util.*;

import static java.lang.invoke.MethodType.methodType;

/** What a lookup resolves a name to, why it refuses, and call sites whose target changes. */
public class MemberLookup {
    interface Shape {
        default String sides() { return "default"; }
        private String hidden() { return "private"; }
        static String create() { return "static"; }
        String area();
    }
    abstract static class Partial implements Shape { final String fixed() { return "final"; } }
    static class Square extends Partial {
        static final int CORNERS = 4;
        public String area() { return "area"; }
    }

    static final MethodType STRING = methodType(String.class);
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle INVOKER = SITE.dynamicInvoker();

    static String describe(MethodHandle handle) throws Throwable {
        Object result = handle.type().parameterCount() == 0 ? handle.invoke() : handle.invoke(new Square());
        return MethodHandles.lookup().revealDirect(handle) + " = " + result;
    }

    static int read() throws Throwable { return (int) INVOKER.invokeExact(); }

    public static void main(String[] args) throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        for (Class<?> type : List.of(Shape.class, Partial.class, Square.class)) {
            for (String name : List.of("sides", "hidden", "create", "area", "fixed", "<init>")) {
                System.out.println(Check.outcome(() -> describe(lookup.findVirtual(type, name, STRING))));
            }
        }
        Check.show("Object's through an interface", () -> lookup.revealDirect(lookup.findVirtual(Shape.class, "toString", STRING)));
        Check.show("static", () -> describe(lookup.findStatic(Shape.class, "create", STRING)));
        Check.show("not static", () -> lookup.findStatic(Square.class, "area", STRING));
        Check.show("unreflected", () -> describe(lookup.unreflect(Square.class.getMethod("sides"))));
        Check.show("abstract special", () -> lookup.in(Partial.class).findSpecial(Shape.class, "area", STRING, Partial.class));
        Check.show("array clone", () -> MethodHandles.publicLookup().findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[] {1}));
        Check.show("private elsewhere", () -> lookup.findVirtual(ArrayList.class, "grow", methodType(Object[].class)));
        Check.showFailure("private field", () -> lookup.findGetter(ArrayList.class, "size", int.class));
        Check.show("no field", () -> lookup.findGetter(Square.class, "absent", int.class));
        Check.showFailure("final field", () -> lookup.findStaticSetter(Square.class, "CORNERS", int.class));
        Check.show("field", () -> describe(lookup.unreflectGetter(Square.class.getDeclaredField("CORNERS"))));
        Check.show("caller", () -> lookup.findStatic(MethodHandles.class, "lookup", methodType(MethodHandles.Lookup.class)).invoke().toString().startsWith("MemberLookup"));
        Check.show("invoker", () -> lookup.findVirtual(MethodHandle.class, "invokeExact", methodType(int.class)).invoke(INVOKER));

        long sum = 0;
        for (int i = 0; i < 100_000; i++) {
            if (i % 25_000 == 0) SITE.setTarget(MethodHandles.constant(int.class, i));
            sum += read();
        }
        System.out.println(sum);
    }
}

// Expected:
//|invokeInterface MemberLookup$Shape.sides:()String = default
//|invokeInterface MemberLookup$Shape.hidden:()String = private
//|java.lang.IllegalAccessException: no such method: MemberLookup$Shape.create()String/invokeInterface
//|invokeInterface MemberLookup$Shape.area:()String = area
//|java.lang.NoSuchMethodException: no such method: MemberLookup$Shape.fixed()String/invokeInterface
//|java.lang.NoSuchMethodException: illegal method name: <init>
//|invokeVirtual MemberLookup$Partial.sides:()String = default
//|java.lang.NoSuchMethodException: no such method: MemberLookup$Partial.hidden()String/invokeVirtual
//|java.lang.NoSuchMethodException: no such method: MemberLookup$Partial.create()String/invokeVirtual
//|invokeVirtual MemberLookup$Partial.area:()String = area
//|invokeVirtual MemberLookup$Partial.fixed:()String = final
//|java.lang.NoSuchMethodException: illegal method name: <init>
//|invokeVirtual MemberLookup$Square.sides:()String = default
//|java.lang.NoSuchMethodException: no such method: MemberLookup$Square.hidden()String/invokeVirtual
//|java.lang.NoSuchMethodException: no such method: MemberLookup$Square.create()String/invokeVirtual
//|invokeVirtual MemberLookup$Square.area:()String = area
//|invokeVirtual MemberLookup$Partial.fixed:()String = final
//|java.lang.NoSuchMethodException: illegal method name: <init>
//|Object's through an interface: invokeVirtual java.lang.Object.toString:()String
//|static: invokeStatic MemberLookup$Shape.create:()String = static
//|not static: java.lang.IllegalAccessException: no such method: MemberLookup$Square.area()String/invokeStatic
//|unreflected: invokeInterface MemberLookup$Shape.sides:()String = default
//|abstract special: java.lang.IllegalAccessException: no such method: MemberLookup$Shape.area()String/invokeSpecial
//|array clone: [1]
//|private elsewhere: java.lang.IllegalAccessException: no such method: java.util.ArrayList.grow()Object[]/invokeVirtual
//|private field: java.lang.IllegalAccessException
//|no field: java.lang.NoSuchFieldException: no such field: MemberLookup$Square.absent/int/getField
//|final field: java.lang.IllegalAccessException
//|field: getStatic MemberLookup$Square.CORNERS:()int = 4
//|caller: true
//|invoker: 1
//|3750000000

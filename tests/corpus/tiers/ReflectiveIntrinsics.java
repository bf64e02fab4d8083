import java.lang.reflect.*;
import java.util.*;

/** Questions about classes, cloning and typed arrays give the same answers where the compiler inlines them. */
public class ReflectiveIntrinsics {
    static class Base implements Cloneable {
        volatile long count = 7;
        byte small = -3;
        String name = "base";

        @Override public Object clone() throws CloneNotSupportedException { return super.clone(); }

        @Override public String toString() { return getClass().getSimpleName() + count + small + name; }
    }

    static class Derived extends Base {
        double more = 1.5;

        @Override public String toString() { return super.toString() + more; }
    }

    static class Refusing {
        Object copy() throws CloneNotSupportedException { return clone(); }
    }

    static String describe(Class<?> type) {
        return type.getSuperclass() + " " + type.isArray() + " " + type.isInterface() + " " + type.isPrimitive();
    }

    static Object[] copy(Object[] array) { return array.clone(); }

    static Object make(Class<?> component, int length) { return Array.newInstance(component, length); }

    static int length(Object array) { return Array.getLength(array); }

    static Class<?> caller() { return java.lang.invoke.MethodHandles.lookup().lookupClass(); }

    public static void main(String[] args) {
        for (Class<?> type : List.of(String.class, Derived.class, Object.class, List.class, int[].class, List[].class, int.class, void.class)) {
            Check.show("describe " + type.getName(), () -> describe(type));
            Check.show("make", () -> make(type, 2).getClass().getName());
        }
        Check.show("negative", () -> make(String.class, -1));
        Check.showFailure("no component", () -> make(null, 1));
        for (Object[] array : new Object[][] {{"a", 1}, new String[] {"b"}, new int[][] {{2}}}) {
            Check.show("copy", () -> List.of(copy(array).getClass(), copy(array)[0] == array[0], Arrays.copyOf(array, 3).getClass()));
        }
        for (Object array : new Object[] {new int[3], new String[2], "text"}) Check.show("length", () -> length(array));
        Check.showFailure("length of null", () -> length(null));
        for (Base object : List.of(new Base(), new Derived())) Check.show("clone", () -> object.clone());
        Check.show("refused", () -> new Refusing().copy());
        Check.show("caller", () -> caller());
        Check.show("caller through reflection", () -> java.lang.invoke.MethodHandles.class.getMethod("lookup").invoke(null).toString().startsWith("ReflectiveIntrinsics"));
    }
}

// Expected:
//|describe java.lang.String: class java.lang.Object false false false
//|make: [Ljava.lang.String;
//|describe ReflectiveIntrinsics$Derived: class ReflectiveIntrinsics$Base false false false
//|make: [LReflectiveIntrinsics$Derived;
//|describe java.lang.Object: null false false false
//|make: [Ljava.lang.Object;
//|describe java.util.List: null false true false
//|make: [Ljava.util.List;
//|describe [I: class java.lang.Object true false false
//|make: [[I
//|describe [Ljava.util.List;: class java.lang.Object true false false
//|make: [[Ljava.util.List;
//|describe int: null false false true
//|make: [I
//|describe void: null false false true
//|make: java.lang.IllegalArgumentException
//|negative: java.lang.NegativeArraySizeException: -1
//|no component: java.lang.NullPointerException
//|copy: [class [Ljava.lang.Object;, true, class [Ljava.lang.Object;]
//|copy: [class [Ljava.lang.String;, true, class [Ljava.lang.String;]
//|copy: [class [[I, true, class [[I]
//|length: 3
//|length: 2
//|length: java.lang.IllegalArgumentException: Argument is not an array
//|length of null: java.lang.NullPointerException
//|clone: Base7-3base
//|clone: Derived7-3base1.5
//|refused: java.lang.CloneNotSupportedException: ReflectiveIntrinsics$Refusing
//|caller: class ReflectiveIntrinsics
//|caller through reflection: true

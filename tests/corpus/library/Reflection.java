import java.io.*;
import java.lang.annotation.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;

/** Members, annotations, arrays, reflective calls, proxies and serialisation. */
public class Reflection {
    @Retention(RetentionPolicy.RUNTIME) @interface Values {
        int i() default 1; long j() default 1L << 40; float f() default 1.5f; double d() default 2.5;
        String s() default "s"; Class<?> c() default int[].class; ElementType[] e() default ElementType.FIELD;
    }
    @Retention(RetentionPolicy.RUNTIME) @Target(ElementType.TYPE_USE) @interface Use { int value(); }
    interface Greeter { String name() throws IOException; default String greet() throws IOException { return "hello " + name(); } }
    record Range(@Values(i = 2) int low, List<@Use(1) String> labels) implements Serializable {
        Range { if (low < 0) throw new IllegalArgumentException("negative"); }
    }
    static class Parent { int initialised = 7; }

    @Values(s = "class") static class Sample<T extends Number> extends @Use(2) Parent implements Serializable {
        @Values(i = 3) protected volatile List<@Use(3) T> items;
        static final String CONSTANT = "constant";
        final long fixed = System.nanoTime() & 0;
        transient char letter = 'a';
        Sample() {}
        private Sample(@Values(i = 4) byte b) throws IOException { throw new IOException("constructor " + b); }
        @Values(i = 5) synchronized <U> @Use(4) double sum(short s, long j, float f, double d, U... rest) throws IOException { return s + j + f + d; }
    }

    static Object copy(Object object) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(object);
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    static String values(AnnotatedElement element) {
        Values values = element.getAnnotation(Values.class);
        return values == null ? "" : " " + List.of(values.i(), values.j(), values.f(), values.d(), values.s(), values.c(), values.e()[0]);
    }

    /** Releases differ in how they spell a nested annotation. */
    static String spell(AnnotatedType type) { return type.toString().replace('$', '.'); }

    static void members() throws Exception {
        for (Field field : Sample.class.getDeclaredFields()) System.out.println(field.toGenericString() + values(field) + " " + spell(field.getAnnotatedType()));
        Arrays.stream(Sample.class.getDeclaredConstructors()).map(Constructor::toString).sorted().forEach(System.out::println);
        Method sum = Sample.class.getDeclaredMethods()[0];
        System.out.println(sum.toGenericString() + values(sum) + " " + sum.isVarArgs() + " " + spell(sum.getAnnotatedReturnType()));
        System.out.println(values(Sample.class) + spell(Sample.class.getAnnotatedSuperclass()) + values(Sample.class.getDeclaredConstructor(byte.class).getParameters()[0]));
        for (RecordComponent part : Range.class.getRecordComponents()) System.out.println(part.getAccessor() + values(part) + " " + spell(part.getAnnotatedType()));
        System.out.println(Range.class.getDeclaredConstructors()[0].getParameters()[1].getName() + " " + int[].class.getDeclaredMethods().length);
        System.out.println(Arrays.stream(Class.forName("java.lang.invoke.MemberName").getDeclaredFields()).noneMatch(field -> field.getName().startsWith("vm")));
    }

    static void calls() throws Exception {
        Sample<Integer> sample = new Sample<>();
        Method sum = Sample.class.getDeclaredMethods()[0], name = Greeter.class.getMethod("greet");
        Check.show("widened", () -> sum.invoke(sample, (byte) -1, 'a', 1L << 40, 0.5f, null));
        Check.showFailure("narrowed", () -> sum.invoke(sample, 1, 1, 1, 1, null));
        Check.showFailure("null primitive", () -> sum.invoke(sample, null, 1, 1, 1, null));
        Check.showFailure("wrong reference", () -> sum.invoke(sample, (short) 1, 1, 1, 1, "text"));
        Check.showFailure("too few", () -> sum.invoke(sample));
        Check.showFailure("wrong receiver", () -> name.invoke(sample));
        Check.showFailure("no receiver", () -> name.invoke(null));
        Check.show("default method", () -> name.invoke((Greeter) () -> "lambda"));
        Check.show("native method", () -> Object.class.getMethod("getClass").invoke(sample));
        Check.show("thrown", () -> {
            try {
                return Sample.class.getDeclaredConstructor(byte.class).newInstance((byte) 3);
            } catch (InvocationTargetException e) {
                return e.getCause();
            }
        });
        Check.showFailure("abstract", () -> Number.class.getConstructor().newInstance());
        try {
            MethodHandle.class.getMethod("invokeExact", Object[].class).invoke(MethodHandles.zero(int.class), (Object) null);
        } catch (InvocationTargetException e) {
            System.out.println("polymorphic: " + e.getCause());
        }
        Field fixed = Sample.class.getDeclaredField("fixed"), low = Range.class.getDeclaredField("low");
        AccessibleObject.setAccessible(new Field[] {fixed, low}, true);
        Check.show("final field", () -> { fixed.setInt(sample, 9); return fixed.get(sample); });
        Check.show("record field", () -> { low.setInt(new Range(1, null), 9); return null; });
        Check.show("caller sensitive in the platform loader", () -> java.sql.DriverManager.getDrivers().hasMoreElements());
        Check.show("static field", () -> Sample.class.getDeclaredField("CONSTANT").get(null));
    }

    static void arrays() {
        Object[] arrays = {new boolean[1], new byte[] {-1}, new char[] {'a'}, new int[] {1 << 24 | 1}, new long[] {-1}, new float[] {.5f}, new String[1], "none"};
        for (Object array : arrays) {
            String type = array.getClass().getSimpleName();
            Check.show(type + " get", () -> List.of(Check.outcome(() -> Array.get(array, 0)), Check.outcome(() -> Array.getShort(array, 0)), Check.outcome(() -> Array.getFloat(array, 0))));
            Check.show(type + " set", () -> { Array.set(array, 0, 'b'); return array; });
            Check.show(type + " setByte", () -> { Array.setByte(array, 0, (byte) -3); return array; });
        }
        Check.show("outside", () -> Array.get(new int[1], 1));
        Check.show("null element", () -> { Array.set(new int[1], 0, null); return null; });
        Check.show("null array", () -> Array.getLength(null));
        Check.show("nested", () -> Array.newInstance(long[].class, 2, 1));
        Check.show("negative", () -> Array.newInstance(int.class, 0, -2));
        Check.show("void", () -> Array.newInstance(void.class, 1));
        Check.show("no dimensions", () -> Array.newInstance(int.class));
        Check.showFailure("too many dimensions", () -> Array.newInstance(int[].class, new int[255]));
    }

    public static void main(String[] args) throws Exception {
        members();
        calls();
        arrays();
        Greeter proxy = (Greeter) Proxy.newProxyInstance(Greeter.class.getClassLoader(), new Class<?>[] {Greeter.class}, (self, method, with) -> {
            if (method.getName().equals("hashCode")) throw new Exception("undeclared");
            return method.isDefault() ? InvocationHandler.invokeDefault(self, method, with) : method.getName();
        });
        Check.show("proxy", proxy::greet);
        Check.show("proxy throws", proxy::hashCode);
        Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (self, method, with) -> null);
        Check.that("a proxy's package is not listed as null", !Arrays.asList(Package.getPackages()).contains(null));

        Sample<Integer> sample = new Sample<>();
        sample.items = new ArrayList<>(List.of(1, 2));
        sample.initialised = 8;
        Sample<?> copy = (Sample<?>) copy(sample);
        System.out.println(copy.items + " " + (int) copy.letter + " " + copy.initialised + " " + ObjectStreamClass.lookup(Sample.class).getSerialVersionUID());
        System.out.println(copy(new Range(1, List.of("a"))) + " " + ((Greeter) copy((Greeter & Serializable) () -> "again")).greet());
    }
}

// Expected:
//|protected volatile java.util.List<T> Reflection$Sample.items [3, 1099511627776, 1.5, 2.5, s, class [I, FIELD] java.util.List<@Reflection.Use(3) T>
//|static final java.lang.String Reflection$Sample.CONSTANT java.lang.String
//|final long Reflection$Sample.fixed long
//|transient char Reflection$Sample.letter char
//|Reflection$Sample()
//|private Reflection$Sample(byte) throws java.io.IOException
//|synchronized <U> double Reflection$Sample.sum(short,long,float,double,U...) throws java.io.IOException [5, 1099511627776, 1.5, 2.5, s, class [I, FIELD] true @Reflection.Use(4) double
//| [1, 1099511627776, 1.5, 2.5, class, class [I, FIELD]@Reflection.Use(2) Reflection.Parent [4, 1099511627776, 1.5, 2.5, s, class [I, FIELD]
//|public int Reflection$Range.low() [2, 1099511627776, 1.5, 2.5, s, class [I, FIELD] int
//|public java.util.List Reflection$Range.labels() java.util.List<@Reflection.Use(1) java.lang.String>
//|labels 0
//|true
//|widened: 1.0995116277765E12
//|narrowed: java.lang.IllegalArgumentException
//|null primitive: java.lang.IllegalArgumentException
//|wrong reference: java.lang.IllegalArgumentException
//|too few: java.lang.IllegalArgumentException
//|wrong receiver: java.lang.IllegalArgumentException
//|no receiver: java.lang.NullPointerException
//|default method: hello lambda
//|native method: class Reflection$Sample
//|thrown: java.io.IOException: constructor 3
//|abstract: java.lang.InstantiationException
//|polymorphic: java.lang.UnsupportedOperationException: MethodHandle.invokeExact cannot be invoked reflectively
//|final field: 9
//|record field: java.lang.IllegalAccessException: Can not set final int field Reflection$Range.low to (int)9
//|caller sensitive in the platform loader: false
//|static field: constant
//|boolean[] get: [false, java.lang.IllegalArgumentException: argument type mismatch, java.lang.IllegalArgumentException: argument type mismatch]
//|boolean[] set: java.lang.IllegalArgumentException: argument type mismatch
//|boolean[] setByte: java.lang.IllegalArgumentException: argument type mismatch
//|byte[] get: [-1, -1, -1.0]
//|byte[] set: java.lang.IllegalArgumentException: argument type mismatch
//|byte[] setByte: [-3]
//|char[] get: [a, java.lang.IllegalArgumentException: argument type mismatch, 97.0]
//|char[] set: [b]
//|char[] setByte: java.lang.IllegalArgumentException: argument type mismatch
//|int[] get: [16777217, java.lang.IllegalArgumentException: argument type mismatch, 1.6777216E7]
//|int[] set: [98]
//|int[] setByte: [-3]
//|long[] get: [-1, java.lang.IllegalArgumentException: argument type mismatch, -1.0]
//|long[] set: [98]
//|long[] setByte: [-3]
//|float[] get: [0.5, java.lang.IllegalArgumentException: argument type mismatch, 0.5]
//|float[] set: [98.0]
//|float[] setByte: [-3.0]
//|String[] get: [null, java.lang.IllegalArgumentException: Argument is not an array of primitive type, java.lang.IllegalArgumentException: Argument is not an array of primitive type]
//|String[] set: java.lang.IllegalArgumentException: array element type mismatch
//|String[] setByte: java.lang.IllegalArgumentException: Argument is not an array of primitive type
//|String get: [java.lang.IllegalArgumentException: Argument is not an array, java.lang.IllegalArgumentException: Argument is not an array, java.lang.IllegalArgumentException: Argument is not an array]
//|String set: java.lang.IllegalArgumentException: Argument is not an array
//|String setByte: java.lang.IllegalArgumentException: Argument is not an array
//|outside: java.lang.ArrayIndexOutOfBoundsException
//|null element: java.lang.IllegalArgumentException
//|null array: java.lang.NullPointerException
//|nested: [[null], [null]]
//|negative: java.lang.NegativeArraySizeException: -2
//|void: java.lang.IllegalArgumentException
//|no dimensions: java.lang.IllegalArgumentException
//|too many dimensions: java.lang.IllegalArgumentException
//|proxy: hello name
//|proxy throws: java.lang.reflect.UndeclaredThrowableException
//|[1, 2] 0 7 -2813712129767978831
//|Range[low=1, labels=[a]] hello again

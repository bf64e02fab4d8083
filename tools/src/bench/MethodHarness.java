package brolga;

import java.io.File;
import java.io.IOException;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.zip.ZipFile;

/**
 * The main class of `brolga bench --method`. Its arguments are the file for its answers, and then one of:
 *
 * <pre>
 * classes                              lists the classes on the class path
 * methods CLASS...                     lists their methods
 * time CLASS NAME TYPES ARGUMENT...    calls a method in batches until it is steady, and then measures it
 * </pre>
 *
 * The method is called through a lambda that has captured its arguments, so the call is a direct one. The lambda is
 * read from a volatile field each time, so no compiler can know the arguments or move the call out of the loop.
 */
public final class MethodHarness {
    private static final long BATCH_NANOS = 10_000_000;
    /** A compiler in the background needs a while, during which the interpreter looks steady. */
    private static final long LEAST_WARM_UP_NANOS = 300_000_000;
    private static final long MOST_WARM_UP_NANOS = 5_000_000_000L;
    /** It is steady when the medians of two windows of batches are this close. */
    private static final double STEADY = 0.03;

    private static final List<String> answers = new ArrayList<>();
    private static volatile Object call;
    /** These keep the results alive. */
    static long sum;
    static Object latest;

    public static void main(String[] args) throws Throwable {
        switch (args[1]) {
            case "classes" -> listClasses();
            case "methods" -> new LinkedHashSet<>(List.of(args).subList(2, args.length)).forEach(MethodHarness::listMethods);
            default -> time(find(args[2], args[3], args[4]), Arrays.copyOfRange(args, 5, args.length));
        }
        Files.write(Path.of(args[0]), String.join("\n", answers).getBytes(StandardCharsets.UTF_8));
        // The method may have started threads.
        System.exit(0);
    }

    private static void answer(Object... fields) {
        StringJoiner line = new StringJoiner("\t");
        for (Object field : fields) line.add(field.toString().replace("\n", "\\n"));
        answers.add(line.toString());
    }

    private static void listClasses() throws IOException {
        String[] entries = System.getProperty("java.class.path").split(File.pathSeparator);
        // The last entry is the harness's own.
        for (String entry : Arrays.copyOf(entries, entries.length - 1)) {
            File root = new File(entry.isEmpty() ? "." : entry);
            if (root.isFile()) {
                try (ZipFile jar = new ZipFile(root)) {
                    Collections.list(jar.entries()).forEach(member -> listClass(member.getName()));
                }
            } else {
                listFolder(root, "");
            }
        }
    }

    private static void listFolder(File folder, String prefix) {
        File[] files = folder.listFiles();
        for (File file : files == null ? new File[0] : files) {
            listClass(prefix + file.getName());
            boolean mayBePackage = !file.getName().contains(".") && !Files.isSymbolicLink(file.toPath());
            if (mayBePackage) listFolder(file, prefix + file.getName() + "/");
        }
    }

    private static void listClass(String path) {
        if (path.endsWith(".class")) answer(path.substring(0, path.lastIndexOf('.')).replace('/', '.'));
    }

    private static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name, false, MethodHarness.class.getClassLoader());
    }

    private static void listMethods(String name) {
        try {
            for (Method method : load(name).getDeclaredMethods()) {
                List<Object> fields = new ArrayList<>(List.of(name, method.getName(), Modifier.isStatic(method.getModifiers())));
                fields.addAll(parameters(method));
                answer(fields.toArray());
            }
        } catch (ClassNotFoundException | NoClassDefFoundError notThere) {
            // A name may be a guess, and a file may lie in a folder that is not its package's.
        }
    }

    private static List<String> parameters(Method method) {
        List<String> names = new ArrayList<>();
        for (Class<?> type : method.getParameterTypes()) names.add(type.getTypeName());
        return names;
    }

    private static Method find(String owner, String name, String types) throws ReflectiveOperationException {
        for (Method method : load(owner).getDeclaredMethods()) {
            if (method.getName().equals(name) && String.join(",", parameters(method)).equals(types)) return method;
        }
        throw new NoSuchMethodException(owner + "." + name);
    }

    private static Object parse(Class<?> type, String text) {
        if (type.isArray() && !type.getComponentType().isArray()) {
            String[] parts = text.isEmpty() ? new String[0] : text.split(",", -1);
            Object array = Array.newInstance(type.getComponentType(), parts.length);
            for (int i = 0; i < parts.length; i++) Array.set(array, i, parse(type.getComponentType(), parts[i]));
            return array;
        }
        if (type.isAssignableFrom(String.class)) return text;
        String number = text.replace("_", "").strip();
        Object[] choices = type.isEnum() ? type.getEnumConstants() : new Object[0];
        try {
            switch (MethodType.methodType(type).wrap().returnType().getName()) {
                case "java.lang.Byte": return Byte.valueOf(number);
                case "java.lang.Short": return Short.valueOf(number);
                case "java.lang.Integer": return Integer.valueOf(number);
                case "java.lang.Long": return Long.valueOf(number);
                case "java.lang.Float": return Float.valueOf(number);
                case "java.lang.Double": return Double.valueOf(number);
                case "java.math.BigInteger": return new java.math.BigInteger(number);
                case "java.math.BigDecimal": return new java.math.BigDecimal(number);
                case "java.lang.Character": if (text.length() == 1) return text.charAt(0); break;
                case "java.lang.Boolean": choices = new Object[] {true, false}; break;
                default:
            }
        } catch (NumberFormatException malformed) {
            // It is reported below.
        }
        for (Object choice : choices) {
            if (text.equals(choice instanceof Enum<?> constant ? constant.name() : choice.toString())) return choice;
        }
        System.err.println("\"" + text + "\" cannot be read as " + type.getTypeName());
        System.exit(2);
        return null;
    }

    /** A lambda that calls the method with these arguments. */
    private static Object bind(Method method, Object[] arguments) throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        if (!method.getDeclaringClass().getModule().isNamed()) {
            lookup = MethodHandles.privateLookupIn(method.getDeclaringClass(), lookup);
        }
        Class<?> result = method.getReturnType();
        Class<?> face = result == void.class ? Runnable.class
                : result == boolean.class ? BooleanSupplier.class
                : result == float.class || result == double.class ? DoubleSupplier.class
                : result.isPrimitive() ? LongSupplier.class : Supplier.class;
        Method single = face.getMethods()[0];
        MethodType shape = MethodType.methodType(single.getReturnType());
        MethodType captures = MethodType.methodType(face, method.getParameterTypes());
        MethodHandle target = lookup.unreflect(method).asFixedArity();
        return LambdaMetafactory.metafactory(lookup, single.getName(), captures, shape, target, shape)
                .getTarget().invokeWithArguments(arguments);
    }

    private static void repeat(long count) {
        long total = 0;
        if (call instanceof LongSupplier) {
            for (long i = 0; i < count; i++) total += ((LongSupplier) call).getAsLong();
        } else if (call instanceof DoubleSupplier) {
            for (long i = 0; i < count; i++) total += Double.doubleToRawLongBits(((DoubleSupplier) call).getAsDouble());
        } else if (call instanceof BooleanSupplier) {
            for (long i = 0; i < count; i++) total += ((BooleanSupplier) call).getAsBoolean() ? 1 : 0;
        } else if (call instanceof Supplier) {
            for (long i = 0; i < count; i++) latest = ((Supplier<?>) call).get();
        } else {
            for (long i = 0; i < count; i++) ((Runnable) call).run();
        }
        sum += total;
    }

    private static void answerResult() throws NoSuchMethodException {
        repeat(sum = 1);
        Object result = call instanceof Supplier ? latest
                : call instanceof DoubleSupplier ? (Object) Double.longBitsToDouble(sum - 1)
                : call instanceof BooleanSupplier ? (Object) (sum == 2) : (Object) (sum - 1);
        answer("result", describe(result));
    }

    /** Leaves out identity hashes, which differ between runs. */
    private static String describe(Object value) throws NoSuchMethodException {
        if (value == null) return "null";
        if (value.getClass().isArray()) {
            StringJoiner elements = new StringJoiner(", ", "[", "]");
            for (int i = 0; i < Array.getLength(value); i++) elements.add(describe(Array.get(value, i)));
            return elements.toString();
        }
        boolean hasText = value.getClass().getMethod("toString").getDeclaringClass() != Object.class;
        return hasText ? String.valueOf(value.toString()) : value.getClass().isHidden() ? "a lambda" : value.getClass().getName();
    }

    /** Returns when it ended, how long it took, and the count. */
    private static long[] batch(long count) {
        long start = System.nanoTime();
        repeat(count);
        long end = System.nanoTime();
        return new long[] {end, Math.max(1, end - start), count};
    }

    private static double median(List<long[]> batches) {
        double[] times = new double[batches.size()];
        for (int i = 0; i < times.length; i++) times[i] = (double) batches.get(i)[1] / batches.get(i)[2];
        Arrays.sort(times);
        return times[times.length / 2];
    }

    private static long[] heap() {
        return new long[] {System.nanoTime(), Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()};
    }

    private static void time(Method method, String[] texts) throws Throwable {
        Object[] arguments = new Object[texts.length];
        for (int i = 0; i < texts.length; i++) arguments[i] = parse(method.getParameterTypes()[i], texts[i]);
        call = bind(method, arguments);
        answerResult();

        List<long[]> warming = new ArrayList<>();
        long start = System.nanoTime(), count = 1;
        int window;
        while (true) {
            long[] last = batch(count);
            warming.add(last);
            // It changes slowly, so that one disturbed batch does not make the next ones tiny.
            double scale = Math.max(0.5, Math.min(2, (double) BATCH_NANOS / last[1]));
            count = Math.max(1, Math.round(scale * count));
            window = last[1] > 10 * BATCH_NANOS ? 2 : 10;
            int size = warming.size();
            if (last[0] - start > LEAST_WARM_UP_NANOS && size >= 2 * window && last[1] > BATCH_NANOS / 2) {
                double ratio = median(warming.subList(size - window, size)) / median(warming.subList(size - 2 * window, size - window));
                if (Math.abs(ratio - 1) < STEADY) break;
            }
            if (last[0] - start > MOST_WARM_UP_NANOS) {
                answer("unsteady");
                break;
            }
        }
        long[][] measured = new long[window + 1][];
        long[] before = heap();
        for (int i = 0; i < measured.length; i++) measured[i] = batch(count);
        long[] after = heap();

        answerResult();
        for (long[] batch : warming) answer("warming", batch[0], batch[1], batch[2]);
        for (long[] batch : measured) answer("measured", batch[0], batch[1], batch[2]);
        answer("heap", before[0], before[1]);
        answer("heap", after[0], after[1]);
    }
}

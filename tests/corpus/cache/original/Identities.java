import java.lang.invoke.*;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.time.DayOfWeek;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.stream.*;

/** Prints what could depend on how the VM has started. With an argument, it first uses more of the JDK. */
public class Identities {
    enum Colour { RED, GREEN, BLUE { }, CYAN, BLACK }

    record Point(int x, Colour colour, Object tag) { }

    static void hashes(String moment, Object... objects) {
        StringBuilder line = new StringBuilder(moment);
        for (Object object : objects) line.append(' ').append(System.identityHashCode(object));
        Object[] fresh = {new Object(), new int[0], new Object[0], new String(), new StringBuilder(), new Identities(),
                          new ArrayList<>(), new Exception(), new ThreadLocal<>(), new ClassLoader() { }};
        for (Object object : fresh) line.append(' ').append(System.identityHashCode(object));
        System.out.println(line);
    }

    static void loaded() {
        System.out.println(Stream.of(Package.getPackages()).map(Package::getName).sorted().toList());
        System.out.println(ManagementFactory.getClassLoadingMXBean().getLoadedClassCount());
    }

    @SuppressWarnings("deprecation")
    public static void main(String[] args) throws Throwable {
        if (args.length > 0) {
            var parser = javax.xml.parsers.DocumentBuilderFactory.newInstance().newDocumentBuilder();
            parser.parse(new java.io.ByteArrayInputStream("<a/>".getBytes()));
            java.util.logging.Logger.getLogger(java.time.LocalDate.now().toString()).fine("");
        }
        hashes("start");
        System.out.println("logging before: " + Package.getPackage("java.util.logging"));
        System.out.println(Stream.of(Colour.values()).collect(Collectors.toSet()));
        System.out.println(new HashSet<>(List.of(TimeUnit.values())) + " " + new HashSet<>(List.of(DayOfWeek.values())));
        ClassLoader loader = Identities.class.getClassLoader();
        hashes("classes", Object.class, int.class, String[].class, Identities.class, Point.class, Function.class);
        hashes("library", loader, loader.getParent(), loader.getUnnamedModule(), Object.class.getModule(), System.out,
               Thread.currentThread(), Thread.currentThread().getThreadGroup(), Runtime.getRuntime(), ModuleLayer.boot(),
               Identities.class.getProtectionDomain(), "literal", Boolean.TRUE, 1, Locale.ROOT, List.of());
        int captured = args.length;
        Runnable plain = () -> { };
        IntSupplier capturing = () -> captured;
        Function<Object, Object> own = Function.identity();
        hashes("lambdas", plain, capturing, own, plain.getClass(), capturing.getClass(), own.getClass());
        // JDK 17 counts the lambdas that it has generated.
        System.out.println((plain + " " + own + " " + 1.5f + 'c' + 2L).replaceAll("Lambda\\$\\d+", "Lambda"));
        System.out.println(new Point(1, Colour.BLUE, new Object()).hashCode());
        MethodType type = MethodType.methodType(String.class, int.class, int.class);
        MethodHandle handle = MethodHandles.lookup().findVirtual(String.class, "substring", type);
        hashes("handles " + type.hashCode(), MethodHandles.insertArguments(handle, 1, 1, 2).invoke("abc"), handle, type);
        hashes("reflection", Point.class.getDeclaredMethod("x").invoke(new Point(1, null, null)));
        Object proxy = Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (it, method, arguments) -> null);
        hashes(proxy.getClass().getName(), proxy, proxy.getClass());
        for (int i = 0; i < 3; i++) {
            Thread thread = new Thread(() -> hashes("thread"));
            thread.start();
            thread.join();
            hashes("joined", thread);
        }
        loaded();
        System.out.println(java.util.logging.Level.INFO + " after: " + Package.getPackage("java.util.logging"));
        System.out.println(java.text.NumberFormat.getInstance().format(5) + " " + Calendar.getInstance().getTimeZone().getClass().getPackage());
        loaded();
    }
}

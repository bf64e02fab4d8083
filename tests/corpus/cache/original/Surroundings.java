import java.io.*;
import java.nio.charset.Charset;
import java.nio.file.*;
import java.util.*;

/** Prints what the class library has made of the process. */
public class Surroundings {
    record Sample(long number, String text) {}

    public static void main(String[] args) throws Exception {
        var properties = new TreeMap<Object, Object>(System.getProperties());
        properties.forEach((name, value) -> System.out.println(name + "=" + value));
        System.out.println(List.of(new File("x").getAbsolutePath(), Path.of("x").toAbsolutePath(), List.of(args)));
        System.out.println(System.getenv("SURROUNDINGS") + " " + Locale.getDefault() + " " + Charset.defaultCharset());
        System.out.println(TimeZone.getDefault().getID() + " " + String.format("%,.1f", 1234.5) + " " + "I".toLowerCase());
        System.out.println(new Sample(1, "\u00e9\u4e16"));
        System.err.println("\u00e9");
        System.out.println(Runtime.getRuntime().maxMemory() + " " + Runtime.getRuntime().availableProcessors());
        System.out.println(Surroundings.class.desiredAssertionStatus() + " " + HashMap.class.desiredAssertionStatus());
        System.out.println(Surroundings.class.getResource("Surroundings.class"));
        System.out.println(ModuleLayer.boot().modules().size() + " " + Object.class.getModule().isOpen("java.lang", Sample.class.getModule()));
        System.out.println(Integer.valueOf(500) == Integer.valueOf(500));

        File temporary = File.createTempFile("cache", null);
        System.out.println(temporary.getParent() + " " + temporary.delete());
        var threads = new TreeSet<String>();
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            threads.add(thread.getId() + " " + thread.getName() + " " + thread.getThreadGroup().getName() + " " + thread.isDaemon());
        }
        System.out.println(threads + " " + new Thread().getId() + " " + new Thread().getName() + " " + Thread.activeCount());
        System.out.println(ProcessHandle.current().children().count());
    }
}

// modes: default
import java.lang.reflect.*;

/** The classes that JDK 17 generates for frequent reflective calls never ask a loader for a class that it already has. */
public class GeneratedAccessors {
    public static class Plugin {
        public Plugin() {}
        public int work(Plugin other) { return 1; }
    }

    /** Defines the plugin anew whenever it is asked for it. */
    static class Careless extends ClassLoader {
        int asked;

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.endsWith("$Plugin")) return super.loadClass(name, resolve);
            asked++;
            try (var file = getResourceAsStream(name + ".class")) {
                byte[] bytes = file.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (java.io.IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        var loader = new Careless();
        Class<?> plugin = loader.loadClass("GeneratedAccessors$Plugin");
        Constructor<?> constructor = plugin.getConstructor();
        Method work = plugin.getMethod("work", plugin);
        int sum = 0;
        for (int call = 0; call < 40; call++) sum += (int) work.invoke(constructor.newInstance(), constructor.newInstance());
        System.out.println(sum + " calls, asked " + loader.asked);
    }
}

// Expected:
//|40 calls, asked 1

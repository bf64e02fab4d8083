// modes: default collecting
/** A class loader can be cloned, and the copy has the original's classes. */
public class ClonedLoader {
    public static class Plugin {}

    static class Loader extends ClassLoader implements Cloneable {
        Class<?> define() throws Exception {
            byte[] bytes = getResourceAsStream("ClonedLoader$Plugin.class").readAllBytes();
            return defineClass(null, bytes, 0, bytes.length);
        }

        Loader copy() throws Exception { return (Loader) clone(); }
    }

    static Loader copyOfUsedLoader() throws Exception {
        var original = new Loader();
        original.define();
        return original.copy();
    }

    public static void main(String[] args) throws Exception {
        Loader copy = copyOfUsedLoader();
        System.gc();
        Class<?> plugin = copy.loadClass("ClonedLoader$Plugin");
        System.out.println((plugin == Plugin.class) + " " + (plugin.getClassLoader() == copy) + " " + plugin.getClassLoader().getClass());
        System.out.println(plugin.getConstructor().newInstance().getClass());
    }
}

// Expected:
//|false false class ClonedLoader$Loader
//|class ClonedLoader$Plugin

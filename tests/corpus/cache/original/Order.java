import java.io.*;
import java.security.*;

/** Reports each class that a loader is asked for, and each initialiser. Verifying User loads Base and Derived. */
public class Order extends ClassLoader {
    static final ProtectionDomain DOMAIN = Order.class.getProtectionDomain();

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        System.out.println("loading " + name);
        if (name.startsWith("java.")) return super.loadClass(name, resolve);
        if (name.equals(System.getProperty("missing"))) throw new ClassNotFoundException(name);
        try (InputStream in = getSystemResourceAsStream(name + ".class")) {
            byte[] bytes = in.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length, Boolean.getBoolean("generated") ? null : DOMAIN);
        } catch (IOException e) {
            throw new ClassNotFoundException(name);
        }
    }

    public static void main(String[] args) throws Exception {
        try {
            ((Runnable) new Order().loadClass("User").getConstructor().newInstance()).run();
        } catch (LinkageError e) {
            System.out.println(e.getClass());
        }
    }
}

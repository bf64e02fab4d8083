// flags: -XX:MaxMetaspaceSize=24m
// modes: interpreted default
import java.io.*;
import java.lang.ref.*;
import java.util.*;

/** Neither definitions that fail nor classes that are only softly reachable fill the method area. */
public class MethodAreaWaste {
    static class Loader extends ClassLoader {
        Loader() {}
        Loader(ClassLoader parent) { super(parent); }

        Class<?> define(String name, byte[] bytes) { return defineClass(name, bytes, 0, bytes.length); }
    }

    /** An interface of 60 KB. */
    static byte[] bulky(String superinterface) throws IOException {
        return bulky(0x601, superinterface);
    }

    /** If it is a class, it declares a method that is final in `Object`. */
    static byte[] bulky(int access, String superinterface) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeLong(0xcafebabe_0000_0034L);
        out.writeShort(10);
        List<String> classes = List.of("Bulky", "java/lang/Object", superinterface);
        for (int i = 0; i < classes.size(); i++) {
            out.write(1);
            out.writeUTF(classes.get(i));
            out.write(7);
            out.writeShort(2 * i + 1);
        }
        out.write(1);
        out.writeUTF("x".repeat(60_000));
        for (String text : List.of("notify", "()V")) {
            out.write(1);
            out.writeUTF(text);
        }
        for (int word : new int[] {access, 2, 4, 1, 6, 0}) out.writeShort(word);
        for (int word : access == 0x601 ? new int[] {0, 0} : new int[] {1, 0x401, 8, 9, 0, 0}) out.writeShort(word);
        return bytes.toByteArray();
    }

    static void failOften(Loader loader, String name, byte[] bytes) {
        Set<String> errors = new TreeSet<>();
        for (int i = 0; i < 500; i++) {
            try {
                loader.define(name, bytes);
            } catch (LinkageError e) {
                errors.add(e.getClass().getSimpleName());
            }
        }
        System.out.println(errors);
    }

    public static void main(String[] args) throws Exception {
        byte[] sound = bulky("java/lang/Cloneable");
        Loader loader = new Loader();
        failOften(loader, null, Arrays.copyOf(sound, sound.length - 1));
        failOften(loader, "Other", sound);
        failOften(loader, null, bulky("Missing"));
        failOften(loader, null, bulky("java/lang/constant/ConstantDesc"));
        failOften(loader, null, bulky("java/util/stream/Sink"));
        failOften(loader, null, bulky("sun/nio/ch/DirectBuffer"));
        failOften(loader, null, bulky(0x401, "java/lang/Cloneable"));
        failOften(loader, null, sound);

        // Overriding makes the child agree with its parent on what `Bulky` is, so it may not have one of its own.
        Loader parent = new Loader(), child = new Loader(parent);
        parent.define(null, sound);
        parent.define(null, new Assembler("Host").method(Assembler.PUBLIC, "take", "(LBulky;)V", "return").bytes());
        child.define(null, new Assembler(Assembler.PUBLIC, "Guest", "Host").method(Assembler.PUBLIC, "take", "(LBulky;)V", "return").bytes());
        Class.forName("Guest", true, child);
        failOften(child, null, sound);

        List<Reference<?>> cache = new ArrayList<>();
        for (int i = 0; i < 500; i++) cache.add(new SoftReference<>(new Loader().define(null, sound)));
        System.out.println("cached " + cache.size());

        // Answers about unloaded classes leave a class's cache, and the others stay right.
        for (int round = 0; round < 3; round++) {
            cache.clear();
            boolean isAny = false;
            for (int i = 0; i < 50; i++) isAny |= new Loader().define(null, sound).isInstance("text");
            System.gc();
            System.out.println(isAny + " " + Comparable.class.isInstance("text") + " " + List.class.isInstance("text"));
        }
    }
}

// Expected:
//|[ClassFormatError]
//|[NoClassDefFoundError]
//|[NoClassDefFoundError]
//|[IncompatibleClassChangeError]
//|[IllegalAccessError]
//|[IllegalAccessError]
//|[IncompatibleClassChangeError]
//|[LinkageError]
//|[LinkageError]
//|cached 500
//|false true false
//|false true false
//|false true false

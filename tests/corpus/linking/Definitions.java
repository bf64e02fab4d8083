import java.io.*;

/** What only the VM checks in a definition: the package of a class that is given no name, and the file's version. */
public class Definitions {
    sealed interface Shape permits Square {}
    static final class Square implements Shape {}
    record Point(int x) {}

    /** Defines the test's classes again, as if they had been compiled for Java 8, when these attributes meant nothing. */
    static class Downgrader extends ClassLoader {
        Class<?> downgrade(Class<?> original) throws IOException {
            try (InputStream file = original.getResourceAsStream(original.getName() + ".class")) {
                byte[] bytes = file.readAllBytes();
                bytes[7] = 52;
                return defineClass(null, bytes, 0, bytes.length);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        var loader = new Downgrader();
        Class<?> outer = loader.downgrade(Definitions.class);
        Class<?> shape = loader.downgrade(Shape.class), point = loader.downgrade(Point.class);
        System.out.println(outer.getNestMembers().length + " " + point.getNestHost().getName());
        System.out.println(shape.isSealed() + " " + point.isRecord() + " " + point.getRecordComponents());

        String outcome = Check.outcome(() -> new Assembler.Loader().define(new Assembler("java/util/Intruder")));
        System.out.println(outcome.replaceAll(" @[0-9a-f]+", ""));
    }
}

// Expected:
//|1 Definitions$Point
//|false false null
//|java.lang.SecurityException: Class loader (instance of): Assembler$Loader tried to load prohibited package name: java.util

import java.io.*;
import java.lang.module.*;
import java.util.*;

/** What only the VM checks in a definition: its package, version, name, outer class and sealed supertypes. */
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

    /** A loader with one named module, which exports the packages `a` and `b`. Its other packages are in no such module. */
    static Assembler.Loader modularLoader() {
        var descriptor = ModuleDescriptor.newModule("shapes").exports("a").exports("b").build();
        var module = new ModuleReference(descriptor, null) {
            public ModuleReader open() { throw new UnsupportedOperationException(); }
        };
        var finder = new ModuleFinder() {
            public Optional<ModuleReference> find(String name) { return Optional.<ModuleReference>of(module).filter(it -> name.equals("shapes")); }
            public Set<ModuleReference> findAll() { return Set.of(module); }
        };
        var loader = new Assembler.Loader();
        ModuleLayer.boot().defineModules(ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of("shapes")), name -> loader);
        return loader;
    }

    static String extendSealed(int access, String name, String permitted) {
        var loader = modularLoader();
        loader.define(new Assembler("a/Sealed").permits(permitted));
        try {
            return loader.define(new Assembler(access, name, "a/Sealed")).toString();
        } catch (LinkageError e) {
            return e.getClass().getName();
        }
    }

    static void show(Check.Action action) {
        System.out.println(Check.outcome(action).replaceAll(" @[0-9a-f]+", ""));
    }

    public static void main(String[] args) throws Exception {
        var loader = new Downgrader();
        Class<?> outer = loader.downgrade(Definitions.class);
        Class<?> shape = loader.downgrade(Shape.class), point = loader.downgrade(Point.class);
        System.out.println(outer.getNestMembers().length + " " + point.getNestHost().getName());
        System.out.println(shape.isSealed() + " " + point.isRecord() + " " + point.getRecordComponents());

        show(() -> new Assembler.Loader().define(new Assembler("java/util/Intruder")));
        show(() -> new Downgrader().downgrade(Downgrader.class).getDeclaringClass());
        var twice = new Assembler.Loader();
        for (int i = 0; i < 2; i++) show(() -> twice.define(new Assembler(Assembler.ABSTRACT, "Twice", "java/lang/Object")));

        System.out.println("in the package: " + extendSealed(0, "a/Sub", "a/Sub"));
        System.out.println("in the module: " + extendSealed(Assembler.PUBLIC, "b/Sub", "b/Sub"));
        System.out.println("not public: " + extendSealed(0, "b/Sub", "b/Sub"));
        System.out.println("not listed: " + extendSealed(Assembler.PUBLIC, "a/Sub", "a/Other"));
        System.out.println("in the loader only: " + extendSealed(Assembler.PUBLIC, "c/Sub", "c/Sub"));
    }
}

// Expected:
//|1 Definitions$Point
//|false false null
//|java.lang.SecurityException: Class loader (instance of): Assembler$Loader tried to load prohibited package name: java.util
//|java.lang.IncompatibleClassChangeError: Definitions and Definitions$Downgrader disagree on InnerClasses attribute
//|class Twice
//|java.lang.LinkageError: loader Assembler$Loader attempted duplicate abstract class definition for Twice. (Twice is in unnamed module of loader Assembler$Loader, parent loader 'app')
//|in the package: class a.Sub
//|in the module: class b.Sub
//|not public: java.lang.IncompatibleClassChangeError
//|not listed: java.lang.IncompatibleClassChangeError
//|in the loader only: java.lang.IncompatibleClassChangeError

// modes: interpreted default
import java.lang.invoke.MethodHandles;
import java.util.*;
import java.util.stream.*;

/** Classes with so many members, supertypes or relatives that they are indexed, and not searched. */
public class LargeHierarchies {
    static final String OBJECT = "java/lang/Object";

    static Assembler anInterface(String name, String... supertypes) { return new Assembler(0x601, name, OBJECT, supertypes); }

    static String outcome(Class<?> owner, Object... arguments) {
        try {
            return String.valueOf(Assembler.call(owner, "run", arguments));
        } catch (Throwable thrown) {
            return thrown.getClass().getSimpleName();
        }
    }

    static void members() throws Exception {
        var loader = new Assembler.Loader();
        Assembler base = new Assembler("Base"), derived = new Assembler(1, "Derived", "Base"), bad = new Assembler(1, "Bad", "Base");
        StringBuilder sum = new StringBuilder("iconst_0");
        for (int i = 0; i < 700; i++) {
            base.method(1, "m" + i, "()I", "iconst_1 ireturn").method(0x11, "m" + i, "(I)I", "iconst_0 ireturn").field(1, "f" + i, "I");
            if (i % 2 == 0) derived.method(1, "m" + i, "()I", "sipush " + i + " ireturn");
            bad.method(1, "m" + i, i == 699 ? "(I)I" : "()I", "iconst_0 ireturn");
            sum.append(" aload_0 invokevirtual Base m" + i + " ()I iadd aload_0 getfield Derived f" + i + " I iadd");
        }
        loader.define(base);
        Object object = loader.define(derived).getConstructor().newInstance();
        object.getClass().getField("f699").setInt(object, 1_000_000);
        String[] bodies = {sum.toString(), "aload_0 invokevirtual Derived m700 ()I", "aload_0 getfield Derived f1 S"};
        for (int i = 0; i < bodies.length; i++) {
            System.out.println(outcome(loader.define(new Assembler("User" + i).function("run", "(LDerived;)I", bodies[i] + " ireturn")), object));
        }
        try {
            loader.define(bad);
        } catch (LinkageError e) {
            System.out.println(e.getMessage());
        }
    }

    static void supertypes() {
        var loader = new Assembler.Loader();
        List<Class<?>> types = new ArrayList<>();
        for (int i = 0; i < 1000; i++) types.add(loader.define(anInterface("I" + i)));
        // A chain of classes, each with ten more of the interfaces.
        for (int depth = 0; depth < 80; depth++) {
            String[] own = IntStream.range(10 * depth, 10 * depth + 10).mapToObj(i -> "I" + i).toArray(String[]::new);
            types.add(loader.define(new Assembler(1, "C" + depth, depth == 0 ? OBJECT : "C" + (depth - 1), own)));
        }
        // The second round is answered from the caches, as far as those had room.
        for (int round = 0; round < 2; round++) {
            int subtypes = 0;
            for (Class<?> one : types) for (Class<?> other : types) if (one.isAssignableFrom(other)) subtypes++;
            System.out.println(subtypes + " subtypes");
        }
    }

    /** Millions of paths lead to the topmost interfaces. */
    static void diamonds() {
        var loader = new Assembler.Loader();
        loader.define(anInterface("A0").field(0x19, "constant", "I"));
        loader.define(anInterface("B0"));
        for (int i = 1; i <= 22; i++) {
            for (String side : List.of("A", "B")) loader.define(anInterface(side + i, "A" + (i - 1), "B" + (i - 1)));
        }
        loader.define(new Assembler("Top").field(9, "variable", "I").field(9, "constant", "I").function("set", "()V", "iconst_2 putstatic Top variable I iconst_5 putstatic Top constant I return"));
        String code = "invokestatic Top set ()V getstatic Bottom variable I getstatic Bottom constant I iadd ireturn";
        System.out.println(outcome(loader.define(new Assembler(1, "Bottom", "Top", "A22").function("run", "()I", code))));
    }

    static void twins() throws Exception {
        byte[] bytes = new Assembler("Twin").bytes();
        Set<Object> names = new HashSet<>(), hashes = new HashSet<>();
        for (int i = 0; i < 1000; i++) {
            Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, false, MethodHandles.Lookup.ClassOption.STRONG).lookupClass();
            names.add(hidden.getName());
            hashes.add(hidden.hashCode());
            hashes.add(new Assembler.Loader().define(new Assembler("Twin")).hashCode());
        }
        System.out.println(names.size() + " names, and hashes that differ: " + (hashes.size() > 1990));
    }

    public static void main(String[] args) throws Exception {
        members();
        supertypes();
        diamonds();
        twins();
    }
}

// Expected:
//|1122500
//|NoSuchMethodError
//|NoSuchFieldError
//|class Bad overrides final method Base.m699(I)I
//|36640 subtypes
//|36640 subtypes
//|2
//|1000 names, and hashes that differ: true

// since: 22
// flags: --enable-native-access=ALL-UNNAMED
// modes: interpreted eager
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.nio.file.Path;
import java.util.*;
import java.util.stream.IntStream;

/**
 * Makes C functions with random signatures, and calls them and has them call back. Each side counts the scalars that it
 * receives wrongly, so the linker has to agree with the C compiler on where each one goes.
 */
public class RandomSignatures {
    /** AArch64 is usually emulated. */
    static final int SIGNATURES = Integer.getInteger("signatures", System.getProperty("os.arch").equals("aarch64") ? 12 : 60);
    static final int CALLS = 25;
    static final Random RANDOM = new Random(Integer.getInteger("seed", 1));
    static final Linker LINKER = Linker.nativeLinker();
    static final StringBuilder SOURCE = new StringBuilder("#include <stdarg.h>\nint wrong;\n");
    static final List<Type> PROMOTED = List.of(new Type("int", JAVA_INT), new Type("long", JAVA_LONG), new Type("double", JAVA_DOUBLE), new Type("void *", ADDRESS));
    static final List<Type> NARROW = List.of(new Type("signed char", JAVA_BYTE), new Type("short", JAVA_SHORT), new Type("unsigned short", JAVA_CHAR), new Type("float", JAVA_FLOAT));
    static int wrong, structs;

    /** A scalar within a value: how C names it, and where it is. */
    record Leaf(String path, long offset, Type type) {}

    record Type(String name, MemoryLayout layout, List<Leaf> parts) {
        Type(String name, ValueLayout layout) { this(name, layout, null); }

        List<Leaf> leaves() { return parts != null ? parts : List.of(new Leaf("", 0, this)); }

        /** The scalar's value in Java, as C's cast of that number gives it. */
        Object cast(long number) {
            return switch (name) {
                case "signed char" -> (byte) number;
                case "short" -> (short) number;
                case "unsigned short" -> (char) number;
                case "int" -> (int) number;
                case "long" -> number;
                case "float" -> (float) number;
                case "double" -> (double) number;
                default -> MemorySegment.ofAddress(number);
            };
        }
    }

    /** An argument or a result, with a number for each of its leaves. */
    record Value(Type type, long[] numbers) {
        Value(Type type) { this(type, RANDOM.longs(type.leaves().size()).toArray()); }

        /** A statement for each leaf, from a format that takes the leaf and its number. */
        String inC(String format, String variable) {
            StringBuilder text = new StringBuilder();
            for (int i = 0; i < numbers.length; i++) {
                Leaf leaf = type.leaves().get(i);
                text.append(format.formatted(variable + leaf.path, "(" + leaf.type.name + ") " + numbers[i] + "L"));
            }
            return text.toString();
        }

        String declared(String variable) { return type.name + " " + variable + ";\n" + inC("%s = %s;\n", variable); }

        String checked(String variable) { return inC("wrong += %s != %s;\n", variable); }

        Object inJava() {
            if (type.parts == null) return type.cast(numbers[0]);
            MemorySegment struct = Arena.global().allocate(type.layout);
            for (int i = 0; i < numbers.length; i++) {
                Leaf leaf = type.parts.get(i);
                ((ValueLayout) leaf.type.layout).varHandle().set(struct, leaf.offset, leaf.type.cast(numbers[i]));
            }
            return struct;
        }

        void check(Object actual) {
            for (int i = 0; i < numbers.length; i++) {
                Leaf leaf = type.leaves().get(i);
                Object scalar = type.parts == null ? actual : ((ValueLayout) leaf.type.layout).varHandle().get(actual, leaf.offset);
                if (!scalar.equals(leaf.type.cast(numbers[i]))) wrong++;
            }
        }
    }

    static Type scalar(boolean mayBeNarrow) {
        return (mayBeNarrow && RANDOM.nextBoolean() ? NARROW : PROMOTED).get(RANDOM.nextInt(4));
    }

    /** Some have only one type of member, since AArch64 passes up to four floats in registers. */
    static Type struct(int depth) {
        Type only = RANDOM.nextInt(3) == 0 ? List.of(NARROW.get(3), PROMOTED.get(2), scalar(true)).get(RANDOM.nextInt(3)) : null;
        List<MemoryLayout> members = new ArrayList<>();
        List<Leaf> leaves = new ArrayList<>();
        StringBuilder text = new StringBuilder();
        long size = 0, alignment = 1;
        for (int i = 0, count = 1 + RANDOM.nextInt(4); i < count; i++) {
            Type member = only != null ? only : depth > 0 && RANDOM.nextInt(4) == 0 ? struct(depth - 1) : scalar(true);
            // The class library does not see the floats in an array of structs, and so departs from AArch64's convention.
            int length = member.parts == null && RANDOM.nextInt(6) == 0 ? 2 + RANDOM.nextInt(2) : 1;
            size = pad(members, size, member.layout.byteAlignment());
            alignment = Math.max(alignment, member.layout.byteAlignment());
            members.add(length == 1 ? member.layout : MemoryLayout.sequenceLayout(length, member.layout));
            text.append("%s m%d[%d]; ".formatted(member.name, i, length));
            for (int index = 0; index < length; index++, size += member.layout.byteSize()) {
                for (Leaf leaf : member.leaves()) leaves.add(new Leaf(".m" + i + "[" + index + "]" + leaf.path, size + leaf.offset, leaf.type));
            }
        }
        pad(members, size, alignment);
        String name = "struct s" + structs++;
        SOURCE.append(name + " { " + text + "};\n");
        return new Type(name, MemoryLayout.structLayout(members.toArray(MemoryLayout[]::new)), leaves);
    }

    static long pad(List<MemoryLayout> members, long size, long alignment) {
        long padding = -size & alignment - 1;
        if (padding > 0) members.add(MemoryLayout.paddingLayout(padding));
        return size + padding;
    }

    static Value value(boolean mayBeNarrow) {
        return new Value(RANDOM.nextInt(4) == 0 ? struct(1) : scalar(mayBeNarrow));
    }

    /** The arguments from `fixed` on are variadic in the downcall. */
    record Signature(int number, Value result, List<Value> arguments, int fixed) {
        static Signature random(int number) {
            int count = RANDOM.nextInt(RANDOM.nextBoolean() ? 6 : 24);
            int fixed = count > 1 && RANDOM.nextInt(4) == 0 ? 1 + RANDOM.nextInt(count - 1) : count;
            // `va_start` needs a type that is not promoted.
            return new Signature(number, value(true), IntStream.range(0, count).mapToObj(i -> value(fixed == count || i < fixed - 1)).toList(), fixed);
        }

        String list(int count, String format) {
            return String.join(", ", IntStream.range(0, count).mapToObj(i -> format.formatted(arguments.get(i).type.name, i)).toList());
        }

        void write() {
            int count = arguments.size();
            SOURCE.append("%s down%d(%s%s) {\n".formatted(result.type.name, number, list(fixed, "%s a%d"), fixed < count ? ", ..." : ""));
            if (fixed < count) SOURCE.append("va_list rest; va_start(rest, a%d);\n".formatted(fixed - 1));
            for (int i = 0; i < count; i++) {
                if (i >= fixed) SOURCE.append("%1$s a%2$d = va_arg(rest, %1$s);\n".formatted(arguments.get(i).type.name, i));
                SOURCE.append(arguments.get(i).checked("a" + i));
            }
            SOURCE.append(result.declared("r") + "return r;\n}\n");
            SOURCE.append("void up%d(%s (*f)(%s)) {\n".formatted(number, result.type.name, list(count, "%s a%d")));
            for (int i = 0; i < count; i++) SOURCE.append(arguments.get(i).declared("a" + i));
            SOURCE.append("%s r = f(%s);\n%s}\n".formatted(result.type.name, list(count, "a%2$d"), result.checked("r")));
        }

        Object receive(Object[] actual) {
            for (int i = 0; i < actual.length; i++) arguments.get(i).check(actual[i]);
            return result.inJava();
        }

        void call(SymbolLookup library) throws Throwable {
            var descriptor = FunctionDescriptor.of(result.type.layout, arguments.stream().map(it -> it.type.layout).toArray(MemoryLayout[]::new));
            List<Linker.Option> options = new ArrayList<>();
            if (fixed < arguments.size()) options.add(Linker.Option.firstVariadicArg(fixed));
            if (number % 2 == 0) options.add(Linker.Option.critical(number % 4 == 0));
            MethodHandle down = LINKER.downcallHandle(library.find("down" + number).get(), descriptor, options.toArray(Linker.Option[]::new));
            List<Object> operands = new ArrayList<>(arguments.stream().map(Value::inJava).toList());
            if (result.type.parts != null) operands.addFirst(Arena.global());

            MethodHandle receiver = MethodHandles.lookup().bind(this, "receive", MethodType.methodType(Object.class, Object[].class));
            receiver = receiver.asCollector(Object[].class, arguments.size()).asType(descriptor.toMethodType());
            MethodHandle up = LINKER.downcallHandle(library.find("up" + number).get(), FunctionDescriptor.ofVoid(ADDRESS));
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment stub = LINKER.upcallStub(receiver, descriptor, arena);
                for (int i = 0; i < CALLS; i++) {
                    result.check(down.invokeWithArguments(operands));
                    up.invokeExact(stub);
                }
            }
        }
    }

    public static void main(String[] args) throws Throwable {
        List<Signature> signatures = IntStream.range(0, SIGNATURES).mapToObj(Signature::random).toList();
        signatures.forEach(Signature::write);
        Path source = Child.write("signatures.c", SOURCE.toString());
        Child.show("$CC -O1 -shared -fPIC -Wno-psabi -o signatures.so signatures.c");
        SymbolLookup library = SymbolLookup.libraryLookup(source.resolveSibling("signatures.so"), Arena.global());
        for (Signature signature : signatures) signature.call(library);
        System.out.println("wrong in C: " + library.find("wrong").get().reinterpret(4).get(JAVA_INT, 0));
        System.out.println("wrong in Java: " + wrong);
    }
}

// Expected:
//|$ $CC -O1 -shared -fPIC -Wno-psabi -o signatures.so signatures.c
//|wrong in C: 0
//|wrong in Java: 0

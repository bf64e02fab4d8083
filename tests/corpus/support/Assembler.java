import java.io.*;
import java.util.*;

/**
 * Builds class files that javac never would. They have version 49, so they need no stack maps and may use jsr.
 *
 * Code is a list of words: a mnemonic followed by its operands, a `label:`, or `catch FROM TO HANDLER CLASS|any`.
 * A member is written as three words: class, name and descriptor.
 */
final class Assembler {
    static final int PUBLIC = 0x1, STATIC = 0x8, INTERFACE = 0x200, ABSTRACT = 0x400;

    private static final List<String> MNEMONICS = List.of("""
        nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 iconst_4 iconst_5 lconst_0 lconst_1 fconst_0
        fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w iload lload fload dload aload iload_0 iload_1
        iload_2 iload_3 lload_0 lload_1 lload_2 lload_3 fload_0 fload_1 fload_2 fload_3 dload_0 dload_1 dload_2 dload_3
        aload_0 aload_1 aload_2 aload_3 iaload laload faload daload aaload baload caload saload istore lstore fstore
        dstore astore istore_0 istore_1 istore_2 istore_3 lstore_0 lstore_1 lstore_2 lstore_3 fstore_0 fstore_1 fstore_2
        fstore_3 dstore_0 dstore_1 dstore_2 dstore_3 astore_0 astore_1 astore_2 astore_3 iastore lastore fastore dastore
        aastore bastore castore sastore pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap iadd ladd fadd dadd isub
        lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem drem ineg lneg fneg dneg ishl lshl ishr
        lshr iushr lushr iand land ior lor ixor lxor iinc i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i d2l d2f i2b i2c i2s
        lcmp fcmpl fcmpg dcmpl dcmpg ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne if_icmplt if_icmpge if_icmpgt
        if_icmple if_acmpeq if_acmpne goto jsr ret tableswitch lookupswitch ireturn lreturn freturn dreturn areturn
        return getstatic putstatic getfield putfield invokevirtual invokespecial invokestatic invokeinterface
        invokedynamic new newarray anewarray arraylength athrow checkcast instanceof monitorenter monitorexit wide
        multianewarray ifnull ifnonnull goto_w jsr_w""".split("\\s+"));

    /** Defines assembled classes, which may refer to each other and to the test's own. */
    static final class Loader extends ClassLoader {
        Class<?> define(Assembler assembler) {
            byte[] bytes = assembler.bytes();
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private static final class Bytes extends ByteArrayOutputStream {
        Bytes u1(int value) { write(value); return this; }
        Bytes u2(int value) { return u1(value >> 8).u1(value); }
        Bytes u4(int value) { return u2(value >> 16).u2(value); }
        Bytes add(Bytes other) { write(other.buf, 0, other.count); return this; }
    }

    private final Bytes pool = new Bytes(), header = new Bytes(), fields = new Bytes(), methods = new Bytes();
    private final Map<String, Integer> constants = new HashMap<>();
    private final Bytes bootstraps = new Bytes();
    private int fieldCount, methodCount, bootstrapCount, permitted;

    Assembler(String name) { this(PUBLIC, name, "java/lang/Object"); }

    Assembler(int access, String name, String superclass, String... interfaces) {
        header.u2(access).u2(type(name)).u2(type(superclass)).u2(interfaces.length);
        for (String implemented : interfaces) header.u2(type(implemented));
        if ((access & INTERFACE) == 0) method(PUBLIC, "<init>", "()V", "aload_0 invokespecial " + superclass + " <init> ()V return");
    }

    Assembler field(int access, String name, String descriptor) {
        fieldCount++;
        fields.u2(access).u2(utf8(name)).u2(utf8(descriptor)).u2(0);
        return this;
    }

    /** Seals the class, which takes version 61: the code must have no branches. */
    Assembler permits(String subclass) {
        permitted = type(subclass);
        return this;
    }

    Assembler function(String name, String descriptor, String code) { return method(PUBLIC | STATIC, name, descriptor, code); }

    /** A null `code` makes a method without a body. */
    Assembler method(int access, String name, String descriptor, String code) {
        methodCount++;
        methods.u2(access).u2(utf8(name)).u2(utf8(descriptor)).u2(code == null ? 0 : 1);
        if (code != null) {
            Map<String, Integer> labels = new HashMap<>();
            assemble(code, labels);
            Bytes body = assemble(code, labels);
            methods.u2(utf8("Code")).u4(body.size()).add(body);
        }
        return this;
    }

    byte[] bytes() {
        // Dynamic constants need version 55, and then the code must have no branches: there are no stack maps.
        Bytes attributes = new Bytes().u2(Math.min(bootstrapCount, 1) + Math.min(permitted, 1));
        if (permitted > 0) attributes.u2(utf8("PermittedSubclasses")).u4(4).u2(1).u2(permitted);
        if (bootstrapCount > 0) attributes.u2(utf8("BootstrapMethods")).u4(2 + bootstraps.size()).u2(bootstrapCount).add(bootstraps);
        Bytes file = new Bytes().u4(0xCAFEBABE).u4(permitted > 0 ? 61 : bootstrapCount > 0 ? 55 : 49).u2(nextConstant()).add(pool).add(header);
        return file.u2(fieldCount).add(fields).u2(methodCount).add(methods).add(attributes).toByteArray();
    }

    /** Adds a dynamic constant, and returns its index. Its bootstrap method is static: "class name descriptor". */
    int dynamic(String name, String descriptor, String bootstrap, int... arguments) {
        bootstraps.u2(constant(new Bytes().u1(15).u1(6).u2(member(10, List.of(bootstrap.split(" ")).iterator())))).u2(arguments.length);
        for (int argument : arguments) bootstraps.u2(argument);
        int nameAndType = constant(new Bytes().u1(12).u2(utf8(name)).u2(utf8(descriptor)));
        return constant(new Bytes().u1(17).u2(bootstrapCount++).u2(nameAndType));
    }

    /** The index that the next constant will have. */
    int nextConstant() { return constants.size() + 1; }

    /** Calls a static method, and throws what it throws. */
    static Object call(Class<?> owner, String name, Object... arguments) throws Throwable {
        for (java.lang.reflect.Method method : owner.getDeclaredMethods()) {
            if (!method.getName().equals(name)) continue;
            try {
                return method.invoke(null, arguments);
            } catch (java.lang.reflect.InvocationTargetException e) {
                throw e.getCause();
            }
        }
        throw new NoSuchMethodException(name);
    }

    /** One pass. The first finds the labels, and the second has them all. */
    private Bytes assemble(String source, Map<String, Integer> labels) {
        Bytes code = new Bytes(), handlers = new Bytes();
        int locals = 12;
        for (Iterator<String> words = List.of(source.trim().split("\\s+")).iterator(); words.hasNext(); ) {
            String word = words.next();
            int pc = code.size(), opcode = MNEMONICS.indexOf(word);
            if (word.endsWith(":")) {
                labels.put(word.substring(0, word.length() - 1), pc);
                continue;
            } else if (word.equals("catch")) {
                for (int i = 0; i < 3; i++) handlers.u2(labels.getOrDefault(words.next(), 0));
                String caught = words.next();
                handlers.u2(caught.equals("any") ? 0 : type(caught));
                continue;
            } else if (opcode < 0) {
                throw new IllegalArgumentException(word);
            }
            code.u1(opcode);
            switch (word) {
                case "bipush", "ldc", "newarray", "ret", "iload", "lload", "fload", "dload", "aload", "istore", "lstore", "fstore", "dstore", "astore" ->
                    code.u1(Integer.parseInt(words.next()));
                case "sipush", "ldc2_w" -> code.u2(Integer.parseInt(words.next()));
                case "iinc" -> code.u1(Integer.parseInt(words.next())).u1(Integer.parseInt(words.next()));
                case "ldc_w" -> code.u2(constant(new Bytes().u1(8).u2(utf8(words.next()))));
                case "new", "anewarray", "checkcast", "instanceof" -> code.u2(type(words.next()));
                case "getstatic", "putstatic", "getfield", "putfield" -> code.u2(member(9, words));
                case "invokevirtual", "invokespecial", "invokestatic" -> code.u2(member(10, words));
                case "invokeinterface" -> code.u2(member(11, words)).u1(Integer.parseInt(words.next())).u1(0);
                case "goto_w", "jsr_w" -> code.u4(labels.getOrDefault(words.next(), 0) - pc);
                case "wide" -> {
                    String widened = words.next();
                    int slot = Integer.parseInt(words.next());
                    locals = Math.max(locals, slot + 2);
                    code.u1(MNEMONICS.indexOf(widened)).u2(slot);
                    if (widened.equals("iinc")) code.u2(Integer.parseInt(words.next()));
                }
                default -> {
                    if (word.startsWith("if") || word.equals("goto") || word.equals("jsr")) code.u2(labels.getOrDefault(words.next(), 0) - pc);
                }
            }
        }
        return new Bytes().u2(16).u2(locals).u4(code.size()).add(code).u2(handlers.size() / 8).add(handlers).u2(0);
    }

    private int member(int tag, Iterator<String> words) {
        int owner = type(words.next());
        return constant(new Bytes().u1(tag).u2(owner).u2(constant(new Bytes().u1(12).u2(utf8(words.next())).u2(utf8(words.next())))));
    }

    private int type(String name) { return constant(new Bytes().u1(7).u2(utf8(name))); }

    private int utf8(String ascii) {
        Bytes entry = new Bytes().u1(1).u2(ascii.length());
        entry.writeBytes(ascii.getBytes());
        return constant(entry);
    }

    private int constant(Bytes entry) {
        String key = entry.toString(java.nio.charset.StandardCharsets.ISO_8859_1);
        if (constants.putIfAbsent(key, constants.size() + 1) == null) pool.add(entry);
        return constants.get(key);
    }
}

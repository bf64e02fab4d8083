import java.util.*;

/**
 * Random type-correct methods that keep operands on the stack across stores, calls, branches, loops and exceptions,
 * as javac's code rarely does. Each result goes into a checksum.
 */
public class RandomBytecode {
    /** The locals of each type. A long takes two slots, and 10 and 11 count loops. */
    static final Map<Character, int[]> LOCALS = Map.of('i', new int[] {0, 1, 2}, 'l', new int[] {3, 5}, 'a', new int[] {7, 8, 9});
    static final String[] SHUFFLES = {"pop 1", "pop2 2", "dup 1 0", "dup_x1 1 1", "dup_x2 1 2", "dup2 2 0", "dup2_x1 2 1", "dup2_x2 2 2"};
    static final String OWNER = "invokestatic RandomBytecode ", OBJECT = "Ljava/lang/Object;";

    public static Object box(int value) { return value % 5 == 0 ? null : new int[] {value}; }
    public static int unbox(Object box) { return box == null ? 17 : ((int[]) box)[0]; }
    public static long mix(Object box, long wide, int narrow) { return wide * 31 + narrow + unbox(box(unbox(box))); }

    final Random random;
    final StringBuilder code = new StringBuilder();
    /** One character for each value. */
    String stack = "";
    int labels, loops;

    RandomBytecode(int seed) { random = new Random(seed); }

    String any(String choices) {
        String[] all = choices.split(" ");
        return all[random.nextInt(all.length)];
    }

    int local(char type) { return LOCALS.get(type)[random.nextInt(LOCALS.get(type).length)]; }

    static int slots(String values) { return values.replace("l", "ll").length(); }

    /** Emits `text` if its operands are on the stack and its results fit. */
    void attempt(String operands, String text, String results) {
        if (!stack.endsWith(operands) || slots(stack) - slots(operands) + slots(results) > 10) return;
        code.append(text).append(' ');
        stack = stack.substring(0, stack.length() - operands.length()) + results;
    }

    /** The values that fill exactly the top `count` slots, or null. */
    static String top(String values, int count) {
        for (int start = values.length(); start >= 0; start--) {
            if (slots(values.substring(start)) == count) return values.substring(start);
        }
        return null;
    }

    void shuffle() {
        String[] shuffle = SHUFFLES[random.nextInt(SHUFFLES.length)].split(" ");
        String upper = top(stack, Integer.parseInt(shuffle[1]));
        if (upper == null) return;
        if (shuffle.length == 2) {
            attempt(upper, shuffle[0], "");
            return;
        }
        String lower = top(stack.substring(0, stack.length() - upper.length()), Integer.parseInt(shuffle[2]));
        if (lower == null) return;
        if (shuffle[0].equals("dup_x1") && random.nextBoolean()) attempt(lower + upper, "swap", upper + lower);
        else attempt(lower + upper, shuffle[0], upper + lower + upper);
    }

    /** Some steps that leave the stack's types as they were. */
    void balanced(int depth) {
        String before = stack;
        for (int steps = random.nextInt(12); steps > 0; steps--) step(depth + 1);
        while (!before.startsWith(stack)) store();
        for (char type : before.substring(stack.length()).toCharArray()) attempt("", type + "load " + local(type), "" + type);
    }

    void store() {
        if (stack.isEmpty()) return;
        char type = stack.charAt(stack.length() - 1);
        attempt("" + type, type + "store " + local(type), "");
    }

    void branch(int depth) {
        String condition = any("eq ne lt ge gt le"), label = "L" + labels++;
        if (stack.endsWith("ll")) attempt("ll", any("lcmp l2d+dup2_x2+pop2+l2d+dcmpl").replace('+', ' ') + " if" + condition + " " + label, "");
        else if (stack.endsWith("ii")) attempt("ii", "if_icmp" + condition + " " + label, "");
        else if (stack.endsWith("i")) attempt("i", "if" + condition + " " + label, "");
        else if (stack.endsWith("aa")) attempt("aa", any("if_acmpeq if_acmpne") + " " + label, "");
        else if (stack.endsWith("a")) attempt("a", any("ifnull ifnonnull") + " " + label, "");
        balanced(depth);
        code.append(label + ": ");
    }

    void loop(int depth) {
        int counter = 10 + loops++;
        String label = "L" + labels++;
        code.append("iconst_3 istore " + counter + " " + label + ": ");
        balanced(depth);
        code.append("iinc " + counter + " -1 iload " + counter + " ifgt " + label + " ");
        loops--;
    }

    void step(int depth) {
        char type = any("i i l a").charAt(0);
        switch (random.nextInt(17)) {
            case 0, 1, 2 -> attempt("", type + "load " + local(type), "" + type);
            case 3 -> attempt("", type == 'i' ? any("iconst_0 iconst_m1 sipush+999").replace('+', ' ') : type == 'l' ? "lconst_1" : "aconst_null", "" + type);
            case 4, 5 -> store();
            case 6 -> attempt("", "iinc " + local('i') + " " + (random.nextInt(9) - 4), "");
            case 7, 8, 9 -> shuffle();
            case 10 -> attempt("ii", any("iadd isub imul iand ior ixor ishl ishr iushr idiv"), "i");
            case 11 -> {
                attempt("ll", any("ladd lsub lmul lxor lrem"), "l");
                attempt("li", any("lshl lshr lushr"), "l");
            }
            case 12 -> {
                if (stack.endsWith("l")) attempt("l", "l2i", "i");
                else if (random.nextBoolean()) attempt("i", "i2l", "l");
                else attempt("i", OWNER + "box (I)" + OBJECT, "a");
            }
            case 13 -> {
                attempt("ali", OWNER + "mix (" + OBJECT + "JI)J", "l");
                if (random.nextBoolean()) attempt("a", "checkcast [I", "a");
                else attempt("a", any("instanceof+[I checkcast+[I+iconst_0+iaload").replace('+', ' '), "i");
            }
            case 14, 15 -> { if (depth < 3) branch(depth); }
            default -> { if (depth < 3 && loops < 2) loop(depth); }
        }
    }

    /** Fills the locals from the argument, runs the random part under a handler, and folds every local into the result. */
    String generate() {
        code.append("iload_0 bipush 7 imul istore_1 iload_0 ineg istore_2 iload_1 i2l lstore_3 lconst_1 lstore 5 ");
        for (int slot = 7; slot <= 9; slot++) code.append("iload " + (slot - 7) + " " + OWNER + "box (I)" + OBJECT + " astore " + slot + " ");
        code.append("from: nop ");
        for (int steps = 0; steps < 120; steps++) step(0);
        while (!stack.isEmpty()) store();
        code.append("goto fold to: pop iinc 0 100 fold: lload_3 lload 5 lxor lstore_3 ");
        for (int slot = 0; slot < 3; slot++) code.append("aload " + (7 + slot) + " lload_3 iload " + slot + " " + OWNER + "mix (" + OBJECT + "JI)J lstore_3 ");
        return code + "lload_3 lreturn catch from to to java/lang/RuntimeException";
    }

    public static void main(String[] args) throws Throwable {
        int groups = args.length > 0 ? Integer.parseInt(args[0]) : 2;
        for (int group = 0; group < groups; group++) {
            Assembler assembler = new Assembler("Made");
            for (int i = 0; i < 25; i++) assembler.function("m" + i, "(I)J", new RandomBytecode(group * 25 + i).generate());
            Class<?> made = new Assembler.Loader().define(assembler);
            long sum = 0;
            for (int i = 0; i < 25; i++) {
                java.lang.reflect.Method method = made.getMethod("m" + i, int.class);
                for (int round = 0; round < Check.ROUNDS; round++) sum = sum * 31 + (Long) method.invoke(null, round * round - 40);
            }
            System.out.println(sum);
        }
    }
}

// Expected:
//|2355953235414375561
//|-708852184862137684

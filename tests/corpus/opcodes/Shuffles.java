/** Every form of pop, dup and swap, on every width of value, and wide locals. */
public class Shuffles {
    /** Pushes 1, 2, 3... as the given kinds, shuffles them, and pops the resulting kinds into a string, top first. */
    static String code(String before, String shuffle, String after) {
        StringBuilder code = new StringBuilder();
        for (int i = 0; i < before.length(); i++) {
            code.append(" iload_0 bipush ").append(i + 1).append(" iadd ").append(switch (before.charAt(i)) {
                case 'J' -> "i2l";
                case 'F' -> "i2f";
                case 'D' -> "i2d";
                case 'L' -> "invokestatic java/lang/Integer toString (I)Ljava/lang/String;";
                default -> "nop";
            });
        }
        code.append(" ").append(shuffle).append(" ldc_w top astore_1");
        for (int i = after.length() - 1; i >= 0; i--) {
            String type = after.charAt(i) == 'L' ? "Ljava/lang/Object;" : after.substring(i, i + 1);
            code.append(" invokestatic java/lang/String valueOf (").append(type).append(")Ljava/lang/String; aload_1 ldc_w _ ");
            code.append("invokevirtual java/lang/String concat (Ljava/lang/String;)Ljava/lang/String; swap ");
            code.append("invokevirtual java/lang/String concat (Ljava/lang/String;)Ljava/lang/String; astore_1");
        }
        return code.append(" aload_1 areturn").toString();
    }

    public static void main(String[] args) {
        String[] cases = {
            "IL pop I", "LIF pop2 L", "IJ pop2 I", "LD pop2 L", "L dup LL", "F dup FF", "IL dup_x1 LIL", "LF dup_x1 FLF",
            "IFL dup_x2 LIFL", "JL dup_x2 LJL", "IL dup2 ILIL", "D dup2 DD", "LIF dup2_x1 IFLIF", "LJ dup2_x1 JLJ",
            "ILFL dup2_x2 FLILFL", "ILD dup2_x2 DILD", "JIL dup2_x2 ILJIL", "DJ dup2_x2 JDJ", "IL swap LI", "FI swap IF",
        };
        Assembler assembler = new Assembler("Made");
        for (int i = 0; i < cases.length; i++) {
            String[] parts = cases[i].split(" ");
            assembler.function("case" + i, "(I)Ljava/lang/String;", code(parts[0], parts[1], parts[2]));
        }
        // A value on the operand stack must not change when the local that it came from does.
        assembler.function("overwritten", "(I)I", "iload_0 iinc 0 5 iload_0 iconst_1 istore_0 iload_0 iadd imul ireturn");
        assembler.function("exchanged", "(II)I", "iload_0 iload_1 istore_0 istore_1 iload_0 bipush 10 imul iload_1 iadd ireturn");
        assembler.function("retyped", "(I)D", "iload_0 i2f fstore_0 fload_0 f2d dstore_0 dload_0 dload_0 dmul dreturn");
        assembler.function("wide", "(I)D", """
            iload_0 wide istore 256 wide iinc 256 -30000 iload_0 i2l wide lstore 1000 iload_0 i2f wide fstore 257
            iload_0 i2d wide dstore 999 iload_0 i2l wide lstore 1001 iload_0 newarray 8 wide astore 400
            wide iload 256 i2d wide lload 1001 l2d dadd wide fload 257 f2d dadd wide dload 999 dmul
            wide aload 400 arraylength i2d dsub dreturn""");
        Class<?> made = new Assembler.Loader().define(assembler);
        for (int i = 0; i < cases.length; i++) {
            String name = "case" + i;
            Check.show(cases[i], () -> Assembler.call(made, name, 0));
        }
        Check.show("overwritten", () -> Assembler.call(made, "overwritten", 3));
        Check.show("exchanged", () -> Assembler.call(made, "exchanged", 3, 4));
        Check.show("retyped", () -> Assembler.call(made, "retyped", 3));
        Check.show("wide", () -> Assembler.call(made, "wide", 7));
    }
}

// Expected:
//|IL pop I: top_1
//|LIF pop2 L: top_1
//|IJ pop2 I: top_1
//|LD pop2 L: top_1
//|L dup LL: top_1_1
//|F dup FF: top_1.0_1.0
//|IL dup_x1 LIL: top_2_1_2
//|LF dup_x1 FLF: top_2.0_1_2.0
//|IFL dup_x2 LIFL: top_3_2.0_1_3
//|JL dup_x2 LJL: top_2_1_2
//|IL dup2 ILIL: top_2_1_2_1
//|D dup2 DD: top_1.0_1.0
//|LIF dup2_x1 IFLIF: top_3.0_2_1_3.0_2
//|LJ dup2_x1 JLJ: top_2_1_2
//|ILFL dup2_x2 FLILFL: top_4_3.0_2_1_4_3.0
//|ILD dup2_x2 DILD: top_3.0_2_1_3.0
//|JIL dup2_x2 ILJIL: top_3_2_1_3_2
//|DJ dup2_x2 JDJ: top_2_1.0_2
//|IL swap LI: top_1_2
//|FI swap IF: top_1.0_2
//|overwritten: 27
//|exchanged: 43
//|retyped: 9.0
//|wide: -209860.0

// modes: default eager

/** Methods near the limit of 64 KB give the same results when they are compiled. */
public class HugeMethods {
    public static void main(String[] args) throws Exception {
        StringBuilder tests = new StringBuilder("iconst_0 istore_1 "), loops = new StringBuilder(tests);
        for (int i = 0; i < 2500; i++) {
            tests.append("iload_0 sipush %d iand ifeq skip%d iload_1 sipush %2$d ixor iconst_3 imul istore_1 skip%2$d: ".formatted(1 << i % 7, i));
        }
        for (int i = 0; i < 500; i++) {
            loops.append("iload_0 iconst_3 iand istore_2 top%d: iload_2 ifle end%1$d iload_1 iconst_3 imul iload_2 iadd istore_1 iinc 2 -1 goto top%1$d end%1$d: ".formatted(i));
        }
        Assembler huge = new Assembler(Assembler.PUBLIC, "Huge", "java/lang/Object")
            .method(Assembler.PUBLIC | Assembler.STATIC, "tests", "(I)I", tests + "iload_1 ireturn")
            .method(Assembler.PUBLIC | Assembler.STATIC, "loops", "(I)I", loops + "iload_1 ireturn");
        Class<?> type = new Assembler.Loader().define(huge);
        for (String name : new String[] {"tests", "loops"}) {
            long hash = 0;
            for (int n = 0; n < 300; n++) hash = hash * 31 + (int) type.getMethod(name, int.class).invoke(null, n);
            System.out.println(name + ": " + hash);
        }
    }
}

// Expected:
//|tests: -8602773371580374826
//|loops: -5706654436794434156

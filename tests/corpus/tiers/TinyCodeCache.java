// brolga flags: -XX:ReservedCodeCacheSize=64k -XX:CompileThreshold=20
/** A program keeps running when its code cache is full. */
public class TinyCodeCache {
    public static void main(String[] args) throws Throwable {
        long sum = 0;
        for (int batch = 0; batch < 20; batch++) {
            Assembler assembler = new Assembler("Made");
            StringBuilder all = new StringBuilder("iload_0");
            for (int i = 0; i < 15; i++) {
                String step = " iload_0 sipush " + (batch * 100 + i) + " iadd iconst_1 ior idiv iload_0 sipush 30011 imul ixor";
                assembler.function("step" + i, "(I)I", "iload_0" + step.repeat(12) + " ireturn");
                all.append(" invokestatic Made step").append(i).append(" (I)I");
            }
            Class<?> made = new Assembler.Loader().define(assembler.function("all", "(I)I", all + " ireturn"));
            for (int i = 0; i < 200; i++) sum += (int) Assembler.call(made, "all", i);
        }
        System.out.println(sum);
    }
}

// Expected:
//|-44471021200

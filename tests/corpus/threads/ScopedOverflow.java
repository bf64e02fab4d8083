// flags: -Xss256k -Xbatch
/** A scoped value gets its earlier binding back even when the stack overflows while its scope is ending. */
public class ScopedOverflow {
    public interface Scoped {
        void run(Object value, Runnable body);
        Object get();
    }

    static Scoped scoped;
    static int stale;

    /** Assembled, so that this compiles for JDK 17. Reflection's frames would leave the scope's end room to spare. */
    static Scoped newScopedValue() throws Exception {
        String type = "java/lang/ScopedValue", carrier = type + "$Carrier", key = "Holder KEY L" + type + ";";
        var holder = new Assembler(Assembler.PUBLIC, "Holder", "java/lang/Object", "ScopedOverflow$Scoped")
            .field(Assembler.STATIC, "KEY", "L" + type + ";")
            .function("<clinit>", "()V", "invokestatic %1$s newInstance ()L%1$s; putstatic %2$s return".formatted(type, key))
            .method(Assembler.PUBLIC, "get", "()Ljava/lang/Object;",
                    "getstatic %s invokevirtual %s get ()Ljava/lang/Object; areturn".formatted(key, type))
            .method(Assembler.PUBLIC, "run", "(Ljava/lang/Object;Ljava/lang/Runnable;)V", """
                    getstatic %1$s aload_1 invokestatic %2$s where (L%2$s;Ljava/lang/Object;)L%3$s;
                    aload_2 invokevirtual %3$s run (Ljava/lang/Runnable;)V return""".formatted(key, type, carrier));
        return (Scoped) new Assembler.Loader().define(holder).getConstructor().newInstance();
    }

    static void nest(int depth) {
        scoped.run(depth, () -> {
            scoped.get();
            try { nest(depth + 1); } catch (StackOverflowError expected) {}
            if ((int) scoped.get() != depth) stale++;
        });
    }

    static void nestBelow(int frames) {
        if (frames == 0) nest(0); else nestBelow(frames - 1);
    }

    public static void main(String[] args) throws Exception {
        if (Runtime.version().feature() >= 25) {
            scoped = newScopedValue();
            for (int frames = 0; frames < 20; frames++) nestBelow(frames);
        }
        System.out.println(stale);
    }
}

// Expected:
//|0

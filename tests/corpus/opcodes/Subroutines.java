/** jsr and ret: nested, shared by several callers, left by an exception, and holding references over a collection. */
public class Subroutines {
    public static void main(String[] args) {
        Class<?> made = new Assembler.Loader().define(new Assembler("Made")
            .function("twice", "(I)I", "jsr triple jsr_w triple iload_0 ireturn triple: astore_1 iload_0 iconst_3 imul istore_0 ret 1")
            .function("nested", "(I)I", """
                jsr outer jsr outer iload_0 ireturn
                outer: astore_1 jsr inner iinc 0 100 jsr inner ret 1
                inner: wide astore 300 iload_0 iconst_1 ishl istore_0 wide ret 300""")
            .function("inLoop", "(I)I", """
                iconst_0 istore_1
                head: iload_0 ifle done jsr add iinc 0 -1 goto head
                done: iload_1 ireturn
                add: astore_2 iload_1 iload_0 iadd istore_1 ret 2""")
            .function("cleanUp", "(I)I", """
                iconst_0 istore_3
                from: bipush 100 iload_0 idiv istore_1 to: jsr always iload_1 iload_3 iadd ireturn
                thrown: astore_1 jsr always aload_1 athrow
                always: astore_2 iinc 3 7 ret 2
                catch from to thrown any""")
            .function("neverReturns", "(I)I", "jsr away iconst_0 ireturn away: pop iload_0 ineg ireturn")
            // Slot 1 holds an int for one caller and a reference for the other, while the subroutine collects.
            .function("mixedSlot", "(I)Ljava/lang/Object;", """
                iload_0 ifeq other
                iload_0 istore_1 jsr collect iload_1 invokestatic java/lang/Integer valueOf (I)Ljava/lang/Integer; areturn
                other: iconst_3 newarray 10 astore_1 jsr collect aload_1 areturn
                collect: astore_2 invokestatic java/lang/System gc ()V ret 2"""));
        Check.show("twice", () -> Assembler.call(made, "twice", 5));
        Check.show("nested", () -> Assembler.call(made, "nested", 1));
        Check.show("in a loop", () -> Assembler.call(made, "inLoop", 1000));
        Check.show("finally", () -> Assembler.call(made, "cleanUp", 9));
        Check.show("finally after a throw", () -> Assembler.call(made, "cleanUp", 0));
        Check.show("never returns", () -> Assembler.call(made, "neverReturns", 4));
        System.out.println(Check.outcome(() -> Assembler.call(made, "mixedSlot", 123456)));
        System.out.println(Check.outcome(() -> Assembler.call(made, "mixedSlot", 0)));
    }
}

// Expected:
//|twice: 45
//|nested: 1016
//|in a loop: 500500
//|finally: 18
//|finally after a throw: java.lang.ArithmeticException: / by zero
//|never returns: -4
//|123456
//|[0, 0, 0]

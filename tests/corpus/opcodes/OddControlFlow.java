/** Valid control flow and stores that javac never emits. */
public class OddControlFlow {
    public static void main(String[] args) {
        Class<?> made = new Assembler.Loader().define(new Assembler("Made")
            .field(Assembler.STATIC, "flag", "Z").field(Assembler.STATIC, "small", "B").field(0, "letter", "C")
            .function("irreducible", "(I)I", """
                iconst_1 istore_1 iload_0 iconst_1 iand ifeq second
                first: iload_1 bipush 31 imul istore_1 iinc 0 -1 iload_0 ifle done
                second: iload_1 iload_0 ixor istore_1 iinc 0 -1 iload_0 ifgt first
                done: iload_1 ireturn""")
            .function("loopAtEntry", "(II)I", "head: iinc 1 3 iinc 0 -1 iload_0 ifgt head iload_1 ireturn")
            .function("stackAcrossLoop", "(I)J", """
                ldc_w kept lconst_1
                head: iload_0 i2l ladd iinc 0 -1 iload_0 ifle done goto_w head
                done: dup2_x1 pop2 invokevirtual java/lang/String length ()I i2l ladd lreturn""")
            .function("loopThroughHandler", "(I)I", """
                iconst_0 istore_1 aconst_null
                again: pop iinc 1 2 iinc 0 -1 iload_0 ifle done iconst_1 iconst_0 idiv ireturn
                done: iload_1 ireturn
                catch again done again java/lang/ArithmeticException""")
            .function("slotChangesKind", "(I)I", """
                iload_0 ifeq other lconst_1 lstore_1 goto merge other: ldc_w text astore_2
                merge: iload_0 i2f fstore_2 fload_2 fneg f2i ireturn""")
            .function("branchToNext", "(I)I", "iload_0 ifeq next next: iload_0 iload_0 if_icmpne last last: iload_0 ireturn nop nop iconst_0 ireturn")
            .function("storedComparison", "(FF)I", "fload_0 fload_1 fcmpl bipush 10 imul fload_0 fload_1 fcmpg iadd ireturn")
            .function("newAcrossBranch", "(I)Ljava/lang/Object;", """
                new java/lang/StringBuilder dup astore_1 iload_0 ifeq empty
                ldc_w full invokespecial java/lang/StringBuilder <init> (Ljava/lang/String;)V aload_1 areturn
                empty: invokespecial java/lang/StringBuilder <init> ()V aload_1 areturn""")
            .function("narrowStatics", "(I)I", "iload_0 putstatic Made flag Z iload_0 putstatic Made small B getstatic Made flag Z getstatic Made small B iadd ireturn")
            .function("narrowField", "(I)I", "new Made dup invokespecial Made <init> ()V dup iload_0 putfield Made letter C getfield Made letter C ireturn")
            .function("narrowElement", "(I)I", "iconst_1 newarray 4 dup iconst_0 iload_0 bastore iconst_0 baload ireturn")
            .function("asByte", "(I)B", "iload_0 ireturn")
            .function("asBoolean", "(I)Z", "iload_0 ireturn")
            .function("narrowResults", "(I)I", "iload_0 invokestatic Made asByte (I)B iload_0 invokestatic Made asBoolean (I)Z iadd ireturn")
            .function("crossedLocks", "(Ljava/lang/Object;Ljava/lang/Object;)Z", """
                aload_0 monitorenter aload_1 monitorenter aload_0 monitorexit
                aload_1 invokestatic java/lang/Thread holdsLock (Ljava/lang/Object;)Z aload_1 monitorexit ireturn""")
            .function("exitUnlocked", "(Ljava/lang/Object;)V", "aload_0 monitorexit return"));
        Check.show("irreducible, odd", () -> Assembler.call(made, "irreducible", 3001));
        Check.show("irreducible, even", () -> Assembler.call(made, "irreducible", 3000));
        Check.show("loop at entry", () -> Assembler.call(made, "loopAtEntry", 3000, 1));
        Check.show("stack across a loop", () -> Assembler.call(made, "stackAcrossLoop", 3000));
        Check.show("loop through a handler", () -> Assembler.call(made, "loopThroughHandler", 50));
        for (int i = 0; i < 2; i++) {
            int argument = i;
            for (String name : new String[] {"slotChangesKind", "branchToNext", "newAcrossBranch"}) {
                Check.show(name, () -> Assembler.call(made, name, argument));
            }
        }
        for (float f : new float[] {0, 1, 2, Float.NaN}) Check.show("stored comparison", () -> Assembler.call(made, "storedComparison", f, 1f));
        for (String name : new String[] {"narrowStatics", "narrowField", "narrowElement", "narrowResults"}) {
            Check.show(name, () -> Assembler.call(made, name, 0x1_8182) + " " + Assembler.call(made, name, -3));
        }
        Check.show("crossed locks", () -> Assembler.call(made, "crossedLocks", new Object(), new Object()));
        Check.showFailure("exit without entry", () -> Assembler.call(made, "exitUnlocked", new Object()));
    }
}

// Expected:
//|irreducible, odd: -161967961
//|irreducible, even: 1690948281
//|loop at entry: 9001
//|stack across a loop: 4501505
//|loop through a handler: 100
//|slotChangesKind: 0
//|branchToNext: 0
//|newAcrossBranch: 
//|slotChangesKind: -1
//|branchToNext: 1
//|newAcrossBranch: full
//|stored comparison: -11
//|stored comparison: 0
//|stored comparison: 11
//|stored comparison: -9
//|narrowStatics: -126 -2
//|narrowField: 33154 65533
//|narrowElement: 0 1
//|narrowResults: -126 -2
//|crossed locks: true
//|exit without entry: java.lang.IllegalMonitorStateException

/** Unsafe code is refused when its class is linked, each time that is tried, and only then. */
public class Verification {
    static final int PUBLIC = Assembler.PUBLIC;
    static final String OBJECT = "Ljava/lang/Object;";

    static void attempt(String name, String descriptor, String code) {
        Class<?> made = new Assembler.Loader().define(new Assembler("Subject").function("run", descriptor, code));
        Check.showFailure(name, () -> Class.forName("Subject", true, made.getClassLoader()));
    }

    public static void main(String[] args) {
        attempt("sound", "(Ljava/lang/String;)Ljava/lang/Comparable;", "aload_0 areturn");
        attempt("int as reference", "()" + OBJECT, "iconst_1 areturn");
        attempt("wrong class", "(Ljava/lang/String;)Ljava/lang/Number;", "aload_0 areturn");
        attempt("wrong array", "([B)J", "aload_0 iconst_0 laload lreturn");
        attempt("uninitialised", "()" + OBJECT, "new java/lang/Object areturn");
        attempt("falls off", "()V", "nop");
        attempt("not throwable", "(Ljava/lang/String;)V", "aload_0 athrow");
        attempt("protected", "(" + OBJECT + ")V", "aload_0 invokevirtual java/lang/Object finalize ()V return");
        attempt("protected on own class", "(LSubject;)V", "aload_0 invokevirtual java/lang/Object finalize ()V return");
        attempt("needs an absent class", "(Ljava/lang/String;)LAbsent;", "aload_0 areturn");
        attempt("only names an absent class", "(LAbsent;)LAbsent;", "aload_0 areturn");

        Assembler.Loader loader = new Assembler.Loader();
        loader.define(new Assembler("Parent").function("run", "()I", "aconst_null ireturn"));
        loader.define(new Assembler(PUBLIC, "Child", "Parent"));
        Check.showFailure("loaded only", () -> Class.forName("Child", false, loader));
        Check.showFailure("unsafe superclass", () -> Class.forName("Child", true, loader));
        Check.showFailure("bad descriptor", () -> loader.define(new Assembler("Odd").field(PUBLIC, "f", "Q")));
    }
}

// Expected:
//|sound: class Subject
//|int as reference: java.lang.VerifyError
//|wrong class: java.lang.VerifyError
//|wrong array: java.lang.VerifyError
//|uninitialised: java.lang.VerifyError
//|falls off: java.lang.VerifyError
//|not throwable: java.lang.VerifyError
//|protected: java.lang.VerifyError
//|protected on own class: class Subject
//|needs an absent class: java.lang.NoClassDefFoundError
//|only names an absent class: class Subject
//|loaded only: class Child
//|unsafe superclass: java.lang.VerifyError
//|bad descriptor: java.lang.ClassFormatError

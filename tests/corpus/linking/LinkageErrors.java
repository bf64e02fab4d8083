/** References that fail to resolve or select, each only when it is first used and the same way every time after. */
public class LinkageErrors {
    static final int PUBLIC = Assembler.PUBLIC, STATIC = Assembler.STATIC, PRIVATE = 0x2, FINAL = 0x10;
    static final String NEW = "new Target dup invokespecial Target <init> ()V ";

    public static void main(String[] args) {
        Assembler.Loader loader = new Assembler.Loader();
        loader.define(new Assembler(PUBLIC | Assembler.INTERFACE | Assembler.ABSTRACT, "Contract", "java/lang/Object")
            .method(PUBLIC | Assembler.ABSTRACT, "promised", "()V", null));
        loader.define(new Assembler(PUBLIC, "Target", "java/lang/Object", "Contract")
            .field(PUBLIC, "each", "I").field(PUBLIC | STATIC, "once", "I").field(PRIVATE, "secret", "I").field(PUBLIC | FINAL, "fixed", "I")
            .function("function", "()V", "return").method(PUBLIC, "method", "()V", "return").method(PRIVATE, "hidden", "()V", "return"));
        String[][] cases = {
            {"missing class", "new Absent"},
            {"missing class in a cast of null", "aconst_null checkcast Absent"},
            {"missing element class", "iconst_0 anewarray Absent"},
            {"missing field", "getstatic Target absent I"},
            {"missing method", "invokestatic Target absent ()V"},
            {"instance field as static", "getstatic Target each I"},
            {"static field as instance", NEW + "getfield Target once I"},
            {"instance method as static", "invokestatic Target method ()V"},
            {"static method as instance", NEW + "invokevirtual Target function ()V"},
            {"interface as class", NEW + "invokevirtual Contract promised ()V"},
            {"class as interface", NEW + "invokeinterface Target method ()V 1"},
            {"not implemented", "ldc_w text invokeinterface Contract promised ()V 1"},
            {"abstract through the interface", NEW + "invokeinterface Contract promised ()V 1"},
            {"abstract through the class", NEW + "invokevirtual Target promised ()V"},
            {"instantiated interface", "new Contract"},
            {"private field", NEW + "getfield Target secret I"},
            {"private method", NEW + "invokevirtual Target hidden ()V"},
            {"final field", NEW + "iconst_1 putfield Target fixed I"},
            {"class of another package", "new java/lang/AbstractStringBuilder"},
        };
        Assembler caller = new Assembler("Caller");
        for (int i = 0; i < cases.length; i++) caller.function("case" + i, "(Z)V", "iload_0 ifeq skip " + cases[i][1] + " return skip: return");
        Class<?> made = loader.define(caller);
        for (int i = 0; i < cases.length; i++) {
            String name = "case" + i;
            for (int round = 0; round < Check.ROUNDS; round++) Check.that(name, Check.outcome(() -> Assembler.call(made, name, false)).equals("null"));
            Check.showFailure(cases[i][0], () -> Assembler.call(made, name, true));
        }
        Check.showFailure("missing superclass", () -> new Assembler.Loader().define(new Assembler(PUBLIC, "Orphan", "Absent")));
        Check.showFailure("final superclass", () -> loader.define(new Assembler(PUBLIC, "Text", "java/lang/String")));
        Check.showFailure("interface as superclass", () -> loader.define(new Assembler(PUBLIC, "Odd", "Contract")));
        Check.showFailure("class as superinterface", () -> loader.define(new Assembler(PUBLIC, "Odd", "java/lang/Object", "Target")));
    }
}

// Expected:
//|missing class: java.lang.NoClassDefFoundError
//|missing class in a cast of null: null
//|missing element class: java.lang.NoClassDefFoundError
//|missing field: java.lang.NoSuchFieldError
//|missing method: java.lang.NoSuchMethodError
//|instance field as static: java.lang.IncompatibleClassChangeError
//|static field as instance: java.lang.IncompatibleClassChangeError
//|instance method as static: java.lang.IncompatibleClassChangeError
//|static method as instance: java.lang.IncompatibleClassChangeError
//|interface as class: java.lang.IncompatibleClassChangeError
//|class as interface: java.lang.IncompatibleClassChangeError
//|not implemented: java.lang.IncompatibleClassChangeError
//|abstract through the interface: java.lang.AbstractMethodError
//|abstract through the class: java.lang.AbstractMethodError
//|instantiated interface: java.lang.InstantiationError
//|private field: java.lang.IllegalAccessError
//|private method: java.lang.IllegalAccessError
//|final field: java.lang.IllegalAccessError
//|class of another package: java.lang.IllegalAccessError
//|missing superclass: java.lang.NoClassDefFoundError
//|final superclass: java.lang.IncompatibleClassChangeError
//|interface as superclass: java.lang.IncompatibleClassChangeError
//|class as superinterface: java.lang.IncompatibleClassChangeError

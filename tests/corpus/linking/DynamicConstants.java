import java.lang.invoke.*;
import java.util.*;

/** Dynamically computed constants (JVMS §5.4.3.6): made once, of any type, nested, and failing for good. */
public class DynamicConstants {
    static final String MAKE = "DynamicConstants make (Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Class;[Ljava/lang/Object;)Ljava/lang/Object;";
    static final List<String> made = new ArrayList<>();

    public static Object make(MethodHandles.Lookup lookup, String name, Class<?> type, Object... arguments) {
        made.add(name);
        return switch (name) {
            case "wide" -> 1L << 40;
            case "small" -> (byte) -3;
            case "truth" -> true;
            case "nothing" -> null;
            case "failing" -> throw new IllegalStateException();
            default -> Arrays.asList(arguments);
        };
    }

    public static void main(String[] args) {
        Assembler file = new Assembler("Constants");
        int wide = file.dynamic("wide", "J", MAKE), small = file.dynamic("small", "B", MAKE), truth = file.dynamic("truth", "Z", MAKE);
        int nothing = file.dynamic("nothing", "Ljava/lang/String;", MAKE);
        file.function("wide", "()J", "ldc2_w " + wide + " lreturn").function("small", "()I", "ldc " + small + " ireturn");
        Map<String, Integer> objects = new LinkedHashMap<>();
        objects.put("nothing", nothing);
        objects.put("nested", file.dynamic("nested", "Ljava/util/List;", MAKE, wide, small, truth, nothing));
        objects.put("failing", file.dynamic("failing", "Ljava/lang/Object;", MAKE));
        objects.put("mistyped", file.dynamic("mistyped", "Ljava/lang/String;", MAKE));
        // Its name and type exist already, so the constant is the next one, and its own argument.
        objects.put("circular", file.dynamic("failing", "Ljava/lang/Object;", MAKE, file.nextConstant()));
        objects.forEach((name, index) -> file.function(name, "()Ljava/lang/Object;", "ldc " + index + " areturn"));
        Class<?> constants = new Assembler.Loader().define(file);
        for (String name : List.of("wide", "small", "nothing", "nested", "failing", "mistyped")) Check.showFailure(name, () -> Assembler.call(constants, name));
        System.out.println(made + " " + Check.outcome(() -> Assembler.call(constants, "circular")));
    }
}

// Expected:
//|wide: 1099511627776
//|small: -3
//|nothing: null
//|nested: [1099511627776, -3, true, null]
//|failing: java.lang.BootstrapMethodError
//|mistyped: java.lang.BootstrapMethodError
//|[wide, small, nothing, truth, nested, failing, mistyped] java.lang.StackOverflowError

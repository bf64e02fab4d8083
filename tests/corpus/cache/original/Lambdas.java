import java.util.*;
import java.util.function.*;

public class Lambdas {
    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        long captured = args.length + 7;
        List<Object> lambdas = List.of(
                (LongSupplier) () -> captured,
                (Function<String, Integer>) String::length,
                (Function<String, Integer>) String::hashCode,
                (Supplier<List<String>>) ArrayList::new);
        for (Object lambda : lambdas) {
            Class<?> type = lambda.getClass();
            System.out.println(List.of(type.isHidden(), type.getNestHost(), type.getName().startsWith("Lambdas$$Lambda"),
                    type.getProtectionDomain() == Lambdas.class.getProtectionDomain(), List.of(type.getInterfaces())));
            if (lambda instanceof LongSupplier supplier) System.out.println(supplier.getAsLong());
            if (lambda instanceof Function function) System.out.println(function.apply("abc"));
        }
        Task task = () -> {};
        var methods = new TreeSet<String>();
        for (var method : task.getClass().getDeclaredMethods()) methods.add(method.getName());
        methods.remove("perform");
        System.out.println(methods);
    }
}

interface Plain {}

interface Saved extends java.io.Serializable {}

import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;

/** A caller-sensitive method sees the same caller whether or not it is inlined. */
public class Callers {
    static class Inner {
        static Object lookup() { return MethodHandles.lookup(); }
        static Object reflected(Method lookup) throws Exception { return lookup.invoke(null); }
    }

    public static void main(String[] args) throws Exception {
        Method lookup = MethodHandles.class.getMethod("lookup");
        Field secret = CallersSecret.class.getDeclaredField("secret");
        Check.show("direct", () -> MethodHandles.lookup() + " " + Inner.lookup());
        Check.show("reflected", () -> lookup.invoke(null) + " " + Inner.reflected(lookup));
        Check.show("its own field", () -> CallersSecret.read(secret));
        Check.showFailure("another's field", () -> CallersSecret.read(secret) + secret.getInt(null));
    }
}

class CallersSecret {
    private static int secret = 7;

    static int read(Field field) throws Exception { return field.getInt(null); }
}

// Expected:
//|direct: Callers Callers$Inner
//|reflected: Callers Callers$Inner
//|its own field: 7
//|another's field: java.lang.IllegalAccessException

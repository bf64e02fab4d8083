// flags: -ea:ClassQueries$Asserting -ea:some.pkg... -ea:int -ea:[I
import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.*;

/** What a class says about its nesting, its loader, its package and its assertions. */
public class ClassQueries {
    private static final class Member {}
    protected interface Contract extends Serializable, Comparable<Contract> {}
    sealed interface Shape permits Square, Circle {}
    record Square() implements Shape {}
    record Circle() implements Shape {}
    static class Asserting {}

    static class Definer extends ClassLoader {
        Class<?> define(String name, boolean direct) throws Exception {
            byte[] bytes = ClassQueries.class.getResourceAsStream("ClassQueries$Square.class").readAllBytes();
            if (direct) return defineClass(name, ByteBuffer.allocateDirect(bytes.length + 3).position(3).put(bytes).position(3), null);
            return defineClass(name, bytes, 1, bytes.length);
        }

        Class<?> loaded(String name) { return findLoadedClass(name); }
    }

    static String describe(Class<?> c) {
        return String.join(" | ", c.getName(), Modifier.toString(c.getModifiers()), c.getSimpleName(), "" + c.getSuperclass(),
                Arrays.toString(c.getInterfaces()), "" + c.getDeclaringClass(), "" + c.getEnclosingMethod(),
                "" + c.getNestHost(), Arrays.toString(c.getPermittedSubclasses()), "" + c.isRecord(), "" + c.getModule().getName());
    }

    public static void main(String[] args) {
        class Local {}
        Class<?>[] classes = {ClassQueries.class, Member.class, Contract.class, Shape.class, Square.class, Local.class,
                new Object() {}.getClass(), Member[][].class, int.class, int[].class, void.class, java.sql.Date[].class};
        for (Class<?> c : classes) Check.show("class", () -> describe(c));
        Check.show("members", () -> ClassQueries.class.getDeclaredClasses().length + " " + Member.class.getNestMembers().length);
        Check.show("members of a hidden class", () -> {
            byte[] bytes = ClassQueries.class.getResourceAsStream("ClassQueries.class").readAllBytes();
            return MethodHandles.lookup().defineHiddenClass(bytes, false).lookupClass().getDeclaredClasses().length;
        });
        for (String name : List.of("[I", "[[Ljava.lang.String;", "java/lang/String", "[V", "[Lno.Such;", "[L;", "[La;b;", "int", "", "Ljava.lang.String;")) {
            Check.show("forName " + name, () -> Class.forName(name));
            Check.show("boot forName " + name, () -> Class.forName(name, false, null));
        }
        Check.show("a range", () -> new Definer().define(null, false));
        Check.showFailure("a wrong name", () -> new Definer().define("Other", true));
        Check.show("not loaded", () -> new Definer().loaded("ClassQueries"));
        Check.show("assertions", () -> Asserting.class.desiredAssertionStatus() + " " + Member.class.desiredAssertionStatus());
        Check.show("no code", () -> int.class.desiredAssertionStatus() + " " + int[].class.desiredAssertionStatus());
        Check.show("directives", () -> {
            ClassQueries.class.getClassLoader().setPackageAssertionStatus("other", true);
            return Asserting.class.desiredAssertionStatus() + " " + Member.class.desiredAssertionStatus();
        });
        Check.show("packages", () -> String.class.getPackage() + " " + Arrays.asList(Package.getPackages()).contains(List.class.getPackage()));
        Check.show("domains", () -> (Member[].class.getProtectionDomain() == Member.class.getProtectionDomain()) + " "
                + String.class.getProtectionDomain().getCodeSource() + " " + Member.class.getSigners());
    }
}

// Expected:
//|class: ClassQueries | public | ClassQueries | class java.lang.Object | [] | null | null | class ClassQueries | null | false | null
//|class: ClassQueries$Member | private static final | Member | class java.lang.Object | [] | class ClassQueries | null | class ClassQueries | null | false | null
//|class: ClassQueries$Contract | protected abstract static interface | Contract | null | [interface java.io.Serializable, interface java.lang.Comparable] | class ClassQueries | null | class ClassQueries | null | false | null
//|class: ClassQueries$Shape | abstract static interface | Shape | null | [] | class ClassQueries | null | class ClassQueries | [class ClassQueries$Square, class ClassQueries$Circle] | false | null
//|class: ClassQueries$Square | static final | Square | class java.lang.Record | [interface ClassQueries$Shape] | class ClassQueries | null | class ClassQueries | null | true | null
//|class: ClassQueries$1Local |  | Local | class java.lang.Object | [] | null | public static void ClassQueries.main(java.lang.String[]) | class ClassQueries | null | false | null
//|class: ClassQueries$1 |  |  | class java.lang.Object | [] | null | public static void ClassQueries.main(java.lang.String[]) | class ClassQueries | null | false | null
//|class: [[LClassQueries$Member; | private abstract final | Member[][] | class java.lang.Object | [interface java.lang.Cloneable, interface java.io.Serializable] | null | null | class [[LClassQueries$Member; | null | false | null
//|class: int | public abstract final | int | null | [] | null | null | int | null | false | java.base
//|class: [I | public abstract final | int[] | class java.lang.Object | [interface java.lang.Cloneable, interface java.io.Serializable] | null | null | class [I | null | false | java.base
//|class: void | public abstract final | void | null | [] | null | null | void | null | false | java.base
//|class: [Ljava.sql.Date; | public abstract final | Date[] | class java.lang.Object | [interface java.lang.Cloneable, interface java.io.Serializable] | null | null | class [Ljava.sql.Date; | null | false | java.sql
//|members: 7 10
//|members of a hidden class: 7
//|forName [I: class [I
//|boot forName [I: class [I
//|forName [[Ljava.lang.String;: class [[Ljava.lang.String;
//|boot forName [[Ljava.lang.String;: class [[Ljava.lang.String;
//|forName java/lang/String: java.lang.ClassNotFoundException: java/lang/String
//|boot forName java/lang/String: java.lang.ClassNotFoundException: java/lang/String
//|forName [V: java.lang.ClassNotFoundException: [V
//|boot forName [V: java.lang.ClassNotFoundException: [V
//|forName [Lno.Such;: java.lang.ClassNotFoundException: no.Such
//|boot forName [Lno.Such;: java.lang.ClassNotFoundException: [Lno/Such;
//|forName [L;: java.lang.ClassNotFoundException: [L;
//|boot forName [L;: java.lang.ClassNotFoundException: [L;
//|forName [La;b;: java.lang.ClassNotFoundException: [La;b;
//|boot forName [La;b;: java.lang.ClassNotFoundException: [La;b;
//|forName int: java.lang.ClassNotFoundException: int
//|boot forName int: java.lang.ClassNotFoundException: int
//|forName : java.lang.ClassNotFoundException: 
//|boot forName : java.lang.ClassNotFoundException: 
//|forName Ljava.lang.String;: java.lang.ClassNotFoundException: Ljava/lang/String;
//|boot forName Ljava.lang.String;: java.lang.ClassNotFoundException: Ljava/lang/String;
//|a range: java.lang.ArrayIndexOutOfBoundsException: Array region 1..1247 out of bounds for length 1246
//|a wrong name: java.lang.NoClassDefFoundError
//|not loaded: null
//|assertions: true false
//|no code: false false
//|directives: true false
//|packages: package java.lang true
//|domains: false null null

// modes: default
import java.lang.reflect.*;
import java.util.*;
import java.util.stream.*;

/** Reflection lists members in HotSpot's order, wherever that is the same in every run. */
public class MemberOrder {
    static class Alone { Alone() {} Alone(int a) {} Alone(int a, int b) {} }

    static class WithMethod { WithMethod() {} WithMethod(int a) {} WithMethod(int a, int b) {} void unheardOf() {} }

    public static class Mixed {
        static int count = 1;
        long second;
        public Object first;

        public Mixed(String text) {}
        public void overloaded(int number) {}
        Mixed() {}
        public void overloaded(String text) {}
        public String toString() { return ""; }
        public Mixed(long number) {}
        public int size() { return 0; }
        public void overloaded() {}
        public int hashCode() { return 0; }
        public Mixed(char letter) {}
        private void overloaded(char letter) {}
        public boolean equals(Object other) { return false; }

        class Inner {}
        interface Another {}
    }

    static void show(Executable[] members) {
        System.out.println(Stream.of(members).map(member -> member.getName().replaceAll(".*[$.]", "")
                + Stream.of(member.getParameterTypes()).map(Class::getSimpleName).toList()).toList());
    }

    static Method[] named(Method[] methods, String name) {
        return Stream.of(methods).filter(method -> method.getName().equals(name)).toArray(Method[]::new);
    }

    public static void main(String[] args) {
        for (Class<?> type : List.of(Alone.class, WithMethod.class, Mixed.class, ArrayList.class, Exception.class)) {
            show(type.getDeclaredConstructors());
        }
        show(Mixed.class.getConstructors());
        show(named(Mixed.class.getDeclaredMethods(), "overloaded"));
        show(named(Mixed.class.getMethods(), "overloaded"));
        show(Iterator.class.getDeclaredMethods());
        System.out.println(Stream.of(Mixed.class.getDeclaredFields()).map(Field::getName).toList());
        System.out.println(Stream.of(Mixed.class.getDeclaredClasses()).map(Class::getSimpleName).toList());
    }
}

// Expected:
//|[Alone[], Alone[int], Alone[int, int]]
//|[WithMethod[int, int], WithMethod[int], WithMethod[]]
//|[Mixed[long], Mixed[], Mixed[char], Mixed[String]]
//|[ArrayList[Collection], ArrayList[], ArrayList[int]]
//|[Exception[String, Throwable, boolean, boolean], Exception[Throwable], Exception[String, Throwable], Exception[String], Exception[]]
//|[Mixed[long], Mixed[char], Mixed[String]]
//|[overloaded[int], overloaded[String], overloaded[char], overloaded[]]
//|[overloaded[int], overloaded[String], overloaded[]]
//|[remove[], forEachRemaining[Consumer], hasNext[], next[]]
//|[count, second, first]
//|[Another, Inner]

import java.io.Serializable;

/** instanceof and checkcast over deep classes, interfaces and arrays. */
public class TypeChecks {
    interface Top {} interface Left extends Top {} interface Right extends Top {}
    static class C0 {} static class C1 extends C0 implements Left {} static class C2 extends C1 {} static class C3 extends C2 {}
    static class C4 extends C3 {} static class C5 extends C4 {} static class C6 extends C5 {} static class C7 extends C6 {}
    static class C8 extends C7 {} static class C9 extends C8 implements Right {} static final class C10 extends C9 {}
    static class Cousin extends C8 {}

    static String tests(Object o) {
        boolean[] results = {
            o instanceof Object, o instanceof C0, o instanceof C6, o instanceof C8, o instanceof C9, o instanceof C10, o instanceof Top,
            o instanceof Right, o instanceof Cloneable, o instanceof Serializable, o instanceof int[], o instanceof Object[],
            o instanceof C1[], o instanceof Top[], o instanceof Object[][], o instanceof Cloneable[], o instanceof int[][],
        };
        StringBuilder text = new StringBuilder();
        for (boolean result : results) text.append(result ? '1' : '.');
        return text.toString();
    }

    static int casts(Object o) {
        int failed = 0;
        try { C9 c = (C9) o; } catch (ClassCastException e) { failed += 1; }
        try { Left l = (Left) o; } catch (ClassCastException e) { failed += 2; }
        try { Top[] t = (Top[]) o; } catch (ClassCastException e) { failed += 4; }
        try { int[] i = (int[]) o; } catch (ClassCastException e) { failed += 8; }
        return failed;
    }

    public static void main(String[] args) {
        Object[] objects = {
            new C10(), new C0(), new C1(), new C7(), new C9(), new Cousin(), null, "s", new int[0], new long[0], new int[0][],
            new Object[0], new C9[0], new Right[0], new Top[0][], new C0[0],
        };
        for (Object o : objects) {
            Check.show(o == null ? "null" : o.getClass().getName(), () -> tests(o) + " " + casts(o) + " " + Top.class.isInstance(o));
        }
        Check.show("message", () -> (C9) objects[5]);
        Check.show("message across loaders", () -> (Top[]) objects[7]);
    }
}

// Expected:
//|TypeChecks$C10: 11111111......... 12 true
//|TypeChecks$C0: 11............... 15 false
//|TypeChecks$C1: 11....1.......... 13 true
//|TypeChecks$C7: 111...1.......... 13 true
//|TypeChecks$C9: 11111.11......... 12 true
//|TypeChecks$Cousin: 1111..1.......... 13 true
//|null: ................. 0 false
//|java.lang.String: 1........1....... 15 false
//|[I: 1.......111...... 7 false
//|[J: 1.......11....... 15 false
//|[[I: 1.......11.1...11 15 false
//|[Ljava.lang.Object;: 1.......11.1..... 15 false
//|[LTypeChecks$C9;: 1.......11.111... 11 false
//|[LTypeChecks$Right;: 1.......11.1.1... 11 false
//|[[LTypeChecks$Top;: 1.......11.1..11. 15 false
//|[LTypeChecks$C0;: 1.......11.1..... 15 false
//|message: java.lang.ClassCastException: class TypeChecks$Cousin cannot be cast to class TypeChecks$C9 (TypeChecks$Cousin and TypeChecks$C9 are in unnamed module of loader 'app')
//|message across loaders: java.lang.ClassCastException: class java.lang.String cannot be cast to class [LTypeChecks$Top; (java.lang.String is in module java.base of loader 'bootstrap'; [LTypeChecks$Top; is in unnamed module of loader 'app')

/** The four kinds of call, with one, two and many receivers, and more arguments than there are registers. */
public class Calls {
    interface Named {
        default String name() { return "Named" + secret(); }
        private String secret() { return "!"; }
        static String of(Named named) { return named.name(); }
        String toString();
    }
    interface Renamed extends Named { default String name() { return "Re" + Named.super.name(); } }
    static abstract class Abstract implements Named { abstract int size(); public String toString() { return "size " + size(); } }
    static class Plain extends Abstract { int size() { return 1; } }
    static class Specific extends Plain implements Renamed { int size() { return super.size() + 1; } }
    static class Own extends Specific { public String name() { return "Own" + super.name(); } private int hidden() { return 5; } }
    static class Inherits extends Own { int hidden() { return 6; } }

    static String describe(Abstract object) { return Named.of(object) + " " + object.name() + " " + ((Named) object).toString(); }

    static double many(int a, long b, float c, double d, Object e, byte f, short g, char h, boolean i, long j, double k, float l,
            String m, int n, double o, double p, double q, float r, double s, float t, long u, int[] v) {
        if (a > 0) return many(a - 1, j, l, k, m, (byte) -f, (short) -g, h, !i, b, d, c, e.toString(), n + 1, p, q, o, t, s, r, u * 3, v) + a;
        return b + 2 * c + 3 * d + e.hashCode() + 5 * f + 7 * g + h + (i ? 11 : 13) + 17 * j + 19 * k + 23 * l + m.length() + n + o / p - q + r * s - t + u + v[0];
    }

    static byte asByte(int n) { return (byte) n; }
    static char asChar(int n) { return (char) n; }
    static float asFloat(int n) { return n; }
    static synchronized long asLong(int n) { return (long) n << 32; }
    static int ackermann(int m, int n) { return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1)); }

    public static void main(String[] args) {
        for (Abstract object : new Abstract[] {new Plain(), new Specific(), new Own(), new Inherits(), null}) Check.show("receiver", () -> describe(object));
        Check.show("private", () -> ((Own) new Inherits()).hidden() + " " + new Inherits().hidden());
        Check.show("arguments", () -> many(7, 1L << 33, 1.5f, -2.25, "e", (byte) -3, (short) 300, '\uffff', true, -9, 0.5, 8, "mm", 4, 1, 2, 4, 8, 16, 32, -1, new int[] {6}));
        Check.show("results", () -> asByte(200) + " " + (int) asChar(-1) + " " + asFloat(3) + " " + asLong(-1));
        Check.show("recursion", () -> ackermann(2, 30));
    }
}

// Expected:
//|receiver: Named! Named! size 1
//|receiver: ReNamed! ReNamed! size 2
//|receiver: OwnReNamed! OwnReNamed! size 2
//|receiver: OwnReNamed! OwnReNamed! size 2
//|receiver: java.lang.NullPointerException: Cannot invoke "Calls$Named.name()" because "named" is null
//|private: 5 6
//|arguments: 1.4602895337775E11
//|results: -56 65535 3.0 -4294967296
//|recursion: 63

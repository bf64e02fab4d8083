/** Symbolic differentiation: chains of instanceof, short-lived records, and their generated equals and hashCode. */
public class Rewriting implements Workload {
    sealed interface Term {}
    record Number(long value) implements Term {}
    record Variable(String name) implements Term {}
    record Plus(Term a, Term b) implements Term {}
    record Times(Term a, Term b) implements Term {}

    static final Term ZERO = new Number(0), ONE = new Number(1);

    static Term plus(Term a, Term b) {
        if (a instanceof Number x && b instanceof Number y) return new Number(x.value + y.value);
        return a.equals(ZERO) ? b : b.equals(ZERO) ? a : a.equals(b) ? times(new Number(2), a) : new Plus(a, b);
    }

    static Term times(Term a, Term b) {
        if (a.equals(ZERO) || b.equals(ZERO)) return ZERO;
        return a.equals(ONE) ? b : b.equals(ONE) ? a : new Times(a, b);
    }

    static Term derive(Term term) {
        if (term instanceof Plus p) return plus(derive(p.a), derive(p.b));
        if (term instanceof Times t) return plus(times(derive(t.a), t.b), times(t.a, derive(t.b)));
        return term instanceof Variable v && v.name.equals("x") ? ONE : ZERO;
    }

    public long run(int size) {
        long hash = 0;
        for (int pass = 0; pass < size; pass++) {
            Term term = ONE;
            for (int i = 0; i < 9; i++) term = times(plus(new Variable(i % 4 == 3 ? "y" : "x"), new Number(pass + i)), term);
            for (int order = 0; order < 5; order++) term = derive(term);
            hash += term.hashCode();
        }
        return hash;
    }
}

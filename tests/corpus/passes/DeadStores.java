// pass: dead-stores
// graph: steps loses Mul
// graph: looks keeps Mul
// graph: divides keeps Mul
// modes: default eager

/** Fields that are stored to twice, with and without something between that could see the first value. */
public class DeadStores {
    static final Rounds ROUNDS = new Rounds(3000, 12);

    int position;

    void steps(int x) {
        int before = position;
        position = x * x;
        position = before + x;
    }

    /** The other may be this one. */
    int looks(DeadStores other, int x) {
        int before = other.position;
        position = x * x;
        int seen = other.position;
        position = x + 1;
        return seen - before;
    }

    void divides(int x) {
        position = (x + 7) * (x + 3);
        position = 100 / x;
    }

    public static void main(String[] args) {
        DeadStores one = new DeadStores(), other = new DeadStores();
        ROUNDS.show("steps and looks", round -> {
            one.steps(round);
            return one.position * 31L + one.looks(round % 3 == 0 ? one : other, round);
        });
        ROUNDS.show("divides", round -> {
            int divisor = ROUNDS.late(round) < 0 ? round + 1 : round % 2;
            return Rounds.outcome(() -> one.divides(divisor), new Object[0]) + one.position;
        });
    }
}

// Expected:
//|steps and looks: -5103651352993855076
//|divides: -1802786273114645604

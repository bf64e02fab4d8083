// pass: presizing
// graph: chain gains Allocate([B) 56
// graph: loops gains Allocate([B) 88
// graph: shows lacks Allocate([B) 56
// graph: escapes lacks Allocate([B) 56
// modes: default eager

/** Builders whose capacity the program cannot see, and some whose capacity it sees only in the end, or on a rare path. */
public class Presizing {
    static final Rounds ROUNDS = new Rounds(3000, 12);

    static StringBuilder kept;

    static String chain(String name, int id) {
        return new StringBuilder().append("the name of this user is ").append(name).append(id).append(", too").toString();
    }

    static String loops(String word, int count) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < count; i++) text.append(word).append(i);
        return text.toString();
    }

    static int shows(String name, boolean isCurious) {
        StringBuilder text = new StringBuilder();
        StringBuilder same = text.append("the name of this user is ").append(name).append(name.length()).append(", too");
        return isCurious ? same.capacity() : text.length();
    }

    static int escapes(String name, int divisor) {
        StringBuilder text = new StringBuilder();
        try {
            return text.append("the name of this user is ").append(name).append(100 / divisor).append(", too").length();
        } catch (ArithmeticException e) {
            kept = text;
            return kept.capacity();
        }
    }

    public static void main(String[] args) {
        String[] names = {"", "Ada", "Ада", "a name that is much longer than any builder is ready for"};
        ROUNDS.show("chain", round -> chain(names[round % 4], round).hashCode());
        ROUNDS.show("loops", round -> loops(names[round % 4], round % 7).hashCode());
        ROUNDS.show("shows", round -> shows(names[round % 4], ROUNDS.late(round) >= 0));
        ROUNDS.show("escapes", round -> escapes(names[round % 4], ROUNDS.late(round) < 0 ? 1 : 0));
    }
}

// Expected:
//|chain: -5822528430252893032
//|loops: 570456194179297998
//|shows: -5227490573724578951
//|escapes: 3086182533780587925

// pass: allocation-sinking
// modes: default eager
// graph: seldom loses Allocate in loops
// graph: boxed loses Box in loops
// graph: rejoins keeps Allocate in loops

/** Objects that escape on a rare path. */
public class AllocationSinking {
    static final class Cell {
        int value;

        Cell(int value) { this.value = value; }
    }

    static Cell kept = new Cell(0);
    static Object box;

    static int seldom(int n) {
        int sum = 0;
        for (int i = 0; i < 20; i++) {
            Cell cell = new Cell(i + n);
            sum += cell.value++;
            if (i == n % 20) kept = cell;
        }
        return sum + kept.value;
    }

    static int boxed(int n) {
        int sum = 0;
        for (int i = 0; i < 20; i++) {
            Integer number = i * n;
            sum += number;
            if (i == n % 20) box = number;
        }
        return sum + box.hashCode();
    }

    static int rejoins(int n) {
        for (int i = 0; i < 20; i++) {
            Cell cell = new Cell(i);
            if (i == n % 20) kept = cell;
            cell.value += n;
        }
        return kept.value;
    }

    public static void main(String[] args) {
        Warm.up("seldom", n -> seldom(n));
        Warm.up("boxed", n -> boxed(n));
        Warm.up("rejoins", n -> rejoins(n));
    }
}

// Expected:
//|seldom: 589346023938111080
//|boxed: -6513810254275775084
//|rejoins: -15064135030641480

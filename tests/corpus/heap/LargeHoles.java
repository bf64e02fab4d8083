// flags: -Xmx64m
// unlike HotSpot: G1 leaves the end of a large array's last region unused, and in JDK 17 never moves one
import java.util.*;

/** Whatever has been allocated before, there is no OutOfMemoryError while what is live fits in the heap. */
public class LargeHoles {
    static final int MB = 1 << 20;
    static final List<Object> kept = new ArrayList<>();

    /** An array that tells its own length, or that refers to one which does. */
    static Object make(int bytes, boolean hasReferences) {
        if (hasReferences) {
            Object[] holder = new Object[bytes / 4];
            holder[0] = holder;
            holder[holder.length - 1] = make(64, false);
            return holder;
        }
        int[] numbers = new int[bytes / 4];
        numbers[0] = numbers[numbers.length - 1] = numbers.length;
        return numbers;
    }

    static boolean isWhole(Object made) {
        if (made instanceof Object[] holder) return holder[0] == holder && isWhole(holder[holder.length - 1]);
        int[] numbers = (int[]) made;
        return numbers[0] == numbers.length && numbers[numbers.length - 1] == numbers.length;
    }

    /** Fills part of the heap with arrays of one size, and keeps a few, the last among them. */
    static void scatter(int bytes, int megabytes, int keepEvery) {
        List<Object> all = new ArrayList<>();
        while (all.size() < megabytes * MB / bytes) all.add(make(bytes, all.size() % 3 == 0));
        for (int i = all.size() - 1; i >= 0; i -= keepEvery) kept.add(all.get(i));
    }

    static void report(String what) {
        System.out.println(what + ": " + kept.size() + " kept, " + (kept.stream().allMatch(LargeHoles::isWhole) ? "whole" : "damaged"));
        kept.clear();
    }

    public static void main(String[] args) {
        for (int bytes : new int[] {140_000, 900_000, 5_000_000, 12_000_000}) scatter(bytes, 36, 16);
        report("ever larger arrays");

        scatter(200_000, 54, 20);
        scatter(20_000, 50, 1);
        report("small objects after large ones");

        scatter(20_000, 54, 20);
        scatter(200_000, 50, 1);
        report("large objects after small ones");

        scatter(150_000, 54, 40);
        kept.add(make(54 * MB, false));
        report("one huge array after many");

        scatter(300_000, 54, 30);
        StringBuilder text = new StringBuilder();
        String piece = "x".repeat(1 << 16);
        while (text.length() < 31 * MB) text.append(piece);
        report("a growing text of " + text.length() / MB + " MB");
    }
}

// Expected:
//|ever larger arrays: 22 kept, whole
//|small objects after large ones: 2636 kept, whole
//|large objects after small ones: 404 kept, whole
//|one huge array after many: 11 kept, whole
//|a growing text of 31 MB: 7 kept, whole

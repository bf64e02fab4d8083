import java.util.*;
import java.util.stream.*;

/** Groups made-up words into anagrams: strings, lambdas, streams and hash maps from the JDK's own library. */
public class Anagrams {
    static String word(Random random) {
        return random.ints(3 + random.nextInt(4), 'a', 'z' + 1).mapToObj(Character::toString).collect(Collectors.joining());
    }

    static String sorted(String word) {
        char[] letters = word.toCharArray();
        Arrays.sort(letters);
        return new String(letters);
    }

    public static void main(String[] args) {
        int count = args.length > 0 ? Integer.parseInt(args[0]) : 1_000_000;
        Random random = new Random(1);
        Map<String, Set<String>> groups = Stream.generate(() -> word(random))
                .limit(count)
                .collect(Collectors.groupingBy(Anagrams::sorted, TreeMap::new, Collectors.toCollection(TreeSet::new)));
        Set<String> largest = Collections.max(groups.values(), Comparator.comparingInt(Set::size));
        System.out.println(groups.size() + " groups of anagrams; the largest is " + largest);
    }
}

import java.util.*;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** Each line differs from run to run. */
public class Seeds {
    public static void main(String[] args) {
        System.out.println(new Random().nextLong());
        System.out.println(ThreadLocalRandom.current().nextLong());
        System.out.println(new SplittableRandom().nextLong());
        System.out.println(Math.random());
        System.out.println(UUID.randomUUID());
        System.out.println(Set.of(IntStream.range(0, 100_000).map(i -> 2 * i).boxed().toArray()).iterator().next());
    }
}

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
        for (int size = 100; size < 110; size++) {
            System.out.print(Set.of(IntStream.range(0, size).boxed().toArray()).iterator().next() + " ");
        }
    }
}

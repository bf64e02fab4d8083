// brolga flags: -XX:CollectEvery=100000
/** A list far deeper than any stack, and an array far wider than any cache, survive both collectors. */
public class LongChains {
    record Link(Link next, int value) {}

    public static void main(String[] args) {
        Link head = null;
        Link[] wide = new Link[500_000];
        for (int i = 0; i < 1_000_000; i++) {
            head = new Link(head, i);
            wide[i / 2] = new Link(null, i);
        }
        System.gc();
        long sum = 0;
        for (Link link = head; link != null; link = link.next) sum += link.value;
        for (Link link : wide) sum += link.value;
        System.out.println(sum);
    }
}

// Expected:
//|749999500000

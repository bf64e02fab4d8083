// modes: default
// unlike HotSpot: its collector's tables alone take more than the margin
import java.lang.ref.WeakReference;
import java.nio.file.*;
import java.util.*;

/** The heap's resident size stays within 110% of -Xmx, and comes down when what is live does. */
public class ResidentSize {
    static Object garbage;

    public static class Filling {
        static long megabytes(String field) throws Exception {
            String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(it -> it.startsWith(field)).findFirst().get();
            return Long.parseLong(line.replaceAll("\\D", "")) >> 10;
        }

        /** What is resident outside the heap and its tables, whose addresses are those of memory/mod.rs. */
        static long megabytesBesideHeap() throws Exception {
            long kilobytes = 0, start = 0;
            for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
                if (line.matches("[0-9a-f]+-.*")) start = Long.parseUnsignedLong(line.split("-")[0], 16);
                boolean isHeap = start == 0x1000_0000 || start >= 0x8000_0000L && start < 0x8_8000_0000L;
                if (line.startsWith("Rss:") && !isHeap) kilobytes += Long.parseLong(line.replaceAll("\\D", ""));
            }
            return kilobytes >> 10;
        }

        /** Links arrays through their first elements until the heap is full, and makes garbage meanwhile. */
        static void fill(int length, boolean isWeak) {
            Object[] head = null;
            try {
                while (true) {
                    Object[] next = new Object[length];
                    next[0] = head;
                    head = next;
                    for (int i = 1; i < Math.min(length, 2000); i++) next[i] = isWeak ? new WeakReference<>(next) : new long[8];
                    garbage = new Object[length];
                }
            } catch (OutOfMemoryError full) {
                garbage = head = null;
            }
        }

        public static void main(String[] args) throws Exception {
            fill(2000, false);
            fill(100_000, false);
            fill(2000, true);
            System.out.println("within 110%: " + (megabytes("VmHWM") - megabytesBesideHeap() <= 256 * 1.1));
        }
    }

    public static class Emptying extends Filling {
        public static void main(String[] args) throws Exception {
            List<List<byte[]>> parts = new ArrayList<>();
            for (int size : new int[] {500_000, 1000, 1000, 1000}) {
                List<byte[]> part = new ArrayList<>();
                while (part.size() < 150_000_000 / size) part.add(new byte[size].clone());
                parts.add(part);
            }
            for (System.gc(); !parts.isEmpty(); System.gc()) parts.remove(0);
            System.out.println("has come down: " + (megabytes("VmRSS") - megabytesBesideHeap() <= 140));
        }
    }

    public static void main(String[] args) throws Exception {
        Child.show("java -Xmx256m -cp \"$CORPUS\" 'ResidentSize$Filling'");
        Child.show("java -Xmx1g -cp \"$CORPUS\" 'ResidentSize$Emptying'");
    }
}

// Expected:
//|$ java -Xmx256m -cp "$CORPUS" 'ResidentSize$Filling'
//|within 110%: true
//|$ java -Xmx1g -cp "$CORPUS" 'ResidentSize$Emptying'
//|has come down: true

// modes: default
// unlike HotSpot: it maps its code in one way only
import java.nio.file.*;

/** Code is compiled and runs where a sandbox refuses the usual ways of writing it. */
public class Sandboxed {
    static class Hot {
        static int square(int x) { return x * x; }

        public static void main(String[] args) throws Exception {
            long sum = 0;
            for (int i = 0; i < 10_000; i++) sum += square(i);
            for (String line : Files.readAllLines(Path.of("/proc/self/maps"))) {
                if (line.startsWith("18000000-")) System.out.println("sum " + sum + ", mapped " + line.split(" ")[1]);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (String more : new String[] {"", "NO_PROC=1"}) {
            Process child = Child.start("export LD_PRELOAD=\"$CORPUS/libSandboxed.so\" " + more + "; java -XX:-UseCache -Xbatch "
                    + "-XX:CompileOnly=Hot.square -XX:+PrintCompilation -cp \"$CORPUS\" 'Sandboxed$Hot'");
            var lines = child.inputReader().lines().toList();
            Check.that(lines.toString(), lines.stream().anyMatch(line -> line.matches(".*Hot::square.* bytes.*")));
            lines.stream().filter(line -> line.startsWith("sum")).forEach(System.out::println);
        }
    }
}

// Expected:
//|sum 333283335000, mapped r-xp
//|sum 333283335000, mapped rwxp

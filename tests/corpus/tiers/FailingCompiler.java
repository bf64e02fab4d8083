// modes: default
// unlike HotSpot: the flag is brolga's own
/** A method on which the compiler panics stays in the interpreter, and later methods are still compiled. */
public class FailingCompiler {
    static int first(int n) {
        return 3 * n;
    }

    static int second(int n) {
        return n ^ 5;
    }

    public static void main(String[] args) throws Exception {
        if (args.length == 0) {
            String flags = "-Xbatch -XX:-UseCache -XX:+PrintCompilation -XX:CompileOnly=.first,.second -XX:FailCompilation=.first";
            Process child = Child.start("java " + flags + " -cp \"$CORPUS\" FailingCompiler run");
            child.inputReader().lines().filter(line -> line.matches(".*(FailingCompiler(::|.)(first|second)|sum ).*"))
                    .forEach(line -> System.out.println(line.replaceAll("^ *[0-9]+ | to [0-9].*", "")));
            System.out.println("status " + child.waitFor());
            return;
        }
        long sum = 0;
        for (int i = 0; i < 10_000; i++) sum += first(i);
        for (int i = 0; i < 10_000; i++) sum += second(i);
        System.out.println("sum " + sum);
    }
}

// Expected:
//|brolga: warning: the compiler has failed on FailingCompiler.first, which stays in the interpreter
//|FailingCompiler::first not compiled: the compiler has failed
//|FailingCompiler::second compiled
//|sum 199980000
//|status 0

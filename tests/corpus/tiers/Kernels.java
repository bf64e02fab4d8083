// modes: default eager compiled
/** The benchmarks' kernels, at their smallest size. Transcendentals is left out: its last bits may differ between VMs. */
public class Kernels {
    public static void main(String[] args) throws Exception {
        Workload[] kernels = {
            new BigNumbers(), new BinaryTrees(), new BitMixer(), new Buffers(), new EditDistance(), new Expressions(), new Fib(),
            new ImageFilter(), new Mandelbrot(), new Maps(), new MatMul(), new NBody(), new Queens(), new RayTracer(), new Sieve(),
            new Sorting(), new Streams(), new Strings(), new Threads(), new Unwinding(),
        };
        for (Workload kernel : kernels) System.out.println(kernel.getClass().getName() + " " + kernel.run(2));
    }
}

// Expected:
//|BigNumbers 8281193237153185493
//|BinaryTrees 1564125
//|BitMixer 44049093763
//|Buffers -3021388764982401792
//|EditDistance 859
//|Expressions -14993126365
//|Fib 514229
//|ImageFilter 32315197
//|Mandelbrot 185014
//|Maps 18810
//|MatMul -4558991995063082044
//|NBody 4624417734075893029
//|Queens 1076
//|RayTracer 4650837557905066884
//|Sieve 83076
//|Sorting -3847697830
//|Streams 55553889255216
//|Strings -1378533003724
//|Threads 6255040
//|Unwinding 2722068

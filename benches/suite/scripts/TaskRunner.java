import java.io.IOException;
import java.io.StringReader;
import java.util.*;
import java.util.concurrent.*;

/** Reads tasks and their prerequisites from properties and runs them on a thread pool, each after those it needs. */
public class TaskRunner {
    private static final String PLAN = """
        # task = what it needs
        fetch =
        generate = fetch
        compile = fetch generate
        lint = generate
        test = compile
        manual = generate
        package = compile manual
        publish = package test lint
        """;

    private final Properties plan = new Properties();
    private final Map<String, CompletableFuture<Integer>> started = new TreeMap<>();
    private final ExecutorService pool = Executors.newFixedThreadPool(3);

    /** The result is the step at which the task ends, if each letter of its name takes one step. */
    private CompletableFuture<Integer> start(String task) {
        if (started.containsKey(task)) return started.get(task);
        CompletableFuture<Integer> ready = CompletableFuture.completedFuture(0);
        for (StringTokenizer needs = new StringTokenizer(plan.getProperty(task)); needs.hasMoreTokens(); ) {
            ready = ready.thenCombine(start(needs.nextToken()), Math::max);
        }
        started.put(task, ready.thenApplyAsync(step -> {
            if (task.equals("lint")) throw new IllegalStateException("lint found 3 problems");
            return step + task.length();
        }, pool));
        return started.get(task);
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        TaskRunner runner = new TaskRunner();
        runner.plan.load(new StringReader(PLAN));
        runner.start("publish");
        runner.started.forEach((task, result) -> {
            try {
                System.out.println(task + ": done at step " + result.join());
            } catch (CompletionException failure) {
                System.out.println(task + ": " + failure.getCause().getMessage());
            }
        });
        runner.pool.shutdown();
        runner.pool.awaitTermination(10, TimeUnit.SECONDS);
    }
}

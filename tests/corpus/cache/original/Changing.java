import java.util.function.IntUnaryOperator;

/** Hot code that depends on a method, on a class having no subclass, and on a constant. */
public class Changing {
    static final int FACTOR = Integer.getInteger("factor", 3);

    static long run(Step step, IntUnaryOperator then) {
        long sum = 0;
        for (int i = 0; i < 1000; i++) sum += then.applyAsInt(step.next(i)) * FACTOR;
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Step step = (Step) Class.forName(args.length > 0 ? args[0] : "Step").getDeclaredConstructor().newInstance();
        long sum = 0;
        for (int i = 0; i < 1000; i++) sum += run(step, x -> x + 1);
        System.out.println(sum);
    }
}

class Leap extends Step {
    @Override
    int next(int x) {
        return x * 5;
    }
}

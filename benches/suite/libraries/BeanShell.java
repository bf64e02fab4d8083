/** A script in an interpreter that walks syntax trees and calls Java by reflection. */
public class BeanShell implements Workload {
    private static final String SCRIPT = """
        fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        total = 0L;
        for (pass = 0; pass < passes; pass++) {
            items = new TreeMap();
            for (i = 0; i < 300; i++) items.put("item" + (i * 7919 + pass) % 1009, i);
            for (key : items.keySet()) total += key.length() * items.get(key);
            total += fib(11);
        }
        return total;
        """;

    public long run(int size) throws Exception {
        bsh.Interpreter interpreter = new bsh.Interpreter();
        interpreter.set("passes", size);
        return (Long) interpreter.eval(SCRIPT);
    }
}

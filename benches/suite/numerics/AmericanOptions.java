import java.util.Random;

/** American options on a Cox-Ross-Rubinstein tree; size = options. */
public class AmericanOptions implements Workload {
    record Option(boolean call, double spot, double strike, double years, double volatility) {
        double payoff(double price) { return call ? Math.max(price - strike, 0) : Math.max(strike - price, 0); }
    }

    private double rate = 0.04;
    private int steps = 600;

    double price(Option option) {
        double dt = option.years() / steps;
        double up = Math.exp(option.volatility() * Math.sqrt(dt)), down = 1 / up;
        double p = (Math.exp(rate * dt) - down) / (up - down), discount = Math.exp(-rate * dt);
        double[] stock = new double[steps + 1], value = new double[steps + 1];
        for (int i = 0; i <= steps; i++) {
            stock[i] = option.spot() * Math.pow(up, i) * Math.pow(down, steps - i);
            value[i] = option.payoff(stock[i]);
        }
        for (int t = steps - 1; t >= 0; t--) {
            for (int i = 0; i <= t; i++) {
                stock[i] *= up;
                double hold = discount * (p * value[i + 1] + (1 - p) * value[i]);
                value[i] = Math.max(hold, option.payoff(stock[i]));
            }
        }
        return value[0];
    }

    public long run(int size) {
        Random rnd = new Random(18);
        long h = 0;
        for (int i = 0; i < size; i++) {
            Option o = new Option(rnd.nextBoolean(), 100, 80 + rnd.nextInt(41), 0.25 + rnd.nextDouble(), 0.1 + 0.3 * rnd.nextDouble());
            h = h * 31 + Math.round(price(o) * 1e5);
        }
        return h;
    }
}

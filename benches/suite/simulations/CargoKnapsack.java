import java.util.Random;

/** 0/1 knapsack with weight and volume limits, all in one method; size = crates. */
public class CargoKnapsack implements Workload {
    public long run(int size) {
        Random random = new Random(7);
        int maxWeight = 500, maxVolume = 400;
        int[] weight = new int[size], volume = new int[size], price = new int[size];
        for (int i = 0; i < size; i++) {
            weight[i] = 1 + random.nextInt(40);
            volume[i] = 1 + random.nextInt(30);
            price[i] = 5 * weight[i] + 4 * volume[i] + random.nextInt(100);
        }
        int[][] best = new int[maxWeight + 1][maxVolume + 1];
        for (int i = 0; i < size; i++)
            for (int w = maxWeight; w >= weight[i]; w--)
                for (int v = maxVolume; v >= volume[i]; v--)
                    best[w][v] = Math.max(best[w][v], best[w - weight[i]][v - volume[i]] + price[i]);
        long h = 0;
        for (int w = 0; w <= maxWeight; w++) h = h * 31 + best[w][maxVolume];
        return h;
    }
}

import java.util.*;

/** Dijkstra's algorithm, with records as keys of a hash map and as entries of a priority queue. */
public class ShortestPaths implements Workload {
    record Cell(int x, int y) {}
    record Visit(Cell cell, int cost) {}

    public long run(int size) {
        Random random = new Random(53);
        long total = 0;
        for (int pass = 0; pass < size; pass++) {
            int[][] costs = new int[60][];
            Arrays.setAll(costs, row -> random.ints(60, 1, 10).toArray());
            Map<Cell, Integer> best = new HashMap<>();
            Queue<Visit> open = new PriorityQueue<>(Comparator.comparingInt(Visit::cost));
            for (Visit visit = new Visit(new Cell(0, 0), 0); visit != null; visit = open.poll()) {
                if (best.putIfAbsent(visit.cell, visit.cost) != null) continue;
                for (int[] step : new int[][] {{0, 1}, {1, 0}, {0, -1}, {-1, 0}}) {
                    Cell next = new Cell(visit.cell.x + step[0], visit.cell.y + step[1]);
                    if (next.x < 0 || next.y < 0 || next.x >= 60 || next.y >= 60 || best.containsKey(next)) continue;
                    open.add(new Visit(next, visit.cost + costs[next.x][next.y]));
                }
            }
            total += best.get(new Cell(59, 59));
        }
        return total;
    }
}

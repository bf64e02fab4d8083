import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;

/** Formatting and parsing of numbers and dates, a switch on strings, and a cache in access order. */
public class Reports implements Workload {
    public long run(int size) {
        Corpus corpus = new Corpus(67);
        Map<String, String> recent = new LinkedHashMap<>(16, 0.75f, true) {
            @Override protected boolean removeEldestEntry(Map.Entry<String, String> eldest) { return size() > 500; }
        };
        DateTimeFormatter format = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm", Locale.ROOT);
        long hash = 0;
        for (int i = 0; i < size * 100; i++) {
            LocalDateTime time = LocalDateTime.of(2020, 1, 1, 0, 0).plusMinutes(i * 977L);
            String line = String.format(Locale.ROOT, "%s;%08x;%.2f;%s", format.format(time), i, i / 7.0, time.getDayOfWeek());
            String[] fields = line.split(";");
            hash += LocalDateTime.parse(fields[0], format).getDayOfYear() + (long) Double.parseDouble(fields[2]);
            hash += switch (fields[3]) {
                case "SATURDAY", "SUNDAY" -> 2;
                case "MONDAY" -> 1;
                default -> 0;
            };
            hash += recent.computeIfAbsent(corpus.word(), word -> new StringBuilder(word).reverse() + line).length();
        }
        return hash;
    }
}

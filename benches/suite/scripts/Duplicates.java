import java.nio.file.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.stream.Stream;

/** Fills a temporary folder, finds the files in it that have the same SHA-256 digest, and removes it. */
public class Duplicates {
    public static void main(String[] args) throws Exception {
        Path root = Files.createTempDirectory("duplicates");
        for (int i = 0; i < 18; i++) {
            Path folder = Files.createDirectories(root.resolve("notes").resolve("week" + i % 4));
            Files.writeString(folder.resolve("day" + i + ".txt"), ("item " + i * i % 11 + "\n").repeat(40));
        }
        List<Path> paths;
        try (Stream<Path> walk = Files.walk(root)) {
            paths = walk.sorted(Comparator.reverseOrder()).toList();
        }
        Map<String, List<Path>> byDigest = new TreeMap<>();
        MessageDigest sha = MessageDigest.getInstance("SHA-256");
        for (Path path : paths) {
            if (!Files.isRegularFile(path)) continue;
            String digest = HexFormat.of().formatHex(sha.digest(Files.readAllBytes(path)), 0, 6);
            byDigest.computeIfAbsent(digest, key -> new ArrayList<>()).add(root.relativize(path));
        }
        byDigest.forEach((digest, same) -> {
            if (same.size() > 1) System.out.println(digest + " " + same);
        });
        for (Path path : paths) Files.delete(path);
    }
}

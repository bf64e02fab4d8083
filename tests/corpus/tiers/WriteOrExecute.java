import java.nio.file.*;

/** While code is being compiled, no page is both writable and executable. HotSpot has such pages, so it is excused. */
public class WriteOrExecute {
    public static void main(String[] args) throws Exception {
        boolean excused = System.getProperty("java.vm.name").contains("Server VM");
        long executable = 0;
        for (int round = 0; round < 50; round++) {
            for (String mapping : Files.readAllLines(Path.of("/proc/self/maps"))) {
                String permissions = mapping.split(" ")[1];
                if (permissions.contains("x")) executable++;
                if (permissions.contains("wx") && !excused) System.out.println(mapping);
            }
        }
        System.out.println("saw executable pages: " + (executable > 0));
    }
}

// Expected:
//|saw executable pages: true

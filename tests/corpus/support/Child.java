import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;

/** Starts the VM under test again, in a temporary folder that is removed when the test ends. */
final class Child {
    static final String VM = Path.of(System.getenv("VM")).toAbsolutePath().toString();
    static final Path FOLDER = temporaryFolder();

    private static Path temporaryFolder() {
        try {
            Path folder = Files.createTempDirectory("child");
            Runtime.getRuntime().addShutdownHook(new Thread(() -> delete(folder.toFile())));
            return folder;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void delete(File file) {
        if (file.isDirectory()) Stream.of(file.listFiles()).forEach(Child::delete);
        file.delete();
    }

    static Path write(String name, String text) throws IOException {
        Files.createDirectories(FOLDER.resolve(name).getParent());
        return Files.writeString(FOLDER.resolve(name), text);
    }

    /** Starts a shell command in which `java` is the VM and `$CORPUS` is the class path of the tests. */
    static Process start(String command) throws IOException {
        var builder = new ProcessBuilder("sh", "-c", "java() { exec \"$VM\" \"$@\"; }; " + command);
        builder.environment().putAll(Map.of("VM", VM, "CORPUS", System.getProperty("java.class.path")));
        return builder.directory(FOLDER.toFile()).redirectErrorStream(true).start();
    }

    /** Prints a command, all that it prints, and its exit status. */
    static void show(String command) throws Exception {
        show(command, ".*");
    }

    /** The same, with only the lines that match a pattern. */
    static void show(String command, String pattern) throws Exception {
        Process process = start(command);
        System.out.println("$ " + command);
        Stream<String> lines = process.inputReader().lines().filter(line -> line.matches(pattern));
        lines.forEach(line -> System.out.println(line.replace(FOLDER.toString(), "FOLDER")));
        if (process.waitFor() != 0) System.out.println("status " + process.exitValue());
    }
}

import java.net.*;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;
import java.util.zip.*;

/**
 * Loads and links, and so verifies, every class in the given jars, or in the JDK if there are none (add -Xverify:all
 * and --add-modules ALL-SYSTEM). It names each class that is refused, so the output can be compared with HotSpot's.
 */
public class LinkAll {
    static final Map<String, Integer> OUTCOMES = new TreeMap<>();

    public static void main(String[] jars) throws Exception {
        if (jars.length == 0) {
            Path modules = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules");
            Stream<Path> files = Files.walk(modules).filter(file -> file.getNameCount() > 2);
            link(files.map(file -> file.subpath(2, file.getNameCount()).toString()), ClassLoader.getSystemClassLoader());
        }
        List<URL> all = new ArrayList<>();
        for (String jar : jars) all.add(Path.of(jar).toUri().toURL());
        for (int index = 0; index < jars.length; index++) {
            // The jar's own classes come first, and the other jars supply what they depend on.
            URL[] path = Stream.concat(Stream.of(all.get(index)), all.stream()).toArray(URL[]::new);
            try (var loader = new URLClassLoader(path); var jar = new ZipFile(jars[index])) {
                link(jar.stream().map(ZipEntry::getName), loader);
            }
        }
        System.out.println(OUTCOMES);
    }

    static void link(Stream<String> files, ClassLoader loader) {
        files.filter(file -> file.endsWith(".class") && !file.contains("-")).sorted().forEach(file -> {
            String name = file.substring(0, file.lastIndexOf('.')).replace('/', '.'), outcome = "linked";
            try {
                Class.forName(name, false, loader).getConstructors();
            } catch (LinkageError | ClassNotFoundException | SecurityException e) {
                outcome = e.getClass().getSimpleName();
                System.out.println(name + ": " + outcome);
            }
            OUTCOMES.merge(outcome, 1, Integer::sum);
        });
    }
}

// modes: default
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.stream.*;

/** Options, argument files, variables and paths are bytes, which the locale's encoding decodes. */
public class Encodings {
    static String escaped(Object text) {
        return text.toString().chars().mapToObj(c -> c < 127 ? "" + (char) c : "<" + Integer.toHexString(c) + ">").collect(Collectors.joining());
    }

    static class Shown {
        public static void main(String[] args) {
            var options = ManagementFactory.getRuntimeMXBean().getInputArguments().stream().filter(it -> it.startsWith("-Dp"));
            System.out.println(escaped(List.of(System.getProperty("p"), List.of(args), options.toList())));
            System.out.println(escaped(System.getProperty("sun.java.command") + " in " + System.getProperty("java.class.path")));
        }
    }

    /** Runs a command in which $E is the byte of Latin-1's e-acute, and $U is that letter in UTF-8. */
    static void show(String locale, String command) throws Exception {
        Process child = Child.start("unset LANG LC_ALL; export LOCPATH=$PWD LC_CTYPE=" + locale
                + "; E=$(printf '\\351'); U=$(printf '\\303\\251'); " + command);
        System.out.println(locale + "$ " + command);
        System.out.print(escaped(new String(child.getInputStream().readAllBytes(), StandardCharsets.ISO_8859_1)));
        child.waitFor();
    }

    /** Makes a locale in which each byte is the character of its number, but whose encoding has that name. */
    static void makeLocale(String name, String encoding) throws Exception {
        String characters = IntStream.range(0, 256).mapToObj(c -> "<U%04X> /x%02x\n".formatted(c, c)).collect(Collectors.joining());
        Child.write("map", "<code_set_name> " + encoding + "\n<escape_char> /\nCHARMAP\n" + characters + "END CHARMAP\n");
        Child.write("source", "LC_CTYPE\nEND LC_CTYPE\n");
        Child.start("localedef -c -f ./map -i ./source ./" + name + " 2>/dev/null").waitFor();
    }

    public static void main(String[] args) throws Exception {
        makeLocale("latin", "ISO-8859-1");
        makeLocale("cyrillic", "KOI8-R");
        String shown = " 'Encodings$Shown'";
        show("C", "for to in classes in$E in$U; do mkdir $to; cp \"$CORPUS\"/Encodings*.class $to; done");
        // The later runs start from a snapshot.
        for (int run = 0; run < 3; run++) show("latin", "java -Dp=$E$U -cp in$E" + shown + " $E");
        for (String locale : List.of("cyrillic", "C", "C.UTF-8")) show(locale, "java -Dp=$E-$U -cp classes" + shown + " $U");
        show("C.UTF-8", "java -Dp= -cp in$U" + shown);
        show("latin", "echo \"-Dp=$E -cp in$E\"" + shown + " a$E >file$E; java @file$E");
        show("latin", "echo -Dp=$E >options$E; java -XX:VMOptionsFile=options$E -cp classes" + shown);
        show("latin", "export JAVA_TOOL_OPTIONS=-Dp=$E CLASSPATH=in$E; java" + shown);
        show("latin", "export JDK_JAVA_OPTIONS=\"-Dp=$E -Xbootclasspath/a:in$E\"; java -cp none" + shown);

        var manifest = new java.util.jar.Manifest(new java.io.ByteArrayInputStream("Manifest-Version: 1.0\nMain-Class: Encodings$Shown\nClass-Path: classes/\n".getBytes()));
        new java.util.jar.JarOutputStream(new java.io.FileOutputStream(Child.FOLDER + "/app"), manifest).close();
        show("latin", "mv app $E.jar; java -Dp= -jar $E.jar");
        show("latin", "java -Dp= -cp '*'" + shown);
        show("latin", "java -jar absent$E");
        // Java cannot name all of these files in its own locale.
        Child.start("rm -r ./*").waitFor();
    }
}

// Expected:
//|C$ for to in classes in$E in$U; do mkdir $to; cp "$CORPUS"/Encodings*.class $to; done
//|latin$ java -Dp=$E$U -cp in$E 'Encodings$Shown' $E
//|[<e9><c3><a9>, [<e9>], [-Dp=<e9><c3><a9>]]
//|Encodings$Shown <e9> in in<e9>
//|latin$ java -Dp=$E$U -cp in$E 'Encodings$Shown' $E
//|[<e9><c3><a9>, [<e9>], [-Dp=<e9><c3><a9>]]
//|Encodings$Shown <e9> in in<e9>
//|latin$ java -Dp=$E$U -cp in$E 'Encodings$Shown' $E
//|[<e9><c3><a9>, [<e9>], [-Dp=<e9><c3><a9>]]
//|Encodings$Shown <e9> in in<e9>
//|cyrillic$ java -Dp=$E-$U -cp classes 'Encodings$Shown' $U
//|[<418>-<446><2558>, [<446><2558>], [-Dp=<418>-<446><2558>]]
//|Encodings$Shown <446><2558> in classes
//|C$ java -Dp=$E-$U -cp classes 'Encodings$Shown' $U
//|[<fffd>-<fffd><fffd>, [<fffd><fffd>], [-Dp=<fffd>-<fffd><fffd>]]
//|Encodings$Shown <fffd><fffd> in classes
//|C.UTF-8$ java -Dp=$E-$U -cp classes 'Encodings$Shown' $U
//|[<fffd>-<e9>, [<e9>], [-Dp=<fffd>-<e9>]]
//|Encodings$Shown <e9> in classes
//|C.UTF-8$ java -Dp= -cp in$U 'Encodings$Shown'
//|[, [], [-Dp=]]
//|Encodings$Shown in in<e9>
//|latin$ echo "-Dp=$E -cp in$E" 'Encodings$Shown' a$E >file$E; java @file$E
//|[<e9>, [a<e9>], [-Dp=<e9>]]
//|Encodings$Shown a<e9> in in<e9>
//|latin$ echo -Dp=$E >options$E; java -XX:VMOptionsFile=options$E -cp classes 'Encodings$Shown'
//|[<e9>, [], [-Dp=<e9>]]
//|Encodings$Shown in classes
//|latin$ export JAVA_TOOL_OPTIONS=-Dp=$E CLASSPATH=in$E; java 'Encodings$Shown'
//|Picked up JAVA_TOOL_OPTIONS: -Dp=<e9>
//|[<e9>, [], [-Dp=<e9>]]
//|Encodings$Shown in in<e9>
//|latin$ export JDK_JAVA_OPTIONS="-Dp=$E -Xbootclasspath/a:in$E"; java -cp none 'Encodings$Shown'
//|NOTE: Picked up JDK_JAVA_OPTIONS: -Dp=<e9> -Xbootclasspath/a:in<e9>
//|[<e9>, [], [-Dp=<e9>]]
//|Encodings$Shown in none
//|latin$ mv app $E.jar; java -Dp= -jar $E.jar
//|[, [], [-Dp=]]
//|<e9>.jar in <e9>.jar
//|latin$ java -Dp= -cp '*' 'Encodings$Shown'
//|[, [], [-Dp=]]
//|Encodings$Shown in <e9>.jar
//|latin$ java -jar absent$E
//|Error: Unable to access jarfile absent<e9>

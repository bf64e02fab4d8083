// modes: default
import java.util.*;

/** Where options come from, which of them wins, and what the launcher says about a mistake. */
public class CommandLine {
    static class Shown {
        public static void main(String[] args) {
            System.out.println(List.of(args) + " " + System.getProperty("a") + " " + System.getProperty("b") + " "
                    + Shown.class.desiredAssertionStatus());
        }
    }

    static class NoMain {}

    static class Failing {
        static final int VALUE = Integer.parseInt("none");
        public static void main(String[] args) {}
    }

    static class Hoarder {
        public static void main(String[] args) {
            for (var hoard = new ArrayList<long[]>(); ; ) hoard.add(new long[1000]);
        }
    }

    public static void main(String[] args) throws Exception {
        String java = "java -cp \"$CORPUS\" ", shown = " 'CommandLine$Shown'";
        Child.write("arguments", "-Da=\"one\\ttwo\" # a comment\r\n-ea CommandLine$Shown 'x y'\r\n");
        Child.write("options", "-Da='from a file' -ea\n");
        Child.show(java + "@arguments @kept");
        Child.show(java + "-XX:VMOptionsFile=options -Db" + shown);
        Child.show("JAVA_TOOL_OPTIONS='-Da=tool -Db=tool' JDK_JAVA_OPTIONS=\"-Db='j d k'\" " + java + shown);
        Child.show("_JAVA_OPTIONS=-Da=last " + java + "-Da=line -Db=first -Db=second" + shown);
        Child.show(java + "-server -XX:+UseG1GC -Xshare:auto -XX:+IgnoreUnrecognizedVMOptions -Xabsent" + shown);
        Child.show("java -Xmx64m -XX:+PrintFlagsFinal -version 2>&1 | awk '$2 == \"MaxHeapSize\" { print $4 }'");

        for (String mistake : List.of("--absent", "-XX:+Absent -version", "-Xmx1x -version", "@absent", "Absent")) {
            Child.show("java " + mistake);
        }
        Child.show(java + "'CommandLine$NoMain'", "Error.*");
        Child.show(java + "'CommandLine$Failing'", "Exception.*|Caused.*");
        Child.show(java + "-Xmx16m -XX:+ExitOnOutOfMemoryError 'CommandLine$Hoarder'");
        Child.show(java + "-Xmx16m -XX:OnOutOfMemoryError='kill -9 %p' 'CommandLine$Hoarder'", "Exception.*");
    }
}

// Expected:
//|$ java -cp "$CORPUS" @arguments @kept
//|[x y, @kept] one	two null true
//|$ java -cp "$CORPUS" -XX:VMOptionsFile=options -Db 'CommandLine$Shown'
//|[] from a file  true
//|$ JAVA_TOOL_OPTIONS='-Da=tool -Db=tool' JDK_JAVA_OPTIONS="-Db='j d k'" java -cp "$CORPUS"  'CommandLine$Shown'
//|NOTE: Picked up JDK_JAVA_OPTIONS: -Db='j d k'
//|Picked up JAVA_TOOL_OPTIONS: -Da=tool -Db=tool
//|[] tool j d k false
//|$ _JAVA_OPTIONS=-Da=last java -cp "$CORPUS" -Da=line -Db=first -Db=second 'CommandLine$Shown'
//|Picked up _JAVA_OPTIONS: -Da=last
//|[] last second false
//|$ java -cp "$CORPUS" -server -XX:+UseG1GC -Xshare:auto -XX:+IgnoreUnrecognizedVMOptions -Xabsent 'CommandLine$Shown'
//|[] null null false
//|$ java -Xmx64m -XX:+PrintFlagsFinal -version 2>&1 | awk '$2 == "MaxHeapSize" { print $4 }'
//|67108864
//|$ java --absent
//|Unrecognized option: --absent
//|Error: Could not create the Java Virtual Machine.
//|Error: A fatal exception has occurred. Program will exit.
//|status 1
//|$ java -XX:+Absent -version
//|Unrecognized VM option 'Absent'
//|Error: Could not create the Java Virtual Machine.
//|Error: A fatal exception has occurred. Program will exit.
//|status 1
//|$ java -Xmx1x -version
//|Invalid maximum heap size: -Xmx1x
//|Error: Could not create the Java Virtual Machine.
//|Error: A fatal exception has occurred. Program will exit.
//|status 1
//|$ java @absent
//|Error: could not open `absent'
//|status 1
//|$ java Absent
//|Error: Could not find or load main class Absent
//|Caused by: java.lang.ClassNotFoundException: Absent
//|status 1
//|$ java -cp "$CORPUS" 'CommandLine$NoMain'
//|Error: Main method not found in class CommandLine$NoMain, please define the main method as:
//|status 1
//|$ java -cp "$CORPUS" 'CommandLine$Failing'
//|Exception in thread "main" java.lang.ExceptionInInitializerError
//|Caused by: java.lang.NumberFormatException: For input string: "none"
//|status 1
//|$ java -cp "$CORPUS" -Xmx16m -XX:+ExitOnOutOfMemoryError 'CommandLine$Hoarder'
//|Terminating due to java.lang.OutOfMemoryError: Java heap space
//|status 3
//|$ java -cp "$CORPUS" -Xmx16m -XX:OnOutOfMemoryError='kill -9 %p' 'CommandLine$Hoarder'
//|status 137

// modes: default
// unlike HotSpot: it has these features, and words its crash report differently
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.spi.ToolProvider;

/** What brolga lacks is refused by name, and a crash is reported with the Java stack. */
public class Refusals {
    static class Crashing {
        public static void main(String[] args) throws Exception {
            var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putLong(8, 0);
        }
    }

    public static void main(String[] args) throws Exception {
        String manifest = Child.write("manifest", "Launcher-Agent-Class: Agent\n").toString();
        ToolProvider.findFirst("jar").get().run(System.out, System.out, "cfm", Child.FOLDER + "/agent.jar", manifest);
        for (String options : new String[] {"-jar agent.jar", "-agentlib:jdwp Main", "-XX:StartFlightRecording -version"}) {
            Child.show("java " + options, ".*support.*");
        }
        var diagnostics = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        System.out.println(Check.outcome(() -> { diagnostics.dumpHeap(Child.FOLDER + "/heap.hprof", true); return null; }));

        Process crashing = Child.start("ulimit -c 0; java -cp \"$CORPUS\" 'Refusals$Crashing'");
        String report = new String(crashing.getInputStream().readAllBytes());
        for (String part : new String[] {"has failed: SIGSEGV", "To repeat the run: JAVA_HOME=", "at Refusals$Crashing.main("}) {
            Check.that(report, report.contains(part));
        }
        System.out.println(crashing.waitFor());
    }
}

// Expected:
//|$ java -jar agent.jar
//|Error: The Launcher-Agent-Class of agent.jar needs agents and JVMTI, which brolga does not support
//|status 1
//|$ java -agentlib:jdwp Main
//|-agentlib:jdwp needs agents and JVMTI, which brolga does not support
//|status 1
//|$ java -XX:StartFlightRecording -version
//|Warning: brolga does not support JFR, so -XX:StartFlightRecording has no effect
//|java.lang.UnsupportedOperationException: brolga does not support heap dumps
//|139

// modes: default
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import java.util.function.Supplier;

/** HotSpot's -XX flags: those that change what a program sees, their listing, and mistakes in them. */
public class Flags {
    static int sharedBoxes() {
        int shared = 0;
        for (int i = -200; i < 2000; i++) shared += Integer.valueOf(i) == Integer.valueOf(i) ? 1 : 0;
        return shared;
    }

    static Object observe(String what) throws Exception {
        switch (what) {
            case "boxes":
                var counts = new TreeSet<Integer>();
                for (int round = 0; round < 100; round++) counts.add(sharedBoxes());
                return counts;
            case "hash": return new Object().hashCode();
            case "twice":
                class Twice extends ClassLoader {
                    static { registerAsParallelCapable(); }
                    Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
                }
                var loader = new Twice();
                byte[] bytes = Flags.class.getResourceAsStream("Flags.class").readAllBytes();
                return loader.define(bytes) == loader.define(bytes);
            case "trace": return new Throwable().getStackTrace().length;
            case "hidden":
                Supplier<Throwable> lambda = Throwable::new;
                return lambda.get().getStackTrace()[0].getClassName().contains("$$Lambda");
            case "strings":
                var value = String.class.getDeclaredField("value");
                value.setAccessible(true);
                String joined = "a" + what.charAt(0);
                return ((byte[]) value.get(joined)).length + " " + (joined.intern() == "as");
            case "math": return java.util.stream.IntStream.range(0, 20_000).allMatch(i -> Math.exp(i / 1e3) == StrictMath.exp(i / 1e3));
            case "files":
                String[] limits = Files.readAllLines(Path.of("/proc/self/limits")).stream().filter(it -> it.contains("open files")).findAny().get().split(" +");
                return limits[3] + " of " + limits[4];
            default:
                var option = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption(what);
                return what + " " + option.getValue() + " " + option.getOrigin();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            for (String what : args) System.out.println(observe(what));
            return;
        }
        String java = "java -cp \"$CORPUS\" ", diagnostic = java + "-XX:+UnlockDiagnosticVMOptions ";
        // Later runs start from a snapshot and from saved code, which must not carry another run's limit.
        for (String most : List.of("1k", "1k", "1k", "500", "0")) Child.show(java + "-Xbatch -XX:AutoBoxCacheMax=" + most + " Flags boxes");
        Child.show(java + "-XX:-StackTraceInThrowable Flags trace");
        Child.show(java + "-XX:+UnlockExperimentalVMOptions -XX:hashCode=2 Flags hash");
        Child.show(java + "-XX:+AllowParallelDefineClass -XX:-PrintWarnings Flags twice");
        Child.show(java + "-XX:-CompactStrings --add-opens java.base/java.lang=ALL-UNNAMED Flags strings");
        Child.show(diagnostic + "-XX:+ShowHiddenFrames -XX:+IgnoreUnrecognizedVMOptions -XX:-UseLibmIntrinsic Flags hidden math");
        Child.write("Padded.java", """
                class Padded {
                    @jdk.internal.vm.annotation.Contended long a, b;
                    public static void main(String[] args) {
                        var unsafe = jdk.internal.misc.Unsafe.getUnsafe();
                        System.out.println(unsafe.objectFieldOffset(Padded.class, "b") - unsafe.objectFieldOffset(Padded.class, "a") > 64);
                    }
                }""");
        String exports = "--add-exports java.base/jdk.internal.misc=ALL-UNNAMED --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED";
        Child.show("java -XX:-RestrictContended " + exports + " Padded.java");
        Child.show("ulimit -n 900; ulimit -Sn 300; " + java + "Flags files");
        Child.show("ulimit -n 900; ulimit -Sn 300; " + java + "-XX:-MaxFDLimit Flags files");

        String given = "-Xmx256m -Xss2m -XX:+UseG1GC -XX:MaxDirectMemorySize=0x40m -XX:MaxInlineLevel=20 -XX:MaxRAMPercentage=12.5 -XX:OnError=a -XX:OnError=b ";
        String names = "G1ReservePercent HeapDumpPath MaxDirectMemorySize MaxHeapSize MaxInlineLevel MaxRAMPercentage OnError PerMethodTrapLimit ThreadStackSize UseG1GC";
        String variable = "export JAVA_TOOL_OPTIONS=-XX:PerMethodTrapLimit=7; ";
        Child.show(variable + "java " + given + "-XX:+PrintFlagsFinal", "(?!.*G1Res).* (" + names.replace(' ', '|') + ") .*[{=].*");
        Child.show(variable + java + given + "Flags " + names);
        Child.show("java -XX:+DisplayVMOutputToStderr -XX:+PrintFlagsFinal -version 2>/dev/null");
        Child.show("java -XX:+PrintCommandLineFlags -XX:-ResizePLAB -version 2>/dev/null | grep -o -e -XX:-ResizePLAB");

        for (String mistake : List.of("ResizePLAB", "+ResizePLAB=1", "+MaxInlineLevel", "MaxInlineLevel", "MaxInlineLevel=many", "NewSize=-1", "MaxRAMPercentage=half")) {
            Child.show("java -XX:" + mistake + " -version", ".*VM option.*");
        }
    }
}

// Expected:
//|$ java -cp "$CORPUS" -Xbatch -XX:AutoBoxCacheMax=1k Flags boxes
//|[1153]
//|$ java -cp "$CORPUS" -Xbatch -XX:AutoBoxCacheMax=1k Flags boxes
//|[1153]
//|$ java -cp "$CORPUS" -Xbatch -XX:AutoBoxCacheMax=1k Flags boxes
//|[1153]
//|$ java -cp "$CORPUS" -Xbatch -XX:AutoBoxCacheMax=500 Flags boxes
//|[629]
//|$ java -cp "$CORPUS" -Xbatch -XX:AutoBoxCacheMax=0 Flags boxes
//|[256]
//|$ java -cp "$CORPUS" -XX:-StackTraceInThrowable Flags trace
//|0
//|$ java -cp "$CORPUS" -XX:+UnlockExperimentalVMOptions -XX:hashCode=2 Flags hash
//|1
//|$ java -cp "$CORPUS" -XX:+AllowParallelDefineClass -XX:-PrintWarnings Flags twice
//|true
//|$ java -cp "$CORPUS" -XX:-CompactStrings --add-opens java.base/java.lang=ALL-UNNAMED Flags strings
//|4 true
//|$ java -cp "$CORPUS" -XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames -XX:+IgnoreUnrecognizedVMOptions -XX:-UseLibmIntrinsic Flags hidden math
//|true
//|true
//|$ java -XX:-RestrictContended --add-exports java.base/jdk.internal.misc=ALL-UNNAMED --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED Padded.java
//|true
//|$ ulimit -n 900; ulimit -Sn 300; java -cp "$CORPUS" Flags files
//|900 of 900
//|$ ulimit -n 900; ulimit -Sn 300; java -cp "$CORPUS" -XX:-MaxFDLimit Flags files
//|300 of 900
//|$ export JAVA_TOOL_OPTIONS=-XX:PerMethodTrapLimit=7; java -Xmx256m -Xss2m -XX:+UseG1GC -XX:MaxDirectMemorySize=0x40m -XX:MaxInlineLevel=20 -XX:MaxRAMPercentage=12.5 -XX:OnError=a -XX:OnError=b -XX:+PrintFlagsFinal
//|    ccstr HeapDumpPath                             =                                        {manageable} {default}
//| uint64_t MaxDirectMemorySize                      = 67108864                                  {product} {command line}
//|   size_t MaxHeapSize                              = 268435456                                 {product} {command line}
//|     intx MaxInlineLevel                           = 20                                     {C2 product} {command line}
//|   double MaxRAMPercentage                         = 12.500000                                 {product} {command line}
//|ccstrlist OnError                                  = a
//|          OnError                                 += b                                         {product} {command line}
//|     intx PerMethodTrapLimit                       = 7                                         {product} {environment}
//|     intx ThreadStackSize                          = 2048                                   {pd product} {command line}
//|     bool UseG1GC                                  = true                                      {product} {command line}
//|status 1
//|$ export JAVA_TOOL_OPTIONS=-XX:PerMethodTrapLimit=7; java -cp "$CORPUS" -Xmx256m -Xss2m -XX:+UseG1GC -XX:MaxDirectMemorySize=0x40m -XX:MaxInlineLevel=20 -XX:MaxRAMPercentage=12.5 -XX:OnError=a -XX:OnError=b Flags G1ReservePercent HeapDumpPath MaxDirectMemorySize MaxHeapSize MaxInlineLevel MaxRAMPercentage OnError PerMethodTrapLimit ThreadStackSize UseG1GC
//|Picked up JAVA_TOOL_OPTIONS: -XX:PerMethodTrapLimit=7
//|G1ReservePercent 10 DEFAULT
//|HeapDumpPath  DEFAULT
//|MaxDirectMemorySize 67108864 VM_CREATION
//|MaxHeapSize 268435456 VM_CREATION
//|MaxInlineLevel 20 VM_CREATION
//|MaxRAMPercentage 12.5 VM_CREATION
//|OnError a
//|b VM_CREATION
//|PerMethodTrapLimit 7 ENVIRON_VAR
//|ThreadStackSize 2048 VM_CREATION
//|UseG1GC true VM_CREATION
//|$ java -XX:+DisplayVMOutputToStderr -XX:+PrintFlagsFinal -version 2>/dev/null
//|$ java -XX:+PrintCommandLineFlags -XX:-ResizePLAB -version 2>/dev/null | grep -o -e -XX:-ResizePLAB
//|-XX:-ResizePLAB
//|$ java -XX:ResizePLAB -version
//|Missing +/- setting for VM option 'ResizePLAB'
//|status 1
//|$ java -XX:+ResizePLAB=1 -version
//|Improperly specified VM option 'ResizePLAB=1'
//|status 1
//|$ java -XX:+MaxInlineLevel -version
//|Unexpected +/- setting in VM option 'MaxInlineLevel'
//|status 1
//|$ java -XX:MaxInlineLevel -version
//|Improperly specified VM option 'MaxInlineLevel'
//|status 1
//|$ java -XX:MaxInlineLevel=many -version
//|Improperly specified VM option 'MaxInlineLevel=many'
//|status 1
//|$ java -XX:NewSize=-1 -version
//|Improperly specified VM option 'NewSize=-1'
//|status 1
//|$ java -XX:MaxRAMPercentage=half -version
//|Improperly specified VM option 'MaxRAMPercentage=half'
//|status 1

// modes: default
// unlike HotSpot: it checks IDs only under -Xcheck:jni
import java.nio.file.Path;

/** An ID of the wrong sort, from NativeMisuse.c, stops the VM with a message that names the member. */
public class NativeMisuse {
    int own;
    static int shared;
    void method() {}
    static void function() {}

    static native void misuse(int way, Object instance, Object stranger);

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.load(Path.of(System.getProperty("java.class.path"), "libNativeMisuse.so").toAbsolutePath().toString());
            misuse(Integer.parseInt(args[0]), new NativeMisuse(), "");
            return;
        }
        for (int way = 0; way < 5; way++) Child.show("ulimit -c 0; java -cp $CORPUS NativeMisuse " + way, "FATAL.*|.*panic.*");
    }
}

// Expected:
//|$ ulimit -c 0; java -cp $CORPUS NativeMisuse 0
//|FATAL ERROR in native method: the field NativeMisuse.shared is static
//|status 134
//|$ ulimit -c 0; java -cp $CORPUS NativeMisuse 1
//|FATAL ERROR in native method: the field NativeMisuse.own is not static
//|status 134
//|$ ulimit -c 0; java -cp $CORPUS NativeMisuse 2
//|FATAL ERROR in native method: the field NativeMisuse.own is not in a java.lang.String
//|status 134
//|$ ulimit -c 0; java -cp $CORPUS NativeMisuse 3
//|FATAL ERROR in native method: the method NativeMisuse.function is static
//|status 134
//|$ ulimit -c 0; java -cp $CORPUS NativeMisuse 4
//|FATAL ERROR in native method: the method NativeMisuse.method is not static
//|status 134

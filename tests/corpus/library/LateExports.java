// flags: --enable-native-access=ALL-UNNAMED
// modes: default
// unlike HotSpot: it refuses a library that needs a function which it lacks, but brolga meets JDKs newer than itself

/** A library loads although it names unknown functions of libjvm.so, and only a call of one fails. */
public class LateExports {
    static native int call(int index);

    public static void main(String[] arguments) {
        System.load(System.getProperty("java.class.path") + "/libLateExports.so");
        for (int index = 0; index < 3; index++) {
            try {
                System.out.println(call(index));
            } catch (UnsupportedOperationException refusal) {
                System.out.println("refused: " + refusal.getMessage().contains("libjvm.so"));
            }
        }
    }
}

// Expected:
//|refused: true
//|refused: true
//|2

// flags: -Xss256k
// unlike HotSpot: there the overflow may strike inside the initialiser, and leave the class unusable
/** A class that is first used with the stack nearly full is initialised once there is room. */
public class DeepInitialisation {
    static class Late {
        static final int VALUE = depth(20);
    }

    static int depth(int frames) {
        return frames == 0 ? 0 : depth(frames - 1) + 1;
    }

    static int dive() {
        try {
            return dive();
        } catch (StackOverflowError e) {
            return Late.VALUE;
        }
    }

    public static void main(String[] args) {
        System.out.println(dive());
    }
}

// Expected:
//|20

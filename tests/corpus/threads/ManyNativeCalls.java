// flags: -Xmx32m

import java.util.Arrays;
import java.util.zip.Adler32;

/** Threads that make millions of JNI calls, and so come back from them with no fence, while their objects are being moved. */
public class ManyNativeCalls {
    static long work() {
        Adler32 checksum = new Adler32();
        int[][] recent = new int[64][1];
        long sum = 0;
        for (int i = 0; i < 1_500_000; i++) {
            checksum.update(i);
            sum += recent[i & 63][0];
            recent[i & 63] = new int[8 + i % 64];
            recent[i & 63][0] = i;
        }
        return sum ^ checksum.getValue();
    }

    public static void main(String[] args) throws InterruptedException {
        long[] results = new long[2];
        Thread other = new Thread(() -> results[1] = work());
        other.start();
        results[0] = work();
        other.join();
        System.out.println(Arrays.toString(results));
    }
}

// Expected:
//|[1123952278331, 1123952278331]

// snapshot: inlining inlined
// snapshot: speculation speculated
// snapshot: class-hierarchy devirtualized
// snapshot: intrinsics rotated
// snapshot: simplification reloaded descending
// snapshot: escape-analysis paired
// snapshot: peeling twoRounds
// snapshot: allocation-sinking seldomKept
// snapshot: if-conversion chosen
// snapshot: rotation counted
// snapshot: hoisting scaled tested
// snapshot: unswitching switched
// snapshot: range-checks summed
// snapshot: parallelization nested
// snapshot: jamming added
// snapshot: access-merging assembled
// snapshot: predictive-commoning running
// snapshot: live-ranges beyondCall
// snapshot: cursors written
// snapshot: dead-stores storedTwice
// snapshot: lock-coarsening lockedTwice
// snapshot: strides strided
// snapshot: strip-mining counted
// snapshot: vectorization summed
// snapshot: unrolling counted

/** The least that each pass acts on. Their graphs before and after it are in the folder snapshots. */
public class SmallGraphs {
    int left, right;
    static SmallGraphs kept;

    int sum() { return left + right; }

    static int doubled(int n) { return n + n; }

    static int inlined(int n) { return doubled(n) + 1; }

    static int speculated(int n) { return n < 0 ? n * n : n + 1; }

    static int devirtualized(SmallGraphs pair) { return pair.sum(); }

    static int rotated(int n) { return Integer.bitCount(n); }

    static int reloaded(SmallGraphs pair, int n) {
        pair.left = n;
        return pair.left + 1;
    }

    static int descending(int[] a) { return a[1] + a[0] + a[1]; }

    static int paired(int n, int divisor) {
        SmallGraphs pair = new SmallGraphs();
        pair.left = n;
        return 1000 / divisor + pair.left;
    }

    static int twoRounds(int n) {
        for (int i = 0; i < 2; i++) n = n * 3 + i;
        return n;
    }

    static int seldomKept(int n) {
        SmallGraphs pair = new SmallGraphs();
        pair.left = n;
        if ((n & 15) != 0) return pair.left;
        kept = pair;
        return 0;
    }

    static int chosen(int n) { return 5 * ((n & 1) == 0 ? n + 3 : 7); }

    static int counted(int n) {
        int hash = 0;
        for (int i = 0; i < n; i++) hash = hash * 5 + i;
        return hash;
    }

    static int scaled(SmallGraphs by, int n) {
        int hash = 0;
        for (int i = 0; i < n; i++) hash = hash * 5 + by.left;
        return hash;
    }

    /** The load has to stay behind the branch. */
    static int tested(SmallGraphs by, int n) {
        int hash = 0;
        for (int i = 0; i < n; i++) {
            if (by != null) hash = hash * 5 + by.left;
        }
        return hash;
    }

    static int switched(SmallGraphs pair, boolean stores, int n) {
        for (int i = 0; i < n; i++) {
            if (stores) pair.right = i;
        }
        return n;
    }

    static int summed(int[] a, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += a[i];
        return sum;
    }

    static int nested(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) for (int j = 0; j < 900; j++) sum += i ^ j;
        return sum;
    }

    static int running(int[] a, int n) {
        for (int i = 1; i < n; i++) a[i] = a[i - 1] ^ i;
        return a[9];
    }

    static int beyondCall(double factor, int n) {
        double x = Math.tanh(n);
        for (int i = 0; i < n; i++) x = x * x * factor;
        return (int) x;
    }

    static int written(SmallGraphs pair, int[] a, int n) {
        for (int i = 0; i < n; i++) a[pair.left++] = i;
        return n;
    }

    static int storedTwice(SmallGraphs pair, int n) {
        pair.left = n;
        pair.left = n + 1;
        return n;
    }

    static int lockedTwice(SmallGraphs pair) {
        synchronized (pair) { pair.left = 1; }
        synchronized (pair) { return pair.right; }
    }

    static int added(int[] a, int n) {
        for (int k = 0; k < n; k++) for (int j = 0; j < 40; j++) a[j] += k;
        return a[0];
    }

    static int assembled(byte[] b) { return b[3] << 24 | (b[2] & 255) << 16 | (b[1] & 255) << 8 | b[0] & 255; }

    static int strided(int[] a, int stride) {
        int hash = 0;
        for (int j = 0; j < a.length; j += stride) hash = hash * 31 + a[j];
        return hash;
    }

    public static void main(String[] args) {
        SmallGraphs pair = new SmallGraphs();
        int[] a = Warm.ints(40);
        Warm.up("inlined", n -> inlined(n));
        Warm.up("speculated", n -> speculated(n));
        Warm.up("rotated", n -> rotated(n));
        Warm.up("reloaded", n -> reloaded(pair, n));
        Warm.up("devirtualized", n -> devirtualized(pair));
        Warm.up("descending", n -> descending(a));
        Warm.up("paired", n -> paired(n, n + 1));
        Warm.up("twoRounds", n -> twoRounds(n));
        Warm.up("seldomKept", n -> seldomKept(n));
        Warm.up("chosen", n -> chosen(n));
        Warm.up("counted", n -> counted(20));
        Warm.up("scaled", n -> scaled(pair, 20));
        Warm.up("tested", n -> tested(n % 2 == 0 ? pair : null, 20));
        Warm.up("switched", n -> switched(pair, n % 3 != 0, 20));
        Warm.up("summed", n -> summed(a, 40));
        Warm.up("nested", n -> nested(2));
        Warm.up("added", n -> added(a, 9));
        Warm.up("running", n -> running(a, 40));
        Warm.up("beyondCall", n -> beyondCall(0.5, 12));
        Warm.up("lockedTwice", n -> lockedTwice(pair));
        Warm.up("written", n -> written(new SmallGraphs(), new int[30], 20 + n % 3));
        Warm.up("storedTwice", n -> storedTwice(pair, n) + pair.left);
        Warm.up("assembled", n -> assembled(new byte[] {1, (byte) n, 3, (byte) -n}));
        Warm.up("strided", n -> strided(Warm.ints(60), 1 + n % 3));
    }
}

// Expected:
//|inlined: 3628549900587616056
//|speculated: -6284675072963946148
//|rotated: -8613774637019402916
//|reloaded: -6284675072963946148
//|devirtualized: -7225093422760142720
//|descending: 231778706450567936
//|paired: -3388823197922141557
//|twoRounds: -765851579389654980
//|seldomKept: 264979229671976060
//|chosen: 525197803711066668
//|counted: 5099888753618188544
//|scaled: 2727029195114866176
//|tested: -2546337237963284784
//|switched: 8083392396461762048
//|summed: -484644658890349824
//|nested: 8207204211362155008
//|added: 881018684895769328
//|running: -5107045122716361344
//|beyondCall: 0
//|lockedTwice: 5834548369267718784
//|written: -3600975323337576064
//|storedTwice: 3628549900587616056
//|assembled: 3952628029818587008
//|strided: -2927401246423848320

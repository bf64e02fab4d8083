/** The cases of Math.pow in which C's rules are not Java's, with quiet and signalling NaNs. */
public class SpecialPowers {
    public static void main(String[] args) {
        double signalling = Double.longBitsToDouble(0x7ff0_0000_0000_0001L), infinity = Double.POSITIVE_INFINITY;
        for (double base : new double[] {signalling, Double.NaN, 1, -1}) {
            for (double exponent : new double[] {0.0, -0.0, signalling, Double.NaN, infinity, -infinity}) {
                Check.show(base + " ^ " + exponent, () -> Math.pow(base, exponent));
            }
            Check.show(base + " ^ a constant 0", () -> Math.pow(base, 0));
        }
    }
}

// Expected:
//|NaN ^ 0.0: 1.0
//|NaN ^ -0.0: 1.0
//|NaN ^ NaN: NaN
//|NaN ^ NaN: NaN
//|NaN ^ Infinity: NaN
//|NaN ^ -Infinity: NaN
//|NaN ^ a constant 0: 1.0
//|NaN ^ 0.0: 1.0
//|NaN ^ -0.0: 1.0
//|NaN ^ NaN: NaN
//|NaN ^ NaN: NaN
//|NaN ^ Infinity: NaN
//|NaN ^ -Infinity: NaN
//|NaN ^ a constant 0: 1.0
//|1.0 ^ 0.0: 1.0
//|1.0 ^ -0.0: 1.0
//|1.0 ^ NaN: NaN
//|1.0 ^ NaN: NaN
//|1.0 ^ Infinity: NaN
//|1.0 ^ -Infinity: NaN
//|1.0 ^ a constant 0: 1.0
//|-1.0 ^ 0.0: 1.0
//|-1.0 ^ -0.0: 1.0
//|-1.0 ^ NaN: NaN
//|-1.0 ^ NaN: NaN
//|-1.0 ^ Infinity: NaN
//|-1.0 ^ -Infinity: NaN
//|-1.0 ^ a constant 0: 1.0

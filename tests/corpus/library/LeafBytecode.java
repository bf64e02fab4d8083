// brolga flags: -XX:-UseIntrinsics
// modes: default
/** The methods that have shortcuts give the same outcomes from their bytecode. */
public class LeafBytecode {
    public static void main(String[] args) throws Throwable {
        LeafMethods.main(args);
    }
}

// Expected:
//|strings: 3fa837ea7812957a
//|arrays: d1b89ac08983e00a
//|numbers: 77882cbb34d23d6d
//|digests: a9932816b9edf5c6
//|ciphers: a287907c0940cec3
//|Base64: 668e05d8b2557e61
//|sorting: 910d6e97b61e91f2
//|messages: f68faad1ca1836ba
//|bits: 1ed052fcd0442370
//|objects: 7fb6503cb5ca4e50

// brolga flags: -XX:-UseIntrinsics
// modes: default
/** The methods that have shortcuts give the same outcomes from their bytecode. */
public class LeafBytecode {
    public static void main(String[] args) throws Exception {
        LeafMethods.main(args);
    }
}

// Expected:
//|strings: 3fa837ea7812957a
//|arrays: d1b89ac08983e00a
//|numbers: 23ba35697c640cb
//|digests: b789bc6530bffcd4
//|ciphers: 9e7a0c4f20208af6
//|Base64: af89dd9ae561f54b
//|sorting: c4ed1d69839633ed

// modes: default
// also with: -XX:-UseIntrinsics
import java.security.*;
import java.util.Arrays;

/** ML-KEM and ML-DSA make HotSpot's keys, ciphertexts and signatures from a seed, with their shortcuts and without. */
public class Lattices {
    static SecureRandom seeded() throws Exception {
        SecureRandom random = SecureRandom.getInstance("SHA1PRNG");
        random.setSeed(1);
        return random;
    }

    static KeyPair keys(String name, SecureRandom random) throws Exception {
        KeyPairGenerator generator = KeyPairGenerator.getInstance(name);
        generator.initialize(new java.security.spec.NamedParameterSpec(name), random);
        return generator.generateKeyPair();
    }

    /** JDK 17 has no `KEM`, so it is reached by reflection. */
    static Object call(Object receiver, String name, Class<?>[] types, Object... arguments) throws Exception {
        return receiver.getClass().getMethod(name, types).invoke(receiver, arguments);
    }

    static int exchange(SecureRandom random) throws Exception {
        KeyPair keys = keys("ML-KEM-768", random);
        Object kem = Class.forName("javax.crypto.KEM").getMethod("getInstance", String.class).invoke(null, "ML-KEM");
        Object sender = call(kem, "newEncapsulator", new Class<?>[] {PublicKey.class, SecureRandom.class}, keys.getPublic(), random);
        byte[] message = (byte[]) call(call(sender, "encapsulate", null), "encapsulation", null);
        Object receiver = call(kem, "newDecapsulator", new Class<?>[] {PrivateKey.class}, keys.getPrivate());
        Key secret = (Key) call(receiver, "decapsulate", new Class<?>[] {byte[].class}, message);
        return Arrays.deepHashCode(new byte[][] {message, secret.getEncoded()});
    }

    static int sign(SecureRandom random) throws Exception {
        KeyPair keys = keys("ML-DSA-65", random);
        Signature signature = Signature.getInstance("ML-DSA");
        signature.initSign(keys.getPrivate(), random);
        byte[] signed = signature.sign();
        signature.initVerify(keys.getPublic());
        return signature.verify(signed) ? Arrays.hashCode(signed) : 0;
    }

    public static void main(String[] args) throws Exception {
        if (Runtime.version().feature() >= 24) {
            SecureRandom random = seeded();
            long hash = 0;
            for (int round = 0; round < 20; round++) hash = (hash * 31 + exchange(random)) * 31 + sign(random);
            if (hash != 1219763480199250258L) throw new AssertionError(hash);
        }
        System.out.println("no difference");
    }
}

// Expected:
//|no difference

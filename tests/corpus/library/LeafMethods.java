import static java.nio.charset.StandardCharsets.*;

import java.lang.invoke.*;
import java.lang.ref.*;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** Reaches each shortcut of the intrinsics' table at many sizes and offsets, and prints a hash of the outcomes. */
public class LeafMethods {
    interface Subject { void exercise(int size) throws Throwable; }

    static final Random random = new Random(1);
    static long hash;

    /** Uses nothing that is under test. */
    static void note(long... values) {
        for (long value : values) hash = (hash ^ value) * 0x9e37_79b9_7f4a_7c15L + (hash >>> 29);
    }

    static void note(boolean value) { note(value ? 1 : 0); }
    static void note(byte[] bytes) { for (byte b : bytes) note(b); }
    static void note(String text) { for (int i = 0; i < text.length(); i++) note(text.charAt(i)); }
    static void note(BigInteger number) { note(number.toByteArray()); }

    static void noteFailure(Runnable action) {
        try {
            action.run();
            note(false);
        } catch (RuntimeException e) {
            note(e.getClass().getName());
        }
    }

    static byte[] bytes(int size) {
        byte[] bytes = new byte[size];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Mostly two letters, so that searches often nearly succeed. */
    static String text(int size, char rare) {
        char[] letters = new char[size];
        for (int i = 0; i < size; i++) letters[i] = random.nextInt(8) == 0 ? 'b' : 'a';
        if (size > 0) letters[random.nextInt(size)] = rare;
        return new String(letters);
    }

    static void strings(int size) {
        for (char rare : "\0\u007f\u0080\u00ff\u0100\u6100\uffff".toCharArray()) {
            String text = text(size, rare), other = text(1 + size % 9, size % 3 == 0 ? rare : 'a');
            int at = random.nextInt(size + 1);
            String start = text.substring(0, at), end = text.substring(at), changed = start + other;
            note(text.hashCode(), text.compareTo(changed), changed.compareTo(text), start.compareTo(text));
            note(text.equals(start + end));
            note(text.equals(text.replace(rare, (char) (rare ^ 1))));
            note(text.indexOf(rare), text.indexOf('b', at), text.indexOf(-1), text.indexOf('a', size + 1));
            note(text.indexOf(other), text.indexOf(other, at), text.indexOf(end), text.indexOf(""));
            StringBuilder builder = new StringBuilder(text).append(other).append('\u03b1').append(text);
            builder.setLength(size + 1);
            note(builder.indexOf(other, at));
            note(builder.toString());
            char[] letters = new char[size + 3];
            text.getChars(at, size, letters, 2);
            note(new String(letters));
            for (var charset : List.of(UTF_8, ISO_8859_1, US_ASCII)) {
                note(text.getBytes(charset));
                note(new String(text.getBytes(UTF_8), charset));
                note(charset.decode(charset.encode(CharBuffer.wrap(letters))).toString());
            }
        }
    }

    static void arrays(int size) {
        int from = random.nextInt(size + 1), to = from + random.nextInt(size - from + 1);
        byte[] b = bytes(size), b2 = b.clone();
        char[] c = new char[size]; short[] s = new short[size]; int[] i = new int[size]; long[] j = new long[size];
        float[] f = new float[size]; double[] d = new double[size]; boolean[] z = new boolean[size];
        Arrays.fill(c, '\uf00d'); Arrays.fill(s, (short) -2); Arrays.fill(i, -3); Arrays.fill(j, -4L << 40);
        Arrays.fill(f, 0.5f); Arrays.fill(d, -0.25); Arrays.fill(z, true);
        char[] c2 = c.clone(); int[] i2 = i.clone(); long[] j2 = j.clone(); double[] d2 = d.clone();
        Arrays.fill(b, from, to, (byte) -1); Arrays.fill(c, from, to, 'x'); Arrays.fill(s, from, to, (short) 5);
        Arrays.fill(i, from, to, 6); Arrays.fill(j, from, to, 7); Arrays.fill(f, from, to, -0f);
        Arrays.fill(d, from, to, Double.NaN); Arrays.fill(z, from, to, false);
        note(Arrays.hashCode(b), Arrays.hashCode(c), Arrays.hashCode(s), Arrays.hashCode(i), Arrays.hashCode(j));
        note(Arrays.hashCode(f), Arrays.hashCode(d), Arrays.hashCode(z));
        note(Arrays.mismatch(b, b2), Arrays.mismatch(c, c2), Arrays.mismatch(i, i2), Arrays.mismatch(d, d2));
        note(Arrays.compare(j, from / 2, size, j2, 0, to), ByteBuffer.wrap(b).mismatch(ByteBuffer.wrap(b2)));
        note(ByteBuffer.allocateDirect(size).put(b).flip().mismatch(ByteBuffer.wrap(b2)));
        note(Arrays.equals(b, b2)); note(Arrays.equals(c, c2)); note(Arrays.equals(i, i2)); note(Arrays.equals(j, j2));
        // Late, so that compiled code meets them first.
        if (size < 100) return;
        note(Arrays.equals(b, null)); note(Arrays.equals((int[]) null, null));
        noteFailure(() -> Arrays.fill(i, to, from, 0));
        noteFailure(() -> Arrays.fill(i, from - 9, to + 9, 0));
        noteFailure(() -> Arrays.fill((byte[]) null, (byte) 0));
        note(Arrays.hashCode(i));
    }

    static void sorting(int size) {
        int[] i = random.ints(4 * size, -300, 300).toArray();
        long[] j = random.longs(4 * size).toArray();
        double[] d = Arrays.stream(i).mapToDouble(n -> n % 7 == 0 ? 0.0 / n : n % 11 == 0 ? Double.NaN : n / 3.0).toArray();
        float[] f = new float[d.length];
        for (int at = 0; at < f.length; at++) f[at] = at % 13 == 0 ? i[at] / 0f : (float) d[at];
        // A short sort pads its vectors with the greatest value.
        for (int at = 0; at < i.length; at += 29) { i[at] = Integer.MAX_VALUE; j[at] = Long.MAX_VALUE; }
        Arrays.sort(i, size, 4 * size); Arrays.sort(j); Arrays.sort(d); Arrays.sort(f, 0, 3 * size);
        for (int at = 0; at < i.length; at++) note(i[at], j[at], Double.doubleToLongBits(d[at]), Float.floatToIntBits(f[at]));
    }

    static void numbers(int size) {
        BigInteger ones = BigInteger.ONE.shiftLeft(16 * size + 32).subtract(BigInteger.ONE);
        for (BigInteger a : List.of(new BigInteger(13 * size + 2, random).setBit(1), ones)) {
            BigInteger b = new BigInteger(1 + random.nextInt(9 * size + 70), random).setBit(0);
            note(a.multiply(b)); note(a.multiply(a)); note(a.pow(3));
            note(a.shiftLeft(size)); note(a.shiftRight(size)); note(a.negate().shiftRight(size + 7));
            note(a.divide(b)); note(a.multiply(ones).mod(b));
            note(b.modPow(BigInteger.valueOf(size + 2), a.setBit(0)));
            note(a.subtract(BigInteger.TWO).modPow(BigInteger.valueOf(23), a));
        }
        if (size % 8 == 0) note(ones.modPow(BigInteger.valueOf(5), new BigInteger(36 * size + 2, random).setBit(0)));
    }

    static void digests(int size) throws Exception {
        byte[] data = bytes(3 * size);
        for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            checksum.update(size);
            checksum.update(data, size / 2, 2 * size);
            checksum.update(data);
            note(checksum.getValue());
            long fromArray = checksum.getValue();
            checksum.reset();
            checksum.update(size);
            ByteBuffer direct = ByteBuffer.allocateDirect(data.length).put(data);
            checksum.update(direct.position(size / 2).limit(size / 2 + 2 * size));
            checksum.update(direct.clear());
            Check.same("direct buffer", fromArray, checksum.getValue());
        }
        for (String name : List.of("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA3-256")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            digest.update(data, 0, size % 50);
            digest.update(data, size / 2, 2 * size);
            note(digest.digest());
        }
    }

    static void ciphers(int size) throws Exception {
        String[] names = {"AES/ECB/PKCS5Padding", "AES/CBC/PKCS5Padding", "AES/CTR/NoPadding", "AES/GCM/NoPadding",
            "AES/CFB/NoPadding", "DESede/CBC/PKCS5Padding", "ChaCha20"};
        String name = names[size % names.length], family = name.split("/")[0];
        var key = new SecretKeySpec(bytes(family.equals("AES") ? 16 + size % 3 * 8 : name.contains("/") ? 24 : 32), family);
        byte[] iv = bytes(family.equals("AES") ? 16 : 8), plain = bytes(7 * size);
        // The counter carries into its upper half.
        Arrays.fill(iv, iv.length / 2, iv.length, (byte) -1);
        java.security.spec.AlgorithmParameterSpec parameters = name.contains("ECB") ? null
            : name.contains("GCM") ? new GCMParameterSpec(128, iv)
            : name.contains("/") ? new IvParameterSpec(iv) : new ChaCha20ParameterSpec(bytes(12), size);
        Cipher encrypting = Cipher.getInstance(name), decrypting = Cipher.getInstance(name);
        encrypting.init(Cipher.ENCRYPT_MODE, key, parameters);
        decrypting.init(Cipher.DECRYPT_MODE, key, parameters);
        byte[] secret = new byte[plain.length + 40];
        int end = 3 + encrypting.update(plain, 0, size, secret, 3);
        end += encrypting.update(plain, size, size % 5, secret, end);
        end += encrypting.doFinal(plain, size + size % 5, 6 * size - size % 5, secret, end);
        note(secret);
        int length = decrypting.doFinal(secret, 3, end - 3, secret, size % 4);
        Check.that(name, Arrays.equals(plain, Arrays.copyOfRange(secret, size % 4, size % 4 + length)));
    }

    static final String[] STREAMS = {"AES/CTR/NoPadding", "AES/GCM/NoPadding", "ChaCha20-Poly1305", "AES/CBC/PKCS5Padding"};

    /** Encrypts in two pieces and decrypts in one, within an array, each time moving the text by `shift`. */
    static void roundTrip(String name, byte[] plain, int shift) throws Exception {
        var key = new SecretKeySpec(bytes(32), name.startsWith("AES") ? "AES" : "ChaCha20");
        var parameters = name.contains("GCM") ? new GCMParameterSpec(128, bytes(12))
            : new IvParameterSpec(bytes(name.startsWith("AES") ? 16 : 12));
        Cipher encrypting = Cipher.getInstance(name), decrypting = Cipher.getInstance(name);
        encrypting.init(Cipher.ENCRYPT_MODE, key, parameters);
        decrypting.init(Cipher.DECRYPT_MODE, key, parameters);
        if (name.contains("GCM") || name.contains("Poly")) {
            byte[] header = bytes(plain.length % 601);
            encrypting.updateAAD(header);
            decrypting.updateAAD(header);
        }
        byte[] text = new byte[2 * shift + plain.length + 32];
        System.arraycopy(plain, 0, text, 2 * shift, plain.length);
        int first = random.nextInt(Math.min(plain.length, 999) + 1);
        int length = encrypting.update(text, 2 * shift, first, text, shift);
        length += encrypting.doFinal(text, 2 * shift + first, plain.length - first, text, shift + length);
        for (int at = length - 1; at >= 0; at -= 1 + (length - at) / 64) note(text[shift + at]);
        Check.same(name, plain.length, decrypting.doFinal(text, shift, length, text, 0));
        Check.that(name, Arrays.equals(plain, 0, plain.length, text, 0, plain.length));
    }

    static void messages(int size) throws Exception {
        byte[] plain = bytes(size * size / 16);
        if (size % 5 == 0) Arrays.fill(plain, (byte) -1);
        for (String name : STREAMS) roundTrip(name, plain, size % 3 == 0 ? 0 : size % 3 == 1 ? size : plain.length + 16);
        if (size != 100) return;
        // Long enough to be transformed outside the VM.
        for (String name : STREAMS) if (name.startsWith("AES")) roundTrip(name, Arrays.copyOf(plain, (4 << 20) + 1234), 0);
    }

    static void base64(int size) {
        byte[] data = bytes(2 * size), plain = Base64.getEncoder().encode(data);
        byte[] url = Base64.getUrlEncoder().encode(data), mime = Base64.getMimeEncoder().encode(data);
        note(plain); note(url); note(mime);
        note(Base64.getDecoder().decode(plain));
        note(Base64.getUrlDecoder().decode(url));
        note(Base64.getMimeDecoder().decode(mime));
        if (size > 0) plain[random.nextInt(plain.length)] = (byte) size;
        noteFailure(() -> note(Base64.getDecoder().decode(plain)));
    }

    /** One of the methods that Java 19 added, or else the one here that does the same. */
    static MethodHandle bitMethod(Class<?> owner, String name, Class<?> type) {
        MethodType signature = MethodType.methodType(type, type, type);
        try {
            if (Runtime.version().feature() >= 19) return MethodHandles.lookup().findStatic(owner, name, signature);
            return MethodHandles.lookup().findStatic(LeafMethods.class, name, signature);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static final MethodHandle COMPRESS_LONG = bitMethod(Long.class, "compress", long.class), EXPAND_LONG = bitMethod(Long.class, "expand", long.class);
    static final MethodHandle COMPRESS_INT = bitMethod(Integer.class, "compress", int.class), EXPAND_INT = bitMethod(Integer.class, "expand", int.class);

    static long compress(long value, long mask) {
        return mask == 0 ? 0 : compress(value, mask & mask - 1) << 1 | ((value & mask & -mask) != 0 ? 1 : 0);
    }

    static long expand(long value, long mask) {
        return mask == 0 ? 0 : expand(value >>> 1, mask & mask - 1) | (value & 1) * (mask & -mask);
    }

    static int compress(int value, int mask) { return (int) compress(value, mask & 0xffff_ffffL); }
    static int expand(int value, int mask) { return (int) expand(value, mask & 0xffff_ffffL); }

    static void bits(int size) throws Throwable {
        for (long mask : new long[] {0, -1, 1L << size, -1L << size, random.nextLong()}) {
            for (long value : new long[] {-1, Long.MIN_VALUE, random.nextLong()}) {
                note((long) COMPRESS_LONG.invokeExact(value, mask), (long) EXPAND_LONG.invokeExact(value, mask));
                note((int) COMPRESS_INT.invokeExact((int) value, (int) mask), (int) EXPAND_INT.invokeExact((int) value, (int) mask));
            }
        }
    }

    static class Shape {
        String label;

        Shape copy() throws CloneNotSupportedException {
            return (Shape) clone();
        }
    }

    static class Copyable extends Shape implements Cloneable {}

    static class Wide extends Copyable {
        long a, b, c, d, e, f, g, h, last;
    }

    static class Late {
        static { note(1234); }
        int field = 1;
    }

    static void objects(int size) throws Exception {
        Runnable lambda = () -> {};
        Class<?>[] classes = {int.class, void.class, String.class, Class.class, List.class, Number.class, long[].class, Late.class, lambda.getClass()};
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        for (Class<?> subject : classes) {
            note(subject.isHidden());
            noteFailure(() -> {
                Object array = Array.newInstance(subject, size - 1);
                note(array.getClass().getComponentType() == subject && Array.getLength(array) == size - 1);
            });
            try {
                Object instance = ((sun.misc.Unsafe) field.get(null)).allocateInstance(subject);
                note(instance.getClass() == subject && !(instance instanceof Late late && late.field != 0));
            } catch (ReflectiveOperationException e) {
                note(e.getClass().getName());
            }
        }
        for (Shape shape : new Shape[] {new Shape(), new Copyable(), new Wide()}) {
            shape.label = "shape " + size;
            if (shape instanceof Wide wide) wide.last = size;
            try {
                Shape copy = shape.copy();
                note(copy != shape && copy.getClass() == shape.getClass() && copy.label == shape.label);
                note(copy instanceof Wide wide && wide.last == size);
            } catch (CloneNotSupportedException e) {
                note(e.getMessage());
            }
        }
        Reference<Object> reference = size % 2 == 0 ? new WeakReference<>(lambda) : new SoftReference<>(lambda);
        reference.clear();
        note(reference.refersTo(null));
        long nanos = System.nanoTime(), millis = java.time.Instant.now().toEpochMilli();
        note(System.nanoTime() - nanos >= 0 && Math.abs(System.currentTimeMillis() - millis) < 600_000);
    }

    static void show(String name, Subject subject) throws Throwable {
        hash = 0;
        for (int size = 0; size < 260; size += size < 70 ? 1 : 3) subject.exercise(size);
        System.out.println(name + ": " + Long.toHexString(hash));
    }

    public static void main(String[] args) throws Throwable {
        show("strings", LeafMethods::strings);
        show("arrays", LeafMethods::arrays);
        show("numbers", LeafMethods::numbers);
        show("digests", LeafMethods::digests);
        show("ciphers", LeafMethods::ciphers);
        show("Base64", LeafMethods::base64);
        show("sorting", LeafMethods::sorting);
        show("messages", LeafMethods::messages);
        show("bits", LeafMethods::bits);
        show("objects", LeafMethods::objects);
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

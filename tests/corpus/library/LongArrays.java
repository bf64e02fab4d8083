// flags: -Xmx400m
// modes: default eager
import java.math.BigInteger;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.CRC32;

/** Operations on arrays that are too long to do without a poll, while another thread keeps collecting. */
public class LongArrays {
    static final int LENGTH = 9_000_011;
    static volatile Object garbage;

    static List<Object> operate(int length) throws Exception {
        List<Object> results = new ArrayList<>();
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) 'a');
        for (int i = 0; i < length; i += 1009) bytes[i] = (byte) ('b' + i % 7);
        System.arraycopy(bytes, 0, bytes, 3, length - 3);
        results.add(Arrays.hashCode(bytes));
        System.arraycopy(bytes, 5, bytes, 0, length - 5);
        byte[] copy = bytes.clone();
        results.add(Arrays.equals(bytes, copy));
        copy[length - 2] = 'z';
        results.add(Arrays.mismatch(bytes, copy));

        String text = new String(copy, StandardCharsets.UTF_8), other = new String(bytes, StandardCharsets.ISO_8859_1);
        results.addAll(List.of(text.hashCode(), text.equals(other), text.compareTo(other), text.indexOf('z'), text.indexOf("az"), text.indexOf('b')));
        results.add(new String(text.toCharArray()).equals(text));
        results.add((text + '\u0100').indexOf("z") + " " + (text + '\u0100').compareTo(other));

        CRC32 checksum = new CRC32();
        checksum.update(copy);
        ByteBuffer direct = ByteBuffer.allocateDirect(length).put(copy).flip();
        results.add(direct.mismatch(ByteBuffer.wrap(bytes)));
        checksum.update(direct.duplicate());
        int[] swapped = new int[length / 4];
        direct.asIntBuffer().get(swapped);
        results.addAll(List.of(checksum.getValue(), Arrays.hashCode(swapped)));
        results.add(Arrays.hashCode(MessageDigest.getInstance("SHA-256").digest(copy)));
        results.add(Arrays.equals(copy, Base64.getDecoder().decode(Base64.getEncoder().encode(copy))));
        results.add(new BigInteger(copy).shiftLeft(3).multiply(BigInteger.TEN.pow(30)).hashCode());

        Object[] objects = new Object[length / 4];
        for (int i = 0; i < objects.length; i += 101) objects[i] = "" + i;
        System.arraycopy(objects, 0, objects, 1, objects.length - 1);
        results.add(Arrays.hashCode(Arrays.copyOf(objects.clone(), objects.length, String[].class)));
        return results;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 100; i++) operate(3000);
        Thread collector = new Thread(() -> {
            while (true) garbage = new byte[10_000];
        });
        collector.setDaemon(true);
        collector.start();
        for (int i = 0; i < 2; i++) System.out.println(operate(LENGTH));
    }
}

// Expected:
//|[452651906, true, 9000009, -854469306, false, 25, 9000009, 9000008, 7061, true, 9000009 25, 9000009, 1908541621, 1839334713, 1450670285, true, 1984263314, -1039415183]
//|[452651906, true, 9000009, -854469306, false, 25, 9000009, 9000008, 7061, true, 9000009 25, 9000009, 1908541621, 1839334713, 1450670285, true, 1984263314, -1039415183]

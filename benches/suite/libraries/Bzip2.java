import java.io.*;
import java.util.Arrays;
import org.apache.commons.compress.compressors.bzip2.*;

/** Block-sorting compression and decompression. */
public class Bzip2 implements Workload {
    public long run(int size) throws IOException {
        byte[] text = new Corpus(89).words(size * 2500).getBytes();
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new BZip2CompressorOutputStream(packed, 3)) {
            out.write(text);
        }
        if (!Arrays.equals(text, new BZip2CompressorInputStream(new ByteArrayInputStream(packed.toByteArray())).readAllBytes())) throw new AssertionError();
        return Arrays.hashCode(packed.toByteArray());
    }
}

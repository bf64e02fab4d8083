import java.io.*;

/** A channel on a stream that appends reports the end of the file as its position. */
public class Streams {
    public static void main(String[] args) throws IOException {
        System.err.println(new FileOutputStream(FileDescriptor.out).getChannel().position());
    }
}

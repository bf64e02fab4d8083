import java.io.IOException;
import java.net.*;
import java.nio.file.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/**
 * Measures virtual threads. Needs JDK 21 or later.
 *
 * <p>{@code park N} parks N threads, and prints the peak resident size. {@code serve N JAVA} echoes messages over N loopback
 * connections, with a thread for each. Its clients run on the command JAVA, and print the rate of each round.
 */
public class VirtualThreadSpeed {
    static final int ROUNDS = 8, MESSAGES = 10, MESSAGE_BYTES = 64;
    static volatile boolean isReleased;

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[1]);
        switch (args[0]) {
            case "park" -> park(count);
            case "serve" -> serve(count, args[2]);
            default -> call(count, Integer.parseInt(args[2]));
        }
    }

    static void park(int count) throws Exception {
        long start = System.nanoTime();
        Thread[] threads = new Thread[count];
        for (int index = 0; index < count; index++) {
            threads[index] = Thread.ofVirtual().start(() -> { while (!isReleased) LockSupport.park(); });
        }
        for (Thread thread : threads) while (thread.getState() != Thread.State.WAITING) Thread.yield();
        long parked = System.nanoTime();
        isReleased = true;
        for (Thread thread : threads) LockSupport.unpark(thread);
        for (Thread thread : threads) thread.join();
        System.out.printf("parked in %d ms, ended in %d ms, %s%n", (parked - start) / 1_000_000, (System.nanoTime() - parked) / 1_000_000, peak());
    }

    static void serve(int count, String java) throws Exception {
        var server = new ServerSocket(0, count, InetAddress.getLoopbackAddress());
        String path = System.getProperty("java.class.path");
        Process clients = new ProcessBuilder(java, "-cp", path, "VirtualThreadSpeed", "call", "" + count, "" + server.getLocalPort())
                .inheritIO().start();
        for (int index = 0; index < count; index++) {
            Socket accepted = server.accept();
            Thread.ofVirtual().start(() -> echo(accepted));
        }
        clients.waitFor();
        long cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
        System.out.printf("the server took %d ns of CPU for each, %s%n", cpu / ((long) ROUNDS * count * MESSAGES), peak());
    }

    static void call(int count, int port) throws Exception {
        Socket[] clients = new Socket[count];
        for (int index = 0; index < count; index++) clients[index] = new Socket(InetAddress.getLoopbackAddress(), port);
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
                for (Socket client : clients) executor.execute(() -> converse(client));
            }
            System.out.printf("%d ", (long) count * MESSAGES * 1_000_000_000 / (System.nanoTime() - start));
        }
        System.out.println("messages a second");
    }

    static void echo(Socket socket) {
        byte[] message = new byte[MESSAGE_BYTES];
        try (socket) {
            while (socket.getInputStream().readNBytes(message, 0, message.length) > 0) socket.getOutputStream().write(message);
        } catch (IOException e) {
            fail(e);
        }
    }

    static void converse(Socket socket) {
        byte[] message = new byte[MESSAGE_BYTES];
        try {
            for (int number = 0; number < MESSAGES; number++) {
                message[0] = (byte) number;
                socket.getOutputStream().write(message);
                if (socket.getInputStream().readNBytes(MESSAGE_BYTES)[0] != number) throw new IOException("wrong echo");
            }
        } catch (IOException e) {
            fail(e);
        }
    }

    static void fail(IOException cause) {
        cause.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    static String peak() throws IOException {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(it -> it.startsWith("VmHWM")).findAny().get();
        return "peak " + Long.parseLong(line.replaceAll("\\D", "")) / 1024 + " MB";
    }
}

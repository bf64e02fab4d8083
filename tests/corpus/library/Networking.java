// modes: interpreted default
import com.sun.net.httpserver.*;
import java.io.*;
import java.net.*;
import java.net.http.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.security.*;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.HexFormat;
import javax.net.ssl.*;

/** HTTP over TLS, selectors, asynchronous channels and datagrams, all on the loopback interface. */
public class Networking {
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    public static void main(String[] args) throws Exception {
        https();
        try (var server = ServerSocketChannel.open().bind(ANY_PORT); var selector = Selector.open()) {
            server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
            try (var client = AsynchronousSocketChannel.open()) {
                client.connect(server.getLocalAddress()).get();
                System.out.println("selected " + selector.select());
                SocketChannel accepted = server.accept();
                accepted.write(ByteBuffer.allocateDirect(5));
                System.out.println("read " + client.read(ByteBuffer.allocate(9)).get());

                Thread reader = new Thread(() -> System.out.println(Check.outcome(() -> accepted.read(ByteBuffer.allocate(1)))));
                reader.start();
                while (reader.getStackTrace().length == 0 || !reader.getStackTrace()[0].isNativeMethod()) Thread.yield();
                reader.interrupt();
                reader.join();
            }
        }
        try (var socket = new DatagramSocket(ANY_PORT)) {
            var packet = new DatagramPacket(new byte[8], 8);
            socket.send(new DatagramPacket(new byte[3], 3, socket.getLocalSocketAddress()));
            socket.receive(packet);
            socket.setSoTimeout(1);
            System.out.println(packet.getLength() + " " + Check.outcome(() -> { socket.receive(packet); return null; }));
        }
    }

    static void https() throws Exception {
        SSLContext context = selfSigned();
        HttpsServer server = HttpsServer.create(ANY_PORT, 0);
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(new String(exchange.getRequestBody().readAllBytes()).toUpperCase().getBytes());
            exchange.close();
        });
        server.start();
        var request = HttpRequest.newBuilder(URI.create("https://localhost:" + server.getAddress().getPort()))
                .POST(HttpRequest.BodyPublishers.ofString("echo ".repeat(10_000))).build();
        var response = HttpClient.newBuilder().sslContext(context).build().send(request, HttpResponse.BodyHandlers.ofString());
        System.out.println(response.sslSession().get().getProtocol() + " " + response.body().equals("ECHO ".repeat(10_000)));
        server.stop(0);
    }

    /** Trusts, and presents, a new certificate for localhost. */
    static SSLContext selfSigned() throws Exception {
        KeyPair keys = KeyPairGenerator.getInstance("EC").generateKeyPair();
        byte[] algorithm = der(0x30, HexFormat.of().parseHex("06082a8648ce3d040302"));
        byte[] name = new javax.security.auth.x500.X500Principal("CN=localhost").getEncoded();
        byte[] validity = der(0x30, der(0x17, "200101000000Z".getBytes()), der(0x18, "99991231000000Z".getBytes()));
        byte[] body = der(0x30, der(2, new byte[] {1}), algorithm, name, validity, name, keys.getPublic().getEncoded());
        Signature signature = Signature.getInstance("SHA256withECDSA");
        signature.initSign(keys.getPrivate());
        signature.update(body);
        byte[] signed = der(0x30, body, algorithm, der(3, new byte[1], signature.sign()));
        Certificate certificate = CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(signed));

        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        store.setKeyEntry("key", keys.getPrivate(), new char[0], new Certificate[] {certificate});
        var own = KeyManagerFactory.getInstance("SunX509");
        var trusted = TrustManagerFactory.getInstance("SunX509");
        own.init(store, new char[0]);
        trusted.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(own.getKeyManagers(), trusted.getTrustManagers(), null);
        return context;
    }

    /** One value in DER. */
    static byte[] der(int tag, byte[]... parts) {
        ByteArrayOutputStream contents = new ByteArrayOutputStream(), value = new ByteArrayOutputStream();
        for (byte[] part : parts) contents.writeBytes(part);
        if (contents.size() > 255) value.writeBytes(new byte[] {(byte) tag, (byte) 0x82, (byte) (contents.size() >> 8)});
        else value.writeBytes(contents.size() > 127 ? new byte[] {(byte) tag, (byte) 0x81} : new byte[] {(byte) tag});
        value.write(contents.size());
        value.writeBytes(contents.toByteArray());
        return value.toByteArray();
    }
}

// Expected:
//|TLSv1.3 true
//|selected 1
//|read 5
//|java.nio.channels.ClosedByInterruptException
//|3 java.net.SocketTimeoutException: Receive timed out

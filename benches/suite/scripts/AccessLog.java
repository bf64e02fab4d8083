import java.net.URI;
import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Summarises a web server's log by route, with regular expressions. */
public class AccessLog {
    private static final String LOG = """
        ada [09:14:02] "GET /books/17?view=full HTTP/1.1" 200 5120
        - [09:14:03] "GET /static/site%20map.css HTTP/1.1" 304 -
        grace [09:14:09] "POST /books/17/reviews HTTP/1.1" 201 88
        connection reset by peer
        ada [09:15:41] "GET /books/204 HTTP/2" 404 310
        linus [09:16:00] "GET /search?q=java+vm&page=2 HTTP/2" 200 18230
        grace [09:16:27] "POST /books/9/reviews HTTP/1.1" 500 1045
        """;
    private static final Pattern REQUEST =
        Pattern.compile("\\S+ \\[[\\d:]+] \"(?<verb>[A-Z]+) (?<url>\\S+) [^\"]*\" (?<status>\\d{3}) (?<bytes>\\d+|-)");

    public static void main(String[] args) {
        Map<String, IntSummaryStatistics> routes = new TreeMap<>();
        for (String line : LOG.split("\n")) {
            Matcher request = REQUEST.matcher(line);
            if (!request.matches()) {
                System.out.println("skipped: " + line);
                continue;
            }
            String path = URI.create(request.group("url")).getPath().replaceAll("/\\d+", "/:id");
            String route = request.group("verb") + " " + path + " " + request.group("status").charAt(0) + "xx";
            int bytes = request.group("bytes").equals("-") ? 0 : Integer.parseInt(request.group("bytes"));
            routes.computeIfAbsent(route, key -> new IntSummaryStatistics()).accept(bytes);
        }
        routes.forEach((route, sizes) -> System.out.println(route + ": " + sizes.getCount() + ", " + sizes.getSum()));
    }
}

/** HTML parsing, selectors and serialisation. */
public class Jsoup implements Workload {
    public long run(int size) {
        Corpus corpus = new Corpus(83);
        long hash = 0;
        for (int page = 0; page < size * 2; page++) {
            StringBuilder html = new StringBuilder("<title>Index</title><table>");
            for (int row = 0; row < 200; row++) {
                html.append("<tr class=r" + row % 3 + "><td><a href='/" + corpus.word() + "'>" + corpus.words(3) + "</a><td><p>&lt;" + corpus.words(8));
            }
            var document = org.jsoup.Jsoup.parse(html.toString());
            hash += document.select("tr.r1 > td a[href*=a]").text().hashCode() + document.outerHtml().length();
        }
        return hash;
    }
}

import freemarker.template.Configuration;
import freemarker.template.Template;
import java.io.StringWriter;
import java.util.*;

/** Renders invoices as HTML from a template with macros, bean properties, escaping and number formats. */
public class FreeMarker implements Workload {
    private static final String TEMPLATE = """
        <#ftl output_format="HTML">
        <#macro money cents><span class="money">${(cents / 100)?string("#,##0.00")}</span></#macro>
        <#function rebate item><#return (item.quantity gte 10)?then((item.cents / 20)?floor, 0)></#function>
        <h1>Invoice ${number?c?left_pad(6, "0")} for ${customer?capitalize}</h1>
        <#assign total = 0>
        <table>
        <#list items?sort_by("name") as item>
          <#assign due = (item.cents - rebate(item)) * item.quantity total += due>
          <tr class="${item?item_parity}">
            <td>${item?counter}<td>${item.name?cap_first?truncate(24)}<td>${item.note!"none"}
            <td><#list item.tags as tag><a href="/tags/${tag}">${tag?upper_case}</a><#sep>, <#else>untagged</#list>
            <td>${item.quantity}<td><@money due/>
        </#list>
        </table>
        <p>${items?filter(item -> item.quantity gte 10)?size} lines have a rebate. Please pay <@money total/>.
        """;

    public static final class Item {
        private final String name, note;
        private final int cents, quantity;
        private final List<String> tags = new ArrayList<>();

        Item(Corpus corpus, Random random) {
            name = corpus.words(1 + random.nextInt(5));
            note = random.nextBoolean() ? null : "<" + corpus.word() + "> & " + corpus.word();
            cents = random.nextInt(50_000);
            quantity = 1 + random.nextInt(15);
            for (int i = random.nextInt(4); i > 0; i--) tags.add(corpus.word());
        }

        public String getName() { return name; }
        public String getNote() { return note; }
        public int getCents() { return cents; }
        public int getQuantity() { return quantity; }
        public List<String> getTags() { return tags; }
    }

    private final Configuration configuration = new Configuration(Configuration.VERSION_2_3_31);

    public long run(int size) throws Exception {
        configuration.setLocale(Locale.US);
        Template template = new Template("invoice", TEMPLATE, configuration);
        Corpus corpus = new Corpus(103);
        Random random = new Random(103);
        long hash = 0;
        for (int number = 0; number < size * 4; number++) {
            List<Item> items = new ArrayList<>();
            for (int i = 10 + random.nextInt(40); i > 0; i--) items.add(new Item(corpus, random));
            StringWriter page = new StringWriter();
            template.process(Map.of("number", number, "customer", corpus.words(2), "items", items), page);
            hash = hash * 31 + page.toString().hashCode();
        }
        return hash;
    }
}

import com.google.common.base.Splitter;
import com.google.common.cache.*;
import com.google.common.collect.*;
import com.google.common.hash.*;
import java.nio.charset.StandardCharsets;

/** Collections, a cache, hashing and a Bloom filter. */
public class Guava implements Workload {
    public long run(int size) {
        Corpus corpus = new Corpus(79);
        LoadingCache<String, Long> hashes = CacheBuilder.newBuilder().maximumSize(300).concurrencyLevel(1)
            .build(CacheLoader.from(word -> Hashing.murmur3_128().hashString(word, StandardCharsets.UTF_8).asLong()));
        BloomFilter<Long> seen = BloomFilter.create(Funnels.longFunnel(), 10_000);
        long sum = 0;
        for (int pass = 0; pass < size * 2; pass++) {
            ImmutableList<String> words = ImmutableList.copyOf(Splitter.on(' ').omitEmptyStrings().split(corpus.words(2000)));
            Multimap<Integer, String> byLength = TreeMultimap.create(Multimaps.index(words, String::length));
            for (String word : HashMultiset.create(words).elementSet()) if (seen.put(hashes.getUnchecked(word))) sum++;
            sum += byLength.hashCode() + Ordering.natural().greatestOf(words, 5).hashCode();
        }
        return sum;
    }
}

import java.util.Properties;
import org.python.core.Py;
import org.python.core.PyObject;
import org.python.util.PythonInterpreter;

/** A Python script that indexes a text, corrects spellings against it and builds a Huffman code for its words. */
public class Jython implements Workload {
    private static final String SCRIPT = """
        import heapq
        from collections import defaultdict

        class Node(object):
            def __init__(self, weight, word, children=()):
                self.weight, self.word, self.children = weight, word, children

            def __lt__(self, other):
                return (self.weight, self.word) < (other.weight, other.word)

            def codes(self, prefix=''):
                if not self.children:
                    yield self.word, prefix
                for bit, child in enumerate(self.children):
                    for pair in child.codes(prefix + str(bit)):
                        yield pair

        def huffman(counts):
            heap = [Node(count, word) for word, count in sorted(counts.items())]
            heapq.heapify(heap)
            while len(heap) > 1:
                a, b = heapq.heappop(heap), heapq.heappop(heap)
                heapq.heappush(heap, Node(a.weight + b.weight, min(a.word, b.word), (a, b)))
            return dict(heap[0].codes())

        def edits(word):
            for i in range(len(word)):
                yield word[:i] + word[i + 1:]
                for letter in 'abcdefghijklmnopqrstuvwxyz':
                    yield word[:i] + letter + word[i:]

        def analyse(text):
            words = text.split()
            places = defaultdict(list)
            for place, word in enumerate(words):
                places[word].append(place)
            counts = {word: len(found) for word, found in places.iteritems()}
            codes = huffman(counts)
            total = sum(len(codes[word]) for word in words)
            for word in words[::40]:
                typo = word[:1] + word[2:]
                best = max((e for e in edits(typo) if e in counts), key=lambda e: (counts[e], e))
                for letter in '%s:%d:%s' % (best, places[best][-1], codes[best]):
                    total = (total * 31 + ord(letter)) % 1000003
            return total
        """;

    private final PyObject analyse;

    public Jython() {
        Properties options = new Properties();
        options.setProperty("python.home", "/usr/share/jython");
        options.setProperty("python.import.site", "false");
        options.setProperty("python.cachedir.skip", "true");
        options.setProperty("python.dont_write_bytecode", "true");
        PythonInterpreter.initialize(System.getProperties(), options, new String[0]);
        PythonInterpreter python = new PythonInterpreter();
        python.exec(SCRIPT);
        analyse = python.get("analyse");
    }

    public long run(int size) {
        return analyse.__call__(Py.newString(new Corpus(101).words(size * 400))).asLong();
    }
}

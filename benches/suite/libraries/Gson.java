import java.util.*;

/** JSON binding through reflective fields. */
public class Gson implements Workload {
    static class Person {
        String name;
        int age;
        List<Double> scores = new ArrayList<>();
        Map<String, Person> friends = new TreeMap<>();
    }

    static Person person(Corpus corpus, int depth) {
        Person person = new Person();
        person.name = corpus.words(2);
        person.age = person.name.length();
        for (int i = 0; i < 4; i++) person.scores.add(person.age / 4.0 + i);
        for (int i = 0; i < depth; i++) person.friends.put(corpus.word(), person(corpus, depth - 1));
        return person;
    }

    public long run(int size) {
        var gson = new com.google.gson.Gson();
        Corpus corpus = new Corpus(73);
        long hash = 0;
        for (int i = 0; i < size * 50; i++) hash += gson.toJsonTree(gson.fromJson(gson.toJson(person(corpus, 3)), Person.class)).toString().hashCode();
        return hash;
    }
}

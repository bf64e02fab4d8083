import java.util.*;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.Yaml;

/** Loads YAML deployment files with anchors, merges and block scalars, edits them and writes them out. */
public class SnakeYaml implements Workload {
    private static final String DEFAULTS = """
        defaults: &defaults
          restart: true
          limits: {cpu: 0.5, memory: 512Mi}
        services:
        """;
    private static final String SERVICE = """
          - <<: *defaults
            name: %s  # owned by %s
            image: "registry/%1$s:1.%s"
            replicas: %s
            ports: [80, %s]
            environment:
              - {name: MODE, value: '%2$s'}
              - name: PROXY
                value: ~
            description: >
              %s
              %s
        """;

    public long run(int size) {
        DumperOptions options = new DumperOptions();
        options.setDefaultFlowStyle(DumperOptions.FlowStyle.BLOCK);
        Yaml yaml = new Yaml(options);
        Corpus corpus = new Corpus(113);
        long hash = 0;
        for (int file = 0; file < size; file++) {
            StringBuilder text = new StringBuilder(DEFAULTS);
            for (int i = 0; i < 20; i++) {
                text.append(SERVICE.formatted(
                    corpus.word(), corpus.word(), file, 1 + i % 4, 8000 + i, corpus.words(9), corpus.words(7)));
            }
            Map<String, List<Map<String, Object>>> deployment = yaml.load(text.toString());
            for (Map<String, Object> service : deployment.get("services")) {
                service.put("replicas", (Integer) service.get("replicas") * 2);
            }
            hash = hash * 31 + yaml.dump(deployment).hashCode();
        }
        return hash;
    }
}

import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

/** Runs Kafka Streams' code. */
public class StreamsHarness extends Harness {
    static final String IMPORTS = """
        import java.time.Duration;
        import org.apache.kafka.common.serialization.*;
        import org.apache.kafka.common.utils.Bytes;
        import org.apache.kafka.streams.StreamsBuilder;
        import org.apache.kafka.streams.kstream.*;
        import org.apache.kafka.streams.processor.TimestampExtractor;
        import org.apache.kafka.streams.state.*;
        """;
    static final ObjectMapper json = new ObjectMapper();
    KafkaStreams running;
    volatile Throwable failure;

    void start(String code) throws Exception {
        StreamsBuilder builder = new StreamsBuilder();
        Serde<JsonNode> serde = Serdes.serdeFrom((topic, row) -> row == null ? null : row.toString().getBytes(StandardCharsets.UTF_8), (topic, bytes) -> {
            try {
                return bytes == null ? null : json.readTree(bytes);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        run(IMPORTS, "StreamsBuilder builder, Serde<JsonNode> valueSerde", code, "StreamsHarness.keep(" + (code.contains(" results = ") ? "results" : "pairs") + ");", builder, serde);
        Properties conf = new Properties();
        conf.putAll(Map.of("bootstrap.servers", brokers, "application.id", name, "state.dir", folder.resolve("state").toString(),
            // These only save time.
            "commit.interval.ms", "100", "poll.ms", "20", "fetch.max.wait.ms", "50", "__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", "0"));
        failure = null;
        running = new KafkaStreams(builder.build(), conf);
        running.setUncaughtExceptionHandler(e -> {
            failure = e;
            return org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
        running.start();
    }

    void settle(long newest) throws Exception {
        await(() -> failure != null || running.state() == KafkaStreams.State.RUNNING && committed(Harness::ends));
        if (failure != null) throw new IOException(failure);
    }

    void stop() {
        if (running != null) running.close();
    }

    public static void keep(KTable<Windowed<String>, Long> results) {
        results.toStream().foreach((key, count) -> sent.add(key.window().start() + " " + count));
    }

    public static void keep(KStream<String, JsonNode> pairs) {
        pairs.foreach((key, row) -> sent.add(row.get("id") + " " + row.at("/$right/id").asText("")));
    }
}

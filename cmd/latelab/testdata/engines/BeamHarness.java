import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.beam.runners.direct.DirectOptions;
import org.apache.beam.sdk.*;
import org.apache.beam.sdk.coders.*;
import org.apache.beam.sdk.io.kafka.*;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.state.*;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.transforms.*;
import org.apache.beam.sdk.transforms.windowing.*;
import org.apache.beam.sdk.values.*;
import org.apache.kafka.common.serialization.*;
import org.joda.time.*;

/** Runs Beam's code on the direct runner. */
public class BeamHarness extends Harness {
    static final String IMPORTS = """
        import org.apache.beam.sdk.Pipeline;
        import org.apache.beam.sdk.io.kafka.*;
        import org.apache.beam.sdk.transforms.*;
        import org.apache.beam.sdk.transforms.windowing.*;
        import org.apache.beam.sdk.values.*;
        import org.joda.time.*;
        """;
    /** The event times that have brought the watermark as far as they can. */
    static final Set<Long> passed = ConcurrentHashMap.newKeySet();
    PipelineResult running;

    void start(String code) throws Exception {
        DirectOptions options = PipelineOptionsFactory.fromArgs("--experiments=use_deprecated_read").as(DirectOptions.class);
        options.setBlockOnRun(false);
        options.setTargetParallelism(1);
        Pipeline pipeline = Pipeline.create(options);
        var read = KafkaIO.<String, JsonNode>read().withBootstrapServers(brokers).withKeyDeserializer(StringDeserializer.class)
            .withValueDeserializerAndCoder(Json.class, NullableCoder.of(new JsonCoder())).withConsumerConfigUpdates(Map.of("auto.offset.reset", "earliest"));
        var delay = java.util.regex.Pattern.compile("(?:minus\\(|<>\\(eventTime, )(Duration\\.\\w+(\\(\\w+\\))?)").matcher(code).results().findFirst().orElseThrow().group(1);
        passed.clear();
        run(IMPORTS, "Pipeline pipeline, KafkaIO.Read<String, JsonNode> read", code, "BeamHarness.keep(events, windows, " + delay + ");", pipeline, read);
        running = pipeline.run();
    }

    void settle(long newest) throws Exception {
        await(() -> passed.contains(newest) || running.waitUntilFinish(Duration.millis(1)) != null && running.getState().isTerminal());
        Thread.sleep(300); // for the steps after the probe
    }

    void stop() throws Exception {
        if (running != null) running.cancel();
    }

    public static void keep(PCollection<KafkaRecord<String, JsonNode>> events, PCollection<KV<String, KafkaRecord<String, JsonNode>>> windows, Duration delay) {
        events.apply("one key", WithKeys.of("")).apply(ParDo.of(new Probe(delay)));
        windows.apply(GroupByKey.create()).apply(ParDo.of(new Keeper()));
    }

    static class Probe extends DoFn<KV<String, KafkaRecord<String, JsonNode>>, Void> {
        @TimerFamily("times") private final TimerSpec times = TimerSpecs.timerMap(TimeDomain.EVENT_TIME);
        final Duration delay;

        Probe(Duration delay) { this.delay = delay; }

        @ProcessElement
        public void set(@Timestamp Instant time, @TimerFamily("times") TimerMap timers) {
            timers.get(String.valueOf(time.getMillis())).withNoOutputTimestamp().set(time.minus(delay).minus(Duration.millis(1)));
        }

        @OnTimerFamily("times")
        public void fire(@TimerId String time) { passed.add(Long.valueOf(time)); }
    }

    static class Keeper extends DoFn<KV<String, Iterable<KafkaRecord<String, JsonNode>>>, Void> {
        @ProcessElement
        public void keep(@Element KV<String, Iterable<KafkaRecord<String, JsonNode>>> pane, BoundedWindow window) {
            int n = 0;
            for (var record : pane.getValue()) n++;
            sent.add(((IntervalWindow) window).start().getMillis() + " " + n);
        }
    }

    static final ObjectMapper json = new ObjectMapper();

    public static class Json implements Deserializer<JsonNode> {
        public JsonNode deserialize(String topic, byte[] bytes) {
            try {
                return bytes == null ? null : json.readTree(bytes);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    static class JsonCoder extends AtomicCoder<JsonNode> {
        public void encode(JsonNode row, OutputStream out) throws IOException { StringUtf8Coder.of().encode(row.toString(), out); }
        public JsonNode decode(InputStream in) throws IOException { return json.readTree(StringUtf8Coder.of().decode(in)); }
    }
}

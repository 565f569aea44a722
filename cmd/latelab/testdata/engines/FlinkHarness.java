import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.*;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.*;
import org.apache.flink.streaming.api.datastream.*;
import org.apache.flink.streaming.api.environment.*;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.table.api.*;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Runs DataStream or SQL code on a local cluster. */
public class FlinkHarness extends Harness {
    static final String IMPORTS = """
        import java.io.IOException;
        import java.time.Duration;
        import org.apache.flink.api.common.eventtime.*;
        import org.apache.flink.api.common.typeinfo.*;
        import org.apache.flink.connector.kafka.source.KafkaSource;
        import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
        import org.apache.flink.streaming.api.datastream.DataStream;
        import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
        import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
        import org.apache.flink.streaming.api.windowing.assigners.*;
        import org.apache.flink.util.Collector;
        import org.apache.kafka.clients.consumer.ConsumerRecord;
        """;
    static final ObjectMapper json = new ObjectMapper();
    final MiniCluster cluster;
    final Producer<byte[], byte[]> producer = new KafkaProducer<>(Map.<String, Object>of("bootstrap.servers", brokers), new ByteArraySerializer(), new ByteArraySerializer());
    JobID job;
    Future<JobResult> ended = CompletableFuture.completedFuture(null);
    long timer;

    FlinkHarness() throws Exception {
        Configuration conf = new Configuration();
        for (String key : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host")) {
            conf.setString(key, "127.0.0.1");
        }
        conf.setString("rest.bind-port", "0");
        conf.setString("web.submit.enable", "false");
        conf.setString("web.cancel.enable", "false");
        cluster = new MiniCluster(new MiniClusterConfiguration.Builder().setConfiguration(conf).setNumSlotsPerTaskManager(4).build());
        cluster.start();
    }

    void start(String code) throws Exception {
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(Configuration.fromMap(
            Map.of("parallelism.default", "1", "restart-strategy.type", "none", "execution.checkpointing.interval", "1 h")));
        if (code.startsWith("--")) sql(env, code);
        else run(IMPORTS, "StreamExecutionEnvironment env", code, "FlinkHarness.keep(" + (code.contains("var windows") ? "windows" : "pairs") + ");", env);
        timer = env.getConfig().getAutoWatermarkInterval();
        job = cluster.submitJob(env.getStreamGraph().getJobGraph()).get().getJobID();
        ended = cluster.requestJobResult(job);
    }

    /** Waits until the source has sent on all its records, its timer has fired, and a checkpoint has then passed through the whole job. */
    void settle(long newest) throws Exception {
        var ends = ends();
        await(() -> {
            if (!checkpoint()) return false;
            // The source commits only between polls, which last 10 s if nothing comes. A tombstone ends them.
            for (var p : ends.keySet()) producer.send(new ProducerRecord<>(p.topic(), p.partition(), null, null)).get();
            Thread.sleep(50);
            return committed(() -> ends);
        });
        Thread.sleep(3 * timer);
        await(this::checkpoint);
    }

    /** Takes a checkpoint, with which the source commits its offsets. That fails while tasks are starting. */
    boolean checkpoint() throws Exception {
        if (ended.isDone()) ended.get().toJobExecutionResult(getClass().getClassLoader()); // throws the reason
        return cluster.triggerCheckpoint(job).handle((path, failure) -> failure == null).get();
    }

    void stop() throws Exception {
        if (!ended.isDone()) cluster.cancelJob(job).get();
        ended.get();
    }

    /** Runs the statements as Flink's SQL client would, and keeps the rows of the last. */
    static void sql(StreamExecutionEnvironment env, String code) {
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.getConfig().set("table.local-time-zone", "Asia/Kathmandu"); // the code must not count on the session's
        var given = Map.of("brokers", brokers, "group", name, "topic", name + "-left", "left_topic", name + "-left", "right_topic", name + "-right");
        String[] statements = Pattern.compile("\\$\\{(\\w+)}").matcher(code).replaceAll(found -> given.get(found.group(1))).split(";(\n|$)");
        for (String statement : Arrays.copyOf(statements, statements.length - 1)) {
            Matcher set = Pattern.compile("(?m)^SET '(.*)' = '(.*)'$").matcher(statement);
            if (set.find()) tables.getConfig().set(set.group(1), set.group(2));
            else tables.executeSql(statement);
        }
        env.configure(tables.getConfig().getConfiguration());
        Table query = tables.sqlQuery(statements[statements.length - 1]);
        List<String> names = query.getResolvedSchema().getColumnNames();
        String zone = tables.getConfig().getLocalTimeZone().getId();
        int count = names.indexOf("events");
        if (count >= 0) {
            keepLines(tables.toDataStream(query).map(row -> row.<LocalDateTime>getFieldAs(0).atZone(ZoneId.of(zone)).toInstant().toEpochMilli() + " " + row.getField(count)));
        } else {
            Table ids = query.select(names.stream().filter(n -> n.matches("id0?")).map(Expressions::$).toArray(ApiExpression[]::new));
            keepLines(tables.toDataStream(ids).map(row -> row.getField(0) + (row.getArity() == 1 ? "" : " " + Objects.toString(row.getField(1), ""))));
        }
    }

    public static void keep(WindowedStream<Map<String, String>, String, TimeWindow> windows) {
        WindowFunction<Map<String, String>, String, String, TimeWindow> count = (key, window, rows, out) -> {
            int n = 0;
            for (var row : rows) n++;
            out.collect(window.getStart() + " " + n);
        };
        keepLines(windows.apply(count, Types.STRING));
    }

    public static void keep(DataStream<Map<String, String>> pairs) {
        keepLines(pairs.map(pair -> json.readTree(pair.get("$value")).get("id") + " " + json.readTree(pair.get("$right")).get("id")));
    }

    static void keepLines(DataStream<String> lines) {
        lines.map(line -> sent.add(line)).sinkTo(new DiscardingSink<>());
    }
}

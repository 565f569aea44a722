import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;
import javax.tools.ToolProvider;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.TopicPartition;

/**
 * Runs printed code, one job at a time, as the lines of its input say. It answers each with a line that begins with "> ".
 *
 * <p>"start NAME" starts the code in NAME.txt, "settle TIME" waits until the job has dealt with all in its topics, of which TIME is the
 * newest event time, "sent" lists what it has sent, and "stop" stops it. Its topics are NAME-left and NAME-right.
 */
public abstract class Harness {
    /** A window's start and count, or the ids of a pair or of a row. Tasks run in this JVM, and so can add to it. */
    public static final List<String> sent = new Vector<>();
    public static String brokers, name;
    static Path folder;
    static Admin admin;

    abstract void start(String code) throws Exception;
    abstract void settle(long newest) throws Exception;
    abstract void stop() throws Exception;

    /** The arguments are the harness's class, the broker, and a folder on the class path. */
    public static void main(String[] args) throws Exception {
        brokers = args[1];
        Harness harness = (Harness) Class.forName(args[0]).getDeclaredConstructor().newInstance();
        folder = Path.of(args[2]);
        admin = Admin.create(Map.<String, Object>of("bootstrap.servers", brokers));
        for (Scanner in = new Scanner(System.in); in.hasNext(); ) {
            try {
                String command = in.next();
                if (command.equals("start")) {
                    sent.clear();
                    name = in.next();
                    harness.start(Files.readString(folder.resolve(name + ".txt")));
                }
                if (command.equals("settle")) harness.settle(in.nextLong());
                if (command.equals("stop")) harness.stop();
                System.out.println("> ok " + (command.equals("sent") ? String.join(";", sent.toArray(new String[0])) : ""));
            } catch (Exception e) {
                e.printStackTrace(System.out);
                System.out.println("> failed");
            }
        }
        System.exit(0);
    }

    /** Compiles the code, as it is, into a static method that is given one object and the topics, and calls that. */
    static void run(String imports, String parameters, String code, String ending, Object... given) throws Exception {
        Path source = Files.writeString(folder.resolve(name + ".java"), imports + """
            import com.fasterxml.jackson.databind.*;
            import com.fasterxml.jackson.databind.node.ObjectNode;
            import java.math.BigDecimal;
            import java.nio.charset.StandardCharsets;
            import java.util.*;
            import java.util.stream.Collectors;
            import java.util.stream.Stream;
            import org.apache.kafka.common.header.Header;
            public class %s { public static void build(%s) {
            String brokers = Harness.brokers, group = Harness.name, topic = group + "-left", leftTopic = topic, rightTopic = group + "-right";
            %s
            %s } }""".formatted(name, parameters, code, ending));
        if (ToolProvider.getSystemJavaCompiler().run(null, System.out, System.out, "-proc:none", "-nowarn", source.toString()) != 0) {
            throw new IOException("the code does not compile");
        }
        for (var method : Class.forName(name).getMethods()) {
            if (method.getName().equals("build")) method.invoke(null, given);
        }
    }

    /** Returns the ends of the job's topics, with those through which it repartitions. */
    static Map<TopicPartition, Long> ends() throws Exception {
        List<String> topics = admin.listTopics().names().get().stream().filter(t -> t.startsWith(name + "-") && !t.endsWith("-changelog")).toList();
        Map<TopicPartition, OffsetSpec> partitions = new HashMap<>();
        admin.describeTopics(topics).allTopicNames().get().forEach((topic, about) ->
            about.partitions().forEach(p -> partitions.put(new TopicPartition(topic, p.partition()), OffsetSpec.latest())));
        Map<TopicPartition, Long> ends = new HashMap<>();
        admin.listOffsets(partitions).all().get().forEach((partition, end) -> ends.put(partition, end.offset()));
        return ends;
    }

    /** Reports whether the job has committed up to some ends, which it asks for afterwards. */
    static boolean committed(Callable<Map<TopicPartition, Long>> ends) throws Exception {
        var committed = admin.listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata().get();
        return ends.call().entrySet().stream().allMatch(end -> end.getValue() <= (committed.get(end.getKey()) == null ? 0 : committed.get(end.getKey()).offset()));
    }

    static void await(Callable<Boolean> done) throws Exception {
        for (long start = System.nanoTime(); !done.call(); Thread.sleep(100)) {
            if (System.nanoTime() - start > 240e9) throw new IOException("the job stands still");
        }
    }
}

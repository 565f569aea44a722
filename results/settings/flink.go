package settings

import (
	"fmt"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

func dataStream(c *code, j job) (later string) {
	c.sayGiven(j, javaTopic, "env", "brokers", "group")
	if j.Timer() > 0 && j.Timer() != policies.DefaultInterval {
		c.add("env.getConfig().setAutoWatermarkInterval(%s);", javaLong(j.Timer().Milliseconds()))
	}
	if j.Parallelism > 0 {
		c.add("env.setParallelism(%d);", j.Parallelism)
	}
	c.add("ObjectMapper json = new ObjectMapper();")
	readers := each(j.inputs, func(in input) *javaReader {
		r := consumerRecordReader(in, flinkRecordKey)
		r.flat = true // a JsonNode would go through Kryo, which in Flink 1.20 fails on a null
		return r
	})
	stages, left := new(code), readers[0]
	rows := left.camel("events")
	if left.filter != "" {
		stages.add("%s = %[1]s.filter(event -> %s);", rows, java(left.carried).condition(left.filter, left.Topic))
	}
	later = "Later events are dropped; sideOutputLateData collects them."
	if j.Joins() {
		flinkJoin(stages, j, left, readers[1])
		rows, later = "pairs", "Later events are dropped, even if their partners are held; sideOutputLeftLateData and sideOutputRightLateData collect them."
	}
	for i, key := range j.windowKeys() {
		stages.add("var %s = %s.keyBy(event -> %s)", numbered("windows", i), rows, left.keyText(key))
		stages.chain("window(%s)", flinkWindows(j))
		if j.Lateness > 0 {
			stages.chain("allowedLateness(%s)", javaDuration(j.Lateness))
			later = fmt.Sprintf("For %s more, each late event sends its window again. Later ones are dropped.", span.Exact(j.Lateness))
		}
		stages.end(";")
	}
	for _, r := range readers {
		flinkSource(c, j, r)
	}
	c.lines = append(c.lines, stages.lines...)
	return later
}

func flinkRecordKey(f field) string {
	text := "new String(record.key(), StandardCharsets.UTF_8)"
	if f.path != "" {
		text = jsonText("json.readTree(record.key())", f)
	}
	return `(record.key() == null ? "" : ` + text + ")"
}

// flinkSource skips records as they are read, since any later they would have moved the watermark.
func flinkSource(c *code, j job, r *javaReader) {
	source, watermarks := r.camel("source"), r.camel("watermarks")
	c.add("var %s = KafkaSource.<Map<String, String>>builder().setBootstrapServers(brokers).setGroupId(group).setTopics(%s)", source, r.topics())
	c.chain("setDeserializer(new KafkaRecordDeserializationSchema<Map<String, String>>() {")
	c.add("        public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Map<String, String>> out) throws IOException {")
	r.readTime(c, strings.Repeat(" ", 12), "record.value() == null ? null : json.readTree(record.value())", "return", true)
	c.add(`            out.collect(event);`)
	c.add("        }")
	c.add("        public TypeInformation<Map<String, String>> getProducedType() { return Types.MAP(Types.STRING, Types.STRING); }")
	c.add("    }).build();")

	if j.Timer() > 0 {
		c.add("var %s = WatermarkStrategy.<Map<String, String>>forBoundedOutOfOrderness(%s)", watermarks, javaDuration(r.delay))
	} else {
		c.add("var %s = WatermarkStrategy.<Map<String, String>>forGenerator(context -> new BoundedOutOfOrdernessWatermarks<Map<String, String>>(%s) {", watermarks, javaDuration(r.delay))
		c.add("        public void onEvent(Map<String, String> event, long time, WatermarkOutput out) { super.onEvent(event, time, out); onPeriodicEmit(out); }")
		c.add("    })")
	}
	c.chain(`withTimestampAssigner((event, recordTime) -> Long.parseLong(event.get("$time")))`)
	if j.Idle > 0 {
		c.chain("withIdleness(%s)", javaDuration(j.Idle))
	}
	c.end(";")
	if j.WatermarkAt == policies.AfterSource {
		c.add("DataStream<Map<String, String>> %s = env.fromSource(%s, WatermarkStrategy.noWatermarks(), %q).assignTimestampsAndWatermarks(%s);", r.camel("events"), source, r.snake("events"), watermarks)
	} else {
		c.add("DataStream<Map<String, String>> %s = env.fromSource(%s, %s, %q);", r.camel("events"), source, watermarks, r.snake("events"))
	}
}

func flinkJoin(c *code, j job, left, right *javaReader) {
	keyed := func(r *javaReader) string {
		rows := r.camel("events")
		if key := r.key(); len(key) > 0 {
			rows += ".filter(event -> !" + r.keyIsNull(key, true) + ")"
		}
		return rows + ".keyBy(event -> " + r.keyText(r.key()) + ")"
	}
	c.add("DataStream<Map<String, String>> pairs = %s", keyed(left))
	c.chain("intervalJoin(%s)", keyed(right))
	c.chain("between(%s, %s)", javaDuration(j.Join.Lower), javaDuration(j.Join.Upper))
	c.chain("process(new ProcessJoinFunction<Map<String, String>, Map<String, String>, Map<String, String>>() {")
	c.add("        public void processElement(Map<String, String> left, Map<String, String> right, Context context, Collector<Map<String, String>> out) {")
	c.add("            var pair = new HashMap<>(left);")
	c.add(`            pair.put("$right", right.get("$value"));`)
	c.add("            out.collect(pair);")
	c.add("        }")
	c.add("    });")
}

func flinkWindows(j job) string {
	if j.Window.Gap > 0 {
		return "EventTimeSessionWindows.withGap(" + javaDuration(j.Window.Gap) + ")"
	}
	assigner, lengths := "Tumbling", javaDuration(j.Window.Size)
	if j.hops() {
		assigner, lengths = "Sliding", lengths+", "+javaDuration(j.Window.Slide)
	}
	if offset, _ := j.epochOffset(); offset > 0 {
		lengths += ", " + javaDuration(offset)
	}
	return assigner + "EventTimeWindows.of(" + lengths + ")"
}

package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

const streamsSerdes = "Serdes.String(), valueSerde"

func streamsLacks(j job) string {
	if offset, fixed := j.epochOffset(); !fixed || offset > 0 {
		return "its windows have no time zone and no offset, and start at multiples of their size in UTC. Simulate such windows."
	}
	return ""
}

func kafkaStreams(c *code, j job) (later string) {
	c.sayGiven(j, javaTopic, "builder", "a valueSerde of JsonNodes")
	readers := each(j.inputs, func(in input) *javaReader { return consumerRecordReader(in, streamsRecordKey) })
	stages := &code{comment: c.comment}
	for _, r := range readers {
		topics := r.topics()
		if len(r.Names) > 1 {
			topics = "List.of(" + topics + ")"
		}
		stages.add("KStream<String, JsonNode> %s = builder.stream(%s, Consumed.with(%s).withTimestampExtractor(%s))", r.camel("events"), topics, streamsSerdes, r.camel("eventTime"))
		for _, condition := range []string{r.where, r.filter} {
			if condition != "" {
				stages.chain("filter((key, row) -> %s)", java(r.carried).condition(condition, r.Topic))
			}
		}
		stages.end(";")
	}
	later = "Later records are dropped, as are those with null keys."
	if j.Joins() {
		streamsJoin(stages, j, readers[0], readers[1])
		later = "A later record misses the partners that are no longer kept."
	}
	for i, key := range j.windowKeys() {
		streamsWindows(stages, j, readers[0], i, key)
	}
	for _, r := range readers {
		c.add("TimestampExtractor %s = (record, partitionTime) -> { // -1 skips a record", r.camel("eventTime"))
		r.readTime(c, "    ", "(JsonNode) record.value()", "return -1", false)
		c.add("    return time;")
		c.add("};")
	}
	c.lines = append(c.lines, stages.lines...)
	return later
}

func streamsRecordKey(f field) string {
	text := "(String) record.key()"
	if f.path != "" {
		text = jsonText("valueSerde.deserializer().deserialize(record.topic(), ((String) record.key()).getBytes(StandardCharsets.UTF_8))", f)
	}
	return `(record.key() == null ? "" : ` + text + ")"
}

// keepsKey reports whether an input's records already have the job's key. Where only
// their partitions show that, it says so in the code.
func keepsKey(c *code, j job, r *javaReader) bool {
	switch key := r.key(); {
	case j.Repartitions || len(key) == 0:
		return false
	case slices.Equal(key, []field{{part: inKey}}):
		return true
	case j.TaskCount() == 1 && j.Partition == "": // a repartition changes nothing, and is right whatever the key is
		return false
	}
	c.say("This takes the topic's key to be %s, as its partitions suggest.", text.List(each(r.Keys[0], strconv.Quote), "and"))
	return true
}

func streamsKey(r *javaReader, key []field) string {
	if len(key) == 0 {
		return "(key, row) -> " + r.keyText(key)
	}
	return "(key, row) -> " + r.keyIsNull(key, r.side != "" && slices.Equal(key, r.key())) + " ? null : " + r.keyText(key)
}

func repartitioned(r *javaReader, key []field, tasks int) string {
	return fmt.Sprintf(".selectKey(%s).repartition(Repartitioned.with(%s).withNumberOfPartitions(%d))", streamsKey(r, key), streamsSerdes, tasks)
}

func streamsJoin(c *code, j job, left, right *javaReader) {
	keyed := func(r *javaReader) string {
		if keepsKey(c, j, r) {
			return r.camel("events")
		}
		return r.camel("events") + repartitioned(r, r.key(), j.TaskCount())
	}
	method, lefts, rights := "join", keyed(left), keyed(right)
	if j.Join.Kind == policies.LeftJoin {
		method = "leftJoin"
	}
	c.add("KStream<String, JsonNode> pairs = %s", lefts)
	c.chain("%s(%s,", method, rights)
	c.add(`        (JsonNode left, JsonNode right) -> left.<ObjectNode>deepCopy().set("$right", right),`)
	c.add("        JoinWindows.ofTimeDifferenceAndGrace(%s, %s).before(%s).after(%s),",
		javaDuration(max(j.Join.Lower.Abs(), j.Join.Upper.Abs())), javaDuration(j.Lateness), javaDuration(-j.Join.Lower), javaDuration(j.Join.Upper))
	c.add("        StreamJoined.with(%s, valueSerde));", streamsSerdes)
}

func streamsWindows(c *code, j job, r *javaReader, i int, key []field) {
	rows, grouped := "events", "groupByKey(Grouped.with("+streamsSerdes+"))"
	if j.Joins() {
		rows = "pairs"
	}
	switch keyed := i == 0 && slices.Equal(key, r.key()); {
	case keyed && (j.Joins() || keepsKey(c, j, r)):
	case j.Tasks > 0:
		rows += repartitioned(r, key, j.Tasks)
	default:
		grouped = "groupBy(" + streamsKey(r, key) + ", " + strings.TrimPrefix(grouped, "groupByKey(")
	}
	if i > 0 {
		c.say("The repartition for this key was not simulated, and can lose more.")
	}
	w, grace, store := j.Window, javaDuration(j.Lateness), "Window"
	windows := fmt.Sprintf("TimeWindows.ofSizeAndGrace(%s, %s)", javaDuration(w.Size), grace)
	if w.Gap > 0 {
		windows, store = fmt.Sprintf("SessionWindows.ofInactivityGapAndGrace(%s, %s)", javaDuration(w.Gap), grace), "Session"
	} else if j.hops() {
		windows += ".advanceBy(" + javaDuration(w.Slide) + ")"
	}
	c.add("KTable<Windowed<String>, Long> %s = %s", numbered("results", i), rows)
	c.chain("%s", grouped)
	c.chain("windowedBy(%s)", windows)
	// The cache would hold a result for up to 30 s more.
	c.chain("count(Materialized.<String, Long, %sStore<Bytes, byte[]>>with(Serdes.String(), Serdes.Long()).withCachingDisabled())", store)
	if j.Emits() == policies.EmitFinal {
		c.chain("suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))")
	}
	c.end(";")
}

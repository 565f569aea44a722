package settings

import (
	"fmt"
	"time"

	"github.com/latelab/latelab/internal/span"
)

func beamLacks(j job) string {
	switch {
	case j.Idle > 0:
		return "KafkaIO has no idle timeout. Simulate its own rule instead, which follows the clock while a partition is silent."
	case j.hops() || j.Window.Offset%span.Day != 0:
		return lacksZones(j)
	}
	return ""
}

func beam(c *code, j job) (later string) {
	const record = "KafkaRecord<String, JsonNode>"
	r := &javaReader{input: j.inputs[0], row: "record.getKV().getValue()", recordKey: beamRecordKey, keepsRecord: true,
		timestamp: "record.getTimestamp()", topic: "record.getTopic()", partition: "record.getPartition()", offset: "record.getOffset()", headers: "record.getHeaders()"}
	c.sayGiven(j, javaTopic, "pipeline", "a KafkaIO.Read<String, JsonNode> read")
	c.add("Instant skip = BoundedWindow.TIMESTAMP_MIN_VALUE; // Joda's")
	c.add("SerializableFunction<%s, Instant> eventTime = record -> {", record)
	r.readTime(c, "    ", r.row, "return skip", true)
	c.add("    return new Instant(time);")
	c.add("};")
	c.add("var events = pipeline.apply(read.withTopics(List.of(%s)).withTimestampPolicyFactory((partition, previous) ->", r.topics())
	if j.KafkaIO {
		c.add("    new CustomTimestampPolicyWithLimitedDelay<>(eventTime, %s, previous)))", jodaDuration(r.delay))
	} else {
		c.add(`    new TimestampPolicy<String, JsonNode>() {
        Instant watermark = previous.orElse(skip);
        public Instant getTimestampForRecord(PartitionContext context, %s record) {
            Instant time = eventTime.apply(record), trailing = time.minus(%s);
            if (trailing.isAfter(watermark)) watermark = trailing;
            return time;
        }
        public Instant getWatermark(PartitionContext context) { return watermark; }
    }))`, record, jodaDuration(r.delay))
	}
	c.chain("apply(Filter.by(record -> eventTime.apply(record).isAfter(skip)));")
	for i, key := range j.windowKeys() {
		c.add("var %s = events", numbered("windows", i))
		if r.filter != "" {
			c.chain("apply(Filter.by(record -> %s))", java(r.carried).condition(r.filter, r.Topic))
		}
		c.chain("apply(WithKeys.of((%s record) -> %s).withKeyType(TypeDescriptors.strings()))", record, r.keyText(key))
		c.chain("apply(Window.<KV<String, %s>>into(%s)", record, beamWindows(j))
		if j.Lateness > 0 {
			c.add("        .withAllowedLateness(%s).accumulatingFiredPanes()", jodaDuration(j.Lateness))
		}
		c.end(");")
	}
	if j.Lateness > 0 {
		return fmt.Sprintf("For %s more, a late event sends a late pane. Later ones are dropped.", span.Exact(j.Lateness))
	}
	return "Later events are dropped."
}

func beamRecordKey(f field) string {
	if f.path != "" { // parsing it would take a checked exception
		return "TRANSLATE_THIS(" + javaString("key."+f.path) + ")"
	}
	return `Objects.toString(record.getKV().getKey(), "")`
}

func beamWindows(j job) string {
	w := j.Window
	offset, fixed := j.epochOffset()
	windows := "FixedWindows.of(" + jodaDuration(w.Size) + ")"
	switch {
	case w.Gap > 0:
		return "Sessions.withGapDuration(" + jodaDuration(w.Gap) + ")"
	case !fixed:
		first := time.Unix(0, 0).UTC().Add(w.Offset)
		return fmt.Sprintf("CalendarWindows.days(%d).withTimeZone(DateTimeZone.forID(%s)).withStartingDay(%d, %d, %d)",
			w.Size/span.Day, javaString(j.Zone.String()), first.Year(), first.Month(), first.Day())
	case j.hops():
		windows = fmt.Sprintf("SlidingWindows.of(%s).every(%s)", jodaDuration(w.Size), jodaDuration(w.Slide))
	}
	if offset > 0 {
		windows += ".withOffset(" + jodaDuration(offset) + ")"
	}
	return windows
}

func jodaDuration(d time.Duration) string {
	n, unit := wholeUnits(d)
	switch {
	case d == 0:
		return "Duration.ZERO"
	case unit == "Millis":
		return fmt.Sprintf("Duration.millis(%s)", javaLong(n))
	}
	return fmt.Sprintf("Duration.standard%s(%s)", unit, javaLong(n))
}

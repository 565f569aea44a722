package settings

import (
	"fmt"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
)

func beam(j spec) Code {
	row := jsonRow()
	c := &code{dialect: row.dialect}
	c.sayGiven("read is a KafkaIO.Read<String, JsonNode> of values", j, j.Input)
	c.say("Instant and Duration are Joda's. Put this in a static method, as Beam serializes the lambdas.")
	if j.Idle > 0 {
		c.say("KafkaIO cannot do what was simulated: it has no idle timeout, so a silent partition holds this watermark for good, not for %s.", span.Exact(j.Idle))
		c.say("Simulate KafkaIO's own rule instead, which follows the clock while a partition is silent.")
	} else {
		beamWatermark(c, j, row)
		beamWindows(c, j, row)
	}
	later := "An event is dropped once the watermark has passed the end of its window."
	if j.Lateness > 0 {
		later = fmt.Sprintf("Until the watermark is %s past the end of a window, a late event sends a late pane. Later ones are dropped.", span.Exact(j.Lateness))
	}
	if !j.KafkaIO {
		later += " KafkaIO's withCreateTime is another rule: with no backlog it follows the clock, and so drops events that lag steadily."
	}
	return Code{API: "Beam", Text: c.String(), LaterEvents: later}
}

func beamWatermark(c *code, j spec, row javaRow) {
	delay := jodaDuration(j.Input.Watermark)
	c.add("SerializableFunction<KafkaRecord<String, JsonNode>, Instant> eventTime = record -> {")
	c.add("    JsonNode row = record.getKV().getValue();")
	c.add("    return new Instant(%s);", row.millis(j.Input.EventTime))
	c.add("};")
	c.add("TimestampPolicyFactory<String, JsonNode> watermarks = (partition, previous) ->")
	if j.KafkaIO {
		c.add("    new CustomTimestampPolicyWithLimitedDelay<>(eventTime, %s, previous);", delay)
	} else {
		c.add(`    new TimestampPolicy<String, JsonNode>() {
        Instant watermark = previous.orElse(BoundedWindow.TIMESTAMP_MIN_VALUE);
        @Override public Instant getTimestampForRecord(PartitionContext context, KafkaRecord<String, JsonNode> record) {
            Instant time = eventTime.apply(record), trailing = time.minus(%s);
            if (trailing.isAfter(watermark)) watermark = trailing;
            return time;
        }
        @Override public Instant getWatermark(PartitionContext context) { return watermark; }
    };`, delay)
	}
	c.add("PCollection<JsonNode> events = pipeline.apply(read.withTimestampPolicyFactory(watermarks).withoutMetadata()).apply(Values.create());")
}

func beamWindows(c *code, j spec, row javaRow) {
	if j.Window.isZero() {
		return
	}
	windows := beamWindowFn(j.Window)
	if windows == "" {
		c.say("%s", j.Window.lacksZones("Beam"))
		return
	}
	for i, key := range j.Input.keys() {
		selector := `"all"`
		if len(key) > 0 {
			selector = strings.Join(each(key, row.textOf), ` + "\0" + `)
		}
		c.add("PCollection<KV<String, JsonNode>> %s = events", numbered("windows", i))
		c.chain("apply(WithKeys.of((JsonNode row) -> %s).withKeyType(TypeDescriptors.strings()))", selector)
		c.chain("apply(Window.<KV<String, JsonNode>>into(%s)", windows)
		if j.Lateness > 0 {
			c.add("        .withAllowedLateness(%s).accumulatingFiredPanes()", jodaDuration(j.Lateness))
		}
		c.end(");")
	}
}

// beamWindowFn returns "" if Beam has no such windows.
func beamWindowFn(w Window) string {
	offset, fixed := w.epochOffset()
	windows := "FixedWindows.of(" + jodaDuration(w.Size) + ")"
	switch {
	case w.Gap > 0:
		return "Sessions.withGapDuration(" + jodaDuration(w.Gap) + ")"
	case !fixed && (w.hops() || w.Offset%span.Day != 0):
		return ""
	case !fixed:
		first := time.Unix(0, 0).UTC().Add(w.Offset)
		return fmt.Sprintf("CalendarWindows.days(%d).withTimeZone(DateTimeZone.forID(%s)).withStartingDay(%d, %d, %d)",
			w.Size/span.Day, javaString(w.Zone), first.Year(), first.Month(), first.Day())
	case w.hops():
		windows = fmt.Sprintf("SlidingWindows.of(%s).every(%s)", jodaDuration(w.Size), jodaDuration(w.Slide))
	}
	if offset > 0 {
		windows += ".withOffset(" + jodaDuration(offset) + ")"
	}
	return windows
}

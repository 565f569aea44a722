package settings

import (
	"fmt"

	"github.com/latelab/latelab/internal/span"
)

func kafkaStreams(j spec) Code {
	row := jsonRow()
	c := &code{dialect: row.dialect}
	c.sayGiven("valueSerde reads the topic's values as JsonNodes", j, j.Input)
	if len(j.Input.Key) > 0 {
		c.say("The topic's key is %s. A groupBy would repartition, and so change each task's stream time.", c.names(j.Input.Key))
	}
	c.add("TimestampExtractor eventTime = (record, partitionTime) -> {")
	c.add("    JsonNode row = (JsonNode) record.value();")
	c.add("    return %s;", row.millis(j.Input.EventTime))
	c.add("};")
	c.add("KStream<String, JsonNode> events = builder.stream(topic, Consumed.with(Serdes.String(), valueSerde).withTimestampExtractor(eventTime));")
	kafkaWindows(c, j)
	return Code{API: "Kafka Streams", Text: c.String(),
		LaterEvents: "A record is dropped once its partition's stream time has reached the end of its window plus the grace, and so is one with a null key. It shows only in the log and in the dropped-records metric."}
}

func kafkaWindows(c *code, j spec) {
	w, grace := j.Window, javaDuration(j.Input.Watermark+j.Lateness)
	switch offset, fixed := w.epochOffset(); {
	case w.isZero():
		c.add("Duration grace = %s;", grace)
		return
	case !fixed || offset > 0:
		c.say("Kafka Streams cannot do what was simulated: its windows have no time zone and no offset, and start at multiples of their size in UTC.")
		c.say("Simulate such windows: the grace that they need may not be %s.", span.Exact(j.Input.Watermark+j.Lateness))
		return
	}
	windows := fmt.Sprintf("TimeWindows.ofSizeAndGrace(%s, %s)", javaDuration(w.Size), grace)
	if w.Gap > 0 {
		windows = fmt.Sprintf("SessionWindows.ofInactivityGapAndGrace(%s, %s)", javaDuration(w.Gap), grace)
	} else if w.hops() {
		windows += ".advanceBy(" + javaDuration(w.Slide) + ")"
	}
	c.add("KTable<Windowed<String>, Long> results = events.groupByKey()")
	c.chain("windowedBy(%s)", windows)
	c.chain("count()")
	if !j.Updates {
		c.chain("suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))")
	}
	c.end(";")
	for _, key := range j.Input.moreKeys {
		c.say("Kafka Streams cannot also go by %s as was simulated, since that needs a repartition.", c.names(key))
	}
}

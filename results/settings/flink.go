package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
)

func dataStream(j spec) Code {
	row := flinkRow()
	c := &code{dialect: row.dialect}
	for _, in := range j.inputs() {
		c.sayGiven(in.camel("source")+" is a Source of Rows", j, in.Stream)
	}
	if j.Interval > 0 {
		c.add("env.getConfig().setAutoWatermarkInterval(%s);", javaLong(j.Interval.Milliseconds()))
	}
	for _, in := range j.inputs() {
		// Given to the source, the strategy keeps a watermark for each partition.
		c.add("WatermarkStrategy<Row> %s = WatermarkStrategy.<Row>forBoundedOutOfOrderness(%s)", in.camel("watermarks"), javaDuration(in.Watermark))
		c.chain("withTimestampAssigner((row, recordTime) -> %s)", row.millis(in.EventTime))
		if j.Idle > 0 {
			c.chain("withIdleness(%s)", javaDuration(j.Idle))
		}
		c.end(";")
		c.add("DataStream<Row> %s = env.fromSource(%s, %s, %q);", in.camel("events"), in.camel("source"), in.camel("watermarks"), in.snake("events"))
	}
	later := "An event is dropped once the watermark has passed the end of its window; sideOutputLateData collects such events instead."
	switch {
	case j.Join != nil && j.Join.Left, j.Dedup != nil:
		c.say("DataStream has no left interval join and no deduplication by event time: use Flink SQL.")
	case j.Join != nil:
		keyType, left := flinkKey(j.Input.Key)
		_, right := flinkKey(j.Join.Right.Key)
		c.add("KeyedStream.IntervalJoined<Row, Row, %s> pairs = leftEvents.keyBy(%s)", keyType, left)
		c.chain("intervalJoin(rightEvents.keyBy(%s))", right)
		c.chain("between(%s, %s);", javaDuration(j.Join.Lower), javaDuration(j.Join.Upper))
		later = "An event behind the lesser of the two watermarks is dropped, even if its partner is still held; sideOutputLeftLateData and sideOutputRightLateData collect such events instead."
	case !j.Window.isZero():
		flinkWindows(c, j)
	}
	if j.Lateness > 0 {
		later = fmt.Sprintf("Until the watermark is %s past the end of a window, each late event sends that window again. Later ones are dropped; sideOutputLateData collects them instead.", span.Exact(j.Lateness))
	}
	return Code{API: "Flink DataStream", Text: c.String(), LaterEvents: later}
}

func flinkWindows(c *code, j spec) {
	w := j.Window
	offset, fixed := w.epochOffset()
	if !fixed {
		c.say("%s", w.lacksZones("DataStream"))
		return
	}
	lengths := javaDuration(w.Size)
	if w.hops() {
		lengths += ", " + javaDuration(w.Slide)
	}
	if offset > 0 {
		lengths += ", " + javaDuration(offset)
	}
	assigner := "TumblingEventTimeWindows.of(" + lengths + ")"
	if w.Gap > 0 {
		assigner = "EventTimeSessionWindows.withGap(" + javaDuration(w.Gap) + ")"
	} else if w.hops() {
		assigner = "SlidingEventTimeWindows.of(" + lengths + ")"
	}
	for i, key := range j.Input.keys() {
		keyType, selector := flinkKey(key)
		c.add("WindowedStream<Row, %s, TimeWindow> %s = events", keyType, numbered("windows", i))
		c.chain("keyBy(%s)", selector)
		c.chain("window(%s)", assigner)
		if j.Lateness > 0 {
			c.chain("allowedLateness(%s)", javaDuration(j.Lateness))
		}
		c.end(";")
	}
}

// flinkKey returns the Java type of a key, and the arguments of keyBy.
func flinkKey(columns []string) (keyType, selector string) {
	fields := each(columns, flinkRow().textOf)
	switch len(fields) {
	case 0:
		return "String", `row -> "all", Types.STRING`
	case 1:
		return "String", "row -> " + fields[0] + ", Types.STRING"
	}
	types := slices.Repeat([]string{"Types.STRING"}, len(fields))
	return "Row", fmt.Sprintf("row -> Row.of(%s), Types.ROW(%s)", strings.Join(fields, ", "), strings.Join(types, ", "))
}

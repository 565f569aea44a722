package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// pySpark writes Python, which reads every escape that strconv.Quote writes.
func pySpark(j spec) Code {
	c := &code{dialect: dialect{"#", strconv.Quote, "a timestamp, or ISO 8601 text with an offset", "a timestamp_ntz, a date, or ISO 8601 text with no offset"}}
	for _, in := range j.inputs() {
		c.sayGiven(in.snake("source")+" is a streaming DataFrame", j, in.Stream)
	}
	c.add("from pyspark.sql import functions as F")
	for _, in := range j.inputs() {
		rowTime := sparkRowTime(j, in.Stream)
		c.add("%s = (%s", in.snake("events"), in.snake("source"))
		c.chain("withColumn(%q, %s)", rowTime, sparkInstant(in.EventTime))
		c.chain("withWatermark(%s, %q))", sparkColumn(rowTime), sparkInterval(in.Watermark))
	}
	later := "An event within the delay is never dropped. A later one is dropped once the watermark of the batch before has reached the end of its window, with no side output."
	switch {
	case j.Join != nil:
		sparkJoin(c, j)
		later = "A row at or behind the watermark of the batch before is dropped. A left row that is dropped is not padded: it vanishes."
	case j.Dedup != nil:
		sparkDedup(c, j)
		later = "A row at or behind the watermark of the batch before is dropped, even if it is the first of its kind."
	case !j.Window.isZero():
		sparkWindows(c, j)
	}
	return Code{API: "Spark Structured Streaming", Text: c.String(), LaterEvents: later}
}

// sparkRowTime names the column that has a stream's watermark.
func sparkRowTime(j spec, s Stream) string {
	if s.EventTime.split() {
		return j.newColumn()
	}
	return s.EventTime.name()
}

// sparkColumn quotes a name where Spark would read a dot or a backtick in it as syntax.
func sparkColumn(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
		name = backticks(name)
	}
	return strconv.Quote(name)
}

// sparkInstant spells the event time as a timestamp, whatever the session's zone.
func sparkInstant(at TimeColumn) string {
	column := "F.col(" + sparkColumn(at.name()) + ")"
	if at.split() {
		column = fmt.Sprintf(`F.concat_ws(" ", %s, F.col(%s))`, column, sparkColumn(at.Names[1]))
	}
	switch {
	case at.local():
		return fmt.Sprintf(`F.concat(%s.cast("timestamp_ntz").cast("string"), F.lit(%q)).cast("timestamp")`, column, " "+at.zone())
	case at.Form == EpochSeconds:
		return fmt.Sprintf(`F.timestamp_micros(F.round(%s * 1e6).cast("long"))`, column)
	case at.Form == EpochMillis:
		return fmt.Sprintf(`F.timestamp_millis(%s.cast("long"))`, column)
	case at.Form == EpochMicros:
		return fmt.Sprintf(`F.timestamp_micros(%s.cast("long"))`, column)
	case at.Form == EpochNanos:
		return fmt.Sprintf(`F.timestamp_micros(F.call_function("div", %s.cast("long"), F.lit(1000)))`, column)
	}
	return column + `.cast("timestamp")`
}

func sparkWindows(c *code, j spec) {
	w, rowTime := j.Window, sparkColumn(sparkRowTime(j, j.Input))
	offset, fixed := w.epochOffset()
	if !fixed {
		c.say("%s", w.lacksZones("Spark"))
		return
	}
	window := fmt.Sprintf("F.window(%s, %q", rowTime, sparkInterval(w.Size))
	if w.Gap > 0 {
		window = fmt.Sprintf("F.session_window(%s, %q", rowTime, sparkInterval(w.Gap))
	} else if w.hops() {
		window += fmt.Sprintf(", %q", sparkInterval(w.Slide))
	}
	if offset > 0 {
		window += fmt.Sprintf(", startTime=%q", sparkInterval(offset))
	}
	for i, key := range j.Input.keys() {
		if w.Gap > 0 && len(key) == 0 {
			c.say("Spark cannot do what was simulated: its sessions need a key. Name one, and simulate again.")
			return
		}
		c.add("%s = events.groupBy(%s).count()", numbered("results", i), strings.Join(append([]string{window + ")"}, each(key, sparkColumn)...), ", "))
		sparkWriter(c, j, i)
	}
}

func sparkJoin(c *code, j spec) {
	if len(j.Input.Key) == 0 {
		c.say("Spark cannot do what was simulated: its joins of two streams need a key. Name one, and simulate again.")
		return
	}
	kind := "inner"
	if j.Join.Left {
		kind = "left_outer"
	}
	left, right := "l."+backticks(sparkRowTime(j, j.Input)), "r."+backticks(sparkRowTime(j, j.Join.Right))
	c.add("matches = F.expr(")
	for i, condition := range joinConditions(j, left, right, func(d time.Duration) string { return "INTERVAL " + sparkInterval(d) }) {
		if i > 0 {
			condition = " AND " + condition
		}
		c.add("    %q", condition)
	}
	c.end(")")
	c.add(`results = left_events.alias("l").join(right_events.alias("r"), matches, %q)`, kind)
	sparkWriter(c, j, 0)
}

func sparkDedup(c *code, j spec) {
	at := j.Input.EventTime.Names
	columns, method := slices.Clone(j.Dedup), "dropDuplicatesWithinWatermark"
	isTime := func(column string) bool { return slices.Contains(at, column) || column == strings.Join(at, "+") }
	hasTime := !slices.ContainsFunc(at, func(part string) bool { return !slices.Contains(columns, part) })
	if len(at) > 0 && hasTime || slices.Contains(columns, strings.Join(at, "+")) {
		columns, method = append(slices.DeleteFunc(columns, isTime), sparkRowTime(j, j.Input)), "dropDuplicates"
	}
	c.add("results = events.%s([%s])", method, strings.Join(each(columns, strconv.Quote), ", "))
	sparkWriter(c, j, 0)
}

func sparkWriter(c *code, j spec, i int) {
	mode := "append"
	if j.Updates && j.Window.Size > 0 {
		mode = "update"
	}
	c.add("%s = %s.writeStream.outputMode(%q)", numbered("writer", i), numbered("results", i), mode)
	if j.Trigger > 0 {
		c.end(fmt.Sprintf(".trigger(processingTime=%q)", sparkInterval(j.Trigger)))
	}
}

func sparkInterval(d time.Duration) string {
	n, unit := wholeUnits(d)
	switch {
	case d == 0:
		unit = "seconds"
	case unit == "Millis":
		unit = "milliseconds"
	}
	if n == 1 {
		unit = strings.TrimSuffix(unit, "s")
	}
	return fmt.Sprintf("%d %s", n, strings.ToLower(unit))
}

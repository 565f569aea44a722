package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/policies"
)

func sparkLacks(j job) string {
	keyless := slices.ContainsFunc(j.windowKeys(), func(key []field) bool { return len(key) == 0 })
	if j.Window.Gap > 0 && keyless || j.Joins() && len(j.inputs[0].key()) == 0 {
		return "its sessions and its joins need a key. Name one, and simulate again."
	}
	return lacksZones(j)
}

// pySpark writes Python, which reads every escape that strconv.Quote writes.
func pySpark(c *code, j job) (later string) {
	c.sayGiven(j, sparkTopic, "spark", "brokers")
	c.add("from pyspark.sql import functions as F")
	readers := each(j.inputs, func(in input) *sqlReader { return &sqlReader{input: in, quote: sparkString, place: sparkPlace} })
	stages, left, rows := new(code), readers[0], "events"
	later = "Later events are dropped, with no side output."
	switch {
	case j.Joins():
		rows, later = "pairs", "Later rows are dropped, and a left row that is dropped is not padded."
		sparkJoin(stages, j, left, readers[1])
	case j.Deduplicates():
		rows, later = "firsts", "A later row is dropped, even if it is the first of its kind."
		method, id := "dropDuplicatesWithinWatermark", each(left.dedupFields(), left.column)
		if j.Dedup.ByTime {
			method, id = "dropDuplicates", append(id, j.rowTime())
		}
		stages.add("firsts = events.%s([%s])", method, strings.Join(each(id, strconv.Quote), ", "))
	}
	if !j.Windowed() {
		sparkWriter(stages, j, rows, 0)
	}
	for i, key := range j.windowKeys() {
		groups := append([]string{sparkWindows(j)}, each(each(key, left.quotedColumn), strconv.Quote)...)
		totals := each(aggregates(j, left), func(sql string) string { return fmt.Sprintf("F.expr(%q)", sql) })
		stages.add("%s = %s.groupBy(%s).agg(%s)", numbered("results", i), rows, strings.Join(groups, ", "), strings.Join(totals, ", "))
		sparkWriter(stages, j, numbered("results", i), i)
	}
	for _, r := range readers {
		sparkSource(c, j, r)
	}
	c.lines = append(c.lines, stages.lines...)
	return later
}

func sparkTopic(in input) string { return in.snake("topic") }

func sparkString(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(s) + "'"
}

func sparkPlace(f field) string {
	switch {
	case f.part == inValue:
		return "fields." + dotted(f)
	case f.part == inKey && f.path != "":
		return "get_json_object(CAST(key AS STRING), " + sparkString("$."+f.path) + ")"
	case f.part == inHeader:
		return "CAST(try_element_at(filter(headers, h -> h.key = " + sparkString(f.path) + "), -1).value AS STRING)"
	}
	return "CAST(" + sparkOwn(f) + " AS STRING)"
}

func sparkOwn(f field) string {
	return map[part]string{inKey: "key", itsTimestamp: "timestamp", itsTopic: "topic", itsPartition: "partition", itsOffset: "offset", theClock: "current_timestamp()"}[f.part]
}

// sparkSource filters before the watermark, where Spark would move a filter anyway.
func sparkSource(c *code, j job, r *sqlReader) {
	eventTime, conditions := r.guarded(func(at timeField) string { return sparkMicros(r, at) }, time.Microsecond)
	conditions = slices.Insert(conditions, 0, "fields IS NOT NULL")
	if r.filter != "" {
		conditions = append(conditions, r.language().condition(r.filter, r.Topic))
	}
	columns := []string{"timestamp_micros(" + eventTime + ") AS " + j.rowTime()}
	for _, f := range r.named {
		columns = append(columns, r.place(f)+" AS "+r.quotedColumn(f))
	}
	topic := sparkTopic(r.input)
	if len(r.Names) > 0 {
		topic = strconv.Quote(strings.Join(r.Names, ","))
	}
	c.add(`%s = (spark.readStream.format("kafka").option("kafka.bootstrap.servers", brokers).option("subscribe", %s)`, r.snake("events"), topic)
	c.chain(`option("startingOffsets", "earliest")`)
	if j.MaxOffsets > 0 {
		c.end(fmt.Sprintf(`.option("maxOffsetsPerTrigger", %d)`, j.MaxOffsets))
	}
	if r.uses(inHeader) {
		c.end(`.option("includeHeaders", True)`)
	}
	c.chain(`load().withColumn("fields", F.from_json(F.col("value").cast("string"), %q))`, "STRUCT<"+strings.Join(r.schema("STRUCT<%s>"), ", ")+">")
	c.chain("where(%q)", strings.Join(conditions, " AND "))
	c.chain(`selectExpr(%s, "value AS record_value")`, strings.Join(each(columns, strconv.Quote), ", "))
	c.chain("where(%q)", j.rowTime()+" IS NOT NULL")
	c.chain("withWatermark(%q, %q))", j.rowTime(), sparkInterval(r.delay))
}

// sparkMicros spells a time in microseconds since 1970, whatever the session's zone.
func sparkMicros(r *sqlReader, at timeField) string {
	var micros string
	switch {
	case at.builtIn():
		micros = "unix_micros(" + sparkOwn(at.fields[0]) + ")"
	case at.form == LocalTime:
		return fmt.Sprintf("unix_micros(CAST(CAST(CAST(%s AS TIMESTAMP_NTZ) AS STRING) || ' %s' AS TIMESTAMP))", r.timeText(at), at.zoneName())
	case at.form == InstantTime:
		micros = "unix_micros(CAST(" + r.timeText(at) + " AS TIMESTAMP))"
	default:
		micros = r.count(at, 6)
	}
	if at.zone == "" {
		return micros
	}
	return fmt.Sprintf("unix_micros(to_utc_timestamp(timestamp_micros(%s), '%s'))", micros, at.zone)
}

func sparkWindows(j job) string {
	w := j.Window
	if w.Gap > 0 {
		return fmt.Sprintf("F.session_window(%q, %q)", j.rowTime(), sparkInterval(w.Gap))
	}
	window := fmt.Sprintf("F.window(%q, %q", j.rowTime(), sparkInterval(w.Size))
	if j.hops() {
		window += fmt.Sprintf(", %q", sparkInterval(w.Slide))
	}
	if offset, _ := j.epochOffset(); offset > 0 {
		window += fmt.Sprintf(", startTime=%q", sparkInterval(offset))
	}
	return window + ")"
}

func sparkJoin(c *code, j job, left, right *sqlReader) {
	kind := "inner"
	if j.Join.Kind == policies.LeftJoin {
		kind = "left_outer"
	}
	c.add("matches = F.expr(")
	for i, condition := range joinConditions(j, left, right, func(d time.Duration) string { return "INTERVAL " + sparkInterval(d) }) {
		if i > 0 {
			condition = " AND " + condition
		}
		c.add("    %q", condition)
	}
	c.end(")")
	c.add(`pairs = left_events.alias("l").join(right_events.alias("r"), matches, %q)`, kind)
	if j.Staged() {
		c.end(`.select("l.*")`)
	}
}

func sparkWriter(c *code, j job, results string, i int) {
	mode := "append"
	if j.Emits() == policies.EmitUpdates {
		mode = "update"
	}
	c.add("%s = %s.writeStream.outputMode(%q)", numbered("writer", i), results, mode)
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

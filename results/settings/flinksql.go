package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

func flinkSQLLacks(j job) string {
	switch _, fixed := j.epochOffset(); {
	case j.WatermarkAt == policies.AfterSource:
		return "its Kafka connector keeps the watermark at the source. Simulate that."
	case j.hops() && j.Window.Size%j.Window.Slide != 0:
		return "the size of its hopping windows is a multiple of their slide. Use DataStream."
	case !fixed && j.Window.Offset > 0:
		return fmt.Sprintf("with an offset in %s, whose clocks change, its windows lose rows that came in time (FLINK-36664). Simulate them in UTC.", j.Zone)
	}
	return ""
}

func sqlLacksOfDataStream(j job) string {
	if j.Lateness > 0 || j.Joins() {
		return "it has no allowed lateness, and its join has other rules."
	}
	return flinkSQLLacks(j)
}

// sqlLikeDataStream waits 1 ms more, since SQL's own rule closes a window that much sooner.
func sqlLikeDataStream(c *code, j job) (later string) {
	j.inputs = slices.Clone(j.inputs)
	j.inputs[0].delay += time.Millisecond
	return flinkSQL(c, j)
}

func flinkSQL(c *code, j job) (later string) {
	c.sayGiven(j, sqlTopic, "${brokers}", "${group}")
	zone := "UTC" // windows begin by the session's clocks, whatever their size
	if _, fixed := j.epochOffset(); !fixed {
		zone = j.Zone.String()
	}
	c.add("SET 'table.local-time-zone' = '%s';", zone)
	if j.Timer() > 0 && j.Timer() != policies.DefaultInterval {
		c.add("SET 'pipeline.auto-watermark-interval' = '%d ms';", j.Timer().Milliseconds())
	}
	if j.Idle > 0 {
		c.add("SET 'table.exec.source.idle-timeout' = '%d ms';", j.Idle.Milliseconds())
	}
	if j.Parallelism > 0 {
		c.add("SET 'parallelism.default' = '%d';", j.Parallelism)
	}
	readers := each(j.inputs, func(in input) *sqlReader { return &sqlReader{input: in, quote: flinkString, place: flinkPlace} })
	stages, left, rows := new(code), readers[0], "events"
	later = "Later events are dropped, with no side output."
	switch {
	case j.Joins():
		rows, later = "pairs", "A later row misses the partners that the watermark has swept away."
		flinkSQLJoin(stages, j, left, readers[1])
	case j.Deduplicates():
		rows, later = "firsts", "A row behind the watermark is dropped, even if it is the first of its kind."
		flinkSQLDedup(stages, j, left)
	}
	for _, key := range j.windowKeys() {
		flinkSQLWindows(stages, j, left, rows, key)
	}
	for _, r := range readers {
		flinkTable(c, j, r)
	}
	c.lines = append(c.lines, stages.lines...)
	return later
}

func sqlTopic(in input) string { return "${" + in.snake("topic") + "}" }

func flinkString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func flinkPlace(f field) string {
	switch own := (field{part: f.part}).name(); {
	case f.part == inValue:
		return dotted(f)
	case f.part == inKey && f.path != "":
		return "JSON_VALUE(record_key, " + flinkString("$."+f.path) + ")"
	case f.part == inKey:
		return own
	case f.part == inHeader:
		return "CAST(headers[" + flinkString(f.path) + "] AS STRING)" // DECODE does not compile in a watermark
	case f.part == theClock:
		return "CAST(CURRENT_ROW_TIMESTAMP() AS STRING)"
	default:
		return "CAST(" + own + " AS STRING)"
	}
}

// flinkTable declares the topic. Its watermark sees every record, so one that is to be
// skipped is given the time 0, which moves nothing, and a view leaves it out.
func flinkTable(c *code, j job, r *sqlReader) {
	eventTime, conditions := r.guarded(func(at timeField) string { return flinkMillis(r, at) }, time.Millisecond)
	shift, _ := j.epochOffset()
	if shift > 0 {
		eventTime += fmt.Sprint(" - ", shift.Milliseconds())
	}
	if conditions != nil {
		eventTime = "CASE WHEN " + strings.Join(conditions, " AND ") + " THEN " + eventTime + " END"
	}
	kept := j.rowTime() + " > TO_TIMESTAMP_LTZ(0, 3)"
	if r.filter != "" {
		kept += " AND " + r.language().condition(r.filter, r.Topic)
	}
	columns := r.schema("ROW<%s>")
	for _, own := range []struct {
		part
		column string
	}{
		{inKey, "record_key STRING"}, {inHeader, "headers MAP<STRING, BYTES> METADATA"}, {itsTimestamp, "record_timestamp TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'"},
		{itsTopic, "record_topic STRING METADATA FROM 'topic' VIRTUAL"}, {itsPartition, "record_partition INT METADATA FROM 'partition' VIRTUAL"}, {itsOffset, "record_offset BIGINT METADATA FROM 'offset' VIRTUAL"},
	} {
		if r.uses(own.part) {
			columns = append(columns, own.column)
		}
	}
	c.add("CREATE TEMPORARY TABLE %s (", r.snake("records"))
	c.add("  %s,", strings.Join(columns, ", "))
	for _, f := range r.named {
		if f.path != "" && (f.part != inValue || len(f.steps()) > 1) {
			c.add("  %s AS %s,", r.quotedColumn(f), r.place(f))
		}
	}
	if shift > 0 {
		c.add("  -- The time is moved, since windows with an offset or a steady zone lose rows that came in time (FLINK-36664).")
	}
	c.add("  %s AS TO_TIMESTAMP_LTZ(COALESCE(%s, 0), 3),", j.rowTime(), eventTime)
	c.add("  WATERMARK FOR %s AS %[1]s - %s", j.rowTime(), sqlInterval(r.delay))
	c.add(") WITH ('connector'='kafka', 'topic'=%s, 'value.format'='json', 'scan.startup.mode'='earliest-offset',", flinkString(cmp.Or(strings.Join(r.Names, ";"), sqlTopic(r.input))))
	if r.uses(inKey) {
		c.add("  'key.format'='raw', 'key.fields'='record_key', 'value.fields-include'='EXCEPT_KEY',")
	}
	if j.Timer() == 0 {
		c.add("  'scan.watermark.emit.strategy'='on-event',")
	}
	c.add("  'properties.bootstrap.servers'='${brokers}', 'properties.group.id'='${group}');")
	c.add("CREATE TEMPORARY VIEW %s AS SELECT * FROM %s WHERE %s;", r.snake("events"), r.snake("records"), kept)
}

// flinkMillis spells a time in milliseconds since 1970, whatever the session's zone, and
// with only the functions that Flink 1.20 has. Those parse no fraction of a second.
func flinkMillis(r *sqlReader, at timeField) string {
	fromWall := func(wall string) string {
		if at.zone != "" {
			wall = fmt.Sprintf("CONVERT_TZ(%s, '%s', 'UTC')", wall, at.zone)
		}
		return "UNIX_TIMESTAMP(" + wall + " || 'Z', 'yyyy-MM-dd HH:mm:ssX') * 1000"
	}
	fraction := func(text string) string {
		return `CAST(RPAD(REGEXP_EXTRACT(` + text + ` || '.0', '\.(\d+)', 1), 3, '0') AS INT)`
	}
	var millis string
	switch {
	case at.builtIn():
		stamp := "CURRENT_ROW_TIMESTAMP()"
		if r.raw(at.fields[0]); at.fields[0].part == itsTimestamp {
			stamp = at.fields[0].name()
		}
		millis = fmt.Sprintf("(UNIX_TIMESTAMP(DATE_FORMAT(%s, 'yyyy-MM-dd HH:mm:ss')) * 1000 + CAST(DATE_FORMAT(%[1]s, 'SSS') AS INT))", stamp)
	case at.form == LocalTime:
		text := r.timeText(at)
		return "(" + fromWall("CAST(CAST(REPLACE("+text+", 'T', ' ') AS TIMESTAMP(0)) AS STRING)") + " + " + fraction(text) + ")"
	case at.form == InstantTime: // the zeros make +02 an offset, and are else left unread
		text := r.timeText(at)
		millis = `(UNIX_TIMESTAMP(REGEXP_REPLACE(` + text + `, '[T: ]|\.\d+', '') || '00', 'yyyy-MM-ddHHmmssXX') * 1000 + ` + fraction(text) + ")"
	default:
		millis = r.count(at, 3)
	}
	if at.zone == "" {
		return millis
	}
	return fmt.Sprintf("(%s + MOD(%s, 1000))", fromWall("CAST(TIMESTAMP '1970-01-01 00:00:00' + "+millis+" / 1000 * INTERVAL '1' SECOND AS STRING)"), millis)
}

// viewIfStaged begins a query that windows will read, as a view.
func viewIfStaged(c *code, j job, name string) {
	if j.Staged() {
		c.add("CREATE TEMPORARY VIEW %s AS", name)
	}
}

func flinkSQLJoin(c *code, j job, left, right *sqlReader) {
	columns, kind := "*", "JOIN"
	if viewIfStaged(c, j, "pairs"); j.Staged() {
		columns = "l.*"
	}
	if j.Join.Kind == policies.LeftJoin {
		kind = "LEFT JOIN"
	}
	c.add("SELECT %s FROM left_events l %s right_events r", columns, kind)
	c.add("ON %s;", strings.Join(joinConditions(j, left, right, sqlInterval), "\n  AND "))
}

func flinkSQLDedup(c *code, j job, r *sqlReader) {
	id := r.dedupFields()
	if j.Dedup.ByTime {
		id = append(id, r.eventTime().fields...)
	}
	viewIfStaged(c, j, "firsts")
	c.add("SELECT * FROM (")
	c.add("  SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s) AS copy_number FROM events", strings.Join(each(id, r.quotedColumn), ", "), j.rowTime())
	c.add(") WHERE copy_number = 1;")
}

// flinkSQLWindows have no offset, since the event time has been moved back instead.
// Flink 2.2 buffers rows until the watermark passes a multiple of the slide. So with
// an offset, or in a zone whose clocks never change, a window can close on rows that
// came in time, and lose them.
func flinkSQLWindows(c *code, j job, r *sqlReader, table string, key []field) {
	bounds, columns := "window_start, window_end", each(key, r.quotedColumn)
	if shift, _ := j.epochOffset(); shift > 0 {
		bounds = fmt.Sprintf("window_start + %s AS window_start, window_end + %[1]s AS window_end", sqlInterval(shift))
	}
	function, lengths := "TUMBLE", sqlInterval(j.Window.Size)
	if j.Window.Gap > 0 {
		function, lengths = "SESSION", sqlInterval(j.Window.Gap)
		if len(key) > 0 {
			table += " PARTITION BY (" + strings.Join(columns, ", ") + ")"
		}
	} else if j.hops() {
		function, lengths = "HOP", sqlInterval(j.Window.Slide)+", "+lengths
	}
	c.add("SELECT %s", strings.Join(slices.Concat([]string{bounds}, columns, aggregates(j, r)), ", "))
	c.add("FROM TABLE(%s(TABLE %s, DESCRIPTOR(%s), %s))", function, table, j.rowTime(), lengths)
	c.add("GROUP BY %s;", strings.Join(append([]string{"window_start", "window_end"}, columns...), ", "))
}

// sqlInterval spells d as one literal. Flink SQL refuses a field of more than
// two digits, such as INTERVAL '240' SECOND, unless it counts days.
func sqlInterval(d time.Duration) string {
	n, unit := wholeUnits(d)
	days := int64(d / span.Day)
	dayField := "DAY"
	if days > 99 {
		dayField = fmt.Sprintf("DAY(%d)", len(strconv.FormatInt(days, 10)))
	}
	switch {
	case d == 0:
		return "INTERVAL '0' SECOND"
	case unit == "Days":
		return fmt.Sprintf("INTERVAL '%d' %s", n, dayField)
	case unit != "Millis" && n <= 99:
		return fmt.Sprintf("INTERVAL '%d' %s", n, strings.ToUpper(strings.TrimSuffix(unit, "s")))
	case d < 100*time.Second:
		return fmt.Sprintf("INTERVAL '%.3f' SECOND", d.Seconds())
	}
	clock := time.Time{}.Add(d % span.Day).Format("15:04:05.000")
	return fmt.Sprintf("INTERVAL '%d %s' %s TO SECOND(3)", days, clock, dayField)
}

package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
)

func flinkSQL(j spec) Code {
	c := &code{dialect: dialect{"--", strconv.Quote, "a TIMESTAMP_LTZ(3)", "a TIMESTAMP or a DATE"}}
	setting := Code{API: "Flink SQL", LaterEvents: "A window aggregation drops an event once the watermark has passed the end of its window, and has no side output."}
	if lack := sqlLack(j); lack != "" {
		c.say("Flink SQL cannot do what was simulated: %s", lack)
		setting.Text = c.String()
		return setting
	}
	for _, in := range j.inputs() {
		c.sayGiven(in.snake("source")+" is a table", j, in.Stream)
	}
	// Windows begin by the session's clocks, whatever their size.
	zone := "UTC"
	if _, fixed := j.Window.epochOffset(); !fixed {
		zone = j.Window.Zone
	}
	c.add("SET 'table.local-time-zone' = '%s';", zone)
	if j.Interval > 0 {
		c.add("SET 'pipeline.auto-watermark-interval' = '%d ms';", j.Interval.Milliseconds())
	}
	if j.Idle > 0 {
		c.add("SET 'table.exec.source.idle-timeout' = '%d ms';", j.Idle.Milliseconds())
	}
	for _, in := range j.inputs() {
		sqlTable(c, j, in)
	}
	switch {
	case j.Join != nil:
		sqlJoin(c, j)
		setting.LaterEvents = "No row is dropped for being late, but a late row misses the partners that the watermark has swept away."
	case j.Dedup != nil:
		c.add("SELECT * FROM (")
		c.add("  SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s ASC) AS copy_number FROM events", strings.Join(each(j.Dedup, backticks), ", "), sqlRowTime(j, j.Input))
		c.add(") WHERE copy_number = 1;")
		setting.LaterEvents = "A row behind the watermark is dropped, even if it is the first of its kind."
	case !j.Window.isZero():
		sqlWindows(c, j)
	}
	setting.Text = c.String()
	return setting
}

// sqlLack says what the job has that Flink SQL has not, if anything.
func sqlLack(j spec) string {
	w := j.Window
	switch _, fixed := w.epochOffset(); {
	case j.Lateness > 0:
		return "it has no allowed lateness. Use DataStream, or simulate flink-sql."
	case w.hops() && w.Size%w.Slide != 0:
		return "the size of its hopping windows is a multiple of their slide. Use DataStream."
	case !fixed && w.Offset > 0:
		return fmt.Sprintf("with an offset in %s, whose clocks change, its windows lose rows that came in time (FLINK-36664). Simulate them in UTC.", w.Zone)
	}
	return ""
}

// sqlShift is how far the event time is moved back, so that the windows need no
// offset. Flink 2.2 buffers rows until the watermark passes a multiple of the
// slide. So with an offset, or in a zone whose clocks never change, a window can
// close on rows that came in time, and lose them.
func sqlShift(j spec) time.Duration {
	offset, _ := j.Window.epochOffset()
	return offset
}

// sqlRowTime names the column that has a stream's watermark: the log's own if it
// will do. Flink refuses one with a dot in its name, as if it were nested.
func sqlRowTime(j spec, s Stream) string {
	if s.EventTime.instant() && sqlShift(j) == 0 && !strings.Contains(s.EventTime.name(), ".") {
		return backticks(s.EventTime.name())
	}
	return j.newColumn()
}

func sqlTable(c *code, j spec, in input) {
	rowTime := sqlRowTime(j, in.Stream)
	c.add("CREATE TEMPORARY TABLE %s (", in.snake("events"))
	if shift := sqlShift(j); shift > 0 {
		c.add("  -- The time is moved, since windows with an offset or a steady zone lose rows that came in time (FLINK-36664).")
		c.add("  %s AS %s - %s,", rowTime, sqlInstant(in.EventTime), sqlInterval(shift))
	} else if rowTime == j.newColumn() {
		c.add("  %s AS %s,", rowTime, sqlInstant(in.EventTime))
	}
	c.add("  WATERMARK FOR %s AS %[1]s - %s", rowTime, sqlInterval(in.Watermark))
	if j.Engine == "flink" {
		c.end(" - " + sqlInterval(time.Millisecond) + " -- DataStream waits 1 ms more")
	}
	c.add(") LIKE %s (EXCLUDING WATERMARKS);", in.snake("source"))
}

// sqlInstant spells a time as a TIMESTAMP_LTZ.
func sqlInstant(at TimeColumn) string {
	column := backticks(at.name())
	if at.instant() {
		return column
	}
	if at.local() {
		const pattern = "'yyyy-MM-dd HH:mm:ss.SSS'"
		if at.split() {
			column = fmt.Sprintf("CAST(%s AS STRING) || ' ' || CAST(%s AS STRING)", column, backticks(at.Names[1]))
		}
		return fmt.Sprintf("TO_TIMESTAMP_LTZ(DATE_FORMAT(CAST(%s AS TIMESTAMP(3)), %s), %[2]s, '%s')", column, pattern, at.zone())
	}
	millis := map[TimeForm]string{
		EpochSeconds: "CAST(ROUND(%s * 1e6, 0) AS BIGINT) / 1000",
		EpochMillis:  "CAST(%s AS BIGINT)",
		EpochMicros:  "CAST(%s AS BIGINT) / 1000",
		EpochNanos:   "CAST(%s AS BIGINT) / 1000000",
	}
	return "TO_TIMESTAMP_LTZ(" + fmt.Sprintf(millis[at.Form], column) + ", 3)"
}

func sqlWindows(c *code, j spec) {
	w := j.Window
	bounds := "window_start, window_end"
	if shift := sqlShift(j); shift > 0 {
		bounds = fmt.Sprintf("window_start + %s AS window_start, window_end + %[1]s AS window_end", sqlInterval(shift))
	}
	for _, key := range j.Input.keys() {
		columns := each(key, backticks)
		function, table, lengths := "TUMBLE", "events", []string{sqlInterval(w.Size)}
		if w.Gap > 0 {
			function, lengths = "SESSION", []string{sqlInterval(w.Gap)}
			if len(key) > 0 {
				table += " PARTITION BY (" + strings.Join(columns, ", ") + ")"
			}
		} else if w.hops() {
			function, lengths = "HOP", slices.Insert(lengths, 0, sqlInterval(w.Slide))
		}
		c.add("SELECT %s, COUNT(*)", strings.Join(append([]string{bounds}, columns...), ", "))
		c.add("FROM TABLE(%s(TABLE %s, DESCRIPTOR(%s), %s))", function, table, sqlRowTime(j, j.Input), strings.Join(lengths, ", "))
		c.add("GROUP BY %s;", strings.Join(append([]string{"window_start", "window_end"}, columns...), ", "))
	}
}

func sqlJoin(c *code, j spec) {
	kind := "JOIN"
	if j.Join.Left {
		kind = "LEFT JOIN"
	}
	left, right := "l."+sqlRowTime(j, j.Input), "r."+sqlRowTime(j, j.Join.Right)
	c.add("SELECT * FROM left_events l %s right_events r", kind)
	c.add("ON %s;", strings.Join(joinConditions(j, left, right, sqlInterval), "\n  AND "))
}

// joinConditions spells in SQL when the tables l and r match, given their event times.
func joinConditions(j spec, left, right string, interval func(time.Duration) string) []string {
	var conditions []string
	for i, column := range j.Input.Key[:min(len(j.Input.Key), len(j.Join.Right.Key))] {
		conditions = append(conditions, fmt.Sprintf("l.%s = r.%s", backticks(column), backticks(j.Join.Right.Key[i])))
	}
	bound := func(d time.Duration) string {
		if d < 0 {
			return left + " - " + interval(-d)
		}
		return left + " + " + interval(d)
	}
	return append(conditions, right+" >= "+bound(j.Join.Lower), right+" <= "+bound(j.Join.Upper))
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

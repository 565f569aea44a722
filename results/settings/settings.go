// Package settings writes the code that sets a job up on its engine.
package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A Code is what to write in one of an engine's APIs to get a job. Its code
// begins with a comment on what it takes as given. Where the API cannot do what
// was simulated, a comment says so in place of the code.
type Code struct {
	API         string `json:"api"`
	Text        string `json:"code"`
	LaterEvents string `json:"later_events"` // what the engine then does with later events

	// In a run with several jobs, these say which this is.
	Source   string `json:"source,omitempty"`
	Schedule string `json:"schedule,omitempty"`
}

func engineWriters() map[string]func(spec) []Code {
	return map[string]func(spec) []Code{
		"flink":     flinkSettings,
		"flink-sql": func(j spec) []Code { return []Code{flinkSQL(j)} },
		"spark":     func(j spec) []Code { return []Code{pySpark(j)} },
		"kafka":     func(j spec) []Code { return []Code{kafkaStreams(j)} },
		"beam":      func(j spec) []Code { return []Code{beam(j)} },
	}
}

// code returns the code that sets the job up, once for each API of its
// engine. It returns nil for an engine that has no API, such as plain.
func (j spec) code() []Code {
	if engineWriters()[j.Engine] == nil {
		return nil
	}
	all := engineWriters()[j.Engine](j.inMilliseconds())
	for i := range all {
		if j.Backfill > 0 {
			all[i].LaterEvents += fmt.Sprintf(" The figures also count on a batch job of yours that puts dropped events back every %s.", span.Exact(j.Backfill))
		}
	}
	return all
}

// flinkSettings adds SQL where it can do as DataStream does.
func flinkSettings(j spec) []Code {
	if j.Join != nil {
		return []Code{dataStream(j)}
	}
	return []Code{dataStream(j), flinkSQL(j)}
}

// inMilliseconds rounds the job's waits up to the steps in which engines count.
func (j spec) inMilliseconds() spec {
	lengths := []*time.Duration{&j.Input.Watermark, &j.Lateness, &j.Idle, &j.Interval, &j.Trigger, &j.Window.Size, &j.Window.Slide, &j.Window.Gap}
	if j.Join != nil {
		j.Join = new(*j.Join)
		lengths = append(lengths, &j.Join.Right.Watermark)
	}
	for _, d := range lengths {
		*d = (*d + time.Millisecond - 1).Truncate(time.Millisecond)
	}
	return j
}

// An input is one of a job's streams, with the word that begins its names in code.
type input struct {
	Stream
	side string // left, right, or empty if it is the only one
}

func (j spec) inputs() []input {
	if j.Join == nil {
		return []input{{j.Input, ""}}
	}
	return []input{{j.Input, "left"}, {j.Join.Right, "right"}}
}

// camel names one of the input's variables in Java: source, leftSource.
func (in input) camel(noun string) string {
	if in.side == "" {
		return noun
	}
	return in.side + strings.ToUpper(noun[:1]) + noun[1:]
}

// snake names one of the input's variables or tables: source, left_source.
func (in input) snake(noun string) string { return strings.TrimPrefix(in.side+"_"+noun, "_") }

func (s Stream) keys() [][]string { return append([][]string{s.Key}, s.moreKeys...) }

// numbered names the results of the i-th key: windows, windows2.
func numbered(name string, i int) string {
	if i == 0 {
		return name
	}
	return name + strconv.Itoa(i+1)
}

// newColumn names a column for the event time that is none of those in use.
func (j spec) newColumn() string {
	used := j.Dedup
	for _, in := range j.inputs() {
		used = slices.Concat(used, in.EventTime.Names, slices.Concat(in.keys()...))
	}
	name := "row_time"
	for slices.ContainsFunc(used, func(u string) bool { return strings.EqualFold(u, name) }) {
		name += "_"
	}
	return name
}

func (w Window) isZero() bool { return w.Size == 0 && w.Gap == 0 }

func (w Window) step() time.Duration {
	if w.Slide > 0 {
		return w.Slide
	}
	return w.Size
}

func (w Window) hops() bool { return w.step() < w.Size }

// zoned reports whether the windows begin by a zone's clocks, and not by UTC.
func (w Window) zoned() bool {
	return w.Size > 0 && w.Size%span.Day == 0 && w.step()%span.Day == 0 && w.Zone != "" && w.Zone != "UTC"
}

// epochOffset returns how long after the epoch's the windows start. There is no
// one such length in a zone whose clocks still change.
func (w Window) epochOffset() (offset time.Duration, fixed bool) {
	offset = w.Offset
	if w.zoned() {
		zone, err := span.Zone(w.Zone)
		if err != nil {
			return 0, false
		}
		// The year is fixed, so that a run's report is the same whenever it is drawn.
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).In(zone)
		_, east := start.Zone()
		for week := range 52 {
			if _, later := start.AddDate(0, 0, 7*week).Zone(); later != east {
				return 0, false
			}
		}
		offset -= time.Duration(east) * time.Second
	}
	if step := w.step(); step > 0 {
		offset = (offset%step + step) % step
	}
	return offset, true
}

// lacksZones says that an API cannot have the windows, whose zone changes its clocks.
func (w Window) lacksZones(api string) string {
	return fmt.Sprintf("%s cannot do what was simulated: windows of days in %s, whose clocks change. Simulate days in UTC, or use flink-sql.", api, w.Zone)
}

func (c TimeColumn) split() bool { return len(c.Names) > 1 }

func (c TimeColumn) local() bool { return c.split() || c.Form == LocalTime }

func (c TimeColumn) instant() bool { return !c.split() && (c.Form == InstantTime || c.Form == "") }

func (c TimeColumn) name() string {
	if len(c.Names) == 0 {
		return "event_time"
	}
	return c.Names[0]
}

func (c TimeColumn) zone() string {
	if c.Zone == "" {
		return "UTC"
	}
	return c.Zone
}

// A dialect is how one API's language writes comments, and what it calls the types of times.
type dialect struct {
	comment        string
	quote          func(name string) string
	instant, local string
}

// code gathers the lines of a setting.
type code struct {
	dialect
	lines []string
}

func (c *code) add(format string, args ...any) {
	c.lines = append(c.lines, fmt.Sprintf(format, args...))
}

// chain adds a call to the statement in hand.
func (c *code) chain(format string, args ...any) { c.add("    ."+format, args...) }

// end closes the statement in hand.
func (c *code) end(with string) { c.lines[len(c.lines)-1] += with }

func (c *code) say(format string, args ...any) { c.add(c.comment+" "+format, args...) }

func (c *code) String() string { return strings.Join(c.lines, "\n") }

// sayGiven says what the code takes for granted of a stream's rows, which holder names.
func (c *code) sayGiven(holder string, j spec, s Stream) {
	at, units := s.EventTime, map[TimeForm]string{EpochSeconds: "seconds", EpochMillis: "milliseconds", EpochMicros: "microseconds", EpochNanos: "nanoseconds"}
	form := "is a number of " + units[at.Form] + " since 1970"
	switch {
	case at.split():
		form = "and " + c.quote(at.Names[1]) + " are an ISO date and time of day"
	case at.local():
		form = "is " + c.local
	case at.instant():
		form = "is " + c.instant
	}
	c.say("%s with the log's columns; %s %s.", holder, c.quote(at.name()), form)
	if slices.ContainsFunc(slices.Concat(at.Names, s.Key, j.Dedup), func(name string) bool { return strings.Contains(name, ".") }) {
		c.say("A dot is part of a column's name here, so flatten nested fields first.")
	}
	if s.Where != "" {
		c.say("It holds only the rows where %s: others would move the watermark.", c.quote(s.Where))
	}
	if j.MaxAhead > 0 {
		c.say("It holds no event whose time is more than %s ahead of its arrival.", span.Exact(j.MaxAhead))
	}
}

func (c *code) names(columns []string) string { return text.List(each(columns, c.quote), "and") }

func each(names []string, spell func(string) string) []string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = spell(name)
	}
	return spelled
}

// wholeUnits gives d in the longest unit that divides it, named as Java does.
func wholeUnits(d time.Duration) (int64, string) {
	for _, u := range []struct {
		length time.Duration
		name   string
	}{{span.Day, "Days"}, {time.Hour, "Hours"}, {time.Minute, "Minutes"}, {time.Second, "Seconds"}} {
		if d != 0 && d%u.length == 0 {
			return int64(d / u.length), u.name
		}
	}
	return d.Milliseconds(), "Millis"
}

func backticks(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

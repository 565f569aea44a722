// Package settings writes a job as code for its engine. The code reads JSON records
// from Kafka, and has every stage, guard and setting of the job.
//
// Flink SQL and Beam cannot skip a record before their watermark, so they give it a time
// in the distant past. In Flink SQL, such a record keeps its partition from going idle.
// A study's Flink job with no timer is written with one, which loses no more.
package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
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

// A writer writes jobs in one API.
type writer struct {
	api, comment string
	// lacks says what a job has that the API has not, or returns "".
	lacks func(job) string
	// write adds the code, and says what becomes of later events.
	write func(*code, job) (later string)
}

// writers returns an engine's own writer, and then those that can write some of its jobs too.
func writers(engine string) []writer {
	return map[string][]writer{
		"flink":     {{"Flink DataStream", "//", lacksZones, dataStream}, {"Flink SQL", "--", sqlLacksOfDataStream, sqlLikeDataStream}},
		"flink-sql": {{"Flink SQL", "--", flinkSQLLacks, flinkSQL}},
		"spark":     {{"Spark Structured Streaming", "#", sparkLacks, pySpark}},
		"kafka":     {{"Kafka Streams", "//", streamsLacks, kafkaStreams}},
		"beam":      {{"Beam", "//", beamLacks, beam}},
	}[engine]
}

// For returns a job's code in its engine's own API, and then in any other that does the same.
// It takes the job's topic, and for a join the right one too. The plain engine has no code.
func For(of policies.Job, topics ...Topic) (all []Code) {
	j := newJob(of, topics)
	for i, w := range writers(j.Engine) {
		c, later := &code{comment: w.comment}, ""
		switch lack := w.lacks(j); {
		case lack == "":
			later = w.write(c, j)
		case i > 0:
			continue
		default:
			c.say("%s cannot do what was simulated: %s", w.api, lack)
		}
		if j.FixClocks {
			c.say("The figures count on event times from which each key's clock offset has been taken. This code does not do that.")
		}
		if j.Backfill > 0 {
			later += fmt.Sprintf(" The figures also count on a batch job of yours that puts dropped events back every %s.", span.Exact(j.Backfill))
		}
		all = append(all, Code{API: w.api, Text: strings.Join(c.lines, "\n"), LaterEvents: strings.TrimSpace(later)})
	}
	return all
}

// A job is one with the topics that it reads.
type job struct {
	policies.Job
	inputs []input
}

// An input is one of a job's topics, and what the job does before its first stage.
type input struct {
	Topic
	side          string // left, right, or empty if it is the only one
	where, filter string
	delay, ahead  time.Duration
}

func newJob(of policies.Job, topics []Topic) job {
	// Engines count in milliseconds, and a wait is never made shorter.
	for _, d := range []*time.Duration{&of.Watermark, &of.Join.RightWatermark, &of.Lateness, &of.Idle, &of.Interval, &of.Trigger, &of.Window.Size, &of.Window.Slide, &of.Window.Gap} {
		if *d > 0 {
			*d = (*d + time.Millisecond - 1).Truncate(time.Millisecond)
		}
	}
	j := job{of, []input{{Topic: topics[0], where: of.Where, filter: of.Filter, delay: of.Watermark, ahead: of.MaxAhead}}}
	if j.Joins() {
		j.inputs[0].side = "left"
		j.inputs = append(j.inputs, input{Topic: topics[1], side: "right", where: of.Join.Right.Where, delay: of.RightDelay(), ahead: of.MaxAhead})
	}
	return j
}

// key returns the fields by which an input is joined.
func (in input) key() []field {
	if len(in.Keys) == 0 {
		return nil
	}
	return in.fields(in.Keys[0])
}

// windowKeys returns the fields of each key by which the job has windows.
func (j job) windowKeys() [][]field {
	switch in := j.inputs[0]; {
	case !j.Windowed():
		return nil
	case len(in.GroupBy) > 0:
		return [][]field{in.fields(in.GroupBy)}
	case len(in.Keys) == 0:
		return [][]field{nil}
	default:
		return each(in.Keys, in.fields)
	}
}

func (in input) eventTime() timeField { return in.timeField(in.EventTime) }

func (in input) arrival() timeField { return in.timeField(in.Arrival) }

func (in input) sent() (at timeField, read bool) {
	return in.timeField(in.Sent), len(in.Sent.Names) > 0
}

// camel names one of the input's variables in Java: events, leftEvents.
func (in input) camel(noun string) string {
	if in.side == "" {
		return noun
	}
	return in.side + strings.ToUpper(noun[:1]) + noun[1:]
}

// snake names one of the input's variables or tables: events, left_events.
func (in input) snake(noun string) string { return strings.TrimPrefix(in.side+"_"+noun, "_") }

// numbered names the results of the i-th key: windows, windows2.
func numbered(name string, i int) string {
	if i == 0 {
		return name
	}
	return name + strconv.Itoa(i+1)
}

// code gathers the lines of a job.
type code struct {
	comment string
	lines   []string
}

func (c *code) add(format string, args ...any) {
	c.lines = append(c.lines, fmt.Sprintf(format, args...))
}

// chain adds a call to the statement in hand.
func (c *code) chain(format string, args ...any) { c.add("    ."+format, args...) }

// end closes the statement in hand.
func (c *code) end(with string) { c.lines[len(c.lines)-1] += with }

func (c *code) say(format string, args ...any) { c.add(c.comment+" "+format, args...) }

// sayGiven lists the names that the code takes as given, with that of each topic that the
// log does not name, and says what it expects of the records.
func (c *code) sayGiven(j job, topic func(input) string, given ...string) {
	times := ""
	for _, in := range j.inputs {
		if len(in.Names) == 0 {
			given = append(given, topic(in))
		}
		if in.eventTime().written() {
			times = ", with ISO 8601 times"
		}
	}
	c.say("Given %s. Values are JSON%s.", text.List(given, "and"), times)
	for _, in := range j.inputs {
		if _, sent := in.sent(); (sent || in.ahead > 0) && !in.arrival().builtIn() {
			c.say("If records do not hold %q, use their LogAppendTime.", in.Arrival.Names[0])
		}
	}
}

func each[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

func appendNew[T comparable](all []T, one T) []T {
	if slices.Contains(all, one) {
		return all
	}
	return append(all, one)
}

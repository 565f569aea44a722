package own

import (
	"math"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/expression"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
)

// A column is one that goes to the user's code.
type column struct {
	model.Column
	whole bool // all its numbers are, so they go as integers
}

func newColumn(c model.Column) column {
	return column{c, c.Kind == eventlog.Number && !slices.ContainsFunc(c.Numbers, func(v float64) bool { return v != math.Trunc(v) || math.Abs(v) >= 1<<53 })}
}

func timeColumn(name string, times []int64) column {
	return column{Column: model.Column{Name: name, Vector: expression.Vector{Kind: eventlog.Time, Times: times}}}
}

// pick returns some rows of the column, or all if rows is nil.
func (c column) pick(rows []int32) column {
	if rows != nil {
		c.Column = c.Pick(rows)
	}
	return c
}

func (c column) array() arrow.Array {
	switch {
	case c.whole:
		return model.Fill(&c.Column, array.NewInt64Builder(memory.DefaultAllocator), func(i int) int64 { return int64(c.Numbers[i]) })
	case c.Kind == eventlog.Text: // a whole log's may pass 2 GB
		return model.Fill(&c.Column, array.NewLargeStringBuilder(memory.DefaultAllocator), func(i int) string { return c.Texts[c.Codes[i]] })
	}
	return c.Array()
}

// arrays are named columns on their way into a record.
type arrays struct {
	fields []arrow.Field
	arrays []arrow.Array
}

func (a arrays) with(rows []int32, columns ...column) arrays {
	a.fields, a.arrays = slices.Clone(a.fields), slices.Clone(a.arrays)
	for _, c := range columns {
		values := c.pick(rows).array()
		a.fields, a.arrays = append(a.fields, arrow.Field{Name: c.Name, Type: values.DataType(), Nullable: true}), append(a.arrays, values)
	}
	return a
}

func (a arrays) record() arrow.Record {
	return array.NewRecord(arrow.NewSchema(a.fields, nil), a.arrays, -1)
}

// A source is one log's events.
type source struct {
	name    string
	lookup  study.Lookup
	events  *dataset.Events
	drops   bool // some pipeline may
	byTask  bool // some pipeline has a task for each key
	columns []column
	all     arrays // the columns of all events, which no pipeline changes
}

func newSource(s *study.Study, d *dataset.Data, lookup study.Lookup) (*source, error) {
	log := d.Sources[lookup.Source]
	events, err := d.Index(lookup).Shards[0].Load()
	if err != nil {
		return nil, err
	}
	out := &source{name: log.Name, lookup: lookup, events: events}
	if s.Sources == nil {
		out.name = "events"
	}
	out.drops = slices.ContainsFunc(log.Policies, func(p study.Policy) bool { return p.Kind != "kept" })
	out.byTask = slices.ContainsFunc(log.Policies, func(p study.Policy) bool { return p.Traits().Tasks() })
	for _, f := range log.Given {
		if f.Name == "event_time" || f.Name == "known_at" {
			return nil, s.Errorf(log.Key, "it has a column %s, but your feature code is given one of that name by latelab: rename it", f.Name)
		}
		out.columns = append(out.columns, newColumn(model.Column{Name: f.Name, Vector: events.Vector(f, events.Len())}))
	}
	out.all = arrays{}.with(nil, out.columns...)
	return out, nil
}

// trueKnownAt returns the first cutoff after each event.
func (s *source) trueKnownAt() []int64 {
	known := make([]int64, s.events.Len())
	for i, t := range s.events.Time {
		known[i] = span.Add(t, 1)
	}
	return known
}

// lastKnown is near the end of what times in nanoseconds can hold. An event that is known later never is.
var lastKnown = time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

// record lays out some events, or all if only is nil. at turns a first cutoff into the known_at that stands for it.
func (s *source) record(sight Sight, only []int32, at func(int64) int64) arrow.Record {
	stamps, known := s.events.Time, slices.Clone(sight.KnownAt)
	if sight.Stamps != nil {
		stamps = sight.Stamps
	}
	if known == nil {
		known = s.trueKnownAt()
	}
	for i := range known {
		if known[i] = at(known[i]); known[i] > lastKnown {
			known[i] = eventlog.NoTime
		}
	}
	a := s.all
	if only != nil {
		a = arrays{}.with(only, s.columns...)
	}
	if name := s.events.Index.Source.EventTime; name != "event_time" && name != "known_at" {
		a = a.with(only, timeColumn(name, stamps))
	}
	return a.with(only, timeColumn("event_time", stamps), timeColumn("known_at", known)).record()
}

// rowNames lists the columns that latelab itself gives rows.
func (b *Builder) rowNames() []string {
	names := []string{"row", "entity", "cutoff", "asked_at"}
	for k := 0; len(b.sources) > 1 && k < len(b.sources); k++ {
		names = append(names, b.sources[k].name+"_cutoff")
	}
	return names
}

func (b *Builder) newTable(f *frame.Frame) (*table, error) {
	t := &table{Frame: f}
	for _, c := range f.ForModel(b.given) {
		switch {
		case !slices.Contains(b.rowNames(), c.Name):
			t.columns = append(t.columns, newColumn(c))
		case c.Name == "entity" && slices.Equal(b.study.RowEntity(), study.Columns{"entity"}), b.study.Rows != nil && c.Name == b.study.Rows.Time:
		default:
			return nil, b.study.Errorf("", "the scored rows have a column %s, but your feature code is given one of that name by latelab: rename it", c.Name)
		}
	}
	return t, nil
}

// A request is some rising rows of a table, and how they see each source.
type request struct {
	*table
	rows   []int32
	sights []Sight   // nil for the truth
	only   [][]int32 // by source: the events to give, or nil for all
}

// lay makes the records of a request.
//
// A row's cutoff is the moment that it describes, which is earlier than its own if it is stale.
// Where sources differ in that, it is the row's own, and known_at is the first such cutoff that counts the event.
func (b *Builder) lay(r request) (rows arrow.Record, events map[string]arrow.Record) {
	if r.sights == nil {
		r.sights = make([]Sight, len(b.sources))
	}
	if r.only == nil {
		r.only = make([][]int32, len(b.sources))
	}
	alike := !slices.ContainsFunc(r.sights, func(s Sight) bool { return !slices.Equal(s.Moments, r.sights[0].Moments) })
	asked, numbers := rank.Gather(r.Time, r.rows), make([]float64, len(r.rows))
	for k, row := range r.rows {
		numbers[k] = float64(row)
	}
	var bySource []column
	events = map[string]arrow.Record{}
	for k, s := range b.sources {
		sight, at := r.sights[k], func(first int64) int64 { return first }
		if !alike && sight.Moments != nil {
			cutoffs := append(slices.Clone(r.Cutoffs), span.Never)
			at = func(first int64) int64 { return cutoffs[span.Search(sight.Moments, first)] }
		}
		events[s.name], bySource = s.record(sight, r.only[k], at), append(bySource, timeColumn(s.name+"_cutoff", b.moments(r, sight, asked)))
	}
	cutoffs := asked
	if alike {
		cutoffs = bySource[0].Times
	}
	a := arrays{}.with(nil,
		column{model.Column{Name: "row", Vector: expression.Vector{Kind: eventlog.Number, Numbers: numbers}}, true},
		column{Column: model.Column{Name: "entity", Vector: expression.Vector{Kind: eventlog.Text, Codes: rank.Gather(r.Entity, r.rows), Texts: r.Entities}}},
		timeColumn("cutoff", cutoffs), timeColumn("asked_at", asked))
	if len(b.sources) > 1 {
		a = a.with(nil, bySource...)
	}
	return a.with(r.rows, r.columns...).record(), events
}

// moments returns those that a request's rows describe. Before a job has sent anything, that is a moment before all events.
func (b *Builder) moments(r request, sight Sight, asked []int64) []int64 {
	if sight.Moments == nil {
		return asked
	}
	moments, before := rank.Gather(sight.Moments, rank.Gather(r.Cutoff, r.rows)), r.Cutoffs[0]
	for _, s := range r.sights {
		if s.KnownAt != nil {
			before = min(before, slices.Min(s.KnownAt)-1)
		}
	}
	for k := range moments {
		if moments[k] < span.Always/2 {
			moments[k] = before
		}
	}
	return moments
}

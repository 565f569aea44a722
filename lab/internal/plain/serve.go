package plain

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
)

// A view is one source as the truth or a pipeline sees it. The result for a
// cutoff has the events that were taken in by its limit, which is cutoff + wait.
type view struct {
	*source
	drawn delays.Arrivals // empty where events come as they were logged
	taken func(number int32, stamp, arrival int64) int64
	wait  int64
	// cutoffFor returns the cutoff of the result that answers a row at a time.
	cutoffFor func(time int64) int64
	// onArrival takes its place, unless it is nil, for an event that is scored as it arrives. scored says how those come.
	onArrival func(stamp, arrival int64) (cutoff, limit int64)
	scored    *view
	rekey     func(*index) *view // nil for the truth
}

// moments say which events a row has, and when it is asked for.
type moments struct{ cutoff, limit, request int64 }

func (v *view) momentsOf(r *row) moments {
	if v.onArrival == nil {
		cutoff := v.cutoffFor(r.time)
		return moments{cutoff, span.Add(cutoff, v.wait), r.time}
	}
	stamp, arrival := v.scored.times(r.number, r.time, r.arrival)
	if arrival == span.Never {
		arrival = r.time
	}
	cutoff, limit := v.onArrival(stamp, arrival)
	return moments{cutoff, limit, stamp}
}

// truths returns a view of each source that has every event, and each change once it is made.
func (d *data) truths() (views []*view) {
	for _, s := range d.sources {
		v := &view{source: s, cutoffFor: func(time int64) int64 { return time }}
		v.taken = func(number int32, _, _ int64) int64 {
			if s.Changes == nil {
				return span.Always
			}
			return span.Add(s.whole.changes.byNumber[number].made, 1)
		}
		views = append(views, v)
	}
	return views
}

// times returns the time that an event claims and its arrival, given those in the log.
func (v *view) times(number int32, time, arrival int64) (stamp, at int64) {
	if v.drawn.At == nil {
		return time, arrival
	}
	return v.drawn.Stamp[number], v.drawn.At[number]
}

// see notes in each event how it comes, when it is taken in, and when it is replaced.
func (v *view) see(events []event) {
	for i := range events {
		e := &events[i]
		stamp, at := v.times(e.number, e.time, e.arrival)
		e.stamp, e.taken, e.replaced = stamp, v.taken(e.number, stamp, at), span.Never
		if v.Changes == nil {
			continue
		}
		version := v.whole.changes.byNumber[e.number]
		e.deleted = version.deleted
		for later := version.next; later != nil; later = later.next {
			stamp, at := v.times(later.number, later.time, later.arrival)
			e.replaced = min(e.replaced, v.taken(later.number, stamp, at))
		}
	}
}

// counts reports whether a result with this limit holds the event, if its time suits.
func (e *event) counts(limit int64) bool { return e.taken <= limit && limit < e.replaced && !e.deleted }

// search returns how many events, in the order of their stamps, are before a time.
func search(events []event, time int64) int {
	return sort.Search(len(events), func(i int) bool { return events[i].stamp >= time })
}

// window returns the events whose stamps lie in a feature's window at a cutoff.
func window(f *study.Feature, events []event, cutoff int64) []event {
	end := span.Add(cutoff, -f.Ago.Micros())
	if f.Over > 0 {
		events = events[search(events, span.Add(end, -f.Over.Micros())):]
	}
	if f.Inclusive {
		end = span.Add(end, 1)
	}
	return events[:search(events, end)]
}

// observe appends the values that a feature aggregates, oldest first.
func observe(seen []observation, f *study.Feature, values *column, events []event, limit int64, takes func(*event) bool) []observation {
	most := f.Last
	if f.Agg == "last" || f.Agg == "since_last" {
		most = 1
	}
	for i := len(events) - 1; i >= 0 && (most == 0 || len(seen) < most); i-- {
		if e := &events[i]; e.counts(limit) && takes(e) && (f.KeepsNulls() || !math.IsNaN(e.values[values.place])) {
			seen = append(seen, observation{e.stamp, e.values[values.place]})
		}
	}
	slices.Reverse(seen)
	return seen
}

func anyCounts(events []event, limit int64) bool {
	for i := len(events) - 1; i >= 0; i-- {
		if events[i].counts(limit) {
			return true
		}
	}
	return false
}

// A table holds the features of every row of a frame.
type table struct {
	values []float64
	found  [][]bool // for each lookup, whether each row has any event

	// Only the truth has these: the values before round and default, and how far rounding may move each.
	raw, noise []float64
}

// build makes every row of f from what the views have. The first table of a frame is its truth.
func (d *data) build(ctx context.Context, f *frame, views []*view) (*table, error) {
	width := len(d.Study.Features)
	t := &table{values: slices.Repeat([]float64{math.NaN()}, len(f.rows)*width)}
	if f.truth == nil {
		t.noise = make([]float64, len(t.values))
	}
	for k, l := range d.lookups {
		v, found := views[l.Source].forKey(l.index), make([]bool, len(f.rows))
		var seen []observation
		err := l.eachKey(ctx, func(key string, events []event) {
			v.see(events)
			sortByStamp(events)
			for _, row := range f.byKey[k][key] {
				m := v.momentsOf(&f.rows[row])
				cutoff, limit := m.cutoff, m.limit
				for j, feature := range l.Features {
					spec := &d.Study.Features[feature].Value
					if !anyCounts(window(&study.Feature{Inclusive: spec.Inclusive}, events, cutoff), limit) {
						continue
					}
					moment := cutoff
					if spec.AtRequest() {
						moment = m.request
					}
					takes := func(e *event) bool {
						return !math.IsNaN(e.values[l.taken[j].place]) && f.filters[feature].holds(e, row)
					}
					found[row], seen = true, observe(seen[:0], spec, l.values[j], window(spec, events, cutoff), limit, takes)
					value, noise := aggregate(*spec, seen, moment)
					t.set(int(row)*width+feature, value, noise, f.truth)
				}
			}
		})
		if err != nil {
			return nil, err
		}
		t.found = append(t.found, found)
	}
	if f.truth == nil {
		t.raw = slices.Clone(t.values)
	}
	for at, value := range t.values {
		t.values[at] = finish(&d.Study.Features[at%width].Value, value)
	}
	f.derive(t)
	return t, nil
}

// set stores a value. One that differs from the truth by rounding noise alone is made the true one.
func (t *table) set(at int, value, noise float64, truth *table) {
	t.values[at] = value
	if truth == nil {
		t.noise[at] = noise
	} else if math.Abs(value-truth.raw[at]) < truth.noise[at] {
		t.values[at] = truth.raw[at]
	}
}

// derive works out a table's expr features.
func (f *frame) derive(t *table) { f.derived.Apply(model.All(f.table, t.values), t.hasRow()) }

// hasRow reports for each row whether any lookup found an event.
func (t *table) hasRow() []bool {
	has := make([]bool, len(t.found[0]))
	for _, found := range t.found {
		for row := range found {
			has[row] = has[row] || found[row]
		}
	}
	return has
}

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

// differs reports for each row whether it is unlike the truth.
func (f *frame) differs(t *table) []bool {
	width, out := len(t.values)/len(f.rows), make([]bool, len(f.rows))
	for row := range out {
		out[row] = !slices.EqualFunc(t.values[row*width:][:width], f.truth.values[row*width:][:width], same)
		for k := range t.found {
			out[row] = out[row] || t.found[k][row] != f.truth.found[k][row]
		}
	}
	return out
}

package features

import (
	"cmp"
	"math"
	"slices"
)

// A History is one entity's events, oldest first.
type History struct {
	// Times holds the time that each event claims, rising.
	Times []int64
	// The events have their values in each feature's column from index From on.
	// Index, if not nil, holds those indexes in the order of Times.
	From  int
	Index []int32
	// First holds the earliest cutoff that counts each event. Nil means that
	// every cutoff after an event counts it.
	First []int64
	// Until holds the earliest cutoff that no longer counts each event, as when
	// a later version has replaced it. Nil means that no event is replaced.
	Until []int64
	// Requests holds, for each cutoff, the moment at which its row is asked for.
	// Nil means at the cutoff itself. See [Feature.AtRequest].
	Requests []int64
	// AsOf holds, for each cutoff, the moment that First and Until are held against
	// in its place, as for a row that is made later than the moment that it
	// describes. They may not fall. Nil means the cutoffs themselves.
	AsOf []int64
}

// A Builder makes the rows of one [Table]. It holds scratch space, so each
// goroutine needs its own.
type Builder struct {
	table        *Table
	accumulators []accumulator
	windows      []window // the features' distinct ones
	sweep        sweep
	known        []bool // the cutoffs that have any event, for the window in hand
	readings     []reading
	unpacked     []float64
	gathered     []float64
	places       []float64 // stand for the values of a feature that keeps nulls
	filters      []Filter  // by feature
	rows         []int32
	filtered     filtered
}

// NewBuilder returns a builder for t.
func (t *Table) NewBuilder() *Builder {
	b := &Builder{table: t, accumulators: make([]accumulator, len(t.features)), filters: make([]Filter, len(t.features))}
	for i, f := range t.features {
		b.accumulators[i] = t.kinds[i].start(f)
		if f.NewFilter != nil {
			b.filters[i] = f.NewFilter()
		}
		if f.Last > 0 {
			b.accumulators[i] = &newestOnly{inner: b.accumulators[i], limit: f.Last}
		}
		if !slices.Contains(b.windows, f.window()) {
			b.windows = append(b.windows, f.window())
		}
	}
	slices.SortStableFunc(b.windows, func(v, w window) int { return cmp.Compare(v.end, w.end) })
	return b
}

// Fill sets the table's rows from row on, one for each cutoff. The cutoffs
// may not fall. Builders may fill different rows of a table at the same time.
func (b *Builder) Fill(h History, cutoffs []int64, row int) {
	t, width := b.table, len(b.table.features)
	values, found := t.Values[row*width:][:len(cutoffs)*width], t.Found[row:][:len(cutoffs)]
	b.rows = b.rows[:0]
	for j := range cutoffs {
		b.rows = append(b.rows, int32(row+j))
	}
	b.aggregate(h, cutoffs, b.rows, found, func(f int, readings []reading) {
		for j, r := range readings {
			values[j*width+f] = r.value
			if t.exact[f] != nil {
				t.exact[f][row+j] = anchor{r.value, r.noise}
			}
		}
	})
	b.finish(values, found)
}

// Rebuild makes a pipeline's version of some of the table's rows: rows[j] as of
// cutoffs[j]. It writes them to values and found, laid out like the table's.
// A value that differs from the true one by rounding noise alone, under 1e-9 of
// the values summed, is made the true one.
func (b *Builder) Rebuild(h History, cutoffs []int64, rows []int32, values []float64, found []bool) {
	t, width := b.table, len(b.table.features)
	b.aggregate(h, cutoffs, rows, found, func(f int, readings []reading) {
		for j, r := range readings {
			if t.exact[f] != nil {
				if truth := t.exact[f][rows[j]]; math.Abs(r.value-truth.value) < truth.noise && !math.IsInf(truth.noise, 0) {
					r.value = truth.value
				}
			}
			values[j*width+f] = r.value
		}
	})
	b.finish(values, found)
}

// aggregate hands each aggregate's readings at the cutoffs to take.
func (b *Builder) aggregate(h History, cutoffs []int64, rows []int32, found []bool, take func(feature int, readings []reading)) {
	b.sweep.begin(h, cutoffs)
	b.sweep.find(window{}, found)
	b.readings = slices.Grow(b.readings[:0], len(cutoffs))[:len(cutoffs)]
	b.known = append(b.known[:0], found...)
	known := window{}
	for _, w := range b.windows {
		if w.history() != known {
			known = w.history()
			b.sweep.find(known, b.known)
			for j, ok := range b.known {
				found[j] = found[j] || ok
			}
		}
		b.sweep.slide(w)
		for i := range b.table.features {
			if b.table.features[i].window() == w {
				b.read(i, h, rows)
				take(i, b.readings)
			}
		}
	}
}

// read takes the i-th feature's reading at each step of the sweep.
func (b *Builder) read(i int, h History, rows []int32) {
	f, moments := &b.table.features[i], b.sweep.cutoffs
	if f.AtRequest && h.Requests != nil {
		moments = h.Requests
	}
	var values []float64
	if f.KeepNulls {
		values = b.placesOf(h, f.Among)
	} else {
		values = b.values(h, f.Values)
	}
	if b.filters[i] != nil {
		b.followFiltered(b.accumulators[i], b.filters[i], values, moments, rows)
	} else {
		b.follow(b.accumulators[i], h.Times, values, moments)
	}
	if !f.KeepNulls {
		return
	}
	values = b.values(h, f.Values)
	for j, r := range b.readings {
		if !math.IsNaN(r.value) {
			b.readings[j].value = values[int(r.value)]
		}
	}
}

// placesOf returns each event's place in the history, or NaN where among has that.
func (b *Builder) placesOf(h History, among Column) []float64 {
	taken := b.values(h, among)
	b.places = b.places[:0]
	for i := range int32(len(h.Times)) {
		b.places = append(b.places, math.NaN())
		if hasValue(taken, i) {
			b.places[i] = float64(i)
		}
	}
	return b.places
}

// follow takes an aggregate's reading at each step of the sweep. moments are what ages are measured from.
func (b *Builder) follow(acc accumulator, times []int64, values []float64, moments []int64) {
	acc.reset(times, values)
	for j, known := range b.known {
		r := acc.step(moments[j], b.sweep.enter.at(j), b.sweep.leave.at(j))
		if r.worn {
			acc.reset(times, values)
			r = acc.step(moments[j], b.sweep.inside(j), nil)
		}
		if !known {
			r = reading{value: math.NaN()}
		}
		b.readings[j] = r
	}
}

// values returns the history's part of a column.
func (b *Builder) values(h History, column Column) []float64 {
	if column == nil {
		return nil
	}
	n := len(h.Times)
	b.unpacked = slices.Grow(b.unpacked[:0], n)[:n]
	values := column.Slice(h.From, h.From+n, b.unpacked)
	if h.Index == nil {
		return values
	}
	b.gathered = b.gathered[:0]
	for _, i := range h.Index {
		b.gathered = append(b.gathered, values[int(i)-h.From])
	}
	return b.gathered
}

// finish rounds and fills in defaults, feature by feature.
func (b *Builder) finish(values []float64, found []bool) {
	features := b.table.features
	for j, ok := range found {
		row := values[j*len(features):][:len(features)]
		for i := range features {
			f := &features[i]
			if !ok {
				row[i] = math.NaN()
			}
			row[i] = f.Finish(row[i])
		}
	}
}

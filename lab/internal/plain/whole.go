package plain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/random"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// whole holds what spans the keys of a source: the times of all its events, by
// their numbers. Drawn delays, an engine's watermark and changes need them.
type whole struct {
	*source
	// crowded says that the events outside a sample are here too, since they move a watermark or replace a version.
	crowded bool
	changes *changes // nil if the log has none

	time, arrival, turn []int64
	texts               map[string]delays.Sources // the columns of units, senders and partitions
	wanted              map[string]int            // and their places among the feed's

	models []delays.Model // one for each of the study's delays
	order  []int32        // the events as delay models are given them
	events *delays.Events // in that order; nil if no delays are drawn
}

// planWhole asks for what the source needs of all its events at once, if anything.
func (s *source) planWhole(ctx context.Context, d *data) error {
	engines := s.HasEngine()
	w := &whole{source: s, crowded: engines || s.Changes != nil, texts: map[string]delays.Sources{}, wanted: map[string]int{}}
	builder := study.DelayBuilder{Study: d.Study, Source: &s.EventSource}
	builder.Lags = func(key string, r *study.Resample) ([]int64, []int64, error) { return d.readLags(ctx, key, r) }
	for k, delay := range s.Delays {
		model, err := builder.Build(s.DelayKey(k), delay.Value)
		if err != nil {
			return err
		}
		w.models = append(w.models, model)
	}
	names := builder.Columns.Names()
	if err := w.planEngines(); err != nil {
		return err
	}
	if s.drawn() && s.Unit != "" {
		names = append(names, s.Unit)
	}
	for _, name := range names {
		if name != "" {
			w.wanted[name] = s.Named(s.Key, name, eventlog.Text)
		}
	}
	if s.Changes != nil {
		w.changes = s.planChanges()
	}
	if s.drawn() || w.crowded {
		s.whole = w
	}
	return nil
}

func (s *source) drawn() bool {
	return slices.ContainsFunc(s.Delays, func(d study.Named[study.Delay]) bool { return d.Value.Simulated() })
}

// admit reports whether a row is an event, and gives a deletion the time and entity that it lacks.
func (w *whole) admit(e *event, entity *string, row int64) bool {
	if w.changes != nil && !w.changes.complete(e, entity, row) {
		return false
	}
	return w.crowded || w.sampled(*entity)
}

// bytesPerEvent estimates what an event takes, here and in the pipelines in hand.
func (w *whole) bytesPerEvent(workers int) float64 {
	bytes := 24 + 4*len(w.wanted)
	if w.drawn() {
		bytes += 72 + 4*len(w.wanted)
	}
	if w.crowded {
		bytes += 4 + 24*workers
	}
	if w.changes != nil {
		bytes += 300
	}
	return float64(bytes)
}

func (w *whole) read(ctx context.Context, d *data) error {
	what, each := "the times of all events of "+w.Name, w.bytesPerEvent(d.room.workers)
	expected := float64(w.feed.Log.RowsHint())
	if !w.crowded && w.Sample > 0 {
		expected *= float64(w.Sample)
	}
	if w.Where == "" {
		if err := d.room.check(what, expected*each); err != nil {
			return err
		}
	}
	if w.changes != nil {
		if err := w.changes.read(ctx, d.room); err != nil {
			return err
		}
	}
	coders := map[string]*textCoder{}
	for name := range w.wanted {
		coders[name] = &textCoder{codes: map[string]int32{}}
	}
	var rowOf []int64
	owners := &textCoder{codes: map[string]int32{}}
	_, err := w.eachEvent(ctx, func(e event, _ string, rows *feed.Rows, i int) error {
		w.time, w.arrival, w.turn = append(w.time, e.time), append(w.arrival, e.arrival), append(w.turn, e.turn)
		if w.drawn() || w.changes != nil {
			rowOf = append(rowOf, rows.Row(i))
		}
		if w.drawn() && w.Unit != "" {
			owners.add(w.indexes[0].keyAt(rows, i))
		}
		for name, column := range w.wanted {
			coders[name].add(textAt(rows, column, i))
		}
		return d.room.check(what, float64(len(w.time))*each)
	})
	if err != nil {
		return err
	}
	for name, coder := range coders {
		w.texts[name] = coder.sorted()
	}
	if w.changes != nil {
		w.changes.link(rowOf)
	}
	if w.drawn() {
		w.prepareDraws(rowOf, owners.sorted().Of)
	}
	return d.room.take(what, float64(len(w.time))*each)
}

// A textCoder numbers the values of a column of text. A null is the empty text.
type textCoder struct {
	codes map[string]int32
	delays.Sources
}

func (c *textCoder) add(text string) {
	if _, known := c.codes[text]; !known {
		text = strings.Clone(text)
		c.codes[text], c.Names = int32(len(c.Names)), append(c.Names, text)
	}
	c.Of = append(c.Of, c.codes[text])
}

// sorted returns the column, numbered in alphabetical order.
func (c *textCoder) sorted() delays.Sources {
	names := slices.Sorted(slices.Values(c.Names))
	for rank, name := range names {
		c.codes[name] = int32(rank)
	}
	for i, code := range c.Of {
		c.Of[i] = c.codes[c.Names[code]]
	}
	return delays.Sources{Of: c.Of, Names: names}
}

// sortedNumbers returns the numbers below n, in the order of compare.
func sortedNumbers(n int, compare func(a, b int32) int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	slices.SortStableFunc(numbers, compare)
	return numbers
}

func pick[T any](values []T, order []int32) []T {
	picked := make([]T, len(order))
	for k, i := range order {
		picked[k] = values[i]
	}
	return picked
}

// prepareDraws lays the events out for delay models: by time or, where that
// decides which of a unit's events is its first, by their owner and then by time.
func (w *whole) prepareDraws(rowOf []int64, owner []int32) {
	w.order = sortedNumbers(len(w.time), func(a, b int32) int {
		if owner != nil && owner[a] != owner[b] {
			return cmp.Compare(owner[a], owner[b])
		}
		return cmp.Or(cmp.Compare(w.time[a], w.time[b]), cmp.Compare(w.arrival[a], w.arrival[b]), cmp.Compare(w.turn[a], w.turn[b]))
	})
	w.events = &delays.Events{Time: pick(w.time, w.order), Sources: map[string]delays.Sources{}}
	if w.HasArrivals() {
		w.events.Logged = pick(w.arrival, w.order)
	}
	for name, column := range w.texts {
		w.events.Sources[name] = delays.Sources{Of: pick(column.Of, w.order), Names: column.Names}
	}
	w.numberUnits(pick(rowOf, w.order))
}

// numberUnits ranks the units by their first event's time, then by id. Events
// with no id travel alone, and come after those with one: by row or, in a log
// that has units and one key and no changes, in the order in which they stand.
func (w *whole) numberUnits(rowOf []int64) {
	type unit struct {
		first int64
		alone int
		tie   int64
	}
	var units []unit
	e, of, named := w.events, make([]int32, len(rowOf)), map[int32]int32{}
	ids := e.Sources[w.Unit]
	for i, t := range e.Time {
		if w.Unit == "" || ids.Names[ids.Of[i]] == "" {
			lone := unit{t, 1, rowOf[i]}
			if w.Unit != "" && w.keys == 1 && w.changes == nil {
				lone.tie = int64(i)
			}
			of[i], units = int32(len(units)), append(units, lone)
			continue
		}
		if _, known := named[ids.Of[i]]; !known {
			named[ids.Of[i]], units = int32(len(units)), append(units, unit{t, 0, int64(ids.Of[i])})
		}
		of[i] = named[ids.Of[i]]
		units[of[i]].first = min(units[of[i]].first, t)
	}
	ranks := make([]int32, len(units))
	for rank, u := range sortedNumbers(len(units), func(a, b int32) int {
		return cmp.Or(cmp.Compare(units[a].first, units[b].first), cmp.Compare(units[a].alone, units[b].alone), cmp.Compare(units[a].tie, units[b].tie))
	}) {
		ranks[u] = int32(rank)
	}
	e.Unit, e.Units = pick(ranks, of), len(units)
}

// draw returns the arrivals under the source's k-th delays, by the events' numbers.
// They are empty if they are the logged ones.
func (s *source) draw(k, seed int) (delays.Arrivals, error) {
	if !s.Delays[k].Value.Simulated() {
		return delays.Arrivals{}, nil
	}
	w := s.whole
	drawn, err := w.drawInOrder(k, seed)
	if err != nil {
		return drawn, err
	}
	if drawn.Stamp == nil {
		drawn.Stamp = w.events.Time
	}
	a := delays.Arrivals{At: make([]int64, len(w.order)), Stamp: make([]int64, len(w.order))}
	for place, number := range w.order {
		a.At[number], a.Stamp[number] = drawn.At[place], drawn.Stamp[place]
	}
	return a, nil
}

func (w *whole) drawInOrder(k, seed int) (a delays.Arrivals, err error) {
	d := w.Delays[k].Value
	if !d.Simulated() {
		return delays.Arrivals{At: slices.Clone(w.events.Logged)}, nil
	}
	a.At = slices.Clone(w.events.Time)
	if base := slices.Index(w.Delays.Names(), d.Base()); base >= 0 {
		if a, err = w.drawInOrder(base, seed); err != nil {
			return a, err
		}
	}
	err = w.models[k].Apply(random.New(w.Seed(k, seed)), w.events, &a)
	return a, err
}

// readLags returns another log's rising event times, and their lags.
func (d *data) readLags(ctx context.Context, key string, r *study.Resample) (times, lags []int64, err error) {
	log, err := d.open(ctx, key, r.Source)
	if err != nil {
		return nil, nil, err
	}
	other, err := feed.New(log, feed.Spec{EventTime: r.EventTime, ArrivalTime: r.ArrivalTime, SkipPlaceholders: true, Section: key, Fail: d.blame})
	if err != nil {
		return nil, nil, err
	}
	defer other.Close()
	_, err = other.Scan(ctx, func(rows *feed.Rows) error {
		for i, t := range rows.Times {
			if rows.Arrivals[i] >= t {
				times, lags = append(times, t), append(lags, rows.Arrivals[i]-t)
			}
		}
		return nil
	})
	order := sortedNumbers(len(times), func(a, b int32) int { return cmp.Compare(times[a], times[b]) })
	return pick(times, order), pick(lags, order), err
}

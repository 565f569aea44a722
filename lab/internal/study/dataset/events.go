package dataset

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
)

// Events holds a shard's events by key, then by time, then by logged arrival,
// then in the log's order.
type Events struct {
	Columns
	Index *Index

	// Key k is Key.Names[k], and has the events from Start[k] to Start[k+1].
	Key   Texts
	Start []int32

	Time    []int64
	Arrival []int64 // nil if the log has none
	Row     []int64

	turn []int64 // nil unless offsets order equal arrivals
	// Both are nil unless the log has changes.
	serial []int64 // numbers all versions, those of one event in their order
	role   []uint8
}

func (x *Index) newEvents() *Events { return &Events{Index: x, Columns: newColumns(x.fields)} }

// all returns every column but the time.
func (e *Events) all() []column {
	all := append([]column{&e.Key, (*array[int64])(&e.Row)}, e.columns...)
	source := e.Index.Source
	if source.HasArrivals() {
		all = append(all, (*array[int64])(&e.Arrival))
	}
	if source.Offset != "" {
		all = append(all, (*array[int64])(&e.turn))
	}
	if source.Changes != nil {
		all = append(all, (*array[int64])(&e.serial), (*array[uint8])(&e.role))
	}
	return all
}

func (e *Events) withTime() []column { return append(e.all(), (*array[int64])(&e.Time)) }

// Len returns the number of events.
func (e *Events) Len() int { return len(e.Time) }

// Of returns the range of a key's events.
func (e *Events) Of(key int32) (from, to int) { return int(e.Start[key]), int(e.Start[key+1]) }

// Find returns the number of a key, or −1 if no event has it. A null finds none.
func (e *Events) Find(key string) int32 {
	at, found := slices.BinarySearch(e.Key.Names, key)
	if !found || e.Index.Null(key) {
		return -1
	}
	return int32(at)
}

// Turn returns what orders the events that arrive at the same moment.
func (e *Events) Turn() []int64 {
	if e.turn == nil {
		return e.Row
	}
	return e.turn
}

// UnitNames returns the column of units, or nil if each event travels alone.
func (e *Events) UnitNames() *Texts {
	if unit := e.Index.Source.Unit; unit != "" {
		return e.Texts(KeyField(unit))
	}
	return nil
}

// Values returns the column that an aggregate of the study reads. It is NaN for
// the events that the aggregate skips, and nil if it only counts and skips none.
func (e *Events) Values(a study.Aggregate) features.Column {
	f, ok := e.Index.Field(a)
	if !ok {
		return nil
	}
	return e.Series(f)
}

// Column returns a column that the study reads as it is, not through an aggregate.
func (e *Events) Column(name string) model.Column {
	return model.Column{Name: name, Vector: e.Vector(e.Index.features[study.Aggregate{Of: name}], e.Len())}
}

// arrange sorts events that are in no order, and shares their names. Those of one key and time must be in the log's order.
func (e *Events) arrange(ctx context.Context, pool *parallel.Pool) error {
	order := e.groupByKey()
	if err := (*array[int64])(&e.Time).reorder(ctx, pool, order); err != nil {
		return err
	}
	const chunk = 256
	keys := len(e.Key.Names)
	err := pool.Each(ctx, (keys+chunk-1)/chunk, func(n int) error {
		for key := n * chunk; key < min((n+1)*chunk, keys); key++ {
			from, to := e.Of(int32(key))
			sortByTime(e.Time[from:to], order[from:to])
			e.sortTies(e.Time[from:to], order[from:to])
		}
		return nil
	})
	defer e.shareNames()
	return cmp.Or(err, e.reorder(ctx, pool, e.all()[1:], order))
}

// group sorts events by their keys, and by nothing else.
func (e *Events) group(ctx context.Context, pool *parallel.Pool) error {
	return e.reorder(ctx, pool, e.withTime()[1:], e.groupByKey())
}

// groupByKey sorts the keys, and returns the order that the other columns must take.
func (e *Events) groupByKey() (order []int32) {
	e.Key.Alphabetize()
	order, e.Start = rank.Group(e.Key.Of, len(e.Key.Names))
	for key := range int32(len(e.Key.Names)) {
		for i := e.Start[key]; i < e.Start[key+1]; i++ {
			e.Key.Of[i] = key
		}
	}
	return order
}

func (e *Events) reorder(ctx context.Context, pool *parallel.Pool, columns []column, order []int32) error {
	for _, c := range columns {
		if err := c.reorder(ctx, pool, order); err != nil {
			return err
		}
	}
	return nil
}

// sortTies puts the events of equal times in the order of their arrival.
func (e *Events) sortTies(times []int64, order []int32) {
	if e.Arrival == nil {
		return
	}
	turn := e.Turn()
	for from, to := 0, 0; from < len(times); from = to {
		for to < len(times) && times[to] == times[from] {
			to++
		}
		if to-from > 1 {
			slices.SortFunc(order[from:to], func(a, b int32) int {
				return cmp.Or(cmp.Compare(e.Arrival[a], e.Arrival[b]), cmp.Compare(turn[a], turn[b]))
			})
		}
	}
}

// sortByTime sorts times, and order with them. Equal times go by order, which rises.
func sortByTime(times []int64, order []int32) {
	// A log in arrival order is nearly sorted, which suits an insertion sort.
	budget := 8 * len(times)
	for i := 1; i < len(times) && budget > 0; i++ {
		t, row, j := times[i], order[i], i
		for ; j > 0 && times[j-1] > t; j-- {
			times[j], order[j] = times[j-1], order[j-1]
		}
		times[j], order[j], budget = t, row, budget-(i-j)
	}
	if budget > 0 {
		return
	}
	sorted := rank.By(times, nil)
	copy(times, rank.Gather(times, sorted))
	copy(order, rank.Gather(order, sorted))
}

func (e *Events) findStarts() {
	e.Start = make([]int32, len(e.Key.Names)+1)
	for i, key := range e.Key.Of {
		e.Start[key+1] = int32(i + 1)
	}
}

// Categories yields the columns of text that every shard numbers alike, by name.
func (e *Events) Categories(yield func(string, *Texts) bool) {
	for f, t := range e.texts {
		if f == TextField(f.Name) && !yield(f.Name, t) {
			return
		}
	}
}

// shareNames makes the columns of text whole, and tells the source of their values.
func (e *Events) shareNames() {
	names := e.Index.Source.names
	for f, t := range e.texts {
		if t.Alphabetize(); f.Use == AsText {
			names[f] = union(names[f], t.Names)
		}
	}
}

// adoptNames numbers the categories as the whole source does.
func (e *Events) adoptNames() {
	for f, t := range e.texts {
		if f.Use == AsText {
			t.adopt(e.Index.Source.names[f])
		}
	}
}

func (e *Events) write(w io.Writer, from, to int) error {
	for _, c := range e.withTime() {
		if err := c.write(w, from, to); err != nil {
			return err
		}
	}
	return nil
}

func (e *Events) read(r io.Reader) error {
	for _, c := range e.withTime() {
		if err := c.read(r); err != nil {
			return err
		}
	}
	return nil
}

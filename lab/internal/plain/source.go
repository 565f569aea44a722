package plain

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// An event is one row of a source.
type event struct {
	number              int32 // its place among the source's events, in the log's order
	time, arrival, turn int64 // as logged
	values              record

	// These are set by a [view].
	stamp           int64 // the time that the event claims
	taken, replaced int64 // the first limit that has it, and the first that has a later version
	deleted         bool
}

// A source is one log, with its events sorted by each key that the study goes by.
type source struct {
	study.EventSource
	sheet
	feed    *feed.Source
	entity  int // among the feed's columns
	unit    *column
	events  []event
	indexes []*index
	keys    int // how many of them the study itself goes by
	// whole is nil unless something needs the times of all events at once.
	whole *whole
	end   int64 // of the span in which the log is complete
}

// An index holds a source's events by one key.
type index struct {
	*source
	key    study.Columns
	column int                // among the feed's
	byKey  map[string][]int32 // places among the source's events
	sorted []string           // those keys
}

func (d *data) openSource(ctx context.Context, e study.EventSource) (*source, error) {
	log, err := d.open(ctx, e.Key, e.Source)
	if err != nil {
		return nil, err
	}
	spec := e.Spec()
	spec.Fail, spec.Memory, spec.TempDir = d.blame, d.room.forSorting(), d.TempDir
	s := &source{EventSource: e}
	if s.feed, err = feed.New(log, spec); err != nil {
		return nil, err
	}
	d.closers = append(d.closers, s.feed.Close)
	s.Columns = s.feed.Columns
	s.entity = s.Joined(e.Key+".entity", e.EntityColumns)
	if e.Unit != "" {
		s.unit = s.want(e.Key+".unit", asHash, "", e.Unit)
	}
	return s, nil
}

// by returns the source's index by a key. It must first be asked for before the source is read.
func (s *source) by(key study.Columns) *index {
	for _, x := range s.indexes {
		if slices.Equal(x.key, key) {
			return x
		}
	}
	x := &index{source: s, key: key, column: s.Joined(s.Key, key), byKey: map[string][]int32{}}
	s.indexes = append(s.indexes, x)
	return x
}

// keyAt returns the key of a row that is an event.
func (x *index) keyAt(rows *feed.Rows, i int) string {
	if place := slices.Index(x.indexes, x); x.Changes != nil && place < x.keys {
		return x.whole.changes.byRow[rows.Row(i)].keys[place]
	}
	return textAt(rows, x.column, i)
}

// byUnit returns an index that keeps each unit's events together.
func (s *source) byUnit() *index {
	if s.Unit == "" {
		return s.indexes[0]
	}
	return s.by(study.Columns{s.Unit})
}

// sampled reports whether an entity is in the study's sample.
func (s *source) sampled(entity string) bool {
	return s.Sample == 0 || float64(xxhash.Sum64String(entity)>>11)/(1<<53) < float64(s.Sample)
}

// eachEvent calls visit for every event in the log's order, with its entity and without its values.
func (s *source) eachEvent(ctx context.Context, visit func(e event, entity string, rows *feed.Rows, i int) error) (feed.Account, error) {
	var number int32
	return s.feed.Scan(ctx, func(rows *feed.Rows) error {
		for i := range rows.Len {
			e, entity := event{number: number, time: rows.Times[i], turn: rows.Turn(i)}, textAt(rows, s.entity, i)
			if rows.Arrivals != nil {
				e.arrival = rows.Arrivals[i]
			}
			if s.whole != nil && !s.whole.admit(&e, &entity, rows.Row(i)) {
				continue
			}
			if number == math.MaxInt32 {
				return errTooManyEvents
			}
			number++
			if err := visit(e, entity, rows, i); err != nil {
				return err
			}
		}
		return nil
	})
}

// read fills the indexes.
func (s *source) read(ctx context.Context, d *data) error {
	const eventBytes = 120
	what, each := "the events of "+s.Name, float64(eventBytes+8*len(s.columns))
	var values record
	account, err := s.eachEvent(ctx, func(e event, entity string, rows *feed.Rows, i int) error {
		if !s.sampled(entity) {
			return nil
		}
		values = s.sheet.read(values[:0], rows, i) // of every event, so that texts have the same places in any sample
		needed := false
		for _, x := range s.indexes {
			if key := x.keyAt(rows, i); d.Sample.hasKey(key) {
				x.byKey[strings.Clone(key)], needed = append(x.byKey[key], int32(len(s.events))), true
			}
		}
		if needed {
			e.stamp, e.values = e.time, slices.Clone(values)
			s.events = append(s.events, e)
		}
		return d.room.check(what, s.bytes+each*float64(len(s.events)))
	})
	if err != nil {
		return err
	}
	s.seal()
	for _, e := range s.events {
		s.settle(e.values)
	}
	for _, x := range s.indexes {
		x.sorted = slices.Sorted(maps.Keys(x.byKey))
		for _, places := range x.byKey {
			slices.SortFunc(places, func(a, b int32) int { return compareStamps(s.events[a], s.events[b]) })
		}
	}
	times := account.Arrivals
	if times.First > times.Last {
		times = account.Times
	}
	s.end = s.Complete.To.Or(times.Last, d.Study.Zone())
	return d.room.take(what, s.bytes+each*float64(len(s.events)))
}

// eachKey calls visit with a copy of the events of each key in turn, oldest first. It
// is valid only during the call. The events with a null key have the empty one.
func (x *index) eachKey(ctx context.Context, visit func(key string, events []event)) error {
	var events []event
	for k := 0; k < len(x.sorted) && ctx.Err() == nil; k++ {
		events = events[:0]
		for _, place := range x.byKey[x.sorted[k]] {
			events = append(events, x.events[place])
		}
		visit(x.sorted[k], events)
	}
	return ctx.Err()
}

// sortByStamp orders events by the times that they claim.
func sortByStamp(events []event) { slices.SortFunc(events, compareStamps) }

// compareStamps lets equal times go by logged arrival, then by row.
func compareStamps(a, b event) int {
	return cmp.Or(cmp.Compare(a.stamp, b.stamp), cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.turn, b.turn))
}

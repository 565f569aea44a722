package serve

import (
	"context"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A table is the rows of one frame that a lookup finds in a shard, by key and then by time.
type table struct {
	*lookup
	frame  frame.Calendar
	events *world.Shard
	recent int64 // the span before a cutoff that missing_recent covers

	rows   []int32 // each one's place in the frame
	time   []int64
	cutoff []int32 // index into the frame's cutoffs
	logRow []int64 // as in a [frame.Frame]
	start  []int32 // key k has the rows from start[k] to start[k+1]

	truth   *features.Table
	batches []int32      // batch b has the keys from batches[b] to batches[b+1]
	workers chan *worker // idle ones
}

// newTable returns nil for no frame.
func (s *Shard) newTable(ctx context.Context, l *lookup, ask *frameAsk) (*table, error) {
	if ask == nil {
		return nil, nil
	}
	e := s.Events.Events
	t := &table{lookup: l, frame: ask.Calendar, events: s.Events, recent: s.job.Study.RecentSpan().Micros(), batches: []int32{0}, workers: make(chan *worker, s.job.Pool.Size())}
	asked := ask.Requests.Match(e)
	t.rows, t.time, t.cutoff, t.start = asked.Rows, asked.Time, asked.Cutoff, asked.Start
	t.logRow = asked.LogRow
	filtered, err := t.withFilters(s.job.Study, asked.Own)
	if err != nil {
		return nil, err
	}
	if t.truth, err = features.NewTable(filtered, len(t.rows)); err != nil {
		return nil, s.job.Study.Errorf("features", "%w", err)
	}
	const batchSize = 1 << 16 // events and rows
	size := int32(0)
	for key := range t.keys() {
		size += e.Start[key+1] - e.Start[key] + t.start[key+1] - t.start[key]
		if size >= batchSize || key+1 == t.keys() {
			t.batches, size = append(t.batches, key+1), 0
		}
	}
	return t, t.eachBatch(ctx, s.job.Pool, func(w *worker, batch int) {
		for key := t.batches[batch]; key < t.batches[batch+1]; key++ {
			if from, to := t.start[key], t.start[key+1]; from < to {
				w.builder.Fill(e.Truth(key), t.time[from:to], int(from))
			}
		}
	})
}

func (t *table) keys() int32 { return int32(len(t.start) - 1) }

func (t *table) width() int { return len(t.features) }

func (t *table) trueRows() Rows {
	if t == nil {
		return Rows{}
	}
	return Rows{Index: t.rows, Values: t.truth.Values, Found: t.truth.Found}
}

func (t *table) countOnCutoff() (rows int) {
	for key := range t.keys() {
		from, to := t.events.Of(key)
		for _, cutoff := range t.time[t.start[key]:t.start[key+1]] {
			if from += span.Search(t.events.Time[from:to], cutoff); from < to && t.events.Time[from] == cutoff {
				rows++
			}
		}
	}
	return rows
}

// A worker holds one goroutine's scratch space.
type worker struct {
	builder *features.Builder
	out     batch
	built   Rows

	first, moments, requests []int64
}

func (t *table) eachBatch(ctx context.Context, pool *parallel.Pool, do func(w *worker, batch int)) error {
	return pool.Each(ctx, len(t.batches)-1, func(batch int) error {
		var w *worker
		select {
		case w = <-t.workers:
		default:
			w = &worker{builder: t.truth.NewBuilder()}
		}
		do(w, batch)
		select {
		case t.workers <- w:
		default:
		}
		return nil
	})
}

// A slot is where missing units are counted: each cutoff or, if the rows are
// pooled, each row. slotTimes returns the cutoff of every slot.
func (t *table) slotTimes() []int64 {
	if t.frame.Pooled {
		return t.time
	}
	return t.frame.Cutoffs
}

// slotsOf returns the range of slots in which a key's events count.
func (t *table) slotsOf(key int32) (from, to int32) {
	if t.frame.Pooled {
		return t.start[key], t.start[key+1]
	}
	return 0, int32(len(t.frame.Cutoffs))
}

func (t *table) slotOf(row int32) int32 {
	if t.frame.Pooled {
		return row
	}
	return t.cutoff[row]
}

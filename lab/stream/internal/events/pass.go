package events

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
)

// A Sink takes the events of one pass.
type Sink interface {
	// Take is given the next events, and the rows of the left log that they refer
	// to. Both are valid only during the call.
	Take(*feed.Rows, *Chunk) error
	// Close ends the sink's output, whether or not the pass was finished.
	Close() error
}

// Feed feeds the input to a sink that start makes, and returns that sink, still
// open. Like [feed.Run], it may throw a sink away and start another.
func Feed[S Sink](ctx context.Context, in *Input, start func() (S, error)) (S, error) {
	if in.right == nil {
		return feedSide(ctx, in, in.left, start)
	}
	var sink S
	m, err := feedSide(ctx, in, in.left, func() (_ *merger, err error) {
		sink, err = start()
		return &merger{Sink: sink, ctx: ctx, in: in, right: in.rightTape.player(), latest: span.Always, oneLog: in.left.Log.Name() == in.right.Log.Name()}, err
	})
	if err != nil {
		return sink, err
	}
	if err := m.finish(); err != nil {
		return sink, cmp.Or(err, sink.Close())
	}
	return sink, nil
}

func feedSide[S Sink](ctx context.Context, in *Input, s *side, start func() (S, error)) (sink S, err error) {
	_, s.account, err = feed.Run(ctx, s.Source, func() (_ *assembler, err error) {
		a := &assembler{side: s, which: policies.Left, clock: span.Always, batches: math.Inf(-1)}
		if s == in.right {
			a.which = policies.Right
		}
		if s.prepared && s.Partition != feed.None {
			a.numbers = s.partitionNumbers()
		}
		s.untimed, s.survey = 0, newSurvey(s, in.Job)
		sink, err = start()
		a.sink = sink
		return a, err
	})
	return sink, err
}

// An assembler turns one log's rows into events.
type assembler struct {
	*side
	which policies.Side
	sink  Sink
	chunk Chunk

	clock   int64   // stands in for arrival times
	batches float64 // the latest batch number
	numbers []int32 // of the partitions, by their codes; nil until all are known

	nullKey, nullGroup feed.EmptyCode
}

func (a *assembler) Close() error { return a.sink.Close() }

func (a *assembler) Take(rows *feed.Rows) error {
	events := slices.Grow(a.chunk.Events[:0], rows.Len)[:rows.Len]
	origins := slices.Grow(a.chunk.Origins[:0], rows.Len)[:rows.Len]
	a.chunk = Chunk{events, origins}
	values, keys, groups := column(rows, a.value).Numbers, column(rows, a.key).Codes, column(rows, a.group).Codes
	partitions, kept := column(rows, a.Partition).Codes, column(rows, a.filter).Numbers
	nullKey, nullGroup := a.nullKey.In(a.Texts(a.key)), a.nullGroup.In(a.Texts(a.group))
	for i := range events {
		e := &events[i]
		e.Time, e.Value, e.Filtered = rows.Times[i], math.NaN(), kept != nil && !(kept[i] > 0)
		origins[i] = Origin{Row: rows.Row(i), Index: int32(i), Side: a.which}
		if rows.Arrivals != nil {
			e.Arrival = rows.Arrivals[i]
		} else {
			e.Arrival = a.standIn(e.Time)
		}
		if e.Time == eventlog.NoTime || e.Arrival == eventlog.NoTime {
			if e.Time = eventlog.NoTime; !e.Filtered {
				a.untimed++
			}
		}
		if values != nil {
			e.Value = values[i]
		}
		if keys != nil {
			e.Key, e.NullKey = keys[i], keys[i] == nullKey
		}
		if groups != nil {
			e.Group, e.NullGroup = groups[i], groups[i] == nullGroup
		}
		if partitions != nil {
			e.Partition = partitions[i]
		}
	}
	a.survey.see(rows, events)
	for i := 0; i < len(events) && a.numbers != nil; i++ {
		events[i].Partition = a.numbers[events[i].Partition]
	}
	if a.batch != feed.None {
		if err := a.numberBatches(rows); err != nil {
			return err
		}
	}
	return a.sink.Take(rows, &a.chunk)
}

func column(rows *feed.Rows, i int) feed.Column {
	if i == feed.None {
		return feed.Column{}
	}
	return rows.Columns[i]
}

// standIn returns the newest event time so far, which serves as the clock of a log
// with no arrival times. A placeholder does not move it.
func (a *assembler) standIn(t int64) int64 {
	switch {
	case t <= a.clock:
	case !a.Placeholder(t):
		a.clock = t
	case a.clock == span.Always:
		return min(t, 0)
	}
	return a.clock
}

func (a *assembler) numberBatches(rows *feed.Rows) error {
	name := a.Column(a.batch).Name
	for i, n := range rows.Columns[a.batch].Numbers[:rows.Len] {
		switch {
		case a.chunk.Events[i].Time == eventlog.NoTime:
			continue
		case n != math.Trunc(n) || math.Abs(n) > 1<<53:
			return fmt.Errorf("%s: column %q holds %s, which is no batch number: use whole numbers, or --trigger instead of --batch",
				rows.Place(i), name, cmp.Or(text.Number(n, 15), "nothing"))
		case n < a.batches:
			return feed.OrderError(fmt.Errorf("%s: column %q goes back from batch %.0f to %.0f: batches must follow the order of arrival; use --trigger instead of --batch",
				rows.Place(i), name, a.batches, n))
		}
		a.batches, a.chunk.Events[i].Batch = n, int64(n)
	}
	return nil
}

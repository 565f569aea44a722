package feed

import (
	"cmp"
	"context"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
)

// A pass is one reading of the log in its own order.
type pass struct {
	stage   string
	columns []int // to hand over
	// needsBulk ends the pass with errEras if there may be placeholders that are not yet known.
	needsBulk bool
	// everyArrival passes over the span of arrivals to use.
	everyArrival bool
}

// A sieve picks the events out of each batch, with all that earlier passes found.
type sieve struct {
	*Source
	pass
	rows    *reader
	account Account

	riser                 *riser
	fromOffsets, repeated *RowCursor
	newest                int64 // event time, where that stands in for arrivals
	timeEras, arrivalEras eras

	kept                   []int32
	times, arrivals, turns []int64 // room for those of rows
}

// sift makes a pass. each may be nil.
func (s *Source) sift(ctx context.Context, p pass, each func(*Rows) error) (Account, error) {
	v := &sieve{Source: s, pass: p, newest: span.Always}
	if err := v.run(ctx, each); err != nil {
		return v.account, err
	}
	if s.piece != nil { // only the whole log can be judged
		s.piece = v
		return v.account, nil
	}
	if slices.Contains(p.columns, s.Partition) {
		s.prepared = true
	}
	err := v.settle()
	return v.account, err
}

func (v *sieve) run(ctx context.Context, each func(*Rows) error) (err error) {
	if v.fromOffsets, err = NewRowCursor(v.Source.arrivals); err != nil {
		return err
	}
	if v.repeated, err = NewRowCursor(v.repeats); err != nil {
		return err
	}
	needed := v.needed(v.pass)
	if v.rising {
		v.riser = v.newRiser()
		needed = append(needed, v.riser.partition, v.offset)
	}
	var done int64
	v.account.Tally, err = v.read(ctx, needed, func(r *reader) error {
		done += int64(r.Len)
		v.report(v.stage, done, v.Log.RowsHint())
		if err := v.sift(r); err != nil || r.Len == 0 || each == nil {
			return err
		}
		return each(&r.Rows)
	})
	if err == nil && v.riser != nil {
		v.records, v.offsets = v.riser.counts()
	}
	return err
}

// needed lists the columns that a pass reads.
func (s *Source) needed(p pass) []int {
	needed := append([]int{s.where, s.Entity, s.EventTime, s.ArrivalTime, s.sent}, p.columns...)
	needed = append(needed, s.message...)
	if s.clockOffsets != nil {
		needed = append(needed, s.clock)
	}
	return s.withRejected(needed)
}

// withRejected adds every column that can make a row bad, where bad rows are
// skipped, so that all passes see the same rows.
func (s *Source) withRejected(needed []int) []int {
	if !s.Log.Options().AllowBadRows {
		return needed
	}
	return slices.Concat(needed, s.asked, []int{s.where, s.offset})
}

func (v *sieve) sift(r *reader) (err error) {
	if v.rows = r; v.riser != nil {
		if v.turns, err = v.riser.take(r, v.turns); err != nil {
			return err
		}
	}
	if v.where != None {
		if err := r.load(v.where); err != nil {
			return err
		}
		v.keepIf(Filtered, r.Columns[v.where].Holds)
	}
	if err := v.keepTimed(); err != nil {
		return err
	}
	if v.bounded() && !v.everyArrival {
		v.keepIf(OutsideSpan, v.inSpan)
	}
	if v.repeated != nil {
		v.keepIf(Repeated, func(i int) bool { return !v.repeated.Reach(r.Row(i)) })
	}
	if err := cmp.Or(v.fromOffsets.Err(), v.repeated.Err(), v.addTransit(), v.fixClocks()); err != nil {
		return err
	}
	v.timeEras.add(&r.Rows, r.Times)
	v.arrivalEras.add(&r.Rows, r.Arrivals)
	switch {
	case v.bulk == nil && v.needsBulk && len(pooled(v.timeEras, v.arrivalEras)) > 1:
		return errEras
	case v.spec.SkipPlaceholders && v.bulk != nil && *v.bulk != allTime:
		v.keepIf(Placeholder, func(i int) bool {
			return !v.Placeholder(r.Times[i]) && (r.Arrivals == nil || !v.Placeholder(r.Arrivals[i]))
		})
	}
	v.account.Events += int64(r.Len)
	return r.load(v.columns...)
}

// keepTimed gives the rows their times, and leaves out those that lack one or an entity.
func (v *sieve) keepTimed() error {
	r := v.rows
	if err := r.load(v.Entity, v.EventTime, v.ArrivalTime); err != nil {
		return err
	}
	r.Times = r.Columns[v.EventTime].Times
	if v.fromOffsets != nil {
		v.arriveByOffsets()
	} else if v.ArrivalTime != None {
		r.Arrivals = r.Columns[v.ArrivalTime].Times
	}
	if v.Entity != None && slices.Contains(r.Columns[v.Entity].Codes, Null) {
		v.keepIf(NoEntity, func(i int) bool { return r.Columns[v.Entity].Codes[i] != Null })
	}
	if slices.Contains(r.turns, repeatedOffset) {
		v.keepIf(Repeated, func(i int) bool { return r.turns[i] != repeatedOffset })
	}
	if v.spec.KeepUntimed && v.dump.Found && slices.Contains(r.Times, eventlog.NoTime) {
		if err := v.skipTombstones(); err != nil {
			return err
		}
	}
	if !v.spec.KeepUntimed && slices.Contains(r.Times, eventlog.NoTime) {
		v.keepIf(NoTime, func(i int) bool { return r.Times[i] != eventlog.NoTime })
	}
	if slices.Contains(r.Arrivals, eventlog.NoTime) {
		v.fillArrivals()
	}
	return nil
}

func (v *sieve) arriveByOffsets() {
	r := v.rows
	v.arrivals, v.turns = v.arrivals[:0], v.turns[:0]
	for i := range r.Len {
		arrival, turn := eventlog.NoTime, r.Row(i)
		if v.fromOffsets.Reach(r.Row(i)) {
			value := v.fromOffsets.Value()
			arrival, turn = spill.Int(value), spill.Int(value[8:])
		}
		v.arrivals, v.turns = append(v.arrivals, arrival), append(v.turns, turn)
	}
	r.Arrivals, r.turns = v.arrivals, v.turns
}

// fillArrivals deals with the rows that have no arrival time.
func (v *sieve) fillArrivals() {
	r := v.rows
	v.arrivals = append(v.arrivals[:0], r.Arrivals...)
	r.Arrivals = v.arrivals
	for i, arrival := range r.Arrivals {
		if arrival != eventlog.NoTime {
			continue
		}
		v.account.Undated.Add(&r.Rows, i)
		switch v.spec.MissingArrival {
		case "never":
			r.Arrivals[i] = span.Never
		case "on_time":
			r.Arrivals[i] = r.Times[i]
		}
	}
	if !v.spec.KeepUntimed {
		v.keepIf(NoArrival, func(i int) bool { return r.Arrivals[i] != eventlog.NoTime })
	}
}

// inSpan reports whether row i arrived in the span to use. It must see the rows in order.
func (v *sieve) inSpan(i int) bool {
	r := v.rows
	if r.Arrivals != nil && r.Arrivals[i] != eventlog.NoTime {
		return v.from <= r.Arrivals[i] && (r.Arrivals[i] < v.to || v.to == span.Never)
	}
	t := r.Times[i] // by which a row that lacks its arrival goes
	if r.Arrivals == nil {
		if !v.Placeholder(t) {
			v.newest = max(v.newest, t)
		}
		t = v.newest
	}
	return v.from <= t && t < v.to
}

// keepIf leaves out the rows of which keep is false, and counts them.
func (v *sieve) keepIf(reason Reason, keep func(i int) bool) {
	r := v.rows
	v.kept = v.kept[:0]
	for i := range r.Len {
		if keep(i) {
			v.kept = append(v.kept, int32(i))
		} else {
			v.account.LeftOut[reason].Add(&r.Rows, i)
		}
	}
	if len(v.kept) == r.Len {
		return
	}
	// The times may share a column's memory, so they go first.
	if r.Times != nil {
		v.times = gather(v.times, r.Times, v.kept)
		r.Times = v.times
	}
	if r.Arrivals != nil {
		v.arrivals = gather(v.arrivals, r.Arrivals, v.kept)
		r.Arrivals = v.arrivals
	}
	r.turns = gather(r.turns, r.turns, v.kept)
	r.keep(v.kept)
}

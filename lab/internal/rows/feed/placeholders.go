package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/results"
)

const (
	day = 24 * 3600 * 1_000_000
	// eraGap parts two eras. It is just under two decades, so that 0 stands
	// apart from a log that starts in 1990.
	eraGap = 7000 * day
)

// A Span runs from its First instant to its Last. First is above Last if it is empty.
type Span struct{ First, Last int64 }

var allTime = Span{span.Always, span.Never}

func (s Span) holds(t int64) bool { return s.First <= t && t <= s.Last }

// Placeholder reports whether a time lies decades from the bulk of the log, as 0
// and 9999-12-31 do. It is right within [Run], and after any whole pass.
func (s *Source) Placeholder(t int64) bool { return s.bulk != nil && s.bulk.Placeholder(t) }

// Placeholder reports whether a time is one, in a log whose bulk is this span.
func (s Span) Placeholder(t int64) bool {
	return !s.holds(t) && t != eventlog.NoTime && t != span.Never
}

// errEras ends a pass that has met times decades apart, and so cannot go on
// until it is known which of them are the bulk.
var errEras = errors.New("the log may hold placeholder times")

// knowingBulk makes a pass that needs to know placeholders when it sees them.
// Most logs have none, and are read only once.
func (s *Source) knowingBulk(ctx context.Context, pass func() error) error {
	for {
		if again, err := s.mend(ctx, pass()); !again {
			return err
		}
	}
}

// mend does what a pass has found that it needs, and reports whether to make it again.
func (s *Source) mend(ctx context.Context, failure error) (again bool, err error) {
	switch {
	case errors.Is(failure, errEras):
		err = s.findBulk(ctx)
	case errors.Is(failure, errNotRising):
		err = s.followOffsets(ctx)
	case errors.Is(failure, errMessage):
		err = s.askForMessage(ctx)
	default:
		return false, failure
	}
	return err == nil, err
}

func (s *Source) findBulk(ctx context.Context) error {
	if s.bulk != nil {
		return nil
	}
	return s.knowingBulk(ctx, func() error {
		_, err := s.sift(ctx, pass{stage: "looking through", everyArrival: true}, nil)
		return err
	})
}

// An era is a stretch of times with no gap of eraGap in it.
type era struct {
	Span
	Count int64
	// Row, Place and Example are of the first of them in the log.
	Row, Example int64
	Place        string
}

// eras are in order of time. They do not depend on the order of the rows.
type eras []era

// add takes a column of the rows, which may be nil.
func (e *eras) add(rows *Rows, times []int64) {
	if len(times) == 0 {
		return
	}
	all := Span{times[0], times[0]}
	for _, t := range times {
		all = Span{min(all.First, t), max(all.Last, t)}
	}
	if all.First != eventlog.NoTime && all.Last != span.Never && all.Last < span.Add(all.First, eraGap) {
		e.include(era{Span: all, Count: int64(len(times)), Row: rows.Row(0), Example: times[0]}, func() string { return rows.Where(0) })
		return
	}
	for i, t := range times {
		if t != eventlog.NoTime && t != span.Never {
			e.include(era{Span: Span{t, t}, Count: 1, Row: rows.Row(i), Example: t}, func() string { return rows.Where(i) })
		}
	}
}

// include merges an era with those that are near it.
func (e *eras) include(added era, place func() string) {
	from, _ := slices.BinarySearchFunc(*e, span.Add(added.First, -eraGap), func(e era, t int64) int { return cmp.Compare(e.Last, t+1) })
	to := from
	for ; to < len(*e) && (*e)[to].First < span.Add(added.Last, eraGap); to++ {
		near := (*e)[to]
		added.Span, added.Count = Span{min(added.First, near.First), max(added.Last, near.Last)}, added.Count+near.Count
		if near.Row <= added.Row {
			added.Row, added.Example, added.Place = near.Row, near.Example, near.Place
		}
	}
	if added.Place == "" {
		added.Place = place()
	}
	*e = slices.Replace(*e, from, to, added)
}

func pooled(times, arrivals eras) eras {
	all := slices.Clone(times)
	for _, e := range arrivals {
		all.include(e, nil)
	}
	return all
}

// within returns the span of the eras in the bulk.
func (e eras) within(bulk Span) Span {
	within := Span{span.Never, span.Always}
	for _, e := range e {
		if bulk.holds(e.First) {
			within = Span{min(within.First, e.First), max(within.Last, e.Last)}
		}
	}
	return within
}

// bulkOf returns the span outside which a time is a placeholder.
//
// The bulk is the era with the most times of both columns, but never one
// repeated value beside times that vary: a table's snapshot may stamp 0 on most
// rows. Another era belongs to it if it lasts over a year and has a tenth as many.
func bulkOf(times, arrivals eras) Span {
	all := pooled(times, arrivals)
	if len(all) < 2 || apart(times, arrivals) {
		return allTime
	}
	main := slices.MaxFunc(all, func(a, b era) int {
		return cmp.Or(cmp.Compare(min(a.Last-a.First, 1), min(b.Last-b.First, 1)), cmp.Compare(a.Count, b.Count))
	})
	bulk := main.Span
	for _, e := range all {
		if e.Last-e.First > 366*day && e.Count >= main.Count/10 {
			bulk = Span{min(bulk.First, e.First), max(bulk.Last, e.Last)}
		}
	}
	return Span{span.Add(bulk.First, -eraGap/2), span.Add(bulk.Last, eraGap/2)}
}

// apart reports whether both columns vary, and share no era. Then one of them
// does not hold times like the other's, and neither is the bulk.
func apart(times, arrivals eras) bool {
	varies := func(e era) bool { return e.First < e.Last }
	return slices.ContainsFunc(times, varies) && slices.ContainsFunc(arrivals, varies) && len(pooled(times, arrivals)) == len(times)+len(arrivals)
}

// checkEras refuses two columns that cannot be compared.
func (v *sieve) checkEras() error {
	if !apart(v.timeEras, v.arrivalEras) {
		return nil
	}
	return fmt.Errorf("the event times are near %s and the arrival times near %s, so one of the two columns holds no times, or is read in the wrong unit. If it holds offsets, name it with %s; if not, see %s",
		span.Stamp(v.timeEras[0].Example), span.Stamp(v.arrivalEras[0].Example), v.setting("offset"), v.setting("epoch_unit"))
}

// eraDoubts names the placeholders.
func (v *sieve) eraDoubts() (doubts results.Doubts) {
	for k, column := range []eras{v.timeEras, v.arrivalEras} {
		outside := slices.DeleteFunc(slices.Clone(column), func(e era) bool { return v.bulk.holds(e.First) })
		if len(outside) == 0 {
			continue
		}
		var rows int64
		for _, e := range outside {
			rows += e.Count
		}
		first := slices.MinFunc(outside, func(a, b era) int { return cmp.Compare(a.Row, b.Row) })
		fate := "Such times set no span, mean or advice."
		if v.spec.KeepUntimed {
			fate = "Such rows count as lost."
		}
		if v.spec.SkipPlaceholders {
			fate = "Such rows are left out of every figure."
		}
		if k == 0 && outside[len(outside)-1].First > v.bulk.Last {
			fate += " A real job's watermark would follow an event time in the future, and make all later events late."
		}
		doubts = append(doubts, results.WarnPlaceholderTimes.Doubt(
			"the %s of %s is a placeholder, decades from the rest of the log: the first is %s, at %s. %s",
			[]string{"event time", "arrival time"}[k], text.Plural(rows, "row"), span.Stamp(first.Example), first.Place, fate))
	}
	return doubts
}

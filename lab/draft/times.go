package draft

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
)

// guessTimes picks the pair of columns that is likeliest to be an event's time
// and its arrival, or failing that an event time alone.
func (r *roles) guessTimes(ctx context.Context, log *eventlog.Log, columns []*column, seekArrival bool) error {
	times, err := r.timeColumns(ctx, log, columns, seekArrival)
	if err != nil {
		return err
	}
	events, arrivals := r.dump.split(times)
	if r.changes != nil {
		events, arrivals = r.changes.split(events, arrivals, r.dump)
	}
	if r.event != nil {
		events = []*column{r.event}
	}
	if r.arrival != nil {
		arrivals = []*column{r.arrival}
	} else if !seekArrival {
		arrivals = nil
	}
	highest := 0.0
	for _, e := range events {
		for _, a := range arrivals {
			if score := pairScore(e, a); score > highest {
				r.event, r.arrival, highest = e, a, score
			}
		}
	}
	if r.event == nil {
		r.event = best(slices.DeleteFunc(slices.Clone(events), func(c *column) bool { return c == r.arrival }),
			func(c *column) float64 { return 100 + c.leaning() + c.merit() })
	}
	if r.event == nil {
		return fmt.Errorf("no column of %s looks like the time of an event; name one with --event-time, out of %s", log.Name(), text.List(names(columns), "or"))
	}
	r.event = earliest(r.event, slices.DeleteFunc(slices.Clone(events), func(c *column) bool { return c == r.arrival }))
	if wrapped := r.dump.Found || r.changes != nil; wrapped && r.arrival == nil && len(arrivals) == 1 && arrivals[0] != r.event {
		r.arrival = arrivals[0] // even if it only repeats the event time, as a producer's stamp may
	}
	r.otherTimes = names(slices.DeleteFunc(times, func(c *column) bool { return c == r.event || c == r.arrival }))
	return nil
}

// earliest returns the earliest of some times that can be the event's own, starting
// from the likeliest. A later one, such as when it was sent, hides a part of the lag.
func earliest(event *column, candidates []*column) *column {
	for _, c := range candidates {
		isNamed := eventWords.weight(event.words) == 3 && eventWords.weight(c.words) < 3 // as event_time is
		if !isNamed && c.leaning() >= 0 && otherTimeWords.weight(c.words) == 0 && c.precedes(event) {
			event = c
		}
	}
	return event
}

// precedes reports whether c is an earlier moment in the life of each event. It is not if it
// belongs to something that many events share, as the start of a session or a date does.
func (c *column) precedes(later *column) bool {
	const longestWait = 24 * time.Hour // of most events; an older time is that of something else
	var both, earlier, after, old int
	for i, t := range c.times {
		if t != eventlog.NoTime && later.times[i] != eventlog.NoTime {
			both++
			switch lead := span.Duration(later.times[i] - t); {
			case lead > longestWait:
				old++
			case lead > 0:
				earlier++
			case lead < 0:
				after++
			}
		}
	}
	return 10*both >= 9*later.filled && 10*c.distinct >= 8*later.distinct && 2*old < both && earlier > 2*after && !isRounded(c, later)
}

// isRounded reports whether one of two times is always the other, cut to a second, a minute, an hour or a day.
func isRounded(a, b *column) bool {
	return slices.ContainsFunc([]time.Duration{time.Second, time.Minute, time.Hour, span.Day}, func(step time.Duration) bool {
		for i, t := range a.times {
			if u, micros := b.times[i], step.Microseconds(); t != eventlog.NoTime && u != eventlog.NoTime && span.FloorDiv(max(t, u), micros)*micros != min(t, u) {
				return false
			}
		}
		return true
	})
}

func names(columns []*column) (list []string) {
	for _, c := range columns {
		list = append(list, c.Name)
	}
	return list
}

// timeColumns reads the columns that may be times. One that cannot be read is
// an error if it is likely to be needed.
func (r *roles) timeColumns(ctx context.Context, log *eventlog.Log, columns []*column, seekArrival bool) (times []*column, err error) {
	const most = 24
	for _, c := range []*column{r.event, r.arrival} {
		if c != nil {
			if err := c.readTimes(ctx, log); err != nil {
				return nil, err
			}
			times = append(times, c)
		}
	}
	if r.event != nil && !seekArrival {
		return times, nil
	}
	var passedOver error
	for _, c := range columns {
		if c.times != nil || c == r.entity || c == r.dump.offset || !c.mayBeTime() || len(times) == most {
			continue
		}
		switch err := c.readTimes(ctx, log); {
		case err == nil:
			times = append(times, c)
		case c.leaning() != 0 && c.Kind == eventlog.Time || ctx.Err() != nil:
			return nil, err
		case otherTimeWords.weight(c.words) == 0:
			passedOver = cmp.Or(passedOver, err)
		}
	}
	if len(times) < 2 && passedOver != nil {
		return nil, passedOver
	}
	// Small numbers are times only in a log that has no better ones.
	isSmall := func(c *column) bool {
		return c != r.event && c != r.arrival && !c.hasDates() && c.Kind != eventlog.Time
	}
	if slices.ContainsFunc(times, (*column).hasDates) {
		times = slices.DeleteFunc(times, isSmall)
	}
	return times, nil
}

// hasDates reports whether a time is from 1973 to 2200: no small number, and no placeholder such as 9999.
func (c *column) hasDates() bool {
	return c.startsAtZero || slices.ContainsFunc(c.times, func(t int64) bool { return t >= 1e14 && t < 7.26e15 })
}

// leaning is above 0 for a name like an event time's, and below for an arrival's.
func (c *column) leaning() float64 {
	arrival := arrivalWords.weight(c.words)
	if strings.HasPrefix(c.Name, "_") { // added by whatever stored the event
		arrival = max(arrival, 2)
	}
	if arrival == 3 { // event_received_at
		return -arrival
	}
	return eventWords.weight(c.words) - arrival
}

// merit is how fit the column is for either role. Of twins, an epoch wins, as
// it needs no zone.
func (c *column) merit() float64 {
	merit := -5*otherTimeWords.weight(c.words) - 4*(1-float64(c.filled)/float64(c.rows)) + float64(c.distinct)/float64(c.rows)/2
	if c.Kind != eventlog.Time {
		merit += 0.01
	}
	return merit
}

// pairScore is above 0 if a could be the arrival of e. Events come before
// their arrivals, give or take a wrong clock, and logs are mostly in arrival order.
func pairScore(e, a *column) float64 {
	var both, same, after, before, ordered float64
	previous := int64(math.MinInt64)
	stride := max(1, len(e.times)/5000)
	for i := 0; i < len(e.times); i += stride {
		t, arrival := e.times[i], a.times[i]
		if t == eventlog.NoTime || arrival == eventlog.NoTime {
			continue
		}
		both, same, after, before = both+1, same+count(arrival == t), after+count(arrival > t), before+count(arrival < t)
		ordered, previous = ordered+count(arrival >= previous), arrival
	}
	hinted := e.leaning() > 0 && a.leaning() < 0
	if e == a || both == 0 || same == both && !hinted || otherTimeWords.weight(a.words) > 0 {
		return 0
	}
	if !hinted && isRounded(e, a) {
		return 0
	}
	return e.leaning() - a.leaning() + e.merit() + a.merit() + 3*(after-before)/max(1, after+before) + ordered/both - 1
}

func count(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

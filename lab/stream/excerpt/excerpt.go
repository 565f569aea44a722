// Package excerpt takes a short run of consecutive arrivals out of a log of any
// size and any order, to be looked at one event at a time.
package excerpt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/feed"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// Options name the columns and the run to take. Only EventTime and Events are required.
type Options struct {
	policies.Columns
	Value string
	To    time.Time
	// Events is how many to take, starting with the first that arrived at or after From.
	Events int
	From   time.Time
}

// An Event is one row. Times are in microseconds since the Unix epoch.
type Event struct {
	Time, Arrival  int64
	Key, Partition string
	Value          float64 // NaN if it has none
	Batch          int64
	Label          string // its place in the log
}

// Read returns the events in order of arrival, ties in the log's order. It
// reads the whole log, in memory that follows o.Events. Rows that lack a time
// are left out, and counted in the tally's warnings.
func Read(ctx context.Context, log *eventlog.Log, o *Options) ([]Event, eventlog.Tally, error) {
	if o.Events < 1 {
		return nil, eventlog.Tally{}, errors.New("an excerpt needs at least one event")
	}
	// The start is applied here and not by the feed, so that the error can say when the log ends.
	r := reader{most: o.Events, from: span.Always, until: span.Never, newest: span.Always}
	if !o.From.IsZero() {
		r.from = o.From.UnixMicro()
	}
	spec, err := feed.Infer(ctx, log, feed.Spec{
		EventTime: o.EventTime, ArrivalTime: o.ArrivalTime, Offset: o.Offset, Partition: o.Partition, SentTime: o.SentTime,
		Selection: eventlog.Selection{Where: o.Where, To: o.To}, SkipPlaceholders: true,
	})
	if err != nil {
		return nil, eventlog.Tally{}, err
	}
	for column, found := range map[*string]string{&o.EventTime: spec.EventTime, &o.ArrivalTime: spec.ArrivalTime, &o.Offset: spec.Offset, &o.Partition: spec.Partition} {
		*column = strings.TrimPrefix(found, policies.None)
	}
	s, err := feed.New(log, spec)
	if err != nil {
		return nil, eventlog.Tally{}, err
	}
	defer s.Close()
	r.key, r.partition = s.Joined("--key", s.Split(o.Key)), s.Partition
	r.value, r.batch = s.Named("--value", o.Value, eventlog.Number), s.Named("--batch", o.Batch, eventlog.Number)
	account, err := s.Scan(ctx, r.add)
	if err != nil {
		return nil, account.Tally, err
	}
	tally := account.Tally
	tally.Doubts = account.Doubts
	noTime, noArrival := account.LeftOut[feed.NoTime], account.LeftOut[feed.NoArrival]
	if untimed := noTime.Rows + noArrival.Rows; untimed > 0 {
		tally.Doubts = append(tally.Doubts, results.AboutInput.Doubt("rows_left_out", "left out %s without both times, such as the one at %s",
			text.Plural(untimed, "row"), cmp.Or(noTime.First, noArrival.First)))
	}
	tally.Warnings = tally.Doubts.Sentences()
	switch {
	case r.newest == span.Always:
		return nil, tally, fmt.Errorf("%s has no event with its times: %s", log.Name(), cmp.Or(s.LeftOut(account), "it has no rows"))
	case len(r.events) == 0:
		return nil, tally, fmt.Errorf("the last event of %s arrived at %s: give an earlier --from", log.Name(), span.Stamp(r.newest))
	}
	r.trim()
	events := make([]Event, len(r.events))
	for i, e := range r.events {
		events[i] = e.Event
	}
	return events, tally, nil
}

type reader struct {
	key, partition, value, batch int // columns
	most                         int
	from, until                  int64 // arrivals outside these cannot be in the excerpt
	newest                       int64 // arrival
	events                       []candidate
}

type candidate struct {
	Event
	turn int64
}

func (r *reader) add(rows *feed.Rows) error {
	for i, t := range rows.Times {
		arrival := max(r.newest, t)
		if rows.Arrivals != nil {
			arrival = rows.Arrivals[i]
		}
		r.newest = max(r.newest, arrival)
		if arrival < r.from || arrival > r.until {
			continue
		}
		e := Event{Time: t, Arrival: arrival, Key: textOf(rows, r.key, i), Partition: textOf(rows, r.partition, i), Value: math.NaN(), Label: rows.Where(i)}
		if r.value != feed.None {
			e.Value = rows.Columns[r.value].Numbers[i]
		}
		if r.batch != feed.None {
			n := rows.Columns[r.batch].Numbers[i]
			if e.Batch = int64(n); math.Abs(n) > 1<<53 || float64(e.Batch) != n {
				return fmt.Errorf("%s: %v is no batch number: use whole numbers, or --trigger instead of --batch", e.Label, n)
			}
		}
		if r.events = append(r.events, candidate{e, rows.Turn(i)}); len(r.events)/2 >= r.most {
			r.trim()
		}
	}
	return nil
}

func textOf(rows *feed.Rows, column, row int) string {
	if column == feed.None {
		return ""
	}
	return rows.Columns[column].Cell(row).Text
}

// trim keeps the earliest arrivals.
func (r *reader) trim() {
	slices.SortFunc(r.events, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.Arrival, b.Arrival), cmp.Compare(a.turn, b.turn))
	})
	if len(r.events) >= r.most {
		r.events, r.until = r.events[:r.most], r.events[r.most-1].Arrival
	}
}

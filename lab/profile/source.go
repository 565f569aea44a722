package profile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/feed"
	"github.com/latelab/latelab/results"
)

// noGroup names the group of rows whose By column is empty.
const noGroup = "(none)"

// A source yields a log's events in order of arrival, as often as it is asked.
type source struct {
	Options
	*feed.Source
	by, key int
	// account is that of the last whole pass. Before one, its Events is an estimate.
	account feed.Account
}

func newSource(log *eventlog.Log, o Options) (s *source, err error) {
	s = &source{Options: o, account: feed.Account{Events: log.RowsHint()}}
	s.Source, err = feed.New(log, feed.Spec{
		EventTime: o.EventTime, ArrivalTime: o.ArrivalTime, Offset: o.Offset, Partition: o.Partition, Selection: o.Selection,
		SkipPlaceholders: true, TempDir: o.TempDir, Progress: o.Progress,
	})
	if err != nil {
		return s, err
	}
	s.by, s.key = s.Source.Key("--by", o.By), s.Source.Key("--key", o.Key)
	return s, s.Err()
}

// groups names the groups by their numbers. It is nil for a log that is not split.
func (s *source) groups() []string {
	if s.by == feed.None {
		return nil
	}
	names := slices.Clone(s.Texts(s.by))
	if i := slices.Index(names, ""); i >= 0 {
		names[i] = noGroup
	}
	return names
}

// each hands the events to what start returns. It may have to start again.
func (s *source) each(ctx context.Context, start func() (func(Batch) error, error)) error {
	_, account, err := feed.Run(ctx, s.Source, func() (*pass, error) {
		add, err := start()
		return &pass{source: s, add: add, noKey: -1}, err
	})
	s.account = account
	return err
}

// A pass turns the feed's rows into batches.
type pass struct {
	*source
	add func(Batch) error

	keys      []int32
	keysKnown int   // how many have been looked through for the empty one
	noKey     int32 // its number, or -1
}

func (p *pass) Take(rows *feed.Rows) error {
	codes := func(column int) []int32 {
		if column == feed.None {
			return nil
		}
		return rows.Columns[column].Codes
	}
	return p.add(Batch{
		Times: rows.Times, Arrivals: rows.Arrivals, Place: rows.Where,
		Groups: codes(p.by), Partitions: codes(p.Source.Partition), Keys: p.withoutEmpty(codes(p.key)),
	})
}

// withoutEmpty gives rows with an empty key no key.
func (p *pass) withoutEmpty(keys []int32) []int32 {
	names := p.Texts(p.key)
	if i := slices.Index(names[p.keysKnown:], ""); i >= 0 {
		p.noKey = int32(p.keysKnown + i)
	}
	if p.keysKnown = len(names); p.noKey < 0 || keys == nil {
		return keys
	}
	p.keys = append(p.keys[:0], keys...)
	for i, key := range keys {
		if key == p.noKey {
			p.keys[i] = -1
		}
	}
	return p.keys
}

func (p *pass) Close() error { return nil }

// remark puts the feed's doubts before the profile's own, since they bear on all of
// it, and then counts the rows that the profile does not hold.
func (s *source) remark(ctx context.Context, p *results.Profile) error {
	a := &s.account
	p.Doubts = append(append(results.Doubts{}, a.Doubts...), p.Doubts...)
	for _, reason := range []feed.Reason{feed.Unreadable, feed.NoTime, feed.NoArrival, feed.Placeholder} {
		p.Untimed += a.LeftOut[reason].Rows
	}
	leftOut := func(o feed.Omission, why string) {
		if o.Rows > 0 {
			p.Doubts = append(p.Doubts, results.AboutInput.Doubt("rows_left_out", "rows left out: %s with %s, the first at %s.", text.Plural(o.Rows, "row"), why, o.First))
		}
	}
	leftOut(a.LeftOut[feed.NoTime], fmt.Sprintf("no event time in %q", s.Options.EventTime))
	if s.Offset != "" {
		leftOut(a.LeftOut[feed.NoArrival], fmt.Sprintf("no offset in %q, or no time in the whole partition", s.Offset))
	} else if missing := a.LeftOut[feed.NoArrival]; missing.Rows > 0 {
		leftOut(missing, fmt.Sprintf("no arrival time in %q", s.Options.ArrivalTime))
		// If they are still on their way, they are the percentile.
		if float64(missing.Rows) > (1-s.Rule.Percentile/100)*float64(a.Events+missing.Rows) {
			p.Caveat = cmp.Or(p.Caveat, new(p.Doubts[len(p.Doubts)-1]))
		}
	}
	topics, err := s.Log.Topics(ctx)
	for _, t := range topics {
		if t.Compacted {
			t.Incomplete = append(t.Incomplete, "the topic is compacted, which removes late events")
		}
		if t.Incomplete != nil {
			p.Caveat = new(results.AboutInput.Doubt("incomplete_copy", "incomplete copy of %s: %s.", t.Name, strings.Join(t.Incomplete, "; ")))
			p.Doubts = append(p.Doubts, *p.Caveat)
		}
	}
	return err
}

// tally is that of the last pass, with a note of the rows that were not picked.
func (s *source) tally() eventlog.Tally {
	a := s.account
	if a.LeftOut[feed.Filtered].Rows+a.LeftOut[feed.OutsideSpan].Rows > 0 {
		a.Notes = append(a.Notes, s.LeftOut(a)+".")
	}
	return a.Tally
}

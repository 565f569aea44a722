package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// noGroup names the group of rows whose By column is empty.
const noGroup = "(none)"

// A source yields a log's events in order of arrival, as often as it is asked.
type source struct {
	Options
	*feed.Source
	by, key  int
	inferred string // says which columns were
	// account is that of the last whole pass. Before one, its Events is an estimate.
	account feed.Account
}

func newSource(ctx context.Context, log *eventlog.Log, o Options) (*source, error) {
	spec, err := feed.Infer(ctx, log, &o.Columns, feed.Spec{Selection: eventlog.Selection{From: o.From, To: o.To}, SkipPlaceholders: true, TempDir: o.TempDir, Progress: o.Progress})
	if unclear, ok := errors.AsType[*eventlog.Unclear](err); ok && unclear.Flag == "arrival-time" || err == nil && spec.FileOrder {
		return nil, &eventlog.Unclear{Problem: "name the column of arrival times with --arrival-time, or a topic's offsets with --offset"}
	} else if err != nil {
		return nil, err
	}
	o.By = cmp.Or(o.By, strings.TrimPrefix(o.Partition, policies.None))
	s := &source{Options: o, inferred: spec.Inferred, account: feed.Account{Events: log.RowsHint()}}
	s.Source, err = feed.New(log, spec)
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
	if s.By == s.Options.Partition {
		names = s.WithoutTopic(names)
	}
	if i := slices.Index(names, ""); i >= 0 {
		names[i] = noGroup
	}
	return names
}

// each hands the events to what start returns. It may have to start again.
func (s *source) each(ctx context.Context, start func() (func(Batch) error, error)) error {
	_, account, err := feed.Run(ctx, s.Source, func() (*pass, error) {
		add, err := start()
		return &pass{source: s, add: add}, err
	})
	s.account = account
	return err
}

// A pass turns the feed's rows into batches.
type pass struct {
	*source
	add func(Batch) error

	keys  []int32
	noKey feed.EmptyCode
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
		Groups: codes(p.by), Partitions: codes(p.Partition), Keys: p.withoutEmpty(codes(p.key)),
	})
}

// withoutEmpty gives rows with an empty key no key.
func (p *pass) withoutEmpty(keys []int32) []int32 {
	none := p.noKey.In(p.Texts(p.key))
	if none == feed.Null || keys == nil {
		return keys
	}
	p.keys = append(p.keys[:0], keys...)
	for i, key := range keys {
		if key == none {
			p.keys[i] = -1
		}
	}
	return p.keys
}

func (p *pass) Close() error { return nil }

// remark puts the feed's doubts before the profile's own, since they bear on all of
// it, and then counts the rows that the profile does not hold.
func (s *source) remark(p *results.Profile) {
	a := &s.account
	p.Doubts = append(append(results.Doubts{}, a.Doubts...), p.Doubts...)
	for _, reason := range []feed.Reason{feed.Unreadable, feed.NoTime, feed.NoArrival, feed.Placeholder} {
		p.Untimed += a.LeftOut[reason].Rows
	}
	leftOut := func(o feed.Omission, why string) {
		if o.Rows > 0 {
			p.Doubts = append(p.Doubts, results.WarnRowsLeftOut.Doubt("rows left out: %s with %s, the first at %s.", text.Plural(o.Rows, "row"), why, o.First))
		}
	}
	leftOut(a.LeftOut[feed.NoTime], fmt.Sprintf("no event time in %q", s.Options.EventTime))
	if s.Offset != "" && s.Offset != policies.None {
		leftOut(a.LeftOut[feed.NoArrival], fmt.Sprintf("no offset in %q, or no time in the whole partition", s.Offset))
	} else if missing := a.LeftOut[feed.NoArrival]; missing.Rows > 0 {
		leftOut(missing, fmt.Sprintf("no arrival time in %q", s.Options.ArrivalTime))
		// If they are still on their way, they are the percentile.
		if float64(missing.Rows) > (1-s.Rule.Percentile/100)*float64(a.Events+missing.Rows) {
			p.Caveat = cmp.Or(p.Caveat, new(p.Doubts[len(p.Doubts)-1]))
		}
	}
	if i := slices.IndexFunc(p.Doubts, results.WarnHidesLateness.Is); i >= 0 {
		p.Doubts[i].Sentence = "no true arrivals: " + p.Doubts[i].Sentence
		p.Caveat = new(p.Doubts[i])
	}
	if i := slices.IndexFunc(p.Doubts, results.WarnIncompleteCopy.Is); i >= 0 {
		p.Caveat = new(p.Doubts[i])
	}
}

// tally is that of the last pass, with a note of the rows that were not picked.
func (s *source) tally() eventlog.Tally {
	a := s.account
	if s.inferred != "" {
		a.Notes = append(a.Notes, s.inferred)
	}
	if a.LeftOut[feed.Filtered].Rows+a.LeftOut[feed.OutsideSpan].Rows > 0 {
		a.Notes = append(a.Notes, s.LeftOut(a)+".")
	}
	return a.Tally
}

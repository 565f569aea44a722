// Package profile measures how late a log's events are, and advises how long to
// wait for them. [Run] profiles a log, whatever the order of its rows. A [Profiler]
// takes events in order of arrival, a [Histogram] takes lags one at a time, and
// [Bins] takes the edges and counts that a monitoring system keeps.
package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/feed"
	"github.com/latelab/latelab/results"
)

// Options say which columns to profile, and how. By, Key and Partition may each
// list several columns, with commas between them.
type Options struct {
	// ArrivalTime may be empty if there is an Offset.
	EventTime, ArrivalTime string
	// By, if set, splits the log into a group for each value of a column.
	By string
	// Key, if set, names the device or producer: what has a clock and a rate.
	Key string
	// FixClocks takes each key's steady clock offset out first.
	FixClocks bool
	// Rule is the zero value for [DefaultRule].
	Rule Rule
	// Against, if set, is an earlier profile to hold the log to, in periods of
	// Period. A Period of 0 is chosen to suit the log.
	Against *results.Profile
	Period  time.Duration
	// Progress, if set, is told how many rows of a pass are done. total is an estimate.
	Progress func(stage string, done, total int64)

	// Partition, if set, adds the watermark that a partitioned job needs, and is
	// the default of By. Offset gives each partition's order, whatever the times say.
	Partition, Offset string
	Selection         eventlog.Selection
	// TempDir is where a long log that is out of order is sorted. It may be empty.
	TempDir string
}

// Run profiles a log. The tally is that of one reading of it.
//
// A log in order of arrival is read once, in memory that does not grow with it
// past [maxExactEvents]. Any other is sorted first, through a
// temporary file if it is long. Wrong clocks and Against cost a pass each.
func Run(ctx context.Context, log *eventlog.Log, o Options) (*results.Profile, eventlog.Tally, error) {
	o.Rule, o.By = cmp.Or(o.Rule, DefaultRule()), cmp.Or(o.By, o.Partition)
	if o.Partition == "" && o.By == log.Dump(ctx).Partition {
		o.Partition = o.By
	}
	switch {
	case o.FixClocks && o.Key == "":
		return nil, eventlog.Tally{}, errors.New("clocks can be fixed only by key: name the device or producer with --key")
	case o.ArrivalTime == "" && o.Offset == "":
		return nil, eventlog.Tally{}, errors.New("name the column of arrival times with --arrival-time, or a topic's offsets with --offset")
	}
	s, err := newSource(log, o)
	if err != nil {
		return nil, eventlog.Tally{}, err
	}
	defer s.Close()
	p, err := s.run(ctx)
	if err != nil {
		return nil, s.account.Tally, err
	}
	set := &p.Settings
	set.Source, set.EventTime, set.ArrivalTime, set.By, set.Key, set.FixClocks = log.Name(), o.EventTime, o.ArrivalTime, o.By, o.Key, o.FixClocks
	set.Partition, set.Offset, set.Where = o.Partition, o.Offset, o.Selection.Where
	if zone := log.Options().EventTimeZone; zone != nil {
		set.EventTimeZone = zone.String()
	}
	set.From, set.To = instant(o.Selection.From), instant(o.Selection.To)
	return p, s.tally(), nil
}

func instant(t time.Time) results.Instant {
	if t.IsZero() {
		return 0
	}
	return results.Instant(t.UnixMicro())
}

func (s *source) run(ctx context.Context) (*results.Profile, error) {
	p, err := s.profile(ctx)
	if err == nil && s.FixClocks && len(p.Clocks) > 0 {
		p, err = s.fixClocks(ctx, p)
	}
	if err == nil {
		err = s.remark(ctx, p)
	}
	if err == nil && s.Against != nil {
		err = s.holdAgainst(ctx, p)
	}
	if err == nil && slices.ContainsFunc(p.Doubts, hasCode(wrongClocks)) {
		err = s.weighClocks(ctx, p)
	}
	return p, err
}

// profile makes one profile of the log.
func (s *source) profile(ctx context.Context) (*results.Profile, error) {
	limit := int64(maxExactEvents)
	if s.account.Rows == 0 { // a count from a file's size is rough, and the profiler lets go of exact lags by itself
		limit += limit / 2
	}
	exact := s.account.Events <= limit
	var profiler *Profiler
	err := s.each(ctx, func() (_ func(Batch) error, err error) {
		if profiler, err = NewProfiler(s.Rule, exact); err != nil {
			return nil, err
		}
		profiler.EstimatedArrivals, profiler.Zone = s.Estimated(), s.Log.Options().EventTimeZone
		return profiler.Add, nil
	})
	switch {
	case err != nil:
		return nil, err
	case s.account.Rows == 0:
		return nil, fmt.Errorf("%s has no rows", s.Log.Name())
	case s.account.Events == 0:
		return nil, fmt.Errorf("no row of %s is left to profile: %s", s.Log.Name(), s.LeftOut(s.account))
	case !exact && s.account.Events <= maxExactEvents:
		return s.profile(ctx) // the log looked too long for exact percentiles, but is not
	}
	return profiler.Profile(s.groups(), s.Texts(s.key))
}

// fixClocks profiles the log again without the clock offsets that raw found.
func (s *source) fixClocks(ctx context.Context, raw *results.Profile) (*results.Profile, error) {
	var clocks []feed.Clock
	for _, c := range raw.Clocks {
		clocks = append(clocks, feed.Clock{Key: c.Key, Offset: span.Round(c.Offset * 1e6)})
	}
	s.SetClocks(s.key, clocks)
	fixed, err := s.profile(ctx)
	if err != nil {
		return nil, err
	}
	// Whatever looks like a wrong clock now is only measured against a new median key.
	fixed.Clocks, fixed.Doubts = raw.Clocks, slices.DeleteFunc(fixed.Doubts, hasCode(wrongClocks))
	return fixed, nil
}

// weighClocks adds to a profile what fixing its clocks would do to the advice.
func (s *source) weighClocks(ctx context.Context, p *results.Profile) error {
	fixed, err := s.fixClocks(ctx, p)
	if err != nil {
		return err
	}
	p.IfFixed = &results.ProfileAdvice{Grace: fixed.Whole().Grace, Watermark: fixed.Watermark()}
	change := func(now, then *results.Grace) string {
		return fmt.Sprintf("%s (now %s)", span.SecondsWords(then.Seconds), span.SecondsWords(now.Seconds))
	}
	detail, watermark := &p.Doubts[slices.IndexFunc(p.Doubts, hasCode(wrongClocks))].Sentence, change(p.Watermark(), p.IfFixed.Watermark)
	if p.Whole().Grace != nil && p.IfFixed.Grace != nil {
		*detail += fmt.Sprintf(" The grace would then be %s, and the watermark %s.", change(p.Whole().Grace, p.IfFixed.Grace), watermark)
	} else {
		*detail += fmt.Sprintf(" The watermark would then be %s.", watermark)
	}
	return nil
}

func (s *source) holdAgainst(ctx context.Context, p *results.Profile) error {
	period := cmp.Or(s.Period, driftPeriodFor(p))
	var check *driftCheck
	err := s.each(ctx, func() (_ func(Batch) error, err error) {
		check, err = newDriftCheck(s.Against, s.groups(), period, !s.Estimated())
		return check.add, err
	})
	if err == nil {
		p.Drift = check.judge(s.Against, p)
	}
	return err
}

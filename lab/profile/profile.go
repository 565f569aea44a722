package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// Options say which columns to profile, and how. By, Key and Partition may each
// list several columns, with commas between them.
type Options struct {
	// Columns that are left empty are inferred. Key, if set, names the device or producer: what has a clock and a rate.
	policies.Columns
	// From and To, if set, bound the arrivals to use.
	From, To time.Time
	// By splits the log into a group for each value of a column. By default it is the partition.
	By string
	// FixClocks takes each key's steady clock offset out first.
	FixClocks bool
	// Rule is the zero value for [DefaultRule].
	Rule Rule
	// AlwaysTune gives a log of over a million events a watermark too, which takes far longer.
	AlwaysTune bool
	// Against, if set, is an earlier profile to hold the log to, in periods of
	// Period. A Period of 0 is chosen to suit the log.
	Against *results.Profile
	Period  time.Duration
	// Progress, if set, is told how many rows of a pass are done. total is an estimate.
	Progress func(stage string, done, total int64)
	// TempDir is where a long log that is out of order is sorted. It may be empty.
	TempDir string
}

// Run profiles a log. The tally is that of one reading of it.
//
// A log in order of arrival is read once, in memory that does not grow with it
// past [maxExactEvents]. Any other is sorted first, through a
// temporary file if it is long. Wrong clocks, the watermark and Against cost further passes.
func Run(ctx context.Context, log *eventlog.Log, o Options) (*results.Profile, eventlog.Tally, error) {
	if o.Rule = cmp.Or(o.Rule, DefaultRule()); o.FixClocks && o.Key == "" {
		return nil, eventlog.Tally{}, errors.New("clocks can be fixed only by key: name the device or producer with --key")
	}
	s, err := newSource(ctx, log, o)
	if err != nil {
		return nil, eventlog.Tally{}, err
	}
	defer s.Close()
	p, err := s.run(ctx)
	if err != nil {
		return nil, s.account.Tally, err
	}
	o, set := s.Options, &p.Settings
	named := func(column string) string { return strings.TrimPrefix(column, policies.None) }
	set.Source, set.EventTime, set.ArrivalTime, set.SentTime = log.Name(), o.EventTime, named(o.ArrivalTime), o.SentTime
	set.Partition, set.Offset, set.By, set.Key, set.FixClocks, set.Where = named(o.Partition), named(o.Offset), o.By, o.Key, o.FixClocks, o.Where
	if zone := log.Options().EventTimeZone; zone != nil {
		set.EventTimeZone = zone.String()
	}
	set.From, set.To = instant(o.From), instant(o.To)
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
		s.remark(p)
		err = s.addWatermark(ctx, p)
	}
	if err == nil && s.Against != nil {
		err = s.holdAgainst(ctx, p)
	}
	if err == nil && slices.ContainsFunc(p.Doubts, results.WarnWrongClocks.Is) {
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
	fixed.Clocks, fixed.Doubts = raw.Clocks, slices.DeleteFunc(fixed.Doubts, results.WarnWrongClocks.Is)
	return fixed, nil
}

// weighClocks adds to a profile what fixing its clocks would do to the advice.
func (s *source) weighClocks(ctx context.Context, p *results.Profile) error {
	fixed, err := s.fixClocks(ctx, p)
	if err != nil {
		return err
	}
	p.IfFixed = &results.ProfileAdvice{Grace: fixed.Whole().Grace}
	p.IfFixed.Watermark, _, err = s.tune(ctx, true)
	return err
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

package profile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

const driftMaxPeriods = 2_000_000 // over all groups and both waits

// A driftCheck holds events, in order of arrival, against an earlier profile.
type driftCheck struct {
	periods    driftPeriods
	graces     []driftTally // by group; nil if the earlier profile has none, or the events have no lags
	watermarks *watermarkCheck
}

// driftPeriods is the length of the periods, and their count in all tallies.
type driftPeriods struct{ length, count int64 }

// A driftTally holds one group to one wait.
type driftTally struct {
	results.DriftGroup
	wait  int64 // µs
	saved int64 // events behind the prediction
	// lumpy says that late events come together, so that a run of periods over the
	// limit is a drift only if the whole log is worse than predicted too.
	lumpy   bool
	periods map[int64]*results.DriftPeriod
	current *results.DriftPeriod
}

func newDriftTally(name string, wait, late float64, events int64) driftTally {
	return driftTally{
		DriftGroup: results.DriftGroup{Name: name, Grace: wait, PredictedLateShare: late, Limit: min(late+min(max(late, 0.001), 0.05), 1)},
		wait:       span.Round(math.Floor(wait*1e6 + 1e-3)), saved: events, periods: map[int64]*results.DriftPeriod{},
	}
}

// newDriftCheck returns a check of the groups that batches will number in this
// order; nil means a log that is not split. A group that saved does not know
// is held against its whole log. Periods count from the Unix epoch.
func newDriftCheck(saved *results.Profile, groups []string, period time.Duration, hasLags bool) (*driftCheck, error) {
	switch {
	case period < time.Microsecond:
		return nil, errors.New("the period must be longer than zero")
	case len(saved.Groups) == 0 || saved.Whole().Grace == nil && saved.Watermark() == nil:
		return nil, errors.New("the saved profile has no grace period and no watermark to hold a log against")
	}
	c := &driftCheck{periods: driftPeriods{length: period.Microseconds()}}
	against := match(saved, groups)
	c.watermarks = newWatermarkCheck(saved)
	if saved.Whole().Grace == nil || !hasLags {
		return c, nil
	}
	if groups == nil {
		groups, against = []string{"all"}, []*results.ProfileGroup{nil}
	}
	for i, name := range groups {
		g := against[i]
		if g == nil || g.Grace == nil {
			g = saved.Whole()
		}
		late := 1 - g.Grace.Covered
		if !saved.CoversNegative {
			late = ofAllEvents(g, late)
		}
		c.graces = append(c.graces, newDriftTally(name, g.Grace.Seconds, late, g.Events))
	}
	return c, nil
}

// match returns the saved figures of each group, or nil.
func match(saved *results.Profile, groups []string) []*results.ProfileGroup {
	against := make([]*results.ProfileGroup, len(groups))
	if groups == nil || saved.Overall == nil {
		return against
	}
	known := map[string]*results.ProfileGroup{}
	for i := range saved.Groups {
		known[saved.Groups[i].Name] = &saved.Groups[i]
	}
	for i, name := range groups {
		against[i] = known[name]
	}
	return against
}

// driftPeriodFor returns a round period that cuts a profiled log into at most
// about 24, and into fewer, down to about six, where they would hold under 500 events.
func driftPeriodFor(p *results.Profile) time.Duration {
	whole := p.Whole()
	from, to := whole.FirstArrival, whole.LastArrival
	if n := len(whole.Timeline); n > 20 { // a stray date at either end says nothing of the rest
		from, to = whole.Timeline[0].To, whole.Timeline[n-1].From
	}
	least := span.Duration(int64(to-from) / min(max(whole.Events/int64(len(p.Groups))/500, 6), 24))
	for _, unit := range []struct {
		size  time.Duration
		steps []time.Duration
	}{
		{time.Second, []time.Duration{1, 2, 5, 10, 15, 30}}, {time.Minute, []time.Duration{1, 2, 5, 10, 15, 30}},
		{time.Hour, []time.Duration{1, 2, 3, 6, 12}}, {span.Day, []time.Duration{1, 2, 4, 7, 14, 28, 56, 91, 182}},
	} {
		for _, step := range unit.steps {
			if step*unit.size >= least {
				return step * unit.size
			}
		}
	}
	return 364 * span.Day
}

func (c *driftCheck) add(b Batch) error {
	if c.graces != nil {
		t := &c.graces[0]
		for i, time := range b.Times {
			if b.Groups != nil {
				t = &c.graces[b.Groups[i]]
			}
			arrival := clocks.Bound(b.Arrivals[i])
			if err := t.add(&c.periods, arrival, arrival-clocks.Bound(time)); err != nil {
				return err
			}
		}
	}
	if c.watermarks == nil {
		return nil
	}
	return c.watermarks.add(&b, &c.periods)
}

// add counts an event that needed a wait of so many microseconds.
func (t *driftTally) add(periods *driftPeriods, arrival, needed int64) error {
	if t.current == nil || uint64(arrival-int64(t.current.Start)) >= uint64(periods.length) {
		start := span.FloorDiv(arrival, periods.length) * periods.length
		if t.current = t.periods[start]; t.current == nil {
			if periods.count++; periods.count > driftMaxPeriods {
				return fmt.Errorf("the log falls into over %s periods: give a longer --period", text.Count(driftMaxPeriods))
			}
			t.current = &results.DriftPeriod{Start: results.Instant(start)}
			t.periods[start] = t.current
		}
	}
	if t.current.Events++; needed > t.wait {
		t.current.Late++
	}
	return nil
}

// judge gives the verdict on the events so far, whose own profile is p.
func (c *driftCheck) judge(saved, p *results.Profile) *results.Drift {
	d := &results.Drift{Period: float64(c.periods.length) / 1e6, Groups: judgeAll(c.graces)}
	if c.watermarks != nil {
		d.Watermarks = []results.DriftGroup{c.watermarks.judge(1)}
	}
	d.Drifted = slices.ContainsFunc(slices.Concat(d.Groups, d.Watermarks), func(g results.DriftGroup) bool { return g.Drifted })
	if !d.Drifted {
		d.CannotTell = lackOfEvidence(saved, p, d)
		d.Holds = d.CannotTell == nil
	}
	return d
}

// judgeAll judges the tallies that have events, and returns them in order of name.
func judgeAll(tallies []driftTally) []results.DriftGroup {
	judged := []results.DriftGroup{}
	for i := range tallies {
		if t := &tallies[i]; len(t.periods) > 0 {
			judged = append(judged, t.judge(len(tallies)))
		}
	}
	slices.SortFunc(judged, func(a, b results.DriftGroup) int { return text.CompareNames(a.Name, b.Name) })
	return judged
}

// judge asks more of each of many groups, as one of them would otherwise drift by chance.
func (t *driftTally) judge(groups int) results.DriftGroup {
	g := t.DriftGroup
	// A profile that saw no late event cannot promise fewer than about one in all it saw.
	chance := max(g.PredictedLateShare, 1/float64(max(t.saved, 1)+1))
	const sustained = 3
	many := math.Log(float64(groups))
	var events, late int64
	over, run := 0, 0
	for _, start := range slices.Sorted(maps.Keys(t.periods)) {
		p := *t.periods[start]
		p.Over = float64(p.Late) > g.Limit*float64(p.Events) && surprise(p.Late, p.Events, chance) > 2+many/sustained
		if p.Over {
			over, run = over+1, run+1
		} else {
			run = 0
		}
		g.Drifted = g.Drifted || run >= sustained
		g.Periods, events, late = append(g.Periods, p), events+p.Events, late+p.Late
	}
	g.Events, g.LateShare = events, float64(late)/float64(events)
	if t.lumpy && surprise(late, events, chance) <= 2 {
		g.Drifted = false
	}
	g.Drifted = g.Drifted || 2*over > len(g.Periods) && surprise(late, events, chance) > 7+many
	return g
}

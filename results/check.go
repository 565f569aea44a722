package results

import (
	"cmp"
	"math"
	"slices"
)

// Why a check cannot tell, besides the reasons of a [Spread].
const (
	noIntervals = "no_interval"
	noFigure    = "no_metric"
	unsent      = "unsent"
	ownQueue    = "own_queue" // a segment was judged as if it had an alert queue to itself
)

// A Check holds one limit against the worst case over schedules, delay models
// and segments, and says where that was.
type Check struct {
	Limit   Limit
	Allowed float64
	// Worst is the far end of the interval, or the figure where there is none.
	// For a wait it is the longest, and +Inf if a result was never sent.
	Worst        float64
	Figure       float64 // the seed mean, in the same case; for a stalled result, its wait so far
	FromInterval bool    // whether Worst is the end of an interval
	Schedule     string
	Delays       string
	Segment      *string // nil for all rows together
	// CannotTell is the [Spread]'s, no_interval, no_metric or unsent. If it is set, Worst is +Inf.
	CannotTell string
}

// Passes reports whether the worst case is within the limit.
func (c Check) Passes() bool { return c.Worst <= c.Allowed }

// cost is a [Candidate]'s.
func (j chooser) cost(change, differShare float64) float64 {
	if j.run.Method.Metric == "" {
		return differShare
	}
	return j.run.Method.Loss(change)
}

// holdCost holds the figures that have intervals: those of all rows, or of one segment.
func (j chooser) holdCost(c *Candidate, f SegmentFigures, segment *string) {
	hold := func(limit Limit, allowed *float64, figure float64, in Interval, outOf float64) {
		if allowed == nil {
			return
		}
		k := Check{Limit: limit, Allowed: *allowed, Figure: figure / outOf, Worst: max(figure, in.High) / outOf, FromInterval: in.Known(), Schedule: f.Schedule, Delays: f.Delays, Segment: segment}
		switch {
		case math.IsNaN(figure):
			k.CannotTell = noFigure
		case !in.Known() || limit == LimitLoss && f.CannotTell != "":
			k.CannotTell = cmp.Or(f.CannotTell, noIntervals)
		}
		c.hold(k)
	}
	rows := float64(max(1, f.Rows))
	hold(LimitLoss, j.budget.MaxLoss, j.run.Method.Loss(f.MetricChange), j.run.Method.Losses(f.Change), 1)
	hold(LimitDiffer, j.budget.MaxDiffer, f.RowsDiffer, f.Differ, rows)
	hold(LimitFlips, j.budget.MaxFlips, f.Flips, f.FlipsInterval, rows)
	if segment == nil { // all alerts go to one queue
		hold(LimitAlerts, j.budget.MaxAlerts, f.Alerts, f.AlertsInterval, rows)
	}
}

// holdWait counts the watermark itself as a wait too: where answers go out on
// time, it is how old they are.
func (j chooser) holdWait(c *Candidate, s Summary) {
	if j.budget.MaxWaitS == nil {
		return
	}
	wait := inSeconds(s.Watermark)
	if s.WaitMaxS > wait {
		wait = s.WaitMaxS
	}
	check := Check{Limit: LimitWait, Allowed: *j.budget.MaxWaitS, Worst: wait, Figure: wait, Schedule: s.Schedule, Delays: s.Delays}
	if s.Stalled > 0 {
		check.Worst, check.Figure = math.Inf(1), max(wait, s.StalledWaitS)
	} else if s.Unsent > 0 {
		check.Worst, check.Figure = math.Inf(1), math.Inf(1)
	}
	c.hold(check)
}

// holdResults fails a pipeline that has stalled. Of one that only had not sent all when the log ended, it cannot tell.
func (j chooser) holdResults(c *Candidate, s Summary) {
	k := Check{Limit: LimitStalled, Worst: s.Stalled, Figure: s.Stalled, Schedule: s.Schedule, Delays: s.Delays}
	if !(s.Stalled > 0) {
		k.CannotTell = unsent
	}
	if j.run.holdsResults(s) {
		c.hold(k)
	}
}

// hold keeps the worst check of each limit.
func (c *Candidate) hold(check Check) {
	if math.IsNaN(check.Worst) || check.CannotTell != "" {
		check.Worst = math.Inf(1)
	}
	if i := slices.IndexFunc(c.Checks, func(k Check) bool { return k.Limit == check.Limit }); i < 0 {
		c.Checks = append(c.Checks, check)
	} else if check.gravity() > c.Checks[i].gravity() {
		c.Checks[i] = check
	}
}

// gravity orders the checks of a limit. One that cannot tell comes just beyond
// the limit, unless its figure is further still.
func (c Check) gravity() float64 {
	switch {
	case c.CannotTell == "":
		return c.Worst
	case c.Figure > c.Allowed:
		return c.Figure
	}
	return math.Nextafter(c.Allowed, math.Inf(1))
}

// holdBadDay holds the figures themselves, of all rows together: they have no intervals.
func (j chooser) holdBadDay(c *Candidate, s Summary) {
	for _, l := range j.budget.badDayLimits() {
		c.hold(Check{Limit: l.Limit, Allowed: **l.Allowed, Worst: l.figure(s), Figure: l.figure(s), Schedule: s.Schedule, Delays: s.Delays})
	}
}

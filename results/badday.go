package results

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The limits on the bad day: on the worst cutoff, and on the 95th percentile of the cutoffs.
const (
	LimitWorstLoss   Limit = "max_worst_loss"
	LimitP95Loss     Limit = "max_p95_loss"
	LimitWorstDiffer Limit = "max_worst_differ"
	LimitP95Differ   Limit = "max_p95_differ"
)

// A badDayLimit is a limit of the kind of LimitLoss or LimitDiffer, on some of the cutoffs.
type badDayLimit struct {
	Limit
	kind    Limit
	when    string
	allowed func(Budget) *float64
	figure  func(Summary) float64
}

func badDayLimits() []badDayLimit {
	const worst, p95 = "at the worst time", "at the 95th percentile"
	return []badDayLimit{
		{LimitWorstLoss, LimitLoss, worst, func(b Budget) *float64 { return b.MaxWorstLoss }, func(s Summary) float64 { return s.BadLoss.Worst }},
		{LimitP95Loss, LimitLoss, p95, func(b Budget) *float64 { return b.MaxP95Loss }, func(s Summary) float64 { return s.BadLoss.P95 }},
		{LimitWorstDiffer, LimitDiffer, worst, func(b Budget) *float64 { return b.MaxWorstDiffer }, func(s Summary) float64 { return s.BadDiffer.Worst }},
		{LimitP95Differ, LimitDiffer, p95, func(b Budget) *float64 { return b.MaxP95Differ }, func(s Summary) float64 { return s.BadDiffer.P95 }},
	}
}

// badDayLimits returns those that the budget sets.
func (b Budget) badDayLimits() []badDayLimit {
	return where(badDayLimits(), func(l badDayLimit) bool { return l.allowed(b) != nil })
}

// kind returns the limit on the mean of the same cost, and words for the cutoffs
// that l is on. Any limit but one on the bad day is its own kind, with no words.
func (l Limit) kind() (kind Limit, when string) {
	for _, bad := range badDayLimits() {
		if bad.Limit == l {
			return bad.kind, " " + bad.when
		}
	}
	return l, ""
}

// flag returns the flag of choose that sets a limit on a cost.
func (l Limit) flag() string { return "--" + strings.ReplaceAll(string(l), "_", "-") }

func (r *Run) checkBadDayBudget(b Budget) error {
	for _, l := range b.badDayLimits() {
		switch allowed := *l.allowed(b); {
		case !(allowed >= 0) || math.IsInf(allowed, 1):
			return fmt.Errorf("a budget's limit is a number from 0 up, not %v", allowed)
		case l.kind == LimitLoss && r.Method.Metric == "":
			return errors.New("the study has no label, so there is no loss in a metric to limit; limit the rows that differ instead, as in --max-worst-differ 5%")
		case slices.ContainsFunc(r.Summary, func(s Summary) bool { return math.IsNaN(s.BadDiffer.Worst) }):
			return fmt.Errorf("the run has no figures for %s; run the study again", l.flag())
		}
	}
	return nil
}

// holdBadDay holds the figures themselves, of all rows together: they have no intervals.
func (j chooser) holdBadDay(c *Candidate, s Summary) {
	for _, l := range j.budget.badDayLimits() {
		c.hold(Check{Limit: l.Limit, Allowed: *l.allowed(j.budget), Worst: l.figure(s), Figure: l.figure(s), Schedule: s.Schedule, Delays: s.Delays})
	}
}

package results

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Budget is the most that a team will pay. A nil field sets no limit.
type Budget struct {
	MaxLoss   *float64 `json:"max_loss,omitempty"`   // in the metric
	MaxDiffer *float64 `json:"max_differ,omitempty"` // as a share of rows
	MaxWaitS  *float64 `json:"max_wait_s,omitempty"`

	// As shares of rows: those whose decision flips, and those that raise an alert.
	MaxFlips  *float64 `json:"max_flips,omitempty"`
	MaxAlerts *float64 `json:"max_alerts,omitempty"`

	// The loss and the rows that differ at the worst cutoff, and at the 95th percentile of the cutoffs: see [BadDay].
	MaxWorstLoss   *float64 `json:"max_worst_loss,omitempty"`
	MaxP95Loss     *float64 `json:"max_p95_loss,omitempty"`
	MaxWorstDiffer *float64 `json:"max_worst_differ,omitempty"`
	MaxP95Differ   *float64 `json:"max_p95_differ,omitempty"`
}

// A Limit is one of the things that a budget can bound.
type Limit string

// The limits of a budget. The last four are on the bad day.
const (
	LimitLoss        Limit = "max_loss"
	LimitDiffer      Limit = "max_differ"
	LimitWait        Limit = "max_wait_s"
	LimitFlips       Limit = "max_flips"
	LimitAlerts      Limit = "max_alerts"
	LimitWorstLoss   Limit = "max_worst_loss"
	LimitP95Loss     Limit = "max_p95_loss"
	LimitWorstDiffer Limit = "max_worst_differ"
	LimitP95Differ   Limit = "max_p95_differ"
)

// LimitStalled is on the share of results that stalled. Every budget allows none.
const LimitStalled Limit = "max_stalled"

// A Bound is one field of a [Budget].
type Bound struct {
	Limit
	Kind    Limit // the limit on the mean of the same cost
	Allowed **float64
	Help    string // for its flag
	// On the bad day: words for the cutoffs that it is on, and the figure that it holds.
	when   string
	figure func(Summary) float64
}

// Bounds is the one table of a budget's limits, through which they are read and set.
func (b *Budget) Bounds() []Bound {
	const worst, p95 = " at the worst time", " at the 95th percentile"
	return []Bound{
		{LimitLoss, LimitLoss, &b.MaxLoss, "the most that the metric may lose: a `number` such as 0.001", "", nil},
		{LimitDiffer, LimitDiffer, &b.MaxDiffer, "the largest `share` of rows that may differ from the truth, such as 1%", "", nil},
		{LimitFlips, LimitFlips, &b.MaxFlips, "the largest `share` of rows whose decision may differ from the true one", "", nil},
		{LimitAlerts, LimitAlerts, &b.MaxAlerts, "the largest `share` of rows that may raise an alert", "", nil},
		{LimitWait, LimitWait, &b.MaxWaitS, "the longest that a result may wait: a `duration` such as 1h", "", nil},
		{LimitWorstLoss, LimitLoss, &b.MaxWorstLoss, "the most that the metric may lose at the worst cutoff or day: a `number`",
			worst, func(s Summary) float64 { return s.BadLoss.Worst }},
		{LimitP95Loss, LimitLoss, &b.MaxP95Loss, "the same at the 95th percentile of the cutoffs or days: a `number`",
			p95, func(s Summary) float64 { return s.BadLoss.P95 }},
		{LimitWorstDiffer, LimitDiffer, &b.MaxWorstDiffer, "the largest `share` of rows that may differ at the worst cutoff or day",
			worst, func(s Summary) float64 { return s.BadDiffer.Worst }},
		{LimitP95Differ, LimitDiffer, &b.MaxP95Differ, "the same `share` at the 95th percentile of the cutoffs or days",
			p95, func(s Summary) float64 { return s.BadDiffer.P95 }},
	}
}

// stated returns the bounds that the budget sets.
func (b Budget) stated() []Bound {
	return where(b.Bounds(), func(l Bound) bool { return *l.Allowed != nil })
}

// badDayLimits returns those of them that are on the bad day.
func (b Budget) badDayLimits() []Bound {
	return where(b.stated(), func(l Bound) bool { return l.figure != nil })
}

func (b Budget) needsModel() bool {
	return slices.ContainsFunc(b.stated(), func(l Bound) bool { return l.Kind != LimitDiffer && l.Kind != LimitWait })
}

// kind returns the limit on the mean of the same cost, and words for the cutoffs
// that l is on. Any limit but one on the bad day is its own kind, with no words.
func (l Limit) kind() (kind Limit, when string) {
	for _, bound := range new(Budget).Bounds() {
		if bound.Limit == l {
			return bound.Kind, bound.when
		}
	}
	return l, ""
}

// Flag returns the name of the flag of choose that sets the limit.
func (l Limit) Flag() string {
	return strings.ReplaceAll(strings.TrimSuffix(string(l), "_s"), "_", "-")
}

// Unmeasured returns the first limit that a study has no figure for, and why. alerts says whether its metric raises any.
func (b Budget) Unmeasured(labelled, alerts bool) (_ Limit, why string) {
	for _, l := range b.stated() {
		switch {
		case l.Kind == LimitLoss && !labelled:
			return l.Limit, "the study has no label, so there is no loss in a metric to limit; add a label, or limit the rows that differ"
		case (l.Kind == LimitFlips || l.Kind == LimitAlerts) && !alerts:
			return l.Limit, "the study has no alerts to limit; give it a metric that has, as in metric: {kind: recall, threshold: 0.5}"
		}
	}
	return "", ""
}

func (r *Run) checkBudget(b Budget) error {
	if b.IsZero() {
		return errors.New("the budget sets no limit: give a loss, a share of rows that differ, or a wait")
	}
	limit, why := b.Unmeasured(r.Method.Metric != "", !math.IsNaN(r.Summary[0].Alerts))
	if kind, _ := limit.kind(); kind == LimitLoss {
		return fmt.Errorf("%s, as in --%s 1%%", why, strings.Replace(limit.Flag(), "loss", "differ", 1))
	} else if why != "" {
		return errors.New(why)
	}
	for _, l := range b.stated() {
		switch allowed := **l.Allowed; {
		case !(allowed >= 0) || math.IsInf(allowed, 1):
			return fmt.Errorf("a budget's limit is a number from 0 up, not %v", allowed)
		case l.figure != nil && slices.ContainsFunc(r.Summary, func(s Summary) bool { return math.IsNaN(s.BadDiffer.Worst) }):
			return fmt.Errorf("the run has no figures for --%s; run the study again", l.Flag())
		}
	}
	return nil
}

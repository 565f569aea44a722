package results

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// Known reports whether there is an interval. There is none with too few blocks to redraw.
func (i Interval) Known() bool { return i.Low <= i.High }

// ExcludesZero reports whether the whole interval lies on one side of zero.
func (i Interval) ExcludesZero() bool { return i.Low > 0 || i.High < 0 }

// OfRows returns the interval of a share as that of a count, out of so many rows.
func (i Interval) OfRows(rows int) Interval {
	return Interval{max(0, i.Low) * float64(rows), min(1, i.High) * float64(rows)}
}

func crossesZero(i Interval) bool { return i.Known() && !i.ExcludesZero() }

// NoInterval returns the interval that is not [Interval.Known].
func NoInterval() Interval { return Interval{math.NaN(), math.NaN()} }

// Loss returns how much worse a change makes the metric. It is negative for a gain.
func (m Method) Loss(change float64) float64 {
	if m.HigherIsBetter {
		return 0 - change // never −0
	}
	return change
}

// Losses returns the interval of a change as that of a loss.
func (m Method) Losses(change Interval) Interval {
	a, b := m.Loss(change.Low), m.Loss(change.High)
	return Interval{min(a, b), max(a, b)}
}

// mostLoss returns the most that a change and its interval allow to be lost.
func (m Method) mostLoss(change float64, i Interval) float64 {
	if !i.Known() {
		return m.Loss(change)
	}
	return max(m.Loss(change), m.Loss(i.Low), m.Loss(i.High))
}

// MetricName returns the metric's name for a sentence: "average precision", "ROC AUC", "recall by amount".
func (m Method) MetricName() string {
	name := strings.ReplaceAll(m.Metric, "_", " ")
	if slices.Contains([]string{"roc_auc", "mae", "rmse"}, m.Metric) {
		name = strings.ToUpper(name)
	}
	if m.Weight != "" {
		name += " by " + m.Weight
	}
	return name
}

func (m Method) schedule(name string) Schedule {
	if i := slices.IndexFunc(m.Schedules, func(s Schedule) bool { return s.Name == name }); i >= 0 {
		return m.Schedules[i]
	}
	return Schedule{Name: name}
}

// Flips reports whether two scores lie on either side of a schedule's threshold, if it has one.
func (m Method) Flips(schedule string, a, b float64) bool {
	threshold := m.schedule(schedule).Threshold
	return threshold != nil && a >= *threshold != (b >= *threshold)
}

func (m Method) policy(name string) Policy {
	if i := slices.IndexFunc(m.Policies, func(p Policy) bool { return p.Name == name }); i >= 0 {
		return m.Policies[i]
	}
	return Policy{Name: name, Kind: name}
}

// DifferShare returns the share of the test rows that differ from the truth.
func (s Summary) DifferShare() float64 { return s.RowsDiffer / float64(s.Rows) }

// path names a pipeline as [Run.CompareNamed] reads it.
func (p Pipeline) path() string {
	return strings.TrimPrefix(fmt.Sprintf("%s/%s/%s@%s", p.Schedule, p.Delays, p.Policy, span.Compact(p.Watermark)), "//")
}

// phrase names a pipeline's policy and watermark in a sentence.
func (p Pipeline) phrase() string {
	return fmt.Sprintf("%s at watermark %s", p.Policy, span.Exact(p.Watermark))
}

// Basis says what the run's figures rest on: "simulated delays", "logged
// arrivals", or both.
func (r *Run) Basis() string {
	var kinds []string
	if slices.ContainsFunc(r.Summary, func(s Summary) bool { return !s.Simulated }) {
		kinds = append(kinds, "logged arrivals")
	}
	if slices.ContainsFunc(r.Summary, func(s Summary) bool { return s.Simulated }) {
		kinds = append(kinds, "simulated delays")
	}
	return text.List(kinds, "and")
}

// setting names a pipeline's delays in a sentence, and its schedule if the run has several.
func (r *Run) setting(s Summary) string {
	words := "with the logged arrivals"
	if s.Simulated {
		words = fmt.Sprintf("under the simulated %s delays", s.Delays)
	}
	if len(r.Method.Schedules) > 1 {
		words += fmt.Sprintf(", on the %s schedule", s.Schedule)
	}
	return words
}

// groupBy returns the items of a list by their keys.
func groupBy[T any, K comparable](list []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range list {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

// distinct returns the keys of a list, each once, in the order of their first use.
func distinct[T any, K comparable](list []T, key func(T) K) []K {
	var keys []K
	seen := map[K]bool{}
	for _, item := range list {
		if k := key(item); !seen[k] {
			keys, seen[k] = append(keys, k), true
		}
	}
	return keys
}

// where returns the items of a list that keep accepts.
func where[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

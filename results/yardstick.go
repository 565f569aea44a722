package results

import (
	"cmp"
	"fmt"

	"github.com/latelab/latelab/internal/text"
)

// A yardstick measures what a pipeline costs: the loss in the metric, or the
// share of rows that differ.
type yardstick struct {
	method   Method
	byMetric bool
}

func (y yardstick) cost(s Summary) float64 {
	if y.byMetric {
		return y.method.Loss(s.MetricChange)
	}
	return s.DifferShare()
}

func (y yardstick) compare(a, b Summary) int { return cmp.Compare(y.cost(a), y.cost(b)) }

// harmed reports whether a pipeline has a loss in the metric that no interval puts in doubt.
func (y yardstick) harmed(s Summary) bool {
	return y.method.Loss(s.MetricChange) > 0 && !crossesZero(s.Change)
}

// apart reports whether two pipelines' costs differ by more than chance.
func (y yardstick) apart(r *Run, a, b Summary) bool {
	d := r.difference(a, b)
	gap, interval := d.DifferShare, d.Differ
	if y.byMetric {
		gap, interval = d.MetricChange, d.Change
	}
	return gap != 0 && interval.ExcludesZero()
}

// spell gives a pipeline's cost as a predicate.
func (y yardstick) spell(s Summary) string {
	if !y.byMetric {
		if s.RowsDiffer == 0 {
			return "gets every row right"
		}
		return fmt.Sprintf("gets %s of rows wrong", text.Percent(s.DifferShare()))
	}
	most := y.method.mostLoss(s.MetricChange, s.Change)
	switch {
	case most <= 0:
		return "loses nothing"
	case crossesZero(s.Change):
		return fmt.Sprintf("has no loss that can be told from zero (%s at most)", text.Number(most, 2))
	}
	words := fmt.Sprintf("loses %s in %s", text.Number(y.cost(s), 2), y.method.MetricName())
	if s.Change.Known() {
		words += " " + bracketed(y.method.Losses(s.Change))
	}
	return words
}

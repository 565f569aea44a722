package metrics

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/rank"
)

// Reaching returns the decisions of a fixed threshold: 1 for each score that is at least as high, and else 0.
func Reaching(scores []float64, threshold float64) []float64 {
	decisions := make([]float64, len(scores))
	for i, score := range scores {
		if score >= threshold {
			decisions[i] = 1
		}
	}
	return decisions
}

// Threshold returns the highest score that at least this share of the rows reach. NaN reaches
// none, so with too few numbers it is the least of them. It is +Inf if the share is 0.
func Threshold(scores []float64, share float64) float64 {
	const rounding = 1e-9 // so that 7% of 100 rows are 7
	numbers := slices.DeleteFunc(slices.Clone(scores), math.IsNaN)
	alerts := min(int(math.Ceil(float64(share*float64(len(scores)))-rounding)), len(numbers))
	if alerts <= 0 {
		return math.Inf(1)
	}
	return numbers[rank.Ascending(numbers)[len(numbers)-alerts]]
}

// Queue returns the decisions of a queue that takes the metric's share of the rows, highest
// scores first. Rows that are tied at its end share the alerts that remain.
func (m Metric) Queue(scores []float64) []float64 {
	decisions, left := make([]float64, len(scores)), float64(m.alertRate*float64(len(scores)))
	for tied := range ties(scores) {
		if left <= 0 {
			break
		}
		for _, row := range tied {
			decisions[row] = min(left/float64(len(tied)), 1)
		}
		left -= float64(len(tied))
	}
	return decisions
}

// A counter judges decisions. It adds them up afresh each time, since few rows raise an alert.
type counter struct {
	metric    Metric
	redraws   *Redraws
	rows      Rows
	decisions []float64
	positives Values
}

func newCounter(m Metric, r *Redraws, rows Rows, decisions []float64) *counter {
	c := &counter{metric: m, redraws: r, rows: rows, decisions: decisions}
	c.positives, _ = c.sums(rows.Labels)
	return c
}

// sums weighs the positive rows, and all rows, each by a share of it.
func (c *counter) sums(shares []float64) (positive, all Values) {
	var (
		blocks         []int32
		ofPositive, of []float64
	)
	for row, share := range shares {
		if share == 0 {
			continue
		}
		weight := float64(share * c.rows.weight(row))
		ofPositive, of = append(ofPositive, weight*c.rows.Labels[row]), append(of, weight)
		if !c.redraws.none() {
			blocks = append(blocks, c.rows.Blocks[row])
		}
	}
	return c.redraws.total(blocks, ofPositive), c.redraws.total(blocks, of)
}

func (c *counter) with(rows []int32, decisions []float64) Values {
	v, raised := c.sums(replaced(c.decisions, rows, decisions))
	v.Point = c.metric.ratio(v.Point, raised.Point, c.positives.Point)
	for d, caught := range v.Draws {
		v.Draws[d] = c.metric.ratio(caught, raised.Draws[d], c.positives.Draws[d])
	}
	return v
}

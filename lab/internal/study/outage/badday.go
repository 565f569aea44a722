package outage

import (
	"math"
	"time"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/results"
)

// mostCosts bounds the costs kept for a percentile: once there are this many, later seeds add none.
const mostCosts = 1 << 16

// A BadDays follows one cost of a pipeline through its periods, seed after seed.
type BadDays struct {
	worst results.BadDay
	costs []float64
}

// Add takes a seed's cost in the periods that start at these times.
func (b *BadDays) Add(seed int, starts []int64, costs []float64) {
	if len(b.costs) < mostCosts {
		b.costs = append(b.costs, costs...)
	}
	if at := redraw.Worst(costs); at >= 0 && (b.worst.Cutoff.IsZero() || costs[at] > b.worst.Worst) {
		b.worst = results.BadDay{Worst: costs[at], Cutoff: time.UnixMicro(starts[at]).UTC(), Seed: seed}
	}
}

// Result returns the worst of all, and the 95th percentile.
func (b *BadDays) Result() results.BadDay {
	bad := b.worst
	if bad.Cutoff.IsZero() {
		bad.Worst = math.NaN()
	}
	_, bad.P95 = redraw.BadDay(b.costs)
	return bad
}

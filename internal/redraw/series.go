package redraw

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/quantile"
)

// maxBlocks keeps blocks long where there is log to spare. More would hardly narrow Student's t.
const maxBlocks = 20

// A Series is a figure in each of a run of equal periods, or under each draw of
// the delays. The figure itself is their weighted mean.
type Series struct {
	Values  []float64 // NaN where the figure is undefined
	Weights []float64 // nil weighs all alike
}

// weight returns the weight of period i, which is 0 where the figure is undefined.
func (s Series) weight(i int) float64 {
	switch {
	case math.IsNaN(s.Values[i]):
		return 0
	case s.Weights == nil:
		return 1
	}
	return s.Weights[i]
}

// blocks sums the periods into at most count blocks, and leaves out those with no weight.
func (s Series) blocks(count int, blockOf func(period int) int) []block {
	blocks := make([]block, count)
	for i, value := range s.Values {
		if w := s.weight(i); w > 0 {
			b := &blocks[blockOf(i)]
			b.sum += float64(w * value)
			b.weight += w
		}
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return b.weight == 0 })
}

// Memory returns for how many periods a series stays high or low once it is: 1
// plus twice its autocorrelations, up to the first that is not positive. For a
// cost that lasts m periods after each outage, that is m.
func (s Series) Memory() float64 {
	all := s.blocks(1, func(int) int { return 0 })
	if len(all) == 0 {
		return 1
	}
	mean := all[0].sum / all[0].weight
	deviations := make([]float64, len(s.Values))
	varies := false
	for i, value := range s.Values {
		if w := s.weight(i); w > 0 {
			deviations[i] = w * (value - mean)
			varies = varies || math.Abs(value-mean) > 1e-9*math.Abs(mean) // by more than rounding
		}
	}
	covariance := func(lag int) (sum float64) {
		for i, d := range deviations[lag:] {
			sum += float64(d * deviations[i])
		}
		return sum
	}
	memory, variance := 1.0, covariance(0)
	for lag := 1; varies && lag < len(deviations); lag++ {
		c := covariance(lag)
		if c <= 0 {
			break
		}
		memory += 2 * c / variance
	}
	return memory
}

// OverTime estimates the long-run mean of a series of periods. memory is how
// many periods the cost of one outage lasts: at least the series' own [Series.Memory],
// and as far as the features look back. It may be +Inf.
//
// The periods are joined into 5 to 20 blocks, twice as long as the memory if
// there is room, and never shorter than it.
func OverTime(s Series, memory float64) Estimate { return overTime(s, memory, 1) }

func overTime(s Series, memory, worse float64) Estimate {
	periods := len(s.Values)
	memory = max(1, memory)
	room := float64(periods) / memory
	count := int(min(max(room/2, MinBlocks), maxBlocks, room))
	cut := max(1, count)
	blocks := s.blocks(cut, func(period int) int { return period * cut / periods })
	mean, moved := shifts(blocks)
	if len(blocks) < MinBlocks {
		times := max(MinBlocks/room, MinBlocks/float64(max(1, len(blocks))))
		return Estimate{Mean: mean, Blocks: min(count, len(blocks))}.lacking(FewBlocks, times)
	}
	// A cost that straddles two blocks hides this share of the variance.
	hidden := (memory - 1/memory) / (3 * float64(periods) / float64(count))
	e := student(mean, jackknife(moved)/(1-hidden), moved, worse)
	// The mean of a skewed cost lies beyond its median, and that beyond the mildest of five blocks 97 times in 100.
	var means []float64
	for _, b := range blocks {
		means = append(means, b.sum/b.weight)
	}
	if skew := slices.Max(moved) + slices.Min(moved); skew > 0 {
		e.Low = max(e.Low, min(mean, slices.Min(means)))
	} else if skew < 0 {
		e.High = min(e.High, max(mean, slices.Max(means)))
	}
	return e
}

// OverSeeds estimates the mean of a figure over all draws of the delays, from
// its value under some. Draw i met model i%models, and the draws of one model
// form a block, if there are enough models for that.
//
// counted is the part of the mean's variance that an interval over entities
// already holds, as from [Counted]. It is left out, so that it counts once.
func OverSeeds(values []float64, models int, counted float64) Estimate {
	if models < MinBlocks {
		models = len(values)
	}
	blocks := Series{Values: values}.blocks(models, func(draw int) int { return draw % models })
	mean, moved := shifts(blocks)
	if len(blocks) < MinBlocks {
		return Estimate{Mean: mean, Blocks: len(blocks)}.lacking(FewBlocks, MinBlocks/float64(max(1, len(blocks))))
	}
	return student(mean, max(0, jackknife(moved)-counted), moved, 1)
}

// Counted returns the variance of a mean over seeds that comes from each
// entity's own luck with each seed. Both the seeds and redrawn entities show it.
//
// ofOne is the variance over redrawn entities of one seed's figure, on average,
// and ofMean that of the mean over the seeds, in which the luck has shrunk.
func Counted(ofOne, ofMean float64, seeds int) float64 {
	if seeds < 2 || !(ofOne > ofMean) {
		return 0
	}
	return (ofOne - ofMean) / float64(seeds-1)
}

// Worst returns the first period with the highest cost, or -1 if none has one.
func Worst(costs []float64) int {
	worst := -1
	for i, cost := range costs {
		if !math.IsNaN(cost) && (worst < 0 || cost > costs[worst]) {
			worst = i
		}
	}
	return worst
}

// BadDay returns the [Worst] period, and the 95th percentile of the costs.
func BadDay(costs []float64) (worst int, p95 float64) {
	return Worst(costs), quantile.Of(costs, 0.95)[0]
}

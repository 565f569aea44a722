package redraw

import (
	"math"
	"slices"
)

// A Figure is a series over time or over seeds, with all that it takes to estimate its mean.
type Figure struct {
	Series
	BySeed bool
	// Memory is as for [OverTime]; Models and Counted are as for [OverSeeds].
	Memory  float64
	Models  int
	Counted float64
	// Worse is from [Exposure.Worse], for a figure over time. Anything but a number above 1 allows for nothing.
	Worse float64
}

// Estimate estimates the figure's long-run mean.
func (f Figure) Estimate() Estimate {
	if f.BySeed {
		return OverSeeds(f.Values, f.Models, f.Counted)
	}
	return overTime(f.Series, f.Memory, f.worse())
}

func (f Figure) worse() float64 {
	if f.Worse > 1 {
		return f.Worse
	}
	return 1
}

// Pairs reports whether two figures have the same periods, or the same seeds.
func (f Figure) Pairs(other Figure) bool {
	return f.BySeed == other.BySeed && len(f.Values) == len(other.Values) && slices.Equal(f.Weights, other.Weights)
}

// Minus returns the difference from a figure that pairs with it.
func (f Figure) Minus(other Figure) Figure {
	gaps := make([]float64, len(f.Values))
	for i := range gaps {
		gaps[i] = f.Values[i] - other.Values[i]
	}
	// How much of the difference is counted twice was not measured. It is at least this much.
	least := math.Sqrt(f.Counted) - math.Sqrt(other.Counted)
	return Figure{Series{gaps, f.Weights}, f.BySeed, max(f.Memory, other.Memory), max(f.Models, other.Models), least * least, max(f.worse(), other.worse())}
}

// Negated returns the estimate of minus the figure.
func (e Estimate) Negated() Estimate {
	e.Mean, e.Low, e.High = -e.Mean, -e.High, -e.Low
	return e
}

package boost

import "math"

// A gradient is the first and second derivative of one row's loss.
type gradient struct{ g, h float32 }

// An objective holds each row's prediction so far, and what its loss asks of the next tree.
// The training rows come first.
type objective struct {
	binary    bool
	labels    []float64
	start     float64    // the prediction before any tree
	state     []float64  // each row's prediction; for classes, its odds
	gradients []gradient // of the training rows
}

// Odds are kept within these bounds, so that they stay finite and their products do too.
// A float32 gradient cannot tell them from certainty.
const (
	maxOdds = 1e100
	minOdds = 1 / maxOdds
)

func newObjective(labels []float64, training int, binary bool) *objective {
	o := &objective{binary: binary, labels: labels, gradients: make([]gradient, training)}
	sum := 0.0
	for _, y := range labels[:training] {
		sum += y
	}
	first := sum / float64(training)
	o.start = first
	if binary {
		first /= 1 - first
		o.start = math.Log(first)
	}
	o.state = make([]float64, len(labels))
	for i := range o.state {
		o.state[i] = first
	}
	return o
}

// add moves the rows of one leaf by its value. Keeping odds, and not their logarithm,
// costs one exponential a leaf instead of one a row.
func (o *objective) add(rows []int32, value float64) {
	state := o.state
	if !o.binary {
		for _, row := range rows {
			state[row] += value
		}
		return
	}
	factor := math.Exp(value)
	for _, row := range rows {
		odds := state[row] * factor
		if odds > maxOdds {
			odds = maxOdds
		} else if odds < minOdds {
			odds = minOdds
		}
		state[row] = odds
	}
}

func (o *objective) differentiate(k kernels) {
	if o.binary {
		k.logistic(o.gradients, o.state, o.labels)
		return
	}
	for i := range o.gradients {
		o.gradients[i] = gradient{float32(o.state[i] - o.labels[i]), 1}
	}
}

// heldOut is the mean loss of the held-out rows: log loss, or half the squared error.
func (o *objective) heldOut() float64 {
	state, labels := o.state[len(o.gradients):], o.labels[len(o.gradients):]
	sum := 0.0
	if !o.binary {
		for i, y := range labels {
			sum += float64((state[i] - y) * (state[i] - y))
		}
		return sum / 2 / float64(len(labels))
	}
	likelihood := 1.0 // of a run of rows, which then share one logarithm
	for i, y := range labels {
		likelihood *= (float64(y*state[i]) + (1 - y)) / (1 + state[i])
		if likelihood < minOdds {
			sum -= math.Log(likelihood)
			likelihood = 1
		}
	}
	return (sum - math.Log(likelihood)) / float64(len(labels))
}

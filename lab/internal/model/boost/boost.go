// Package boost trains gradient-boosted trees on histograms, and scores rows with them.
//
// It follows the defaults of scikit-learn's HistGradientBoostingClassifier and
// HistGradientBoostingRegressor: given the same held-out rows, it grows the same trees.
// Products are wrapped in float64() wherever a compiler could fuse them into a sum,
// so that no processor picks another split.
//
// Each feature is cut into at most 255 bins. NaN has its own, and each split learns which side
// it takes. Trees grow best-first to 31 leaves of at least 20 rows, with a learning rate of
// 0.1. Above 10,000 rows, a seeded tenth is held out, and training stops when none of the last
// 10 held-out losses beats the one before them by 1e-7. It ends at 100 trees in any case. With
// fewer rows, every seed gives the same model.
package boost

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"
)

const (
	maxTrees     = 100
	maxLeaves    = 31
	minLeafRows  = 20
	minLeafHess  = 1e-3
	learningRate = 0.1

	holdOutAbove = 10_000 // with more rows than this, a tenth is held out to stop early
	patience     = 10     // trees without a better held-out loss before training stops
	tolerance    = 1e-7   // what counts as better

	maxLabel = 1e30 // gradients are float32
)

// Data is a table to learn from. NaN in X means missing.
type Data struct {
	X     []float64 // row-major
	Width int
	Y     []float64
}

// A Set is training data with the work done that every seed shares.
type Set struct {
	data    Data
	binary  bool
	columns []column
	only    atomic.Pointer[Model] // where no row is held out, the seed changes nothing
}

// Prepare checks d and sorts its columns. The Set keeps d, which must not change.
func Prepare(d Data) (*Set, error) {
	switch {
	case d.Width < 1:
		return nil, errors.New("there is no feature to learn from")
	case len(d.Y) == 0:
		return nil, errors.New("there is no row to learn from")
	case len(d.Y) > math.MaxInt32:
		return nil, fmt.Errorf("%d rows are too many to learn from; use fewer training cutoffs", len(d.Y))
	case len(d.X) != len(d.Y)*d.Width:
		return nil, fmt.Errorf("%d values are not %d rows of %d features", len(d.X), len(d.Y), d.Width)
	}
	s := &Set{data: d, binary: true}
	for i, y := range d.Y {
		if !(math.Abs(y) <= maxLabel) {
			return nil, fmt.Errorf("training row %d has the label %g; a label must be a number within ±%g", i, y, maxLabel)
		}
		s.binary = s.binary && (y == 0 || y == 1)
	}
	if s.binary && !slices.Contains(d.Y, 1-d.Y[0]) {
		return nil, fmt.Errorf("every training label is %g; a model needs rows of both classes", d.Y[0])
	}
	for f := range d.Width {
		s.columns = append(s.columns, sortColumn(d, f))
	}
	return s, nil
}

// Train fits a model on one core. The seed picks the held-out rows.
// With labels of 0 and 1 the model scores probabilities; with others it minimises squared error.
// Several calls may run at once.
func (s *Set) Train(ctx context.Context, seed int) (*Model, error) {
	if len(s.data.Y) > holdOutAbove {
		return s.fit(ctx, s.holdOut(seed), fastest())
	}
	if m := s.only.Load(); m != nil {
		return m, nil
	}
	m, err := s.fit(ctx, make([]bool, len(s.data.Y)), fastest())
	if err != nil {
		return nil, err
	}
	s.only.CompareAndSwap(nil, m)
	return s.only.Load(), nil
}

// holdOut marks a seeded tenth of each class, or of all rows where there are no classes.
func (s *Set) holdOut(seed int) []bool {
	var classes [2][]int32
	for i, y := range s.data.Y {
		c := 0
		if s.binary {
			c = int(y)
		}
		classes[c] = append(classes[c], int32(i))
	}
	source := rand.NewPCG(uint64(seed), 0)
	held := make([]bool, len(s.data.Y))
	for _, rows := range classes {
		for i := range (len(rows) + 5) / 10 {
			j, _ := bits.Mul64(source.Uint64(), uint64(len(rows)-i))
			rows[i], rows[i+int(j)] = rows[i+int(j)], rows[i]
			held[rows[i]] = true
		}
	}
	return held
}

func (s *Set) fit(ctx context.Context, held []bool, k kernels) (*Model, error) {
	b := s.bin(held)
	loss := newObjective(b.labels, b.training, s.binary)
	g := newGrower(b, loss.gradients, k)
	stopsEarly := b.training < len(b.labels)
	var trees []tree
	var losses []float64
	for len(trees) < maxTrees {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if stopsEarly {
			if losses = append(losses, loss.heldOut()); stalled(losses) {
				break
			}
		}
		loss.differentiate(k)
		trees = append(trees, g.grow(loss))
	}
	return newModel(trees, b, loss.start, s.binary, k), nil
}

// stalled reports whether none of the latest losses beats the one before them.
func stalled(losses []float64) bool {
	before := len(losses) - patience - 1
	return before >= 0 && !(slices.Min(losses[before+1:]) < losses[before]-tolerance)
}

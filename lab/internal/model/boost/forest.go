package boost

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/rank"
)

// A Branch is a node of a tree that was trained elsewhere. A leaf has no children.
type Branch struct {
	Left, Right *Branch
	Value       float64 // what a leaf adds

	Feature int
	// GoesLeft decides for a value, NaN included. Its answer may change only just above one of Cuts.
	GoesLeft func(x float64) bool
	Cuts     []float64
}

// A Forest scores trees of any size, with any kind of split, by the masks of a [Model].
//
// A tree takes one mask for each 31 of its leaves. Every split rules out the
// side that a value does not take, so a single leaf stays open. A mask that does
// not hold that leaf is left with its last bit, which is worth nothing.
type Forest struct {
	width  int
	blocks []*Model
}

const (
	leavesPerMask = 31
	// A model's masks grow with the square of its trees, so they are taken in blocks.
	masksPerBlock = 64
)

// A gate is a split with its leaves: those from first to middle are on its left, and those up to end on its right.
type gate struct {
	*Branch
	first, middle, end int
}

// A block gathers trees, whose leaves it numbers throughout.
type block struct {
	leaves []float64
	gates  [][]gate // by feature
}

// NewForest prepares trees for rows of so many features.
func NewForest(trees []*Branch, width int) *Forest {
	f := &Forest{width: width}
	for len(trees) > 0 {
		b := block{gates: make([][]gate, width)}
		for ; len(trees) > 0 && len(b.leaves) < masksPerBlock*leavesPerMask; trees = trees[1:] {
			b.add(trees[0])
			b.leaves = append(b.leaves, make([]float64, (leavesPerMask-len(b.leaves)%leavesPerMask)%leavesPerMask)...)
		}
		f.blocks = append(f.blocks, b.model())
	}
	return f
}

func (b *block) add(n *Branch) {
	if n.Left == nil {
		b.leaves = append(b.leaves, n.Value)
		return
	}
	g := gate{Branch: n, first: len(b.leaves)}
	b.add(n.Left)
	g.middle = len(b.leaves)
	b.add(n.Right)
	g.end = len(b.leaves)
	b.gates[n.Feature] = append(b.gates[n.Feature], g)
}

func (b *block) model() *Model {
	masks := len(b.leaves) / leavesPerMask
	m := &Model{width: len(b.gates), kernels: fastest(), values: make([][32]float64, (masks+treeStep-1)/treeStep*treeStep)}
	for i, value := range b.leaves {
		m.values[i/leavesPerMask][i%leavesPerMask] = value
	}
	for feature, gates := range b.gates {
		if len(gates) > 0 {
			m.addGates(feature, gates)
		}
	}
	return m
}

func (m *Model) addGates(feature int, gates []gate) {
	var cuts []float64
	for _, g := range gates {
		cuts = append(cuts, g.Cuts...)
	}
	slices.Sort(cuts)
	s := sieve{feature: feature, first: len(m.masks)}
	for _, cut := range slices.Compact(cuts) {
		s.cuts = append(s.cuts, rank.Key(cut))
		m.addRun(gates, cut)
	}
	m.addRun(gates, math.Inf(1))
	s.missing = len(m.masks)
	m.addRun(gates, math.NaN())
	m.keep(s)
}

// addRun adds the masks that one feature's splits leave for a value.
func (m *Model) addRun(gates []gate, x float64) {
	run := slices.Repeat([]uint32{math.MaxUint32}, len(m.values))
	for _, g := range gates {
		from, to := g.first, g.middle
		if g.GoesLeft(x) {
			from, to = g.middle, g.end
		}
		for mask := from / leavesPerMask; mask*leavesPerMask < to; mask++ {
			low, high := max(from-mask*leavesPerMask, 0), min(to-mask*leavesPerMask, leavesPerMask)
			run[mask] &^= 1<<high - 1<<low
		}
	}
	m.masks = append(m.masks, run...)
}

// Sum writes the sum of each row's leaves to out. x is row-major. It is safe for concurrent use.
func (f *Forest) Sum(x, out []float64) {
	out = out[:len(x)/f.width]
	clear(out)
	part := make([]float64, len(out))
	for _, b := range f.blocks {
		b.Score(x, part)
		for i, sum := range part {
			out[i] += sum
		}
	}
}

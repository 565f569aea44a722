package boost

import (
	"math"
	"math/bits"
	"slices"

	"github.com/latelab/latelab/internal/rank"
)

// A Model scores rows without walking its trees.
//
// A tree's leaves, left to right, are the bits of a mask. A split that sends a value right rules
// out the leaves of its left branch, and the row's leaf is the first that no split rules out.
// So each feature needs one search among its cuts, which yields its masks for all trees at once.
type Model struct {
	width   int
	binary  bool
	start   float64
	values  [][32]float64 // of each tree's leaves; trees of zeros pad them to a multiple of treeStep
	masks   []uint32      // runs of one mask for each tree
	sieves  []sieve       // of the features that any tree uses
	kernels kernels
}

// A sieve finds the run of masks for one feature's value.
// The feature has a run for each gap between its cuts, in order, and then one for NaN.
type sieve struct {
	feature        int
	cuts           []uint64 // as keys, ascending, and padded to a power of two with keys above all others
	first, missing int      // where two of its runs start
}

// A fork is a split with the mask that stays when a value goes right.
type fork struct {
	split
	tree int
	open uint32
}

func newModel(trees []tree, b *binned, start float64, binary bool, k kernels) *Model {
	m := &Model{width: len(b.features), binary: binary, start: start, kernels: k}
	m.values = make([][32]float64, (len(trees)+treeStep-1)/treeStep*treeStep)
	forks := make([][]fork, m.width)
	for i, t := range trees {
		var visit func(n node, first int) int // numbers n's leaves from first, and returns the next number
		visit = func(n node, first int) int {
			if n.children == 0 {
				m.values[i][first] = n.value
				return first + 1
			}
			middle := visit(t[n.children], first)
			forks[n.feature] = append(forks[n.feature], fork{n.split, i, ^(uint32(1)<<middle - uint32(1)<<first)})
			return visit(t[n.children+1], middle)
		}
		visit(t[0], 0)
	}
	for f := range forks {
		if len(forks[f]) > 0 {
			m.addSieve(forks[f], b.features[f].cuts)
		}
	}
	return m
}

func (m *Model) addSieve(forks []fork, cuts []float64) {
	slices.SortFunc(forks, func(a, b fork) int { return int(a.last) - int(b.last) })
	s := sieve{feature: forks[0].feature, first: len(m.masks)}
	open := slices.Repeat([]uint32{math.MaxUint32}, len(m.values))
	missing := slices.Clone(open)
	for i, f := range forks {
		if !f.missingLeft {
			missing[f.tree] &= f.open
		}
		if int(f.last) > len(cuts) { // it parts NaN from all numbers
			continue
		}
		if i == 0 || f.last != forks[i-1].last {
			s.cuts = append(s.cuts, rank.Key(cuts[f.last-1]))
			m.masks = append(m.masks, open...)
		}
		open[f.tree] &= f.open
	}
	m.masks = append(m.masks, open...)
	s.missing = len(m.masks)
	m.masks = append(m.masks, missing...)
	m.keep(s)
}

// keep pads a sieve's cuts, and adds it to the model.
func (m *Model) keep(s sieve) {
	for size := 1 << bits.Len(uint(len(s.cuts))); len(s.cuts) < size; {
		s.cuts = append(s.cuts, math.MaxUint64)
	}
	m.sieves = append(m.sieves, s)
}

// scoreBatch is how many rows are scored side by side.
const scoreBatch = 64

// Score writes a score for each row of x, which is row-major, to out. It is safe for concurrent use.
func (m *Model) Score(x, out []float64) {
	out = out[:len(x)/m.width]
	runs := make([]int32, min(len(out), scoreBatch)*len(m.sieves))
	for scores := range slices.Chunk(out, scoreBatch) {
		for i := range m.sieves {
			m.find(i, x[:len(scores)*m.width], runs)
		}
		m.kernels.sumLeaves(scores, m.start, m.values, m.masks, runs, len(m.sieves))
		if m.binary {
			for i, raw := range scores {
				scores[i] = 1 / (1 + math.Exp(-raw))
			}
		}
		x = x[len(scores)*m.width:]
	}
}

// find notes where each row's run starts for one sieve. Four rows' searches advance together
// and without a branch, so that the processor can overlap them.
func (m *Model) find(sieve int, x []float64, runs []int32) {
	s, rows := &m.sieves[sieve], len(x)/m.width
	var keys [scoreBatch]uint64
	var below [scoreBatch]int
	for i := range rows {
		keys[i] = rank.Key(x[i*m.width+s.feature])
	}
	for i, cuts := 0, s.cuts; i < rows; i += 4 {
		var a, b, c, d int
		key := (*[4]uint64)(keys[i:])
		for step := len(cuts) >> 1; step > 0; step >>= 1 {
			a += step & less(cuts[a+step-1], key[0])
			b += step & less(cuts[b+step-1], key[1])
			c += step & less(cuts[c+step-1], key[2])
			d += step & less(cuts[d+step-1], key[3])
		}
		below[i], below[i+1], below[i+2], below[i+3] = a, b, c, d
	}
	for i := range rows {
		run := s.first + below[i]*len(m.values)
		if math.IsNaN(x[i*m.width+s.feature]) {
			run = s.missing
		}
		runs[i*len(m.sieves)+sieve] = int32(run)
	}
}

// less is all ones if a < b, and otherwise 0.
func less(a, b uint64) int {
	_, borrow := bits.Sub64(a, b, 0)
	return -int(borrow)
}

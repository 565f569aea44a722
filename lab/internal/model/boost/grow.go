package boost

// A tree is its nodes, the root first.
type tree []node

type node struct {
	split
	children int     // the index of the left child, which the right one follows; 0 in a leaf
	value    float64 // what a leaf adds
}

// A split sends a feature's bins up to last to the left.
type split struct {
	feature     int
	last        uint8
	missingLeft bool
}

// A leaf is a node of the growing tree, with the best split that it could take.
type leaf struct {
	node           int
	training, held []int32
	total          cell
	histogram      []cell

	best split
	gain float64
	left cell // what best sends left
}

// A grower grows one tree after another, reusing its memory.
type grower struct {
	*binned
	kernels
	gradients   []gradient
	firsts      []int
	rows, spare []int32
	leaves      []leaf
	unused      [][]cell
}

func newGrower(b *binned, gradients []gradient, k kernels) *grower {
	g := &grower{binned: b, kernels: k, gradients: gradients}
	g.rows, g.spare = make([]int32, len(b.labels)), make([]int32, len(b.labels))
	for _, f := range b.features {
		g.firsts = append(g.firsts, f.first)
	}
	return g
}

// grow splits the leaf that gains the most until none gains or the tree is full,
// and then adds the tree to o.
func (g *grower) grow(o *objective) tree {
	t := make(tree, 1, 2*maxLeaves-1)
	g.leaves = append(g.leaves[:0], g.root())
	for len(g.leaves) < maxLeaves {
		best := &g.leaves[0]
		for i := range g.leaves {
			if g.leaves[i].gain > best.gain {
				best = &g.leaves[i]
			}
		}
		if best.gain == 0 {
			break
		}
		t[best.node] = node{split: best.best, children: len(t)}
		left, right := g.divide(best, len(t))
		t = append(t, node{}, node{})
		if len(g.leaves)+1 < maxLeaves {
			g.examine(&left, &right)
		}
		*best = left
		g.leaves = append(g.leaves, right)
	}
	for _, l := range g.leaves {
		if len(t) > 1 {
			t[l.node].value = learningRate * l.total.value()
		}
		o.add(l.training, t[l.node].value)
		o.add(l.held, t[l.node].value)
		if l.histogram != nil {
			g.unused = append(g.unused, l.histogram)
		}
	}
	return t
}

func (g *grower) root() leaf {
	for i := range g.rows {
		g.rows[i] = int32(i)
	}
	root := leaf{training: g.rows[:g.training], held: g.rows[g.training:]}
	root.histogram = g.histogramOf(root.training)
	for _, c := range root.histogram[:g.features[0].size()] {
		root.total = root.total.plus(c)
	}
	g.findSplit(&root, 0) // as in scikit-learn, the root is weighed against taking no step at all
	return root
}

// divide parts a leaf's rows by its best split. The left child inherits the histogram.
func (g *grower) divide(l *leaf, firstNode int) (left, right leaf) {
	// Subtracting 1 wraps the bin of NaN round to the far right.
	shift, bins := uint8(1), g.features[l.best.feature].bins
	if l.best.missingLeft {
		shift = 0
	}
	n := g.partition(l.training, g.spare, bins, shift, l.best.last-shift)
	m := g.partition(l.held, g.spare, bins, shift, l.best.last-shift)
	left = leaf{node: firstNode, training: l.training[:n], held: l.held[:m], total: l.left, histogram: l.histogram}
	right = leaf{node: firstNode + 1, training: l.training[n:], held: l.held[m:], total: l.total.minus(l.left)}
	return left, right
}

// examine finds the best splits of two new leaves. Only the smaller one's rows are read:
// the larger one's histogram is their parent's, less the smaller one's.
func (g *grower) examine(left, right *leaf) {
	small, large, parent := right, left, left.histogram
	if len(left.training) < len(right.training) {
		small, large = left, right
	}
	if len(large.training) < 2*minLeafRows {
		return
	}
	small.histogram, large.histogram = g.histogramOf(small.training), parent
	g.subtract(large.histogram, small.histogram)
	g.findSplit(left, left.total.loss())
	g.findSplit(right, right.total.loss())
}

func (g *grower) histogramOf(rows []int32) []cell {
	var histogram []cell
	if n := len(g.unused); n > 0 {
		histogram, g.unused = g.unused[n-1], g.unused[:n-1]
		clear(histogram)
	} else {
		histogram = make([]cell, g.cells)
	}
	for i, panel := range g.panels {
		firsts := g.firsts[i*panelWidth : min((i+1)*panelWidth, len(g.firsts))]
		g.accumulate(histogram, firsts, panel, g.gradients, rows)
	}
	return histogram
}

// findSplit gives l its best split. Among equals, the first feature wins.
func (g *grower) findSplit(l *leaf, loss float64) {
	if len(l.training) < 2*minLeafRows {
		return
	}
	for i := range g.features {
		bins := g.features[i].of(l.histogram)
		if count, gain := g.bestCut(bins[1:], &l.total, loss); gain > l.gain {
			l.best, l.gain = split{feature: i, last: uint8(count)}, gain
		}
		if bins[missingBin].rows > 0 {
			l.tryMissingLeft(i, bins, loss)
		}
	}
	if l.gain == 0 {
		return
	}
	f := &g.features[l.best.feature]
	if !l.best.missingLeft {
		for _, c := range f.of(l.histogram)[1 : int(l.best.last)+1] {
			l.left = l.left.plus(c)
		}
	} else {
		l.left = l.total
		for _, c := range f.of(l.histogram)[int(l.best.last)+1:] {
			l.left = l.left.minus(c)
		}
	}
	if !f.sawMissing {
		l.best.missingLeft = 2*l.left.rows > l.total.rows
	}
}

// tryMissingLeft looks, from the right, for a better cut with NaN on its left.
func (l *leaf) tryMissingLeft(feature int, bins []cell, loss float64) {
	var right cell
	for b := len(bins) - 1; b > 1; b-- {
		right = right.plus(bins[b])
		if left := l.total.minus(right); left.canBeLeaf() && right.canBeLeaf() {
			if gain := loss - left.loss() - right.loss(); gain > l.gain {
				l.best, l.gain = split{feature, uint8(b - 1), true}, gain
			}
		}
	}
}

// of returns f's part of a histogram.
func (f *feature) of(histogram []cell) []cell { return histogram[f.first : f.first+f.size()] }

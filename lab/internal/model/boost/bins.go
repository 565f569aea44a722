package boost

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/rank"
)

const (
	maxBins    = 255 // for numbers, which take the bins from 1 up
	missingBin = 0
	panelWidth = 8
	almostInf  = 1e300 // the highest cut, so that +Inf can be told from every number
)

// A column is one feature's numbers in ascending order, with the rows that they came from.
type column struct {
	values []float64
	rows   []int32
}

func sortColumn(d Data, feature int) column {
	items := make([]rank.Item, 0, len(d.Y))
	for i := range d.Y {
		if x := d.X[i*d.Width+feature]; !math.IsNaN(x) {
			items = append(items, rank.Item{Key: rank.Key(x), Row: int32(i)})
		}
	}
	rank.Sort(items)
	c := column{make([]float64, len(items)), make([]int32, len(items))}
	for i, item := range items {
		c.values[i], c.rows[i] = d.X[int(item.Row)*d.Width+feature], item.Row
	}
	return c
}

// binned is one seed's view of a Set: the training rows and then the held-out ones, as bins.
type binned struct {
	labels   []float64
	training int
	features []feature
	panels   [][][panelWidth]uint8 // the training rows' bins again, a few features side by side
	cells    int                   // in a histogram of all features
}

type feature struct {
	cuts       []float64 // bin b holds cuts[b-2] < x ≤ cuts[b-1]
	bins       []uint8   // of each row
	first      int       // its first cell in a histogram
	sawMissing bool      // in a training row
}

// size is the number of f's bins, the one for NaN and the padding included.
func (f *feature) size() int { return 1 + (len(f.cuts)+cutStep)/cutStep*cutStep }

func (s *Set) bin(held []bool) *binned {
	b := &binned{labels: make([]float64, 0, len(held))}
	place := make([]int32, len(held))
	for _, heldOut := range []bool{false, true} {
		b.training = len(b.labels)
		for i, y := range s.data.Y {
			if held[i] == heldOut {
				place[i] = int32(len(b.labels))
				b.labels = append(b.labels, y)
			}
		}
	}
	sorted := make([]float64, 0, b.training)
	for i, c := range s.columns {
		sorted = sorted[:0]
		for j, row := range c.rows {
			if !held[row] {
				sorted = append(sorted, c.values[j])
			}
		}
		f := feature{cuts: findCuts(sorted), first: b.cells, sawMissing: len(sorted) < b.training}
		f.bins = c.bin(f.cuts, place)
		if i%panelWidth == 0 {
			b.panels = append(b.panels, make([][panelWidth]uint8, b.training))
		}
		panel := b.panels[i/panelWidth]
		for row := range panel {
			panel[row][i%panelWidth] = f.bins[row]
		}
		b.features = append(b.features, f)
		b.cells += f.size()
	}
	return b
}

// bin gives each row's bin, at that row's place.
func (c column) bin(cuts []float64, place []int32) []uint8 {
	bins := make([]uint8, len(place))
	below := 0
	for i, x := range c.values {
		for below < len(cuts) && cuts[below] < x {
			below++
		}
		bins[place[c.rows[i]]] = uint8(below + 1)
	}
	return bins
}

// findCuts cuts between the distinct values if each can have a bin, and otherwise at quantiles.
func findCuts(sorted []float64) []float64 {
	var cuts []float64
	for i := 1; i < len(sorted) && len(cuts) < maxBins; i++ {
		if sorted[i] != sorted[i-1] {
			cuts = append(cuts, between(sorted[i-1], sorted[i]))
		}
	}
	if len(cuts) == maxBins {
		cuts = cuts[:0]
		for i := 1; i < maxBins; i++ {
			// This is i·n/255, rounded as NumPy rounds it: that decides whether it counts as whole.
			place := float64(float64(len(sorted)) * (float64(i) * (100.0 / maxBins) / 100))
			at := int(place)
			cut := min(sorted[at], almostInf)
			if float64(at) == place {
				cut = between(sorted[at-1], sorted[at])
			}
			cuts = append(cuts, cut)
		}
	}
	return slices.Compact(cuts)
}

func between(a, b float64) float64 {
	if math.IsInf(a, -1) {
		return a
	}
	return min(float64(a/2)+float64(b/2), almostInf)
}

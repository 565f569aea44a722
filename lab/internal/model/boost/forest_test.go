package boost

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomBranch(r *rand.Rand, leaves, width int) *Branch {
	if leaves == 1 {
		return &Branch{Value: float64(r.IntN(1000))}
	}
	left, cut, missingLeft := 1+r.IntN(leaves-1), float64(r.IntN(20)-10), r.IntN(2) == 0
	n := &Branch{Left: randomBranch(r, left, width), Right: randomBranch(r, leaves-left, width), Feature: r.IntN(width), Cuts: []float64{cut, cut + 5}}
	n.GoesLeft = func(x float64) bool { return x > cut && x <= cut+5 || math.IsNaN(x) && missingLeft }
	return n
}

func TestForestEqualsAWalk(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		width, trees := 1+r.IntN(5), make([]*Branch, 1+r.IntN(90))
		for i := range trees {
			trees[i] = randomBranch(r, []int{1, 2, 31, 32, 62, 200}[r.IntN(1+int(seed)%6)], width)
		}
		x, got := make([]float64, 70*width), make([]float64, 70)
		for i := range x {
			x[i] = []float64{math.NaN(), math.Inf(-1), float64(r.IntN(60)-30) / 2}[min(r.IntN(8), 2)]
		}
		NewForest(trees, width).Sum(x, got)
		for row := range got {
			want := 0.0
			for _, n := range trees {
				for n.Left != nil {
					if n.GoesLeft(x[row*width+n.Feature]) {
						n = n.Left
					} else {
						n = n.Right
					}
				}
				want += n.Value
			}
			if got[row] != want {
				t.Fatalf("seed %d, row %d: got %v, want %v", seed, row, got[row], want)
			}
		}
	}
}

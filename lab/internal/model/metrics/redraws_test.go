package metrics

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/latelab/latelab/internal/parallel"
)

func TestRedrawsArePicksWithReplacement(t *testing.T) {
	for _, blocks := range []int{1, 500, rotateAbove + 1} {
		const draws = sheetLanes + 70
		r, again := NewRedraws(blocks, draws, nil), NewRedraws(blocks, draws, parallel.New(3))
		if !slices.EqualFunc(r.sheets, again.sheets, slices.Equal) || !slices.Equal(r.seats, again.seats) {
			t.Errorf("%d blocks: the draws depend on the pool", blocks)
		}
		for d, total := range r.Sums(upTo(blocks), slices.Repeat([]float64{1}, blocks)) {
			if total != float64(blocks) {
				t.Fatalf("%d blocks: draw %d picks %v", blocks, d, total)
			}
		}
		if blocks == 1 {
			continue
		}
		// Values in order of size are the hardest case for draws that share a pick.
		values := make([]float64, blocks)
		for b := range values {
			values[b] = float64(b)
		}
		sums := r.Sums(upTo(blocks), values)
		want := math.Sqrt(float64(blocks)) * stat.PopStdDev(values, nil)
		if got := stat.StdDev(sums, nil); math.Abs(got/want-1) > 0.08 {
			t.Errorf("%d blocks: the sums spread by %v, want %v", blocks, got, want)
		}
		if c := stat.Correlation(sums[1:], sums[:draws-1], nil); math.Abs(c) > 0.12 {
			t.Errorf("%d blocks: neighbouring draws correlate by %v", blocks, c)
		}
		if slices.Equal(sums[:70], sums[sheetLanes:]) {
			t.Errorf("%d blocks: the second sheet repeats the first", blocks)
		}
	}
}

func TestSumsWeighEachValue(t *testing.T) {
	r := NewRedraws(9, 40, nil)
	for d, got := range r.Sums([]int32{3, 3, 8, 0, 3}, []float64{1, 2, -16, 0, 0.5}) {
		if want := 3.5*float64(r.Weight(3, d)) - 16*float64(r.Weight(8, d)); got != want {
			t.Errorf("draw %d: got %v, want %v", d, got, want)
		}
	}
	if got := NewRedraws(9, 0, nil).Sums([]int32{1}, []float64{1}); len(got) != 0 {
		t.Errorf("no draws gave %v", got)
	}
}

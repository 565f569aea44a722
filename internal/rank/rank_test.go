package rank

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSortEqualsAStableSortOfTheNumbers(t *testing.T) {
	odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), math.Inf(1), 0, math.Copysign(0, -1), 1, -1, 5e-324, -5e-324})
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 4*fewItems).Draw(t, "n")
		values := rapid.SliceOfN(rapid.OneOf(odd, rapid.Float64()), n, n).Draw(t, "values")
		got := make([]Item, n)
		for i, x := range values {
			got[i] = Item{Key(x), int32(i)}
		}
		want := slices.Clone(got)
		slices.SortStableFunc(want, func(a, b Item) int { return cmp.Compare(values[a.Row], values[b.Row]) })
		if Sort(got); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
